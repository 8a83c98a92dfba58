"""A genetic algorithm that chooses the models from which a Classy Ensemble is built."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from eckity_like.algorithms.simple_evolution import SimpleEvolution
from eckity_like.core.arrays import Array
from eckity_like.core.checks import check_choice, check_integer
from eckity_like.core.evaluator import BatchEvaluator
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.estimators.ensembles.classy import Ballots, ClassVote
from eckity_like.estimators.ensembles.scores import CLASS_METRICS, Judge, labels_of
from eckity_like.genomes.vector.creators import GABitStringVectorCreator
from eckity_like.genomes.vector.crossovers import VectorKPointsCrossover
from eckity_like.genomes.vector.mutations import BitStringVectorNFlipMutation
from eckity_like.selection.ranked import TournamentSelection

# The fitness of fewer than k models. A score less a similarity is never below -1.
_TOO_FEW = -2.0


class ClassyEvolutionaryEnsemble(ClassVote):
    """A `ClassyEnsemble` of the members that a genetic algorithm picks, with a bit for each.

    The members run once. Each generation is then scored as a whole, on their cached outputs.

    Parameters
    ----------
    k : int, default=3
        The voters for each class, and so the fewest members that a genome may pick.
    fitness : {"score", "size", "diversity"}, default="score"
        The ensemble's score; that plus 1 / (members picked); or that less the mean share of rows on which two of
        them agree, which is the cosine similarity of their one-hot predictions.
    population_size : int, default=200
    generations : int, default=20
    estimators, class_metric, scoring, cv, classes, n_jobs, random_state
        As in `ClassyEnsemble`, but the default ``scoring`` is "accuracy".

    Attributes
    ----------
    genome_ : ndarray of bool
        The members that the best genome picks. Those of them that vote are ``members_``.
    fitness_ : float
        Its fitness.
    history_ : DataFrame
        The run's history.
    members_, estimators_, support_, weights_, member_scores_, selection_score_, classes_
        As in `ClassyEnsemble`.

    Examples
    --------
    >>> stored = {"poor": [[0.4, 0.6], [0.6, 0.4]], "good": [[0.9, 0.1], [0.2, 0.8]]}
    >>> ClassyEvolutionaryEnsemble("precomputed", k=1, random_state=0).fit(stored, ["a", "b"]).members_
    ['good']
    """

    def __init__(
        self,
        estimators: Any = None,
        *,
        k: int = 3,
        fitness: str = "score",
        class_metric: str = "recall",
        population_size: int = 200,
        generations: int = 20,
        scoring: str = "accuracy",
        cv: Any = 5,
        classes: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimators = estimators
        self.k = k
        self.fitness = fitness
        self.class_metric = class_metric
        self.population_size = population_size
        self.generations = generations
        self.scoring = scoring
        self.cv = cv
        self.classes = classes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer(self, "k")
        check_integer(self, "population_size", 2)
        check_integer(self, "generations", 0)
        check_choice(self, "fitness", "score", "size", "diversity")
        check_choice(self, "class_metric", *CLASS_METRICS)

    def _choose(self, outputs: Array, judge: Judge, seed: int) -> Array:
        count, labels = outputs.shape[1], labels_of(outputs)
        ballots, k = Ballots(outputs, labels, judge, self.class_metric), min(self.k, count)
        crossovers = [VectorKPointsCrossover(0.5)] if count > 1 else []
        genomes = Subpopulation(
            BatchEvaluator(SubsetFitness(ballots, labels, k, self.fitness), higher_is_better=True),
            GABitStringVectorCreator(count),
            operators_sequence=[*crossovers, BitStringVectorNFlipMutation(0.2, probability_for_each=0.05, n=None)],
            selection_methods=[TournamentSelection(3)],
            elitism_rate=1 / self.population_size,
            population_size=self.population_size,
            # With the whole pool among them, one genome always has enough members.
            individuals=[[1] * count],
        )
        algorithm = SimpleEvolution(
            genomes, max_generation=self.generations, random_seed=seed, max_workers=1, progress=False
        )
        with threadpool_limits(1):
            best = algorithm.evolve().best_of_run_
        self.genome_, self.fitness_ = np.array(best.vector, bool), best.get_pure_fitness()
        self.history_ = algorithm.history_
        return self._adopt_best(ballots, ballots.weights(ballots.voters(self.genome_[None], k)))[1]


class SubsetFitness:
    """The fitness of each row of a matrix of bits, which pick members."""

    def __init__(self, ballots: Ballots, labels: Array, k: int, kind: str) -> None:
        self.ballots = ballots
        self.k = k
        self.kind = kind
        self.agreement = _agreement(labels) if kind == "diversity" else None

    def __call__(self, bits: Array) -> Array:
        """Return the fitnesses."""
        fitness, enough = np.full(len(bits), _TOO_FEW), (bits.sum(axis=1) >= self.k).nonzero()[0]
        step = 1 + 2**21 // self.ballots.order.size
        for at in range(0, len(enough), step):
            fitness[enough[at : at + step]] = self._fitness(bits[enough[at : at + step]])
        return fitness

    def _fitness(self, bits: Array) -> Array:
        # Most bits pick members that never get to vote, so many genomes stand for one ensemble.
        voters = self.ballots.voters(bits.astype(bool), self.k)
        _, firsts, inverse = np.unique([row.tobytes() for row in voters], return_index=True, return_inverse=True)
        scores = self.ballots.scores(self.ballots.weights(voters[firsts]), again=True)[inverse]
        sizes = bits.sum(axis=1)
        if self.agreement is not None:
            pairs = np.maximum(sizes * (sizes - 1), 1)
            # A lone member has no diversity at all.
            return scores - np.where(sizes > 1, (((bits @ self.agreement) * bits).sum(axis=1) - sizes) / pairs, 1)
        return scores + 1 / sizes if self.kind == "size" else scores


def _agreement(labels: Array) -> Array:
    """Return the share of rows on which each pair of models predict the same class."""
    by_model = np.ascontiguousarray(labels.T)
    counts = [np.bitwise_count(np.packbits(by_model == row, axis=1)).sum(axis=1) for row in by_model]
    return np.array(counts) / len(labels)
