"""Derivations of a grammar, stored as typed trees: a rule is a type, and an alternative a symbol."""

# However an individual of this kind is reached, its storage must be registered by then.
from eckity_like.genomes.grammar import storage as storage
