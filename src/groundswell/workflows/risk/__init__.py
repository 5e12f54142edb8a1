"""Tomorrow's risk of an asset or a portfolio, and the backtest that checks it."""
