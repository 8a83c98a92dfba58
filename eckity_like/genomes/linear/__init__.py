"""Linear genetic programming."""
