"""Individuals that hold several trees."""

# However an individual of this kind is reached, its storage must be registered by then.
from eckity_like.genomes.multitree import storage as storage
