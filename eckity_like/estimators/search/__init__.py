"""Searching for the parameters of an estimator."""
