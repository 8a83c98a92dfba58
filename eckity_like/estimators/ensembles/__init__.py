"""Classifiers that choose among other classifiers, and combine them."""
