"""The weights of a network as a genome."""
