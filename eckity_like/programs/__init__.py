"""Primitives, the compiled interpreter that runs them, and formulas as text."""
