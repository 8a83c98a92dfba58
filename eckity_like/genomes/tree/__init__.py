"""Expression trees, untyped or strongly typed."""

# However an individual of this kind is reached, its storage must be registered by then.
from eckity_like.genomes.tree import storage as storage
