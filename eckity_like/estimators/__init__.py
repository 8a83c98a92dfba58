"""scikit-learn mode."""
