"""The abstract classes, batches and the one loop."""
