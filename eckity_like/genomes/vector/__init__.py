"""Bit, integer, float and permutation vectors."""
