"""What a fit keeps of a program."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eckity_like.genomes.tree.tree import Tree
from eckity_like.vision.learner.fitness import FeatureEvaluator
from eckity_like.vision.learner.parts import Part, Scaling, concatenation, parts_of

# With few images, a search gains about this much accuracy on them by luck.
_LUCK = 0.1


class Model(NamedTuple):
    """A program's parts with their scalings, and its cross-validated results."""

    scalings: dict[Part, Scaling]
    loss: float
    accuracy: float

    @classmethod
    def of(cls, tree: Tree, evaluator: FeatureEvaluator) -> "Model | None":
        """Return the model of a program, or None if the program failed."""
        if not np.isfinite((score := evaluator.score(tree)).loss):
            return None
        return cls({part: found.scaling for part in parts_of(tree) if (found := evaluator.measured(part))}, *score)

    @property
    def program(self) -> Tree:
        """The concatenation of the parts."""
        return concatenation(self.scalings)

    @property
    def n_features(self) -> int:
        """The columns that the scalings keep."""
        return sum(len(scaling.columns) for scaling in self.scalings.values())

    def hedged_with(self, start: "Model", max_features: int) -> "Model":
        """Give half of the variance to the model that the search began with, unless this one is clearly better.

        That model was chosen among few, so it has had little chance to overfit.
        """
        scalings = self.scalings | start.scalings
        for part, scaling in scalings.items():
            share = sum((part in model.scalings) / len(model.scalings) for model in (self, start)) / 2
            scalings[part] = replace(scaling, factor=scaling.factor * (share * len(scalings)) ** 0.5)
        hedged = self._replace(scalings=scalings)
        return hedged if self.accuracy - start.accuracy <= _LUCK and hedged.n_features <= max_features else self
