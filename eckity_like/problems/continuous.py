"""Test functions of real variables, and a design problem with constraints."""

import math
from typing import Any, ClassVar

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.core.fitness import Evaluation
from eckity_like.genomes.vector.creators import GAFloatVectorCreator
from eckity_like.genomes.vector.storage import VectorGenomes


class ContinuousProblem(SimpleIndividualEvaluator):
    """A function of ``n_variables`` floats, to be minimised. A subclass sets `bounds` and defines `score_matrix`.

    Parameters
    ----------
    n_variables : int, default=10
        The number of genes.

    Attributes
    ----------
    bounds : tuple
        The bounds of its default creator: one ``(low, high)`` pair, or one per variable.
    """

    higher_is_better = False
    n_variables: Any = 10
    bounds: Any = (0.0, 1.0)

    _fewest_variables: ClassVar[int] = 1
    _defined_everywhere: ClassVar[bool] = True

    def __init__(self, n_variables: int = 10) -> None:
        self.n_variables = n_variables

    def score_matrix(self, x: Array) -> Any:
        """Return the score of each row of a float matrix, as `evaluate_batch` would."""
        raise TypeError(f"{type(self).__name__} must define score_matrix(x).")

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        count = self._count()
        if not (isinstance(genomes, VectorGenomes) and genomes.genes.dtype.kind == "f" and genomes.length == count):
            if isinstance(genomes, (np.ndarray, list)):
                raise TypeError(f"To score a matrix, call {type(self).__name__}.score_matrix(x).")
            got = type(genomes[0]).__name__ + (f" of {genomes.length}" if isinstance(genomes, VectorGenomes) else "")
            self._refuse_creator(f"vectors of {count} floats, not a {got}")
        # NumPy adds up a row in another order if its genes are not adjacent.
        x = np.ascontiguousarray(genomes.matrix)
        if not (self._defined_everywhere or genomes.bounds is self.bounds):
            low, high = np.transpose(self.bounds)
            if ((x < low) | (x > high)).any():
                self._refuse_creator(f"genes within the bounds {self.bounds}")
        return self.score_matrix(x)

    @override
    def default_creator(self) -> GAFloatVectorCreator:
        self._check_sizes()
        return GAFloatVectorCreator(self._count(), bounds=self.bounds)

    @override
    def start_run(self) -> None:
        super().start_run()
        self._check_sizes()

    def _count(self) -> int:
        return int(self.n_variables)

    def _check_sizes(self) -> None:
        check_integer(self, "n_variables", self._fewest_variables)

    def _refuse_creator(self, wanted: str) -> None:
        raise ValueError(f"{type(self).__name__} needs {wanted}. Leave the creator out to get one that fits.")


class Sphere(ContinuousProblem):
    """The sum of squares, within -5.12 and 5.12. Its ``optimum`` is 0, at the origin.

    Examples
    --------
    >>> Sphere(2).score_matrix(np.array([[1.0, 2.0]]))
    array([5.])
    """

    bounds = (-5.12, 5.12)
    optimum = 0.0

    @override
    def score_matrix(self, x: Array) -> Any:
        return np.add.reduce(x * x, axis=1)


class Rosenbrock(ContinuousProblem):
    """A narrow, curved valley, within -2.048 and 2.048. Its ``optimum`` is 0, where every variable is 1."""

    bounds = (-2.048, 2.048)
    optimum = 0.0
    _fewest_variables = 2

    @override
    def score_matrix(self, x: Array) -> Any:
        head = x[:, :-1]
        return np.add.reduce(100 * np.square(x[:, 1:] - head * head) + np.square(1 - head), axis=1)


class Rastrigin(ContinuousProblem):
    """A bowl with a local minimum near every integer point, within -5 and 5. Its ``optimum`` is 0, at the origin."""

    bounds = (-5.0, 5.0)
    optimum = 0.0

    @override
    def score_matrix(self, x: Array) -> Any:
        # This is 10 - 10 cos(2 pi x), in a form that keeps its digits near the optimum.
        return np.add.reduce(x * x + 20 * np.square(np.sin(math.pi * x)), axis=1)


class Ackley(ContinuousProblem):
    """A rippled plain with one funnel, within -32.768 and 32.768. Its ``optimum`` is 0, at the origin."""

    bounds = (-32.768, 32.768)
    optimum = 0.0

    @override
    def score_matrix(self, x: Array) -> Any:
        count = x.shape[1]
        funnel = np.sqrt(np.add.reduce(x * x, axis=1)) * (-0.2 / math.sqrt(count))
        ripples = np.add.reduce(np.square(np.sin(math.pi * x)), axis=1) * (-2 / count)
        return -20 * np.expm1(funnel) - math.e * np.expm1(ripples)


class WeldedBeam(ContinuousProblem):
    """The cheapest beam, welded to a wall, that carries 6,000 pounds at 14 inches.

    The variables, in inches, are the weld's thickness and length and the beam's height and width.
    Shear stress, bending stress and buckling are constrained, and the weld is no thicker than the beam.

    Parameters
    ----------
    n_objectives : {1, 2}, default=1
        With 1, the cost is minimised and the beam may bend by a quarter of an inch.
        With 2, the deflection is the second objective.

    Attributes
    ----------
    optimum : float
        The lowest feasible cost.
    """

    bounds = ((0.125, 5.0), (0.1, 10.0), (0.1, 10.0), (0.125, 5.0))
    optimum = 2.380956
    n_variables = 4
    _defined_everywhere = False

    def __init__(self, n_objectives: int = 1) -> None:
        self.n_objectives = n_objectives

    @override
    def score_matrix(self, x: Array) -> Any:
        load, reach = 6000, 14
        weld, length, height, width = x.T
        seam, section = weld * length, height * width
        cost = 1.10471 * weld * seam + 0.04811 * section * (reach + length)
        deflection = 2.1952 / (section * height * height)

        length_squared, span_squared = length * length, np.square(weld + height)
        direct = load / math.sqrt(2) / seam
        # The torsional stress per inch from the weld's centre: the moment over the polar moment of inertia.
        twist = direct * (reach + length / 2) / (length_squared / 12 + span_squared / 4)
        shear = np.sqrt(direct * (direct + twist * length) + twist * twist * (length_squared + span_squared) / 4)
        bending = 6 * load * reach / (section * height)
        buckling = 64746.022 * (1 - 0.0282346 * height) * section * width * width
        limits = [shear / 13600 - 1, bending / 30000 - 1, (weld - width) / 4.875, 1 - buckling / load]
        if self.n_objectives == 1:
            return Evaluation(cost, inequalities=np.column_stack([*limits, deflection / 0.25 - 1]))
        return Evaluation(np.column_stack([cost, deflection]), inequalities=np.column_stack(limits))

    @override
    def _check_sizes(self) -> None:
        check_choice(self, "n_objectives", 1, 2)
