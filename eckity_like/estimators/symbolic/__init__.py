"""`SymbolicRegressor`, and the steps of its fit."""
