"""What the robustness tests share."""

from collections.abc import Callable
from typing import Any

from eckity_like.core.checks import check_integer, refuse
from eckity_like.core.parameters import Parameterised
from eckity_like.robustness.model import Classifier


class RobustnessTest(Parameterised):
    """A search that knows a classifier only by its answers."""

    # A copy tests the same model, which may be large.
    _shared = ("predict_proba", "explain", "generator")

    predict_proba: Callable[..., Any]
    max_queries: Any
    bounds: Any
    classes: Any
    batch_size: int
    random_seed: int | None

    def _start(self, *functions: str) -> Classifier:
        """Check the shared parameters and the named functions, and return the model with a count of zero."""
        for name in ("predict_proba", *functions):
            if not callable(getattr(self, name)):
                refuse(self, name, "a function of a NumPy batch", getattr(self, name))
        check_integer(self, "max_queries", optional=True)
        check_integer(self, "batch_size")
        check_integer(self, "random_seed", 0, optional=True)
        return Classifier(self.predict_proba, self.classes, self.batch_size)
