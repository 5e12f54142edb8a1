"""The simulation studies of both papers, rerun through the estimators of this package."""
