"""Every public constructor refuses a wrong value by name, before anything is evaluated.

A new class is covered as soon as it is public. If it has required arguments, it needs them in REQUIRED.
"""

import inspect
import math
from contextlib import suppress

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge

import eckity_like as ek

WRONG = {"negative": -3, "nan": math.nan, "text": "wrong", "empty": []}
X = np.random.default_rng(0).uniform(1, 2, (24, 2))
Y = np.arange(24) % 2
IMAGES = np.random.default_rng(0).random((24, 8, 8))
ROADS = np.abs(np.subtract.outer(np.arange(6.0), np.arange(6.0)))
GRAPH = ROADS == 1
GENES = {"a": ek.Float(0, 1), "b": ek.Integer(0, 5)}


def zero(_):
    return 0.0


def problem_of(name):
    kind = next(
        kind
        for kind, words in {
            ek.MaximumClique: "Clique",
            ek.GraphColouring: "Colouring",
            ek.Knapsack: "Knapsack",
            ek.NQueens: "Queens",
            ek.VehicleRouting: ("Route", "Ruin"),
            ek.TravellingSalesman: "",
        }.items()
        if name.startswith(words)
    )
    return kind(**required(kind))


REQUIRED = {
    "adjacency": GRAPH,
    "capacity": 3,
    "demands": [0, 1, 1, 1, 1, 1],
    "distances": ROADS,
    "env": "CartPole-v1",
    "estimator": Ridge(),
    "evaluator": ek.RegressionEvaluator(X, Y),
    "function": zero,
    "genes": GENES,
    "grammar": "<e> ::= <e> + <e> | x0",
    "high": 9,
    "inputs": {},
    "low": 1,
    "name": "mine",
    "num_elites": 2,
    "operators": [ek.SubtreeMutation()],
    "options": ["a", "b"],
    "param_distributions": {"alpha": ek.Float(0, 1)},
    "path": "history.csv",
    "reference_front": [[0, 1], [1, 0]],
    "reference_point": [2, 2],
    "values": [1, 2, 3],
    "weights": [1, 2, 3],
}
# For the estimators that evolve nothing, and so fit to the end.
SMALL = {"cv": 2, "n_trials": 1, "n_stages": 1, "estimators": [("forest", ExtraTreesClassifier(2))]}
OWN = {ek.Repair: {"function": lambda one: one}, ek.MapElites: {"behaviour_bounds": (0, 1)}}


def required(kind):
    names = [p.name for p in inspect.signature(kind).parameters.values() if p.default is p.empty and p.kind < 4]
    known = REQUIRED | ({"problem": problem_of(kind.__name__)} if "problem" in names else {})
    if kind is ek.ModuleEvaluator:
        known["module"] = pytest.importorskip("torch").nn.Linear(2, 1)
    small = {name: value for name, value in SMALL.items() if name in inspect.signature(kind).parameters}
    return {name: known[name] for name in names if name in known} | small | OWN.get(kind, {})


def creators():
    yield ek.GAFloatVectorCreator(6)
    yield ek.GABitStringVectorCreator(6)
    yield ek.GAIntVectorCreator(6, bounds=(0, 5))
    yield ek.GAPermutationCreator(6)
    yield ek.MixedCreator(GENES)
    for kind in (ek.HalfCreator, ek.CGPCreator, ek.LinearGPCreator):
        yield kind(terminal_set=["x0", "x1"], erc_range=(-1.0, 1.0))
    yield ek.MultiTreeCreator(ek.HalfCreator(terminal_set=["x0", "x1"]))


def floats(**options):
    return ek.Subpopulation(**{"evaluator": zero, "creators": ek.GAFloatVectorCreator(6)} | options)


def regression(creator=None, **options):
    return ek.Subpopulation(ek.RegressionEvaluator(X, Y), creator, population_size=8, **options)


def settings(kind):
    """Yield functions that put an instance to work, given a function that builds it. One of them must suit."""
    if kind is ek.NetworkTrainer:
        yield lambda build: build().check_parameters()
    elif issubclass(kind, BaseEstimator):
        yield lambda build: build().fit(X, Y)
        yield lambda build: build().fit(IMAGES, Y)
    elif issubclass(kind, ek.Algorithm):
        yield lambda build: build(population=floats()).evolve()
        yield lambda build: build(population=[floats(), floats()]).evolve()
        yield lambda build: build(population=floats(creators=ek.GAPermutationCreator(6))).evolve()
    elif issubclass(kind, ek.GeneticOperator):
        if "problem" in inspect.signature(kind).parameters:
            problem = problem_of(kind.__name__)
            yield lambda build: run(ek.Subpopulation(problem, operators_sequence=[build(problem=problem)]))
        for creator in creators():
            yield lambda build, creator=creator: run(floats(creators=creator, operators_sequence=[build()]))
    elif issubclass(kind, ek.SelectionMethod):
        yield lambda build: run(regression(selection_methods=[build()]))
    elif issubclass(kind, ek.Breeder):
        yield lambda build: run(regression(), breeder=build())
    elif issubclass(kind, ek.Creator):
        yield lambda build: run(regression(build()))
        yield lambda build: run(floats(creators=build()))
    elif issubclass(kind, ek.SimpleIndividualEvaluator):
        data = {"X": X, "y": Y + 1} if "X" in inspect.signature(kind).parameters else {}
        yield lambda build: ek.NSGA2Evolution(ek.Subpopulation(build(**data))).evolve()
        yield lambda build: run(floats(evaluator=build()))
    elif issubclass(kind, ek.Statistics):
        yield lambda build: run(regression(), statistics=build())
    elif issubclass(kind, ek.TerminationChecker):
        yield lambda build: ek.NSGA2Evolution(floats(), termination_checker=build()).evolve()
        yield lambda build: run(floats(), termination_checker=build())
    elif issubclass(kind, ek.Indicator):
        yield lambda build: ek.NSGA2Evolution(ek.Subpopulation(ek.ZDT1()), indicators=build()).evolve()
    elif issubclass(kind, ek.Inequality):
        yield lambda build: run(floats(constraints=build()))
    elif kind is ek.Novelty:
        yield lambda build: ek.NoveltySearch(floats(), novelty=build()).evolve()
    elif kind is ek.Subpopulation:
        yield lambda build: run(build(evaluator=zero, creators=ek.GAFloatVectorCreator(6)))
    elif kind in (ek.Float, ek.LogFloat, ek.Integer, ek.Choice):
        yield lambda build: run(floats(creators=ek.MixedCreator({"gene": build()})))


def run(population, **options):
    ek.SimpleEvolution(population, **options).evolve()


class Evaluated(BaseException):
    pass


@pytest.fixture(autouse=True)
def stop_at_the_first_evaluation(monkeypatch, tmp_path):
    def stop(*_):
        raise Evaluated

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ek.Algorithm, "evaluate", stop)
    monkeypatch.setattr(ek.Algorithm, "tell", stop)


def refusal(kind, setting, **changes):
    """Return the error that a class meets with, or None if it gets as far as evaluating."""
    try:
        with suppress(Evaluated):
            setting(lambda **given: kind(**required(kind) | given | changes))
    except Exception as error:
        return error


BASES = ek.Breeder, ek.Creator, ek.FailableOperator, ek.GeneticOperator, ek.SelectionMethod, ek.Statistics
BASES += ek.SimpleIndividualEvaluator, ek.TreeCreator, ek.MatchEvaluator


def is_concrete(kind):
    return not (inspect.isabstract(kind) or kind in BASES) and any(settings(kind))


def parameters_of(kind):
    names = [p.name for p in inspect.signature(kind).parameters.values() if p.kind < 4 and p.kind != 2]
    return list(dict.fromkeys([*names, *ek.RunOptions.__annotations__] if issubclass(kind, ek.Algorithm) else names))


PUBLIC = [kind for kind in map(ek.__getattr__, ek.__all__) if inspect.isclass(kind)]
# What is wrong for most parameters and right for these.
ALLOWED = {
    "negative": "error_score low mu n_jobs optimal qd_offset solved_at",
    "nan": "error_score",
    "text": "checkpoint events format_string name path",
    "empty": "constraints events extra_primitives hidden indicators individuals initial_formulas"
    " operators_sequence statistics termination_checker",
}
# The same, for one class. scikit-learn checks those that the search inherits.
EXCUSED = {ek.GrammarCreator: "function_set terminal_set", ek.EvolutionarySearchCV: "cv pre_dispatch refit scoring"}
EXCUSED[ek.ActivationSearchClassifier] = "function_set"


@pytest.mark.parametrize("kind", list(filter(is_concrete, PUBLIC)), ids=lambda kind: kind.__name__)
def test_a_wrong_value_is_refused_by_name(kind):
    if ".neuro." in kind.__module__:
        pytest.importorskip("torch")
    suitable = next((setting for setting in settings(kind) if refusal(kind, setting) is None), None)
    assert suitable, [refusal(kind, setting) for setting in settings(kind)]
    faults = []
    for name in parameters_of(kind):
        for label, value in WRONG.items():
            if name in ALLOWED[label].split() + EXCUSED.get(kind, "").split():
                continue
            error = refusal(kind, suitable, **{name: value})
            if not (isinstance(error, ValueError | TypeError) and name in str(error)):
                faults.append(f"{name}={value!r}: {error!r}")
    assert not faults, "\n".join(faults)
