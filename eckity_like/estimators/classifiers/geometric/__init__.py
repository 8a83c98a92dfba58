"""Classifiers made of half-planes and circles."""
