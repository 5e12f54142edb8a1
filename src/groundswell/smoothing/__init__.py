"""Trend estimators, each with its selection and inference."""
