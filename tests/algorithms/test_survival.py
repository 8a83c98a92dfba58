"""What NSGA3, SPEA2 and MOEAD all promise."""

import copy
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import eckity_like as ek

each = pytest.mark.parametrize("cls", [ek.NSGA3, ek.SPEA2, ek.MOEAD])
directed = pytest.mark.parametrize("cls", [ek.NSGA3, ek.MOEAD])


def line(x):
    """The front is f0 + f1 = 1, with the other genes on their lower bound."""
    return np.column_stack([x[:, 0], 1 - x[:, 0]]) + x[:, 1:].sum(axis=1, keepdims=True)


def floats(function=line, size=20, length=3, bounds=(0, 1), **keywords):
    creator = ek.GAFloatVectorCreator(length, bounds=bounds)
    return ek.Subpopulation(ek.BatchEvaluator(function), creator, population_size=size, **keywords)


def run(cls, subpopulation, generations=60, **options):
    return cls(subpopulation, max_generation=generations, random_seed=0, **options).evolve()


def scores(algorithm):
    return np.array([individual.get_pure_fitness() for individual in algorithm.pareto_front_])


def assert_covers(points, low=0.0, high=1.0, gap=0.2):
    assert np.median(np.abs(points.sum(axis=1) - 1)) < 0.02
    assert np.diff([low, *np.sort(points[:, 0].clip(low, high)), high]).max() < gap * (high - low)


@each
@pytest.mark.parametrize(("problem", "least"), [(ek.ZDT2(), 0.53), (ek.DTLZ2(), 0.73)])
def test_the_defaults_reach_the_front(cls, problem, least):
    front = run(cls, ek.Subpopulation(problem), 170).pareto_front_
    assert ek.Hypervolume([1.1] * problem.n_objectives)(front) > least


@each
def test_scales_and_directions_do_not_change_the_run(cls):
    units = np.array([2.0**-70, -(2.0**90)])
    plain, odd = run(cls, floats()), run(cls, floats(lambda x: line(x) * units, higher_is_better=[False, True]))
    assert_covers(scores(plain))
    assert (scores(odd) / units == scores(plain)).all()
    assert_covers(1e6 - scores(run(cls, floats(lambda x: 1e6 - line(x), higher_is_better=True))))


@each
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e12, 1e305])
def test_failures_rank_last(cls, bad):
    assert_covers(scores(run(cls, floats(lambda x: np.where(x[:, 1:2] > 0.4, bad, line(x))))))


@each
def test_an_infinity_on_the_front_sets_no_scale(cls):
    points = scores(run(cls, floats(lambda x: np.where(x[:, :1] > 0.9, [np.inf, -1], line(x)))))
    assert_covers(points[np.isfinite(points[:, 0])], high=0.9)


@each
@pytest.mark.parametrize("failure", [np.nan, np.inf])
def test_the_number_of_objectives_may_show_late(cls, failure):
    own = {"reference_directions": ek.reference_directions(2, 20)} if failure > 0 and cls is not ek.SPEA2 else {}
    subpopulation = ek.Subpopulation(None, ek.GAFloatVectorCreator(3), population_size=20)
    algorithm = cls(subpopulation, noisy=False, random_seed=0, **own)
    for generation in range(70):
        genes = np.array([individual.vector for individual in algorithm.ask()])
        algorithm.tell([failure] * len(genes) if generation in (0, 1, 2, 9) else line(genes).tolist())
    assert_covers(scores(algorithm))


@each
@pytest.mark.filterwarnings("ignore:No individual")
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 4), st.sampled_from([1, 2, 7, 25]), st.booleans(), st.integers(0, 99))
def test_any_scores_keep_the_size_and_feasibility_first(cls, n_objectives, size, constrained, seed):
    rng = np.random.default_rng(seed)
    values = rng.choice([np.nan, np.inf, -np.inf, 1e308, -1e308, 1e299, -1e299, 5e-324, 0, 1, 2, 3], 5)
    subpopulation = ek.Subpopulation(None, ek.GAFloatVectorCreator(9), population_size=size)
    algorithm, least = cls(subpopulation, noisy=False, random_seed=seed), np.inf
    for _ in range(6):
        costs = rng.choice(values, (len(algorithm.ask()), n_objectives))
        violations = rng.integers(0, 30, len(costs)) * constrained
        algorithm.tell([ek.Evaluation(tuple(row), v) for row, v in zip(costs.tolist(), violations, strict=True)])
        least = min([least, *violations[~np.isnan(costs).any(axis=1)]])
        assert len(subpopulation.batch) == size
        assert least == np.inf or algorithm.best_of_run_.fitness.violation == least


@each
def test_constraints(cls):
    band = ek.Inequality(lambda x: np.abs(x[:, 0] - 0.5) - 0.02, batch=True)
    algorithm = run(cls, floats(constraints=band), 100)
    assert all(individual.feasible for individual in algorithm.subpopulation.individuals)
    assert_covers(scores(algorithm), 0.48, 0.52)
    never = run(cls, floats(constraints=lambda individual: 2 - individual.vector[1])).best_of_run_
    assert not never.feasible and never.fitness.violation < 1.01


@each
@pytest.mark.parametrize("size", [2, 7, 25])
@pytest.mark.parametrize("n_objectives", [1, 3, 15])
def test_sizes_and_numbers_of_objectives(cls, size, n_objectives):
    algorithm = run(cls, floats(lambda x: (x - np.linspace(0, 1, n_objectives)) ** 2, size, length=1), 15)
    assert len(algorithm.subpopulation.individuals) == size
    if n_objectives == 1:
        assert algorithm.history_["best"].is_monotonic_decreasing and algorithm.history_["best"].iloc[-1] < 0.4 / size


@each
def test_flat_objectives(cls):
    assert scores(run(cls, floats(lambda x: np.zeros((len(x), 3))), 300)).tolist() == [[0, 0, 0]]
    assert_covers(scores(run(cls, floats(lambda x: np.column_stack([line(x), np.zeros(len(x))])), 100))[:, :2], gap=0.3)


@each
def test_wild_bounds(cls):
    bounds = np.array([(0, 1e-9), (0, 1e9), (5, 5)])

    def checked(x):
        assert (x >= bounds[:, 0]).all() and (x <= bounds[:, 1]).all()
        return line(x[:, :2] / bounds[:2, 1])

    assert_covers(scores(run(cls, floats(checked, bounds=bounds.tolist()))))


@each
def test_seeds_and_edits(cls):
    subpopulation = floats(length=10, individuals=[[0.5] + [0] * 9])
    algorithm = run(cls, subpopulation, 1)
    assert [0.5, 0.5] in scores(algorithm).tolist()
    extra = subpopulation.individuals[0].clone()
    extra.set_vector([0.0] * 10)
    subpopulation.individuals.append(extra)
    subpopulation.individuals[3].set_vector([1.0] + [0.0] * 9)
    algorithm.max_generation = 2
    assert {(0, 1), (1, 0)} <= set(map(tuple, scores(algorithm.evolve(resume=True))))
    del subpopulation.individuals[1:]
    algorithm.max_generation = 3
    assert len(algorithm.evolve(resume=True).subpopulation.individuals) == 20
    subpopulation.population_size, algorithm.max_generation = 30, 6
    assert len(algorithm.evolve(resume=True).subpopulation.individuals) == 30


@each
def test_a_changed_evaluator_leaves_no_stale_scale(cls):
    subpopulation = floats()
    algorithm = run(cls, subpopulation, 20)
    subpopulation.evaluator.function = lambda x: line(x) + np.array([1000, 0])
    algorithm.max_generation = 80
    assert_covers(scores(algorithm.evolve(resume=True)) - [1000, 0])


@each
def test_a_copy_runs_on_alone(cls):
    algorithm = run(cls, floats(), 5)
    twin = copy.deepcopy(algorithm)
    algorithm.max_generation = twin.max_generation = 10
    assert (scores(algorithm.evolve(resume=True)) == scores(twin.evolve(resume=True))).all()


@each
def test_noise(cls):
    algorithm = run(cls, floats(lambda x: line(x) + np.random.normal(0, 0.01, (len(x), 2)), 40))
    genes = np.array([individual.vector for individual in algorithm.pareto_front_])
    assert algorithm.noisy_ and np.ptp(genes[:, 0]) > 0.8 and np.median(genes[:, 1:]) < 0.02


@each
def test_repair_local_search_and_a_subclass_of_vector(cls):
    class Tagged(ek.FloatVector):
        def __init__(self, **keywords):
            super().__init__(**keywords)
            self.tag = "kept"

    def level(individual):
        individual.vector[2] = 0.0
        return individual

    subpopulation = floats(operators_sequence=[ek.Repair(level), ek.LocalSearch(steps=2)])
    subpopulation.creators = ek.GAVectorCreator(3, bounds=(0.0, 1.0), vector_type=Tagged)
    algorithm = run(cls, subpopulation, 25)
    assert {(one.tag, one.vector[2]) for one in subpopulation.individuals} == {("kept", 0)}
    assert_covers(scores(algorithm))


@each
def test_trees(cls):
    x = np.linspace(-1, 1, 9)

    def error_and_size(tree):
        return np.abs(tree.execute(x=x) - x * x - x).sum(), tree.size()

    creator = ek.HalfCreator(function_set=[ek.f_add, ek.f_mul], terminal_set=["x"])
    points = scores(run(cls, ek.Subpopulation(error_and_size, creator, population_size=40), 15))
    assert points[0].round(9).tolist() == [0, 5] and points[-1, 1] == 1


@each
def test_memory_holds_no_table_of_pairs(cls):
    run(cls, floats(size=800), 1)
    tracemalloc.start()
    run(cls, floats(size=5000), 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15e6


@each
def test_elitism_is_refused(cls):
    with pytest.raises(ValueError, match="elitism_rate must be left out"):
        cls(floats(elitism_rate=0.1)).start()


@directed
def test_directions_of_ones_own_say_where_the_individuals_go(cls):
    wanted = np.array([0, 0.1, 0.15, 0.2, 0.25, 0.3, 1])
    subpopulation = floats(lambda x: line(x) * [1, -500], None, 1, higher_is_better=[False, True])
    algorithm = run(cls, subpopulation, 300, reference_directions=(7 * np.column_stack([wanted, 1 - wanted])).tolist())
    assert np.allclose(scores(algorithm)[:, 0], wanted, atol=0.02)


@directed
def test_directions_far_from_the_axes_stay_put(cls):
    wanted = np.linspace(0.2, 0.4, 30)
    algorithm = run(cls, floats(size=None, length=1), 300, reference_directions=np.column_stack([wanted, 1 - wanted]))
    assert np.abs(scores(algorithm)[:, 0] - wanted).max() < 0.08


@directed
@pytest.mark.parametrize("bad", [3, "many", [], [1, 0], [[0, 0]], [[-1, 2]], [[np.nan, 1]], [[1, 0], [1]], np.eye(3)])
def test_bad_directions_are_refused(cls, bad):
    with pytest.raises(ValueError, match="reference_directions must be"):
        run(cls, floats(size=None), 0, reference_directions=bad)
