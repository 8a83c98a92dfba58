"""The small networks on which robustness.py measures, as functions of NumPy batches."""

import numpy as np
import torch
from torch import nn

LATENT_SIZE = 16
torch.set_num_threads(1)


def load(path, seed):
    """Return training images and labels, then the fifth that is held out."""
    data = np.load(path)
    order = np.random.default_rng(seed).permutation(len(data["y"]))
    X, y, cut = data["X"][order].reshape(-1, 1, 28, 28) / np.float32(255), data["y"][order].astype(int), len(order) // 5
    return X[cut:], y[cut:], X[:cut], y[:cut]


def trained(network, loss, X, y, epochs):
    optimiser, X, y = torch.optim.Adam(network.parameters(), 0.005), torch.as_tensor(X), torch.as_tensor(y)
    for _ in range(epochs):
        for rows in torch.randperm(len(X)).split(64):
            optimiser.zero_grad()
            loss(network(X[rows]), y[rows]).backward()
            optimiser.step()
    return network.eval().requires_grad_(False)


class Classifier:
    """Two convolutions and two dense layers."""

    def __init__(self, X, y, seed):
        torch.manual_seed(seed)
        features = [nn.Conv2d(1, 8, 5, 2, 2), nn.ReLU(), nn.Conv2d(8, 16, 3, 2, 1), nn.ReLU(), nn.Flatten()]
        layers = nn.Sequential(*features, nn.Linear(784, 32), nn.ReLU(), nn.Linear(32, 10))
        self.network = trained(layers, nn.functional.cross_entropy, X, y, epochs=6)

    def __call__(self, images):
        return self.network(torch.as_tensor(images)).softmax(1).numpy()

    def gradient(self, images, column):
        images = torch.tensor(images, requires_grad=True)
        self.network(images)[:, column].sum().backward()
        return images.grad.numpy()

    def gradient_times_input(self, images, column):
        return self.gradient(images, column) * images

    def flipped_by_gradients(self, image, label, epsilon, steps=40):
        """Tell whether projected gradient descent, which sees inside the network, reaches any other class."""
        low, high = (torch.as_tensor(image + step).clamp(0, 1) for step in (-epsilon, epsilon))
        images = torch.as_tensor(image).repeat(10, 1, 1, 1)
        for _ in range(steps):
            logits = self.network(images.requires_grad_())
            if (logits.argmax(1) != label).any():
                return True
            (logits.diagonal() - logits[:, label]).sum().backward()
            images = (images.detach() + epsilon / 8 * images.grad.sign()).clamp(low, high)
        return False


def digit_generator(X, size, seed):
    """Return the decoder of an autoencoder of shrunken digits, scaled so that their codes are about standard normal."""
    torch.manual_seed(seed)
    small = nn.functional.adaptive_avg_pool2d(torch.as_tensor(X[..., 4:24, 4:24]), size).flatten(1)
    encoder = [nn.Linear(size**2, 64), nn.ReLU(), nn.Linear(64, LATENT_SIZE), nn.BatchNorm1d(LATENT_SIZE, affine=False)]
    decoder = nn.Sequential(nn.Linear(LATENT_SIZE, 64), nn.ReLU(), nn.Linear(64, size**2), nn.Sigmoid())
    trained(nn.Sequential(*encoder, decoder), nn.functional.binary_cross_entropy, small, small.clamp(0, 1), epochs=10)
    return lambda latents: decoder(torch.as_tensor(latents).float()).reshape(-1, 1, size, size).numpy()
