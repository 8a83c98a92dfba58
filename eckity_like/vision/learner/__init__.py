"""`ImageFeatureLearner`: evolving a concatenation of descriptors for a linear model."""
