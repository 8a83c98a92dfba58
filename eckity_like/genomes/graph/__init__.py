"""What Cartesian and linear programs share: both are a list of nodes, of which only those that reach an output run."""

# However an individual of this kind is reached, its storage must be registered by then.
from eckity_like.genomes.graph import storage as storage
