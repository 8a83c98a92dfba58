"""Plots and experiments."""
