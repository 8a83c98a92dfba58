"""Cartesian genetic programming."""
