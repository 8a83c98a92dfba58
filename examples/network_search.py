"""Evolve a small convolutional network for 8 x 8 digits, and then activation functions for a dense one."""

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import eckity_like as ek

torch.set_num_threads(1)  # these networks are too small to gain from more
digits = load_digits()
X, X_test, y, y_test = train_test_split(digits.images, digits.target, train_size=500, random_state=0)
# Candidates get a short training, and the winner a longer one.
budget = {"max_trainings": 6, "trainer": ek.NetworkTrainer(2), "refit": ek.NetworkTrainer(8), "random_state": 0}

cnn = ek.CGPCNNClassifier(max_parameters=8000, channels=[4, 8], kernel_sizes=[3], **budget).fit(X, y)
print(cnn.architecture_)
print(f"{cnn.architecture_.n_parameters} weights, test accuracy {(accuracy := cnn.score(X_test, y_test)):.3f}")
assert accuracy > 0.85

dense = ek.ActivationSearchClassifier(**budget).fit(X, y)
print(dense.history_.to_string())
print(f"row {dense.best_index_} won, test accuracy {(accuracy := dense.score(X_test, y_test)):.3f}")
assert accuracy > 0.85
