"""The whole model of a series: its law at any time, its forecasts and its return levels."""
