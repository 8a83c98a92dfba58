"""What differential evolution, the particle swarm and the bee colony must all do."""

from functools import partial
from itertools import product

import numpy as np
import pytest

import eckity_like as ek
from eckity_like.algorithms.duels import other

DEFAULTS = {"shade": ek.DifferentialEvolution, "swarm": ek.ParticleSwarm, "bees": ek.ArtificialBeeColony}
VARIANTS = {
    **DEFAULTS,
    "rand": partial(ek.DifferentialEvolution, strategy="rand/1/bin"),
    "best": partial(ek.DifferentialEvolution, strategy="best/1/bin"),
    "ring": partial(ek.ParticleSwarm, topology="ring"),
}
each_algorithm = pytest.mark.parametrize("algorithm", DEFAULTS.values(), ids=DEFAULTS)
each_variant = pytest.mark.parametrize("algorithm", VARIANTS.values(), ids=VARIANTS)


def bowl(x):
    return ((x - 1) ** 2).sum(axis=1)


def vectors(function=bowl, length=3, bounds=(-5, 5), population_size=25, **keywords):
    creator = ek.GAFloatVectorCreator(length, bounds=bounds)
    evaluator = function and ek.BatchEvaluator(function)
    return ek.Subpopulation(evaluator, creator, population_size=population_size, **keywords)


def run(algorithm, subpopulation, generations=100, **options):
    return algorithm(subpopulation, max_generation=generations, random_seed=0, **options).evolve()


def step(search):
    search.evaluate(search.ask())
    search.tell()


@each_variant
@pytest.mark.parametrize("length", [1, 4])
def test_it_finds_the_bottom_of_a_bowl(algorithm, length):
    search = run(algorithm, vectors(length=length, population_size=None))
    assert search.execute() == pytest.approx([1] * length, abs=1e-2)
    assert search.subpopulation.batch.costs.min() == bowl(np.array([search.execute()]))[0]


@each_variant
def test_only_the_order_of_the_scores_matters(algorithm):
    highest = run(algorithm, vectors(lambda x: -1e20 * bowl(x) ** 3, higher_is_better=True), 20)
    assert highest.execute() == run(algorithm, vectors(), 20).execute()


@each_algorithm
def test_failures_rank_last(algorithm):
    def patchy(x):
        return np.where(x[:, 0] < 0, np.nan, np.where(x[:, 1] < 0, np.inf, bowl(x)))

    assert run(algorithm, vectors(patchy)).execute() == pytest.approx([1] * 3, abs=1e-2)


@each_algorithm
def test_it_outlasts_generations_that_all_fail(algorithm):
    search = algorithm(vectors(None), max_generation=100, random_seed=0, noisy=False)
    while not search.finished:
        scores = bowl(np.array([one.vector for one in search.ask()]))
        search.tell(scores * np.nan if search.generation_num in (-1, 0, 1, 20) else scores)
    assert search.execute() == pytest.approx([1] * 3, abs=1e-2)


@each_algorithm
def test_feasible_comes_first(algorithm):
    best = run(algorithm, vectors(lambda x: ek.Evaluation(bowl(x), violation=2 - x[:, 0]))).best_of_run_
    assert best.feasible
    assert best.vector == pytest.approx([2, 1, 1], abs=0.05)
    best = run(algorithm, vectors(lambda x: ek.Evaluation(bowl(x), violation=1 + (x[:, 0] + 3) ** 2))).best_of_run_
    assert not best.feasible
    assert best.vector[0] == pytest.approx(-3, abs=1e-2)


@each_variant
def test_it_reaches_a_corner_of_unlike_bounds_and_never_leaves_them(algorithm):
    bounds = [(1e-9, 3e-9), (-1e200, 1e200), (0.1, 0.1), (-7, 2)]
    low, high = np.array(bounds).T

    def slope(x):
        assert ((low <= x) & (x <= high)).all()
        return x @ [1e9, -1e-200, 1, 0.1]

    best = run(algorithm, vectors(slope, 4, bounds, None), 150).execute()
    assert best == pytest.approx([1e-9, 1e200, 0.1, -7], rel=0.02, abs=0)


@each_algorithm
@pytest.mark.parametrize("function", [lambda x: np.zeros(len(x)), bowl], ids=["flat", "solved"])
def test_a_long_run_with_nothing_to_gain_stays_finite(algorithm, function):
    search = run(algorithm, vectors(function, 2, population_size=7), 500)
    assert (abs(search.subpopulation.batch.genomes.matrix) <= 5).all()


@each_variant
@pytest.mark.parametrize("size", [2, 3, 7, 25])
def test_small_populations_keep_their_size_and_improve(algorithm, size):
    search = run(algorithm, vectors(population_size=size), 20)
    assert len(search.subpopulation.individuals) == size
    assert search.history_.best_of_run.iloc[-1] < search.history_.best_of_run.iloc[0]


@each_algorithm
def test_a_seed_takes_part(algorithm):
    search = run(algorithm, vectors(individuals=[[1, 1, 1]]), 5)
    assert search.subpopulation.get_best_individual().vector == [1, 1, 1]


@each_variant
@pytest.mark.parametrize("kept", [1, 10, 25, 40])
def test_edits_take_effect_and_the_size_comes_back(algorithm, kept):
    search = run(algorithm, vectors(), 3)
    individuals = search.subpopulation.individuals
    individuals[:] = [individuals[row % 25].clone() for row in range(kept)]
    individuals[-1].vector = [1.0, 1.0, 1.0]
    search.max_generation = 6
    after = search.evolve(resume=True).subpopulation
    assert len({tuple(one.vector) for one in after.individuals}) > 10
    assert len(after.individuals) == 25
    assert after.get_best_individual().vector == [1, 1, 1]


@each_algorithm
def test_an_edit_between_ask_and_tell_does_no_harm(algorithm):
    search = algorithm(vectors(), random_seed=0)
    step(search)
    step(search)
    search.ask()
    del search.subpopulation.individuals[3:]
    step(search)
    step(search)
    assert len(search.subpopulation.individuals) == 25


@each_algorithm
@pytest.mark.parametrize("lamarckian", [True, False])
def test_repair_and_local_search(algorithm, lamarckian):
    def repaired_bowl(x):
        assert (x[:, 0] >= 2).all()
        return bowl(x)

    repair = ek.Repair(lambda x: np.maximum(x, [2, -5, -5]), batch=True)
    operators = [repair, ek.LocalSearch(steps=2, lamarckian=lamarckian)]
    best = run(algorithm, vectors(repaired_bowl, operators_sequence=operators), 40).execute()
    assert best == pytest.approx([2, 1, 1], abs=0.1)


@each_algorithm
def test_luck_does_not_last_with_a_noisy_fitness(algorithm):
    search = run(algorithm, vectors(lambda x: bowl(x) + np.random.normal(0, 0.1, len(x))), 60)
    assert search.noisy_
    assert search.execute() == pytest.approx([1] * 3, abs=0.5)


class Tagged(ek.FloatVector):
    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self.tag = "kept"


@each_algorithm
def test_a_subclass_keeps_its_attribute(algorithm):
    creator = ek.GAVectorCreator(3, bounds=(-5.0, 5.0), vector_type=Tagged)
    search = run(algorithm, ek.Subpopulation(ek.BatchEvaluator(bowl), creator), 5)
    assert {(type(one), one.tag) for one in search.subpopulation.individuals} == {(Tagged, "kept")}


@each_algorithm
@pytest.mark.parametrize("creator", [ek.GAIntVectorCreator(3, bounds=(0, 9)), ek.GAPermutationCreator(3)])
def test_other_genomes_are_refused(algorithm, creator):
    with pytest.raises(ValueError, match="needs float vectors"):
        algorithm(ek.Subpopulation(ek.BatchEvaluator(bowl), creator)).start()


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("shade", "strategy", "rand"),
        ("shade", "scale_factor", 1.5),
        ("rand", "scale_factor", 0),
        ("best", "crossover_rate", 1.1),
        ("swarm", "topology", "star"),
        ("swarm", "inertia", 2),
        ("swarm", "cognitive", -1),
        ("swarm", "social", np.nan),
        ("swarm", "n_probes", 0.5),
        ("bees", "limit", 0),
    ],
)
def test_bad_parameters_are_refused_by_name(name, parameter, value):
    with pytest.raises(ValueError, match=f"{parameter} must be"):
        VARIANTS[name](vectors(), **{parameter: value}).start()


@each_algorithm
def test_a_population_of_one_is_refused(algorithm):
    with pytest.raises(ValueError, match="population_size must be at least 2"):
        algorithm(vectors(population_size=1)).start()


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_every_other_index_is_as_likely(count):
    for taken in product(range(count), repeat=3):
        free = sorted(set(range(count)) - set(taken)) or list(range(count))
        assert [other.py_func((k + 0.5) / len(free), count, *taken) for k in range(len(free))] == free
