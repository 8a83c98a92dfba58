"""Saving a run, and opening it again."""
