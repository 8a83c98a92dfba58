"""Regressors that are sums of stages, each fitted to what the ones before it left."""
