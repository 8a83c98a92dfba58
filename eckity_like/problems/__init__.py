"""Ready-made problems: evaluators that know their representation."""
