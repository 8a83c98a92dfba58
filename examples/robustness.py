"""Three robustness tests of a small convolutional network on digits. It needs the torch extra, and draws a figure."""

import matplotlib.pyplot as plt
import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

import eckity_like as ek

torch.manual_seed(0)
torch.set_num_threads(1)  # networks this small gain nothing from more


def trained(network, loss, inputs, targets):
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for rows in torch.randint(len(inputs), (300, 32)):
        optimiser.zero_grad()
        loss(network(inputs[rows]), targets[rows]).backward()
        optimiser.step()
    return network.eval().requires_grad_(False)


# The classifier reads digits of 24 x 24 pixels. The first 100 are held out.
digits = load_digits()
small, labels = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32), digits.target
large = nn.functional.interpolate(small, size=24, mode="bilinear")
layers = [nn.Conv2d(1, 8, 5, 2, 2), nn.ReLU(), nn.Conv2d(8, 8, 3, 2, 1), nn.ReLU(), nn.Flatten()]
classifier = nn.Sequential(*layers, nn.Linear(288, 10))
trained(classifier, nn.functional.cross_entropy, large[100:], torch.tensor(labels[100:]))
images, labels = large[:100].numpy().clip(0, 1), labels[:100]

# The decoder draws digits of 8 x 8 pixels. It is half of an autoencoder whose codes have unit variance.
encoder = nn.Sequential(nn.Flatten(), nn.Linear(64, 8), nn.BatchNorm1d(8, affine=False))
decoder = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 64), nn.Sigmoid(), nn.Unflatten(1, (1, 8, 8)))
trained(nn.Sequential(encoder, decoder), nn.functional.binary_cross_entropy, small[100:], small[100:])


# The tests see only these three functions of NumPy arrays.
def predict_proba(batch):
    return classifier(torch.from_numpy(batch)).softmax(dim=1).numpy()


def saliency(batch, column):
    batch = torch.from_numpy(batch).requires_grad_()
    return torch.autograd.grad(classifier(batch)[:, column].sum(), batch)[0].numpy()


def generator(latents):
    return decoder(torch.from_numpy(latents).float()).numpy()


attack = ek.QueryAttack(predict_proba, epsilon=0.12, max_queries=1000, random_seed=0)
curve = attack.robust_accuracy(images[:20], labels[:20])
print("Robust accuracy:", dict(zip(curve.epsilons.round(2).tolist(), curve.accuracy.tolist(), strict=True)))
assert curve.accuracy[0] > 0.5 > curve.accuracy[-1]

target = saliency(images[[1]], labels[1])[0]
steered = ek.AttaXAI(predict_proba, saliency, epsilon=0.2, max_queries=2000, random_seed=0).run(images[0], target)
print(f"The map went {steered.steering:.0%} of the way, and no probability moved by more than {steered.drift:.3f}.")
assert steered.steering > 0.1

search = ek.LatentPatchSearch(predict_proba, generator, latent_size=8, position=(2, 4), max_queries=4000, random_seed=0)
found = search.run(images[:40], labels[:40])
clean, patched = (predict_proba(x).argmax(axis=1) == labels[40:] for x in (images[40:], found.apply(images[40:])))
print(f"On images that the search never saw, the patch takes accuracy from {clean.mean():.0%} to {patched.mean():.0%}.")
assert patched.mean() < clean.mean()

fallen = next(result for result in curve.results if result.distance)
misread = np.flatnonzero(clean & ~patched)[0]
scene = found.apply(images[40 + misread])
pictures = {
    f"changed by {fallen.distance:.2f}: read as {fallen.predicted}": fallen.image,
    "patch": found.patch,
    f"patched {labels[40 + misread]}: read as {predict_proba(scene[None]).argmax()}": scene,
    "original map": steered.original_map,
    "steered map": steered.steered_map,
    "target map": steered.target_map,
}
figure, axes = plt.subplot_mosaic("zzabc;zzdef", figsize=(10, 4.2), layout="constrained")
ek.plot_robust_accuracy(curve, ax=axes["z"])
for name, (title, picture) in zip("abcdef", pictures.items(), strict=True):
    axes[name].imshow(picture.squeeze(), cmap="magma" if "map" in title else "gray")
    axes[name].set_title(title, fontsize="small")
    axes[name].set_axis_off()
figure.savefig("robustness.png", dpi=90)
