"""Classic problems on bits, integers and permutations, with the operators that suit them."""
