"""Running set-ups over many seeds, and comparing them."""
