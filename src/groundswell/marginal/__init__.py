"""Estimators of the marginal distribution, each with its selection and inference."""
