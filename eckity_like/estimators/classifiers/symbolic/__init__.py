"""`SymbolicClassifier` and its parts."""
