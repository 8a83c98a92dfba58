"""The sample of windows on which texture programs are scored, and the programs to start from."""

from typing import Any, Self

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.vision.texture.histograms import count_codes, neighbour_loss, unevenness
from eckity_like.vision.texture.windows import Windows, pixel_name, ring

# These bound the work for each program.
_MOST_WINDOWS, _USUAL_IMAGES, _MOST_CLASSES = 24_000, 60, 30
# Without these two terms, codes that single out the easiest class win, and linear models then confuse the others.
_ENTROPY_WEIGHT, _UNEVENNESS_WEIGHT = 0.03, 0.5


def chosen_images(classes: Array, rng: np.random.Generator) -> Array:
    """Return the numbers of the images to learn from: at least two of each class that takes part."""
    kinds = rng.permutation(classes.max() + 1)[:_MOST_CLASSES]
    each = max(2, _USUAL_IMAGES // len(kinds))
    return np.sort(np.concatenate([rng.permutation(np.flatnonzero(classes == kind))[:each] for kind in kinds]))


def sample_windows(windows: Windows, images: Array, rows: Array, rng: np.random.Generator) -> Array:
    """Return the terminals of equally many windows from each quarter of each of ``images[rows]``, in that order."""
    height, width = images.shape[1:3]
    places = np.arange(height * width).reshape(height, width)
    quarters = [part for half in np.array_split(places, 2) for part in np.array_split(half, 2, axis=1)]
    count = min(quarters[-1].size, _MOST_WINDOWS // (4 * len(rows)))
    picks = np.concatenate([np.sort(rng.choice(quarter.ravel(), count, replace=False)) for quarter in quarters])
    return np.asfortranarray(np.concatenate([windows.terminals(windows.planes(images[[row]]), picks) for row in rows]))


class TextureEvaluator(SimpleIndividualEvaluator):
    """Scores multi-trees on a sample from `sample_windows`, whose images have the given classes."""

    def __init__(self, sample: Array, classes: Array) -> None:
        self.sample, self.classes = sample, np.unique(classes, return_inverse=True)[1]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @override
    def runs_without_gil(self, genomes: Any) -> bool:
        return True

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        programs, n_quarters = genomes.programs, 4 * len(self.classes)
        owners = np.arange(n_quarters).repeat(len(self.sample) // n_quarters)
        losses = np.empty(len(programs))
        for row in range(len(programs)):
            counts = np.zeros((n_quarters, 2**programs.n_outputs), np.float32)
            outputs = programs.between(row, row + 1).outputs(self.sample, np.arange(self.sample.shape[1]))
            count_codes(outputs, owners, counts)
            losses[row] = self._loss(counts / np.float32(len(self.sample) // n_quarters))
        return losses

    def _loss(self, quarters: Array) -> float:
        wholes = quarters.reshape(len(self.classes), 4, -1).mean(axis=1)
        shares = wholes.mean(axis=0)
        used = shares > 0
        entropy = -float(shares[used] @ np.log2(shares[used]))
        roots = np.sqrt(quarters[:, used])
        loss = neighbour_loss(roots @ roots.T, np.arange(len(wholes)).repeat(4), self.classes)
        return float(loss - _ENTROPY_WEIGHT * entropy + _UNEVENNESS_WEIGHT * unevenness(np.sqrt(wholes), self.classes))


def first_programs(windows: Windows, sample: Array, n_bits: int, count: int, rng: np.random.Generator) -> list[Any]:
    """Return relatives of local binary patterns, and then programs that cut random terminals near their medians."""
    names, programs = windows.names, []
    for radius in range(1, windows.radius + 1):
        darker = [f"below{radius} - {eighths * radius}" for eighths in (4, 2, 6, 0, 7, 3, 5)]
        broken, tied = f"flips{radius} - {2 * radius}", f"below{radius} + above{radius} - {8 * radius - 1}"
        programs += [[broken, *darker], [broken, f"flips{radius} - {4 * radius}", tied, *darker]]
        if not windows.rotation_invariant:
            compass = ring(radius)[::radius]
            plain = [pixel_name(*step) for step in compass]
            programs += [plain, [f"{a} - {b}" for a, b in zip(plain[:4], plain[4:], strict=True)] + plain[::2]]
    programs = programs[:count] + [[] for _ in range(count - len(programs))]
    few = sample[:: len(sample) // 1000 + 1]
    for program in programs:
        while len(program) < n_bits:
            a, b = rng.choice(len(names), 2, replace=False)
            formula, values = names[a], few[:, a]
            if rng.random() < 0.5:
                formula, values = f"{formula} - {names[b]}", values - few[:, b]
            cut = float(f"{np.sort(values)[int(rng.uniform(0.3, 0.7) * len(values))]:.2g}")
            program.append(f"{formula} {'-+'[cut < 0]} {abs(cut)}" if cut else formula)
    return [program[:n_bits] for program in programs]
