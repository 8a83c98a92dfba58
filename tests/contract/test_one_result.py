"""What every algorithm promises: one seed gives one result, however the run is carried out.

An algorithm joins with one line in ALGORITHMS.
"""

import os
import random
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

import eckity_like as ek
from eckity_like.core.checkpoint import file

# Workers cannot import a test module.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

GENERATIONS = 6
N_POINTS, N_KILLS = 20, 10
X = np.random.default_rng(0).uniform(-2, 2, (40, 2))
Y = X[:, 0] * X[:, 1] + X[:, 0]
ROADS = np.random.default_rng(0).random((40, 40))


class Word(ek.Individual):
    def __init__(self, letters):
        self.letters = letters


class WordCreator(ek.Creator):
    def create_individuals(self, n_individuals, higher_is_better):
        return [Word(random.choices("abc", k=12)) for _ in range(n_individuals)]


class Typo(ek.GeneticOperator):
    checkpointed_attributes = ("calls",)

    def start_run(self):
        self.calls = 0

    def apply(self, individuals):
        self.calls += 1
        individuals[0].letters[np.random.randint(12)] = "abc"[(self.calls + self.rng.integers(2)) % 3]
        return individuals


def spelling(word):
    word.readings = getattr(word, "readings", 0) + 1
    return word.letters.count("a")


class NoisySphere(ek.SimpleIndividualEvaluator):
    def evaluate_individual(self, individual):
        return sum(x * x for x in individual.vector) + self.rng.normal() + random.gauss(0, 1) + np.random.normal()


def seldom_noisy(individual):
    return sum(x * x for x in individual.vector) + (random.random() if individual.vector[0] > 1.7 else 0)


def fragile_tour(individual):
    if individual.vector[0] == 3:
        raise ArithmeticError("no road")
    return ek.Evaluation(float(np.abs(np.diff(individual.vector)).sum()), violation=individual.vector[-1] - 4)


def floats(evaluator, size=20):
    return ek.Subpopulation(evaluator, ek.GAFloatVectorCreator(4, bounds=(-2, 2)), population_size=size)


def on_a_circle():
    subpopulation = floats(lambda individual: sum(individual.vector))
    subpopulation.constraints = ek.Equality(lambda x: (x * x).sum(axis=1) - 2, batch=True)
    return subpopulation


def bits():
    ones = ek.BatchEvaluator(lambda x: x.sum(axis=1), higher_is_better=True)
    return ek.Subpopulation(ones, ek.GABitStringVectorCreator(12), population_size=20)


def words():
    return ek.Subpopulation(spelling, WordCreator(), None, [Typo(0.7)], population_size=20, higher_is_better=True)


def noisy_batch():
    return floats(ek.BatchEvaluator(lambda x: (x**2).sum(axis=1) + np.random.normal(size=len(x)), rows_per_call=7))


def trees():
    creator = ek.HalfCreator((1, 3), ["add", "mul", "mul", "add", "aq"], erc_range=(-2.0, 2.0), max_size=40)
    return ek.Subpopulation(ek.RegressionEvaluator(X, np.sin(Y)), creator, population_size=30)


def tuned_trees():
    variation = ek.OneOf([ek.GraftMutation(), ek.PruneMutation(), ek.SubtreeCrossover()])
    evaluator = ek.TunedRegressionEvaluator(X, np.sin(1.3 * Y))
    return ek.Subpopulation(evaluator, None, None, [variation], [ek.ArchiveSelection()], population_size=30)


def derivations():
    grammar = "<e> ::= <e> + <e> | <e> * <e> | <e> * <e> | sin(<e>) | <variable> | <constant>"
    creator = ek.GrammarCreator(grammar, max_depth=6, erc_range=(-1.0, 1.0))
    return ek.Subpopulation(ek.RegressionEvaluator(X, np.sin(Y)), creator, population_size=20)


def graphs(creator, size=None):
    return ek.Subpopulation(ek.RegressionEvaluator(X, Y), creator, population_size=size)


def trade_off(individual):
    if individual.vector[1] > 1.5:
        raise ArithmeticError("too far")
    return individual.vector[0], sum(x * x for x in individual.vector)


def two_objectives():
    creator, near = ek.GAFloatVectorCreator(4, bounds=(-2, 2)), ek.Inequality(lambda x: x[:, 2] - 1, batch=True)
    return ek.Subpopulation(trade_off, creator, population_size=20, higher_is_better=[True, False], constraints=near)


def memetic():
    climbing, learning = bits(), floats(lambda individual: sum(x * x for x in individual.vector), 8)
    climbing.operators_sequence = [
        ek.Repair(lambda one: [0, *one.vector[1:]]),
        ek.LocalSearch(steps=2, probability=0.3),
    ]
    learning.operators_sequence = [ek.LocalSearch(steps=3, probability=0.5, lamarckian=False)]
    return [climbing, learning]


def mixed():
    genes = {"rate": ek.LogFloat(1e-3, 1), "n": ek.Integer(1, 9), "f": ek.Choice([np.sin, np.cos, np.sqrt])}
    return ek.Subpopulation(lambda one: one["f"](one["rate"] * one["n"]), ek.MixedCreator(genes), population_size=20)


def team_mates():
    def fit(team):
        return np.abs(team[0].execute(X) * sum(team[1].vector) - Y).mean()

    creators = ek.HalfCreator(terminal_set=["x0", "x1"]), ek.GABitStringVectorCreator(4)
    return [ek.Subpopulation(fit, creator, population_size=10) for creator in creators]


def rivals():
    def play(word, vector):
        return word.letters.count("a") - sum(vector.vector) + random.random()

    parts = [words(), bits()]
    for part in parts:
        part.evaluator, part.population_size, part.higher_is_better = play, 10, True
    return parts


def wander(individual):
    x, y, *rest = individual.vector
    behaviour = (x + random.gauss(0, 0.1), 1e6 * y if x < 1.5 else np.nan)
    return ek.Evaluation(sum(rest) + np.random.normal(), violation=y - 1, behaviour=behaviour)


def letters_used():
    subpopulation = words()
    subpopulation.evaluator = lambda word: ek.Evaluation(spelling(word), behaviour=word.letters.count("b"))
    return subpopulation


def islands():
    shared = ek.BatchEvaluator(lambda x: (x**2).sum(axis=1))
    swarm = ek.ParticleSwarm(floats(NoisySphere(), 6), n_probes=2)
    return [
        ek.CMAES(floats(shared, 8)),
        ek.DifferentialEvolution(floats(shared, 8)),
        swarm,
        ek.OnePlusLambda(floats(shared, 2)),
    ]


# By name: what makes the population, and the run keywords that it needs.
PROBLEMS = {
    "bits": (bits, {"cache_size": 30}),
    "equality": (on_a_circle, {}),
    "floats": (lambda: floats(lambda individual: sum(x * x for x in individual.vector)), {}),
    "noisy": (lambda: floats(NoisySphere()), {"repeats": 2}),
    "seldom noisy": (lambda: floats(seldom_noisy), {}),
    "noisy batch": (noisy_batch, {}),
    "failing tours": (
        lambda: ek.Subpopulation(fragile_tour, ek.GAPermutationCreator(8), population_size=20),
        {"on_error": "worst"},
    ),
    "salesman": (lambda: ek.Subpopulation(ek.TravellingSalesman(ROADS), population_size=8), {}),
    "vehicles": (lambda: ek.Subpopulation(ek.VehicleRouting(ROADS, np.arange(40) % 7, 20), population_size=8), {}),
    "trees": (trees, {}),
    "tuned trees": (tuned_trees, {"lineage": True}),
    "multi-tree": (
        lambda: ek.Subpopulation(ek.RegressionEvaluator(X, np.sin(Y)), ek.MultiTreeCreator(), population_size=20),
        {},
    ),
    "grammar": (derivations, {}),
    "grids": (lambda: graphs(ek.CGPCreator(2, 10, 3, erc_range=(-1.0, 1.0))), {}),
    "registers": (lambda: graphs(ek.LinearGPCreator(erc_range=(-1.0, 1.0)), 20), {"cache_size": 30}),
    "own class": (words, {}),
    "team-mates": (team_mates, {"lineage": True}),
    "rivals": (rivals, {}),
    "islands": (islands, {}),
    "mixed": (mixed, {"statistics": ek.DiversityStatistics()}),
    "memetic": (memetic, {"cache_size": 10, "lineage": True}),
    "two objectives": (two_objectives, {"on_error": "worst", "lineage": True}),
    "knapsack": (lambda: ek.Subpopulation(ek.Knapsack(Y + 6, X + 2, [30, 40])), {}),
    "noisy behaviour": (lambda: floats(wander), {"lineage": True}),
    "own behaviour": (letters_used, {}),
    "two subpopulations": (lambda: [bits(), words()], {}),
}

SPECIAL = ("grids", "islands", "equality", "tuned trees", "two objectives", "team-mates", "rivals")
BEHAVIOURS = ("noisy behaviour", "own behaviour")

# By name: what builds the algorithm from a population and run keywords, and the problems that it takes.
ALGORITHMS = {
    "generational": (ek.SimpleEvolution, [name for name in PROBLEMS if name not in SPECIAL + BEHAVIOURS]),
    "mu plus lambda": (partial(ek.SimpleEvolution, breeder=ek.MuPlusLambdaBreeder()), ["noisy"]),
    "mu comma lambda": (partial(ek.SimpleEvolution, breeder=ek.MuCommaLambdaBreeder(30)), ["floats"]),
    "age-fitness": (partial(ek.SimpleEvolution, breeder=ek.AgeFitnessParetoBreeder()), ["noisy"]),
    "crowding": (partial(ek.SimpleEvolution, breeder=ek.CrowdingBreeder()), ["own class"]),
    "size archive": (partial(ek.SimpleEvolution, breeder=ek.SizeArchiveBreeder()), ["tuned trees"]),
    "steady state": (partial(ek.SimpleEvolution, breeder=ek.SteadyStateBreeder(4)), ["own class"]),
    "one plus lambda": (partial(ek.OnePlusLambda, n_offspring=12), ["grids"]),
    "cooperative": (ek.CooperativeCoevolution, ["team-mates"]),
    "competitive": (partial(ek.CompetitiveCoevolution, n_opponents=2, n_famous_opponents=2), ["rivals"]),
    "island model": (partial(ek.IslandModel, migration_interval=2), ["islands"]),
    "NSGA-II": (partial(ek.NSGA2Evolution, indicators=ek.Hypervolume([-2, 16])), ["two objectives"]),
    "cma-es": (ek.CMAES, ["floats"]),
    "natural es": (ek.NaturalES, ["noisy batch"]),
    "evolution strategy": (partial(ek.EvolutionStrategy, n_offspring=20, plus=True), ["noisy"]),
    "evolutionary programming": (ek.EvolutionaryProgramming, ["floats"]),
    "differential evolution": (ek.DifferentialEvolution, ["equality"]),
    "particle swarm": (ek.ParticleSwarm, ["noisy"]),
    "bee colony": (partial(ek.ArtificialBeeColony, limit=3), ["floats"]),
    "ant colony": (ek.AntColony, ["failing tours"]),
    "novelty": (partial(ek.NoveltySearch, novelty=ek.Novelty(3, 0.5, 25)), ["noisy behaviour"]),
    "EyAL": (partial(ek.EyAL, explorer=ek.TournamentSelection()), ["own behaviour"]),
    "MAP-Elites": (partial(ek.MapElites, behaviour_bounds=[(-2, 2), (-1.5e6, 2e6)], bins=6), ["noisy behaviour"]),
    "NSGA-III": (ek.NSGA3, ["two objectives"]),
    "SPEA2": (ek.SPEA2, ["two objectives"]),
    "MOEAD": (ek.MOEAD, ["two objectives"]),
}

CASES = [f"{name}: {problem}" for name, (_, problems) in ALGORITHMS.items() for problem in problems]
pytestmark = [pytest.mark.parametrize("case", CASES), pytest.mark.filterwarnings("ignore:An evaluation failed")]


def build(case, **options):
    name, problem = case.split(": ")
    population, needed = PROBLEMS[problem]
    return ALGORITHMS[name][0](population(), **{"max_generation": GENERATIONS, "random_seed": 3, **needed, **options})


def outcome(algorithm):
    def describe(individual):
        genome = individual.vector if isinstance(individual, ek.Vector) else str(individual)
        return repr((genome, getattr(individual, "letters", None), individual.get_pure_fitness()))

    everyone = [describe(one) for part in algorithm.population.sub_populations for one in part.individuals]
    everyone += map(describe, algorithm.pareto_front_)
    everyone += map(describe, getattr(algorithm, "elites_", ()))
    history = algorithm.history_.to_csv(float_format=float.hex)
    history += algorithm.lineage_.to_csv() if algorithm.lineage else ""
    return history, describe(algorithm.best_of_run_), everyone, algorithm.n_evaluations_, algorithm.noisy_


@pytest.fixture
def expected(case):
    return outcome(build(case).evolve())


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    workers = {"n_workers": 2, "threads_per_worker": 1, "local_directory": str(tmp_path_factory.mktemp("dask"))}
    with distributed.LocalCluster(**loopback, **workers) as cluster, distributed.Client(cluster) as client:
        yield client


def test_the_seed_decides_the_run(case, expected):
    algorithm = build(case)
    assert outcome(algorithm.evolve()) == outcome(algorithm.evolve()) == expected
    assert outcome(build(case, random_seed=4).evolve()) != expected


def test_the_callers_generators_are_left_alone(case):
    def draws(meanwhile):
        random.seed(1)
        np.random.seed(1)
        first = random.gauss(0, 1), np.random.normal()  # each leaves a spare one
        meanwhile()
        return first, random.gauss(0, 1), np.random.normal(), random.random(), np.random.random()

    assert draws(build(case).evolve) == draws(partial(step, build(case))) == draws(lambda: None)


def step(algorithm):
    while not algorithm.finished:
        algorithm.evaluate(algorithm.ask())
        algorithm.tell()
    return algorithm


def test_stepping_equals_running(case, expected):
    assert outcome(step(build(case))) == expected


def test_two_processes_equal_one(case, expected):
    assert outcome(build(case, max_workers=2, executor="process").evolve()) == expected


def test_one_thread_equals_none(case, expected):
    with ThreadPoolExecutor(1) as executor:
        assert outcome(build(case, executor=executor).evolve()) == expected


@pytest.mark.parametrize("from_file", [False, True])
def test_raising_the_evaluation_limit_equals_never_having_it(case, expected, tmp_path, from_file):
    options = {"checkpoint": tmp_path / "run.ckpt"} if from_file else {}
    algorithm, total = build(case, **options), expected[3]
    for limit in [*range(10, total, total // 14 * 2), None]:
        algorithm = build(case, **options) if from_file else algorithm
        algorithm.max_evaluations = limit
        assert algorithm.evolve(resume=True).n_evaluations_ == (limit or total)
    assert outcome(algorithm) == expected


def run_until(algorithm, point, strike, only_saves=False):
    """Evolve, and call ``strike`` as the function call numbered ``point`` begins. Return the number of calls."""
    calls, saving = 0, False

    def watch(frame, event, _):
        nonlocal calls, saving
        if frame.f_code is file.write.__code__ and event in ("call", "return"):
            saving = event == "call"
        elif event == "call" and (saving or not only_saves):
            calls += 1
            if calls == point:
                strike()

    sys.setprofile(watch)
    try:
        algorithm.evolve()
    finally:
        sys.setprofile(None)
    return calls


def seeded_points(algorithm, count, only_saves=False):
    return random.Random(0).sample(range(1, run_until(algorithm, 0, None, only_saves)), count)


def test_ctrl_c_anywhere_then_resume_equals_the_whole_run(case, expected, tmp_path):
    stopped_at = set()
    for number, point in enumerate(seeded_points(build(case), N_POINTS)):
        options = {"checkpoint": tmp_path / str(number), "checkpoint_every": 100} if number % 2 else {}
        algorithm = build(case, **options)
        with suppress(KeyboardInterrupt):
            run_until(algorithm, point, partial(signal.raise_signal, signal.SIGINT))
        stopped_at.add(algorithm.generation_num)
        assert outcome((build(case, **options) if options else algorithm).evolve(resume=True)) == expected
    assert len(stopped_at) > 1


def kill_runs(case, folder):
    """Start a run for each point, in a process of its own that is killed there."""

    def saving(name):
        return build(case, checkpoint=folder / str(name), checkpoint_every=1)

    def kill():
        os.kill(os.getpid(), signal.SIGKILL)

    build(case).evolve()  # so that every point counts from the same warm start
    points = [(point, False) for point in seeded_points(saving("whole"), N_KILLS - 4)]
    points += [(point, True) for point in seeded_points(saving("saves"), 4, only_saves=True)]
    for number, (point, only_saves) in enumerate(points):
        if not (child := os.fork()):
            try:
                run_until(saving(number), point, kill, only_saves)
                kill()
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_kill_9_anywhere_then_resume_equals_the_whole_run(case, expected, tmp_path, run_script):
    run_script(__file__, case, tmp_path)
    assert list(tmp_path.glob("*.partial")), "no run was killed during a save"
    resumed_at = set()
    for number in range(N_KILLS):
        algorithm = build(case, checkpoint=tmp_path / str(number)).start(resume=True)
        resumed_at.add(algorithm.generation_num)
        assert outcome(algorithm.evolve(resume=True)) == expected
    assert len(resumed_at) > 1
    assert not list(tmp_path.glob("*.partial"))


# This comes last, so that the cluster's threads are not running during the other tests.
def test_dask_equals_no_workers(case, expected, client):
    assert outcome(build(case, executor=client).evolve()) == expected


if __name__ == "__main__":
    kill_runs(sys.argv[1], Path(sys.argv[2]))


def test_an_experiment_makes_and_stores_the_same_run(case, tmp_path):
    def shown(individuals):
        return repr([(getattr(one, "letters", None) or str(one), one.get_pure_fitness()) for one in individuals])

    by_hand = build(case).evolve()
    for _ in ("made", "read back"):
        experiment = ek.run_experiment({"it": build(case, random_seed=None)}, [3], folder=tmp_path)
        assert experiment.history.drop(columns=["setup", "seed"]).equals(by_hand.history_)
        assert shown([experiment.best_of_run("it")]) == shown([by_hand.best_of_run_])
        assert shown(experiment.pareto_front("it")) == shown(by_hand.pareto_front_)
    assert len(list(tmp_path.glob("*/*"))) == 1
