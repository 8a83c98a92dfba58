"""Classifiers made of formulas."""
