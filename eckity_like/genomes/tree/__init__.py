"""Expression trees, untyped or strongly typed."""
