"""The genomes, each with its creators and operators."""
