"""Evolution with neural networks: policies, weights, activation functions and architectures."""
