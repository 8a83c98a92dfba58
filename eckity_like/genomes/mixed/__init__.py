"""Named float, log-float, integer and choice genes in one genome."""

# However an individual of this kind is reached, its storage must be registered by then.
from eckity_like.genomes.mixed import storage as storage
