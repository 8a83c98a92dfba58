import numpy as np
import pytest
from scipy.special import softmax


class LinearModel:
    """A softmax classifier that keeps every batch, and then spoils it, as a model that works in place would."""

    def __init__(self, shape, n_classes=3, top=1, seed=0, scale=40):
        self.rng, self.shape, self.top = np.random.default_rng(seed), shape, top
        self.weights = self.rng.normal(size=(n_classes, np.prod(shape))) * scale / np.prod(shape)
        self.batches = []

    def __call__(self, images):
        self.batches.append(images.copy())
        answers = self.peek(images)
        images[...] = 0
        return answers

    def peek(self, images):
        return softmax((images.reshape(len(images), -1).astype(float) / self.top - 0.5) @ self.weights.T, axis=1)

    def explain(self, images, column):
        return images * self.weights[column].reshape(self.shape)

    @property
    def seen(self):
        return np.concatenate(self.batches)

    def image(self, dtype=float, lean=0.05):
        """Return an image with some values on each bound, and the class that it is given."""
        values = self.rng.uniform(-0.1, 1.1, self.shape) + lean * np.sign(self.weights[0]).reshape(self.shape)
        image = (values.clip(0, 1) * self.top).astype(dtype)
        return image, int(self.peek(image[None]).argmax())

    def can_flip(self, image, label, epsilon):
        worst = (image.ravel() + epsilon * np.sign(self.weights - self.weights[label])).clip(0, self.top)
        return (self.peek(worst).argmax(axis=1) != label).any()

    def threshold(self, image, label):
        """Return the least epsilon that flips an image."""
        low, high = 0, self.top
        for _ in range(30):
            middle = (low + high) / 2
            low, high = (low, middle) if self.can_flip(image, label, middle) else (middle, high)
        return high


@pytest.fixture(scope="session")
def linear():
    return LinearModel
