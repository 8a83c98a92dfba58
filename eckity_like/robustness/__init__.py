"""Black-box tests of how robust your own image model is."""
