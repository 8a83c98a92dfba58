"""One file per algorithm: only what makes it differ."""
