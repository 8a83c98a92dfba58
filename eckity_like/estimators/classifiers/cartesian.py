"""The Cartesian GP classifier of Sipper (2022, arXiv 2206.12706)."""

from collections.abc import Sequence
from typing import Any

from overrides import override

from eckity_like.algorithms.one_plus_lambda import OnePlusLambda
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.checks import check_integer
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.classifiers.evolved import TEN_FUNCTIONS, OneVsRestFormulas
from eckity_like.genomes.cgp.creator import CGPCreator
from eckity_like.genomes.cgp.operators import ActiveGeneMutation
from eckity_like.problems.logits import LogitEvaluator


class CartesianClf(OneVsRestFormulas):
    """A Cartesian program for each class against the rest, evolved by (1 + lambda) with no constants.

    Parameters
    ----------
    rows, columns : int, default=1 and 50
        The grid.
    levels_back : int, optional
        How many earlier columns a node may read. By default all.
    generations : int, default=2500
        How many are scored for each class, the first included.
    n_offspring : int, default=4
        The children of each generation.
    n_mutations : int, default=3
        The active genes that change in each child.
    function_set : list, optional
        As in `TreeCreator`. By default + - *, `f_aq`, abs, negation, min, max, and protected sqrt and log.
    class_weight, n_jobs, random_state
        As in `GPLearnClf`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> CartesianClf(generations=200, random_state=0).fit(X, X[:, 0] > X[:, 1]).predict([[1, -1], [-1, 1]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        rows: int = 1,
        columns: int = 50,
        levels_back: int | None = None,
        generations: int = 2500,
        n_offspring: int = 4,
        n_mutations: int = 3,
        function_set: Sequence[Any] | None = None,
        class_weight: Any = "balanced",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.rows = rows
        self.columns = columns
        self.levels_back = levels_back
        self.generations = generations
        self.n_offspring = n_offspring
        self.n_mutations = n_mutations
        self.function_set = function_set
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name in ("rows", "columns", "levels_back", "generations", "n_offspring", "n_mutations"):
            check_integer(self, name, optional=name == "levels_back")

    @override
    def _algorithm(self, evaluator: LogitEvaluator) -> Algorithm:
        functions = TEN_FUNCTIONS if self.function_set is None else self.function_set
        creator = CGPCreator(self.rows, self.columns, self.levels_back, function_set=functions)
        grid = Subpopulation(evaluator, creator, operators_sequence=[ActiveGeneMutation(n_genes=self.n_mutations)])
        return OnePlusLambda(grid, n_offspring=self.n_offspring, max_generation=self.generations - 1)
