"""Counting the codes that programs give, and judging how well the counts tell classes apart."""

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform

from eckity_like.core.compilation import kernel

# An output that is zero but for rounding, such as ``a * b / b - a``, must not set its bit.
THRESHOLD = 1e-9


@kernel
def count_codes(outputs: Any, owners: Any, counts: Any) -> None:
    """Add one to ``counts[owners[i], code]``, where bit k of the code is set if ``outputs[k, i]`` is positive."""
    codes = np.zeros(len(owners), np.int32)
    for bit in range(len(outputs)):
        row, value = outputs[bit], np.int32(1 << bit)
        for window in range(len(row)):
            codes[window] |= value if row[window] > THRESHOLD else np.int32(0)
    for window in range(len(owners)):
        counts[np.uint64(owners[window]), np.uint64(codes[window])] += 1


@kernel
def neighbour_loss(overlaps: Any, images: Any, classes: Any) -> float:
    """Return the log loss of a soft vote among the histograms of other images.

    ``overlaps`` holds the dot products of the histograms' square roots. A vote weighs the Hellinger distance to
    the power -4.
    """
    total = 0.0
    for a in range(len(images)):
        right = wrong = 0.0
        for b in range(len(images)):
            if images[a] != images[b]:
                vote = 1 / (1.001 - overlaps[a, b]) ** 2
                if classes[images[a]] == classes[images[b]]:
                    right += vote
                else:
                    wrong += vote
        total += np.log(1 + wrong / right)
    return total / len(images)


def unevenness(roots: Any, classes: Any) -> float:
    """Return the mean log of how much nearer each class is to its nearest than classes are on average."""
    members = np.eye(classes.max() + 1)[classes]
    means = (members / members.sum(axis=0)).T @ roots
    distances = squareform(pdist(means, "sqeuclidean") + 1e-6)
    others = distances[~np.eye(len(means), dtype=bool)].reshape(len(means), -1)
    return float(np.log(others.mean() / others.min(axis=1)).mean())
