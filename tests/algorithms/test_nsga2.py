import io
import itertools
import math
import tracemalloc

import moocore
import numpy as np
import pytest

import eckity_like as ek


def parabolas(x):
    rest = np.square(x[:, 1:]).sum(axis=1)
    return np.column_stack([x[:, 0] ** 2 + rest, (x[:, 0] - 2) ** 2 + rest])


def floats(evaluator=None, length=2, **options):
    evaluator = evaluator or ek.BatchEvaluator(parabolas)
    return ek.Subpopulation(evaluator, ek.GAFloatVectorCreator(length, bounds=(-5, 5)), **options)


def run(subpopulation, generations=40, **options):
    return ek.NSGA2Evolution(subpopulation, max_generation=generations, random_seed=0, **options).evolve()


def front(algorithm):
    return np.array([individual.get_pure_fitness() for individual in algorithm.pareto_front_])


@pytest.mark.parametrize("length", [1, 3])
def test_it_finds_a_known_front_and_spreads_over_it(length):
    algorithm = run(floats(length=length), 80)
    genes = np.array([individual.vector for individual in algorithm.pareto_front_])
    np.testing.assert_array_equal(front(algorithm), parabolas(genes))
    assert np.abs(np.sqrt(front(algorithm)).sum(axis=1) - 2).max() < 0.15
    assert np.diff([0, *genes[:, 0], 2]).max() < 0.12
    assert algorithm.execute()[0] == pytest.approx(1, abs=0.06)
    assert algorithm.best_of_run_.vector in genes.tolist()


def test_a_discrete_front_is_found_whole_and_without_duplicates():
    values, weights = np.random.default_rng(0).integers(1, 30, (2, 9))

    def knapsack(individual):
        return [np.dot(values, individual.vector), np.dot(weights, individual.vector)]

    everything = np.array(list(itertools.product([0, 1], repeat=9))) @ np.array([values, weights]).T
    expected = moocore.filter_dominated(everything, maximise=[True, False])
    algorithm = run(ek.Subpopulation(knapsack, ek.GABitStringVectorCreator(9), higher_is_better=[True, False]), 60)
    assert front(algorithm).tolist() == sorted(expected.tolist(), reverse=True)
    assert algorithm.history_[["best_f0", "best_f1"]].iloc[-1].tolist() == [values.sum(), 0]


@pytest.mark.parametrize("direction", [True, (False, True), np.array([True, False])])
def test_a_direction_only_mirrors_the_run(direction):
    signs = np.where(direction, -1, 1)
    mirrored = run(floats(ek.BatchEvaluator(lambda x: parabolas(x) * signs, direction)), 10)
    plain = run(floats(), 10)
    np.testing.assert_array_equal(front(mirrored) * signs, front(plain))
    assert mirrored.execute() == plain.execute()


@pytest.mark.parametrize("failure", [math.nan, math.inf, (math.nan, -9.0)])
@pytest.mark.parametrize("direction", [False, [True, False]])
def test_failures_are_counted_and_stay_off_the_front(failure, direction):
    def patchy(individual):
        x = individual.vector[0]
        return failure if x < 0.5 else (x, (x - 2) ** 2)

    algorithm = run(floats(patchy, higher_is_better=direction), 10)
    assert np.isfinite(front(algorithm)).all() and algorithm.history_.n_failed[0] > 30


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.filterwarnings("ignore:An evaluation failed")
def test_forgiven_errors_stay_off_the_front(batch):
    def fragile(x):
        return parabolas(x) if (x[:, 0] > 1).all() else 1 / 0

    evaluator = ek.BatchEvaluator(fragile) if batch else lambda one: fragile(np.array([one.vector]))[0]
    assert front(run(floats(evaluator), 5, on_error="worst", repeats=2))[:, 0].min() > 1


def test_the_objectives_may_show_only_after_a_generation_of_failures():
    calls = itertools.count()
    late = floats(lambda one: math.nan if next(calls) < 15 else one.vector, population_size=10)
    algorithm = run(late, 10, indicators=ek.Hypervolume([5, 5]))
    assert front(algorithm).shape[1] == 2
    assert math.isnan(algorithm.history_.hypervolume[0]) and algorithm.history_.hypervolume[10] > 0


def test_a_run_with_no_finite_score_says_so():
    with pytest.warns(RuntimeWarning, match="No individual"):
        assert len(run(floats(lambda one: (math.nan, 1.0)), 3).pareto_front_) == 1


@pytest.mark.parametrize("size", [1, 2, 7, 25])
@pytest.mark.parametrize("scores", [lambda one: (1, 1), lambda one: one.vector, lambda one: one.vector[0]])
def test_the_size_never_changes(size, scores):
    algorithm = run(floats(scores, population_size=size), 8)
    assert len(algorithm.population.sub_populations[0].individuals) == size >= len(algorithm.pareto_front_) >= 1


def test_constraints_cut_the_front():
    algorithm = run(floats(constraints=lambda one: 1 - one.vector[0]))
    assert all(one.feasible for one in algorithm.pareto_front_)
    assert 1 <= front(algorithm)[:, 0].min() == algorithm.history_.best_f0.iloc[-1] < 1.05


def test_with_nothing_feasible_the_front_is_the_least_violating():
    algorithm = run(floats(constraints=lambda one: 6 - one.vector[0]), indicators=ek.Hypervolume([99, 99]))
    assert all(not one.feasible and one.vector[0] > 4.99 for one in algorithm.pareto_front_)
    assert not algorithm.history_.hypervolume.any()


@pytest.mark.parametrize("limit", [30, 150])
def test_a_generation_cut_short_counts_toward_the_front(limit):
    seen = []

    def recorded(one):
        seen.append(tuple(parabolas(np.array([one.vector]))[0]))
        return seen[-1]

    algorithm = run(floats(recorded), None, max_evaluations=limit)
    assert len(seen) == limit
    assert front(algorithm).tolist() == sorted(moocore.filter_dominated(np.array(seen)).tolist())


def test_a_generation_cut_short_does_not_swell_the_front():
    algorithm = run(floats(length=1, population_size=20), None, max_evaluations=610)
    assert 18 <= len(algorithm.pareto_front_) <= 20


def test_tell_takes_a_row_of_objectives_each():
    algorithm = ek.NSGA2Evolution(
        ek.Subpopulation(None, ek.GAFloatVectorCreator(2, bounds=(-5, 5))), max_generation=5, random_seed=0
    )
    while not algorithm.finished:
        algorithm.tell(parabolas(algorithm.ask().matrix))
    np.testing.assert_array_equal(front(algorithm), front(run(floats(), 5)))


def test_looking_at_the_population_changes_nothing():
    algorithm = ek.NSGA2Evolution(floats(), max_generation=5, random_seed=0)
    algorithm.register("after_generation", lambda _, data: data["population"].sub_populations[0].individuals)
    np.testing.assert_array_equal(front(algorithm.evolve()), front(run(floats(), 5)))


def test_indicators_join_the_history():
    x = np.linspace(0, 2, 50)[:, None]
    indicators = [ek.Hypervolume([4, 4]), ek.IGD(parabolas(x))]
    algorithm = run(floats(), indicators=indicators)
    last = algorithm.history_.iloc[-1]
    assert [last.hypervolume, last.igd] == [indicator(algorithm.pareto_front_) for indicator in indicators]
    assert last.hypervolume == pytest.approx(40 / 3, rel=0.01)
    distances = np.linalg.norm(parabolas(x)[:, None] - front(algorithm), axis=2)
    assert last.igd == pytest.approx(distances.min(axis=1).mean())
    mirrored = floats(ek.BatchEvaluator(lambda x: parabolas(x) * [1, -1], [False, True]))
    assert run(mirrored, indicators=ek.Hypervolume([4, -4])).history_.hypervolume.iloc[-1] == last.hypervolume


def test_a_program_in_the_style_of_eckity():
    stream = io.StringIO()
    creator = ek.GAVectorCreator(2, bounds=(-5, 5), vector_type=ek.FloatVector, fitness_type=ek.NSGA2Fitness)
    subpopulation = ek.Subpopulation(
        lambda one: list(parabolas(np.array([one.vector]))[0]),
        creator,
        operators_sequence=[ek.VectorKPointsCrossover(0.7), ek.FloatVectorUniformNPointMutation(n=1, probability=0.3)],
        selection_methods=[(ek.TournamentSelection(3), 1)],
        elitism_rate=1 / 300,
        population_size=50,
        higher_is_better=False,
    )
    algorithm = ek.NSGA2Evolution(
        ek.Population([subpopulation]),
        ek.MinimalPrintStatistics(output_stream=stream),
        ek.NSGA2Breeder(),
        termination_checker=ek.CrowdingTerminationChecker(0.08),
        random_seed=0,
        progress=True,
    ).evolve()
    assert algorithm.stop_reason_ == "CrowdingTerminationChecker" and "best fitness (" in stream.getvalue()
    crowding = sorted(one.fitness.crowding for one in subpopulation.individuals)
    assert {one.fitness.front_rank for one in subpopulation.individuals} == {1}
    assert crowding[-3] < 0.08 and crowding[-2] == math.inf


@pytest.mark.parametrize("breeder", [ek.SimpleBreeder(), ek.SteadyStateBreeder(20), ek.MuPlusLambdaBreeder()])
def test_other_breeders_compete_with_their_parents(breeder):
    history = run(floats(), 15, breeder=breeder).history_
    assert history.best_f0.is_monotonic_decreasing and history.best_f1.iloc[-1] < 0.1


def test_the_breeder_alone_gives_simple_evolution_several_objectives():
    subpopulation = floats(population_size=100, selection_methods=ek.TournamentSelection(2))
    algorithm = ek.SimpleEvolution(subpopulation, breeder=ek.NSGA2Breeder(), max_generation=5, random_seed=0)
    np.testing.assert_array_equal(front(algorithm.evolve()), front(run(floats(), 5)))


def test_better_than_means_dominates():
    a, b, c = (ek.Individual(ek.SimpleFitness(score, (True, False))) for score in [(2, 1), (1, 1), (3, 5)])
    assert a.better_than(b) and not any(p.better_than(q) for p, q in [(b, a), (a, a), (a, c), (c, a)])


def test_a_large_population_needs_no_table_of_pairs():
    tracemalloc.start()
    run(floats(population_size=20_000), 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 1000


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ek.SimpleEvolution(floats()), "2 values.*NSGA2Evolution"),
        (lambda: ek.SimpleEvolution(floats(higher_is_better=[True, False])), "higher_is_better has 2"),
        (lambda: ek.NSGA2Evolution(floats(higher_is_better=[True] * 3)), "2 values, but higher_is_better has 3"),
        (lambda: ek.NSGA2Evolution(floats(lambda one: 1, higher_is_better=[True] * 2)), "1 value.* 2 were expected"),
        (lambda: ek.NSGA2Evolution(floats(higher_is_better=(-1, 1))), "higher_is_better must be"),
        (lambda: ek.NSGA2Evolution(floats(ek.BatchEvaluator(parabolas, True), higher_is_better=[1, 0])), "Leave"),
        (lambda: ek.NSGA2Evolution(floats(lambda one: [1] * (2 + (one.vector[0] > 0)))), "equally many"),
        (lambda: ek.NSGA2Evolution(floats(ek.BatchEvaluator(lambda x: (x[:, 0], x[:, 1])))), "column_stack"),
        (lambda: ek.NSGA2Evolution([floats(), floats()]), "one Subpopulation"),
        (lambda: ek.NSGA2Evolution(floats(), indicators=ek.Hypervolume([1, 2, 3])), "reference_point.*2 objectives"),
        (lambda: ek.NSGA2Evolution(floats(), indicators=ek.IGD([1, 2])), "reference_front"),
        (lambda: ek.NSGA2Evolution(floats(), indicators="hypervolume"), "indicators"),
        (lambda: ek.NSGA2Evolution(floats(selection_methods=ek.FitnessProportionateSelection())), "several"),
        (
            lambda: ek.NSGA2Evolution(floats(), termination_checker=ek.ThresholdFromTargetTerminationChecker()),
            "follows one objective",
        ),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build().evolve()
