"""Genetic programming that learns image features from few examples."""
