"""What CMAES, NaturalES, EvolutionStrategy and EvolutionaryProgramming all promise, and what each adds."""

import copy
import tracemalloc
from functools import partial

import numpy as np
import pytest

import eckity_like as ek
from eckity_like.algorithms.natural_es import utilities

ALL = [ek.CMAES, ek.NaturalES, ek.EvolutionStrategy, ek.EvolutionaryProgramming]
each = pytest.mark.parametrize("algorithm", ALL)
centred = pytest.mark.parametrize("algorithm", ALL[:2])


def bowl(x):
    return ((x - 1) ** 2).sum(axis=1)


def floats(function=bowl, n=3, bounds=(-5, 5), **keywords):
    return ek.Subpopulation(ek.BatchEvaluator(function), ek.GAFloatVectorCreator(n, bounds=bounds), **keywords)


def run(algorithm, population, generations=150, **keywords):
    return algorithm(population, max_generation=generations, random_seed=0, **keywords).evolve()


def score(algorithm):
    return algorithm.best_of_run_.get_pure_fitness()


def advance(algorithm, generations):
    algorithm.max_generation += generations
    return algorithm.evolve(resume=True)


@each
@pytest.mark.parametrize("n", [1, 3])
def test_maximising(algorithm, n):
    assert score(run(algorithm, floats(lambda x: -bowl(x), n, higher_is_better=True))) > -1e-6


@each
def test_failed_scores_rank_last_even_if_whole_generations_fail(algorithm):
    calls = []

    def fragile(x):
        calls.append(x)
        return np.where((x[:, 0] < 0) | (len(calls) < 4), np.nan, np.where(x[:, 1] > 2, np.inf, bowl(x)))

    assert score(run(algorithm, floats(fragile), 200, noisy=False)) < 1e-4


@each
def test_a_run_with_no_finite_score_says_so(algorithm):
    with pytest.warns(RuntimeWarning, match="finite fitness"):
        run(algorithm, floats(lambda x: np.full(len(x), np.nan)), 25)


@each
def test_constraints(algorithm):
    best = run(algorithm, floats(n=2, constraints=lambda ind: 2 - ind.vector[0])).execute()
    assert best[0] >= 2 and best == pytest.approx([2, 1], abs=0.1)
    hopeless = floats(n=2, constraints=lambda ind: 1 + (ind.vector[0] + 3) ** 2)
    assert run(algorithm, hopeless, 80).execute()[0] == pytest.approx(-3, abs=0.02)


@each
def test_an_optimum_on_bounds_of_any_scale(algorithm):
    bounds = [(0, 1e-9), (-1e12, 1e12), (7, 7), (1e6, 1e6 + 1), (-1e300, 1e300)]
    low, high = np.array(bounds, float).T

    def slope(x):
        assert ((x >= low) & (x <= high)).all()
        return x[:, 0] * 1e9 - x[:, 1] / 1e12 + (x[:, 3] - 1e6 - 0.5) ** 2 + (x[:, 4] / 1e300) ** 2

    assert score(run(algorithm, floats(slope, 5, bounds), 250)) < -1 + 1e-6


@each
def test_no_gene_can_vary(algorithm):
    assert run(algorithm, floats(bounds=(2, 2)), 15).execute() == [2, 2, 2]


@each
def test_a_flat_objective(algorithm):
    done = run(algorithm, floats(lambda x: np.zeros(len(x)), population_size=4), 600)
    assert np.isfinite(done.history_.to_numpy(float)).all()


@each
@pytest.mark.parametrize("size", [2, 7, 25])
def test_sizes(algorithm, size):
    done = run(algorithm, floats(population_size=size), 60)
    assert len(done.subpopulation.individuals) == size
    assert score(done) < done.history_["best"][0]


@each
def test_a_good_seed_is_refined(algorithm):
    seeded = floats(n=8, individuals=[[4.0] * 8, [1.001] * 8])
    assert score(run(algorithm, seeded, 40, sigma=1e-4)) < 8e-6


@centred
def test_a_poor_seed_is_the_start_too(algorithm):
    assert run(algorithm, floats(individuals=[[-4.9, 5.0, -3.0]]), 0).mean_ == pytest.approx([-4.9, 5, -3])


@each
@pytest.mark.parametrize("edit", ["change", "append", "remove"])
def test_edits_between_generations_take_effect(algorithm, edit):
    search = run(algorithm, floats(population_size=10), 2, sigma=1e-3)
    individuals = search.subpopulation.individuals
    if edit == "append":
        individuals.append(individuals[0].clone())
    elif edit == "remove":
        del individuals[1:]
    individuals[-1].vector[:] = [1.01] * 3
    assert advance(search, 25).history_["mean"].iloc[-1] < 0.01
    assert len(search.subpopulation.individuals) == 10


@each
def test_repair(algorithm):
    def watched(x):
        assert x.sum(axis=1) == pytest.approx(1)
        return ((x - [0.5, 0.3, 0.2]) ** 2).sum(axis=1)

    shares = ek.Repair(lambda x: x / x.sum(axis=1, keepdims=True), batch=True)
    assert score(run(algorithm, floats(watched, bounds=(1e-9, 1), operators_sequence=[shares]), 100)) < 1e-5


@each
@pytest.mark.parametrize("lamarckian", [True, False])
def test_local_search(algorithm, lamarckian):
    climbing = floats(operators_sequence=[ek.LocalSearch(steps=1, probability=0.5, lamarckian=lamarckian)])
    assert score(run(algorithm, climbing, 80)) < 1e-2


@each
def test_noise(algorithm):
    rng = np.random.default_rng(0)
    done = run(algorithm, floats(lambda x: bowl(x) + rng.normal(0, 0.1, len(x))), 300)
    assert done.noisy_ and bowl(np.array([done.execute()])) < 0.3


@each
def test_ask_and_tell(algorithm):
    search = algorithm(
        ek.Subpopulation(None, ek.GAFloatVectorCreator(2, bounds=(-5, 5))), max_generation=60, random_seed=0
    )
    while not search.finished:
        search.tell(bowl(np.array([one.vector for one in search.ask()])))
    assert score(search) < 1e-3


class Labelled(ek.FloatVector):
    def __init__(self, **keywords):
        super().__init__(**keywords)
        self.label = "mine"


@each
def test_extra_attributes_are_kept(algorithm):
    creator = ek.GAVectorCreator(2, bounds=(-5.0, 5.0), vector_type=Labelled)
    done = run(algorithm, ek.Subpopulation(lambda ind: len(ind.label), creator, population_size=4), 14)
    assert {one.label for one in done.subpopulation.individuals} == {"mine"}


@each
def test_a_copy_continues_on_its_own(algorithm):
    original = run(algorithm, floats(), 5)
    twin = copy.deepcopy(original)
    assert advance(original, 5).history_.equals(advance(twin, 5).history_)


@each
def test_other_genomes_are_refused(algorithm):
    with pytest.raises(ValueError, match="needs float vectors"):
        algorithm(ek.Subpopulation(lambda ind: 0, ek.GABitStringVectorCreator(4))).evolve()


@pytest.mark.parametrize(
    ("algorithm", "name", "value"),
    [
        *[(algorithm, "sigma", value) for algorithm in ALL for value in (0, 2, None)],
        (ek.CMAES, "restarts", -1),
        (ek.CMAES, "diagonal", "yes"),
        (ek.NaturalES, "learning_rate", -1),
        (ek.NaturalES, "sigma_learning_rate", 2),
        (ek.NaturalES, "momentum", 1),
        (ek.EvolutionStrategy, "n_offspring", 15),
        (ek.EvolutionStrategy, "plus", "+"),
        (ek.EvolutionStrategy, "n_parents", 0),
        (ek.EvolutionStrategy, "recombination", "mean"),
        (ek.EvolutionaryProgramming, "n_opponents", 0),
    ],
)
def test_bad_parameters_are_refused_by_name(algorithm, name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        algorithm(floats(), **{name: value}).evolve()


@centred
def test_one_sample_is_refused(algorithm):
    with pytest.raises(ValueError, match="population_size must be at least 2"):
        algorithm(floats(population_size=1)).evolve()


@each
def test_memory_is_linear_in_the_genes(algorithm):
    run(algorithm, floats(), 1)
    tracemalloc.start()
    try:
        run(algorithm, floats(n=4000, population_size=4), 3)
        assert tracemalloc.get_traced_memory()[1] < 4000**2
    finally:
        tracemalloc.stop()


def ellipsoid(n, rotated):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(n, n)))[0] if rotated else np.eye(n)
    return floats(lambda x: ((x - 1) @ rotation) ** 2 @ np.logspace(0, 6, n), n)


def test_cmaes_learns_a_rotation_unless_diagonal():
    assert score(run(ek.CMAES, ellipsoid(10, True), 500)) < 1e-8
    assert score(run(ek.CMAES, ellipsoid(10, True), 250, diagonal=True)) > 1e-2
    assert score(run(ek.CMAES, ellipsoid(10, False), 250, diagonal=True)) < 1e-8


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_cmaes_converges_in_a_corner_whatever_the_unit_of_fitness(scale):
    done = run(ek.CMAES, floats(lambda x: scale * ((x - 9) ** 2).sum(axis=1), 5), 1000, restarts=0)
    assert done.stop_reason_ == "converged"
    assert done.execute() == pytest.approx([5] * 5, abs=1e-10)


def test_cmaes_doubles_its_samples_at_each_restart():
    done = run(ek.CMAES, floats(lambda x: np.ones(len(x)), population_size=6), restarts=2)
    assert done.stop_reason_ == "converged"
    assert set(done.history_["n_evaluations"].diff()[3:]) == {6, 12, 24}
    assert done.history_["restarts"].iloc[-1] == 2 and len(done.subpopulation.individuals) == 6


def test_cmaes_restarts_escape_local_optima():
    rastrigin = floats(lambda x: ((x - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1), 4)
    assert score(run(ek.CMAES, rastrigin, 1500, restarts=0)) > 0.5
    assert score(run(ek.CMAES, rastrigin, 1500, restarts=5)) < 1e-8


def test_cmaes_resumes_across_restarts(tmp_path):
    def build(generations, **keywords):
        steps = floats(lambda x: np.where(x[:, 0] < 0.9, np.nan, np.floor(bowl(x))), 12)
        return ek.CMAES(steps, max_generation=generations, random_seed=0, **keywords)

    for generations in range(21, 148, 21):
        resumed = build(generations, checkpoint=tmp_path / "run").evolve(resume=True)
    assert resumed.history_["restarts"].max() > 0
    assert resumed.history_.equals(build(147).evolve().history_)


def test_cmaes_follows_what_an_operator_injects():
    def hint(x):
        return np.vstack([np.ones(x.shape[1]), x[1:]]) if hinting else x

    hinting = False
    hinted = floats(n=20, individuals=[[-4.0] * 20], operators_sequence=[ek.Repair(hint, batch=True)])
    search = run(ek.CMAES, hinted, 0, sigma=1e-6)
    hinting = True
    assert np.abs(np.add(advance(search, 1).mean_, 4)).max() < 1e-4
    assert advance(search, 120).mean_ == pytest.approx([1] * 20, abs=0.01)


@centred
def test_a_step_that_is_too_small_grows(algorithm):
    assert score(run(algorithm, floats(individuals=[[-4.0] * 3]), 400, sigma=1e-5)) < 1e-6


def test_utilities_depend_on_rank_alone_and_ties_share():
    distinct = utilities(np.arange(6.0))
    assert distinct.sum() == pytest.approx(0) and (np.diff(distinct) <= 1e-15).all()
    tie = distinct[1:4].mean()
    assert utilities(np.array([5, np.inf, 5, -np.inf, 5, 9])) == pytest.approx(
        [tie, -1 / 6, tie, distinct[0], tie, -1 / 6]
    )
    assert all(not utilities(np.ones(size)).any() for size in range(2, 60))


def test_natural_es_mirrors_its_samples_and_can_keep_its_step():
    search = ek.NaturalES(floats(individuals=[[0.0] * 3]), sigma=0.01, sigma_learning_rate=0, random_seed=0)
    for _ in range(4):
        candidates = search.ask()
        centre = search.mean_
        search.evaluate(candidates)
        search.tell()
    first, second = np.split(np.array([one.vector for one in search.subpopulation.individuals]), 2)
    assert np.allclose((first + second) / 2, centre)
    assert np.allclose(search.history_["sigma"], 0.01)


def test_natural_es_converges():
    assert score(run(ek.NaturalES, floats(n=10), 600)) < 1e-20


@pytest.mark.parametrize("keywords", [{}, {"plus": True}, {"recombination": "discrete"}, {"n_parents": 1}])
def test_evolution_strategy_adapts_a_step_for_each_gene(keywords):
    uneven = floats(lambda x: (x - 1) ** 2 @ np.logspace(0, 4, 5), 5)
    assert score(run(ek.EvolutionStrategy, uneven, **keywords)) < 1e-8


@pytest.mark.parametrize(
    ("algorithm", "keeps"),
    [
        (partial(ek.EvolutionStrategy, n_offspring=4), False),
        (partial(ek.EvolutionStrategy, n_offspring=1, plus=True), True),
        (partial(ek.EvolutionaryProgramming, n_opponents=1), True),
    ],
)
def test_the_best_is_kept_if_parents_compete(algorithm, keeps):
    assert run(algorithm, floats(population_size=3), 50).history_["best"].is_monotonic_decreasing == keeps


def test_cmaes_soon_mends_its_step_size_with_many_genes():
    history = run(ek.CMAES, floats(n=1000), 300).history_
    assert history["best"].iloc[-1] < history["best"][0] / 5


@pytest.mark.parametrize("width", [1e15, 1e20])
def test_very_wide_bounds_do_not_coarsen_the_answer(width):
    bowl = ek.BatchEvaluator(lambda x: ((x - 1.5) ** 2).sum(axis=1))
    floats = ek.Subpopulation(bowl, ek.GAFloatVectorCreator(2, bounds=(-width, width)))
    assert ek.CMAES(floats, restarts=0, random_seed=0).evolve().execute() == pytest.approx([1.5, 1.5], abs=1e-9)
