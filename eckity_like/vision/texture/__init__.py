"""GP-criptor: an evolved relative of local binary patterns."""
