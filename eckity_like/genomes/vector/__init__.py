"""Bit, integer, float and permutation vectors."""

# However an individual of this kind is reached, its storage must be registered by then.
from eckity_like.genomes.vector import storage as storage
