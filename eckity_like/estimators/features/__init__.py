"""Constructing and selecting features."""
