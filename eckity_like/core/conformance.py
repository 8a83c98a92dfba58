"""Checks that users' own parts keep the promises that a run relies on."""

import copy
import pickle
from typing import Any

import cloudpickle
import numpy as np

from eckity_like.core.batch import Batch
from eckity_like.core.creator import Creator
from eckity_like.core.genomes import Genomes
from eckity_like.core.operator import GeneticOperator, vary
from eckity_like.core.streams import Stream, borrowed_globals
from eckity_like.core.subpopulation import Subpopulation

_SIZE = 60
_ROUNDS = 10
_SEED_ADVICE = "Draw only from self.rng, random or numpy.random"


def check_creator(creator: Creator, evaluator: Any = None) -> None:
    """Check that a creator makes valid, varied individuals that a seed fixes and a checkpoint can hold.

    Parameters
    ----------
    creator : Creator
        The creator. It is copied, and left as it is.
    evaluator : SimpleIndividualEvaluator, optional
        For a creator that takes its terminals from the evaluator's data. It is never called.

    Raises
    ------
    AssertionError
        Naming the broken promise. A mistake that a run would refuse raises the same error as there.

    Examples
    --------
    >>> import eckity_like as ek
    >>> check_creator(ek.GAPermutationCreator(8))
    """
    with borrowed_globals():
        for size in (1, 2, 7):
            _start(creator, evaluator, [], size)
        genomes, again = (_start(creator, evaluator, [], _SIZE).genomes for _ in range(2))
    _require(_same(genomes, again), creator, f"makes different individuals from one seed. {_SEED_ADVICE}")
    varied = not _same(genomes, genomes.take(np.zeros(_SIZE, int)))
    _require(varied, creator, f"made {_SIZE} equal individuals. Draw a new genome for each")
    _check_individuals(genomes, creator)


def check_operator(operator: GeneticOperator, creator: Creator, evaluator: Any = None) -> None:
    """Check that an operator changes individuals, keeps them valid, and gives one result however a run is resumed.

    Parameters
    ----------
    operator : GeneticOperator
        The operator. A copy of it is applied, with probability 1, for several generations.
    creator : Creator
        Makes the individuals to try it on.
    evaluator : SimpleIndividualEvaluator, optional
        For a creator that takes its terminals from the evaluator's data. It is never called.

    Raises
    ------
    AssertionError
        Naming the broken promise. A mistake that a run would refuse raises the same error as there.

    Examples
    --------
    >>> import eckity_like as ek
    >>> check_operator(ek.SwapMutation(), ek.GAPermutationCreator(8))
    """
    with borrowed_globals():
        check_creator(creator, evaluator)
        first, again, resumed = (_breed(operator, creator, evaluator, restart) for restart in (False, False, True))
    _require(all(map(_same, first, again)), operator, f"gives different results from one seed. {_SEED_ADVICE}")
    _require(
        all(map(_same, first, resumed)),
        operator,
        "carries state from call to call, which a checkpoint would lose. Name it in checkpointed_attributes",
    )
    _require(not all(_same(first[0], later) for later in first), operator, "never changed an individual")
    _check_individuals(first[-1], operator)


def _start(creator: Creator, evaluator: Any, operators: list[GeneticOperator], size: int) -> Batch:
    subpopulation = Subpopulation(copy.copy(evaluator), copy.deepcopy(creator), None, operators, population_size=size)
    with Stream(0).at("start", seed_globals=True):
        subpopulation.start_run(None)
    return subpopulation.batch


def _breed(original: GeneticOperator, creator: Creator, evaluator: Any, restart: bool) -> list[Genomes]:
    """Return the genomes before and after each round. With ``restart``, act as if resumed before each."""

    def start() -> tuple[GeneticOperator, Batch]:
        operator = copy.deepcopy(original)
        batch = _start(creator, evaluator, [operator], _SIZE)
        operator.probability = 1.0
        return operator, batch

    operator, batch = start()
    rounds = [batch.genomes]
    for number in range(_ROUNDS):
        if restart:
            state = {name: getattr(operator, name) for name in operator.checkpointed_attributes}
            operator, _ = start()
            for name, value in state.items():
                setattr(operator, name, value)
        with Stream(0).at(number, seed_globals=True) as stream:
            batch = batch.take(stream.generator.permutation(_SIZE))
            # A hook may look at the parents' fitness.
            batch.record(np.arange(_SIZE), stream.generator.random((_SIZE, 1)), {})
            parents, before = batch.genomes, batch.genomes.repack(list(batch.genomes))
            children = vary(batch, [operator]).genomes
        _require(_same(parents, before), operator, "edits the genomes that apply_batch is given. Edit a copy")
        if invalid := children.first_invalid():
            _require(False, operator, f"made an invalid individual: {invalid[1]}")
        rounds.append(rounds[-1] if _same(parents, children) else children)
    return rounds


def _check_individuals(genomes: Genomes, author: object) -> None:
    individuals = list(genomes)
    cloned = genomes.repack([individual.clone() for individual in individuals])
    _require(_same(genomes, cloned), author, "makes individuals that differ from their clone(). Copy every attribute")
    try:
        pickle.loads(cloudpickle.dumps(genomes.to_arrays()))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise AssertionError(
            f"{type(author).__name__} makes individuals that cannot go to a worker or a checkpoint: {error}."
        ) from error


def _same(one: Genomes, other: Genomes) -> bool:
    return bool(one.equal_rows(other).all())


def _require(condition: bool, part: object, complaint: str) -> None:
    if not condition:
        raise AssertionError(f"{type(part).__name__} {complaint}.")
