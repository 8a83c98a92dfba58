import pickle
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from sklearn.base import clone

import eckity_like as ek

X = np.random.default_rng(0).uniform(-2, 2, (40, 2))
Y = X[:, 0] * X[:, 1] + X[:, 0]
RIM = [3.0, -3.0] * 5


def bowl(x):
    return (x**2).sum(axis=1)


def trap(x):
    """A wide bowl at zero, and a far deeper but narrow one beside RIM."""
    distances = bowl(x - RIM - 0.5)
    return np.where(distances < 6, distances - 100, bowl(x))


def two_aims(x):
    return np.column_stack([bowl(x), bowl(x - 1)])


BOWL, TRAP, TWO_AIMS = map(ek.BatchEvaluator, (bowl, trap, two_aims))


def floats(evaluator=BOWL, bounds=(-5, 5), **options):
    length = len(RIM) if evaluator is TRAP else 3
    return ek.Subpopulation(evaluator, ek.GAFloatVectorCreator(length, bounds=bounds), **options)


def frozen(*genes, evaluator=BOWL, **options):
    """An island that only migration changes, with a vector (g, 0, 0) for each gene."""
    seeds = [[float(gene), 0.0, 0.0] for gene in genes]
    options = {"operators_sequence": [], "population_size": len(seeds), "elitism_rate": 1, **options}
    return floats(evaluator, individuals=seeds, **options)


def run(islands, generations=2, **options):
    options = {"migration_interval": 1, "n_migrants": 1, "random_seed": 0, "max_generation": generations, **options}
    return ek.IslandModel(islands, **options).evolve()


def first_genes(model):
    return [sorted(one.vector[0] for one in sub.individuals) for sub in model.population.sub_populations]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[0, 2, 4], [0, 1, 4], [1, 2, 4]]),
        ({"topology": "full"}, [[0, 1, 2]] * 3),
        ({"migration_interval": 2}, [[0, 4, 5], [1, 4, 5], [2, 4, 5]]),
    ],
)
def test_the_best_replace_the_worst_along_the_topology(options, expected):
    assert first_genes(run([frozen(best, 4, 5) for best in range(3)], **options)) == expected


def test_copies_and_worse_migrants_stay_out():
    assert first_genes(run([frozen(0, 1, 2), frozen(3, 4, 5)], 9, n_migrants=2)) == [[0, 1, 2], [0, 1, 3]]


def test_a_score_travels_only_where_it_holds():
    def evaluations(**options):
        model = run([frozen(0, 4), frozen(1, 5, **options)], noisy=False)
        return model.n_evaluations_, model.population.sub_populations[1].get_best_individual()

    assert evaluations()[0] == 4
    count, best = evaluations(evaluator=ek.BatchEvaluator(lambda x: bowl(x) + 7))
    assert (count, best.get_pure_fitness()) == (6, 7)
    count, best = evaluations(constraints=lambda one: 0.5 - one.vector[0])
    assert (count, best.vector[0]) == (6, 1)


def test_migrants_are_repaired():
    repair = ek.Repair(lambda one: [max(one.vector[0], 1.0), 0.0, 0.0])
    picky = frozen(3, 4, operators_sequence=[repair])
    assert first_genes(run([frozen(0, 2), picky]))[1] == [1, 3]
    assert picky.get_best_individual().get_pure_fitness() == 1


def test_an_evaluator_that_needs_everyone_gets_migrants_with_the_residents():
    sizes = []

    class Relative(ek.SimpleIndividualEvaluator):
        depends_on_population = True

        def evaluate_batch(self, genomes):
            sizes.append(len(genomes))
            return bowl(genomes.matrix) - bowl(genomes.matrix).mean()

    assert first_genes(run([frozen(g, 4, 5, evaluator=Relative()) for g in (0, 1)])) == [[0, 1, 4]] * 2
    assert set(sizes) == {3, 4}


@pytest.mark.parametrize(
    "algorithm",
    [
        ek.CMAES, ek.NaturalES, partial(ek.EvolutionStrategy, plus=True, n_parents=1), ek.EvolutionaryProgramming,
        ek.DifferentialEvolution, ek.ParticleSwarm, ek.ArtificialBeeColony,
    ],
)  # fmt: skip
def test_a_migrant_leads_the_search_into_a_basin_that_it_had_missed(algorithm):
    source = floats(TRAP, individuals=[RIM], population_size=1, operators_sequence=[])
    model = run([source, algorithm(floats(TRAP))], 100, migration_interval=10)
    assert model.best_of_run_.get_pure_fitness() < -99 < trap(np.array([RIM]))[0]
    assert model.history_["best_1"][10] >= 0


def test_cmaes_follows_a_migrant_after_its_steps_have_shrunk():
    source = floats(TRAP, individuals=[RIM], population_size=1, operators_sequence=[])
    model = run([source, ek.CMAES(floats(TRAP))], 380, migration_interval=200)
    assert model.history_["sigma_1"][200] < 1e-6
    assert model.best_of_run_.vector == pytest.approx(np.add(RIM, 0.5), abs=1e-2)


def test_ants_follow_a_migrant_even_after_a_restart():
    secret = np.random.default_rng(0).permutation(10).tolist()
    needle = ek.BatchEvaluator(lambda orders: 1.0 * (orders != secret).any(axis=1))
    source, ants = (ek.Subpopulation(needle, ek.GAPermutationCreator(10)) for _ in range(2))
    source.set_params(individuals=[secret], population_size=1, operators_sequence=[])
    run([source, ek.AntColony(ants, structure="path", evaporation=0.5)], 19, migration_interval=12)
    steps = [step for one in ants.individuals[1:] for step in pairwise(one.vector)]
    assert np.mean([step in pairwise(secret) for step in steps]) > 0.3  # by chance, 0.1


@pytest.mark.parametrize("algorithm", [ek.NSGA2Evolution, ek.NSGA3, ek.SPEA2, ek.MOEAD])
def test_the_front_spans_all_islands(algorithm):
    parts = [floats(TWO_AIMS, population_size=12) for _ in range(2)]
    model = run([algorithm(parts[0], indicators=ek.Hypervolume([9, 9])), ek.NSGA2Evolution(parts[1])], 20)
    scores = {one.get_pure_fitness() for part in parts for one in part.individuals}
    front = [a for a in sorted(scores) if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in scores)]
    assert [one.get_pure_fitness() for one in model.pareto_front_] == front
    assert len(front) > 12 == len(parts[0].individuals)
    assert model.history_["hypervolume_0"].iloc[-1] > 70


def test_islands_exchange_within_their_kind():
    ones = ek.Subpopulation(lambda one: sum(one.vector), ek.GABitStringVectorCreator(3), population_size=5)
    islands = [frozen(0, 5), ones, frozen(2, 3, bounds=(-9, 9)), frozen(1, 4, bounds=[-5.0, 5.0])]
    genes = first_genes(run(islands))
    assert (genes[0], genes[2], genes[3]) == ([0, 1], [2, 3], [0, 1])


def test_a_tree_too_large_for_an_island_stays_out():
    evaluator = ek.RegressionEvaluator(X, Y)
    large, small = (ek.Subpopulation(evaluator, ek.GrowCreator((1, 1), max_size=n), population_size=20) for n in (9, 3))
    large.individuals = ["x0 * x1 + x0"]
    run([large, small], 4)
    assert max(tree.size() for tree in small.individuals) <= 3


def test_one_evaluator_serves_lexicase_and_an_archive():
    evaluator = ek.RegressionEvaluator(X, Y)
    picky = ek.Subpopulation(evaluator, selection_methods=[ek.LexicaseSelection()], population_size=20)
    archive = ek.SimpleEvolution(ek.Subpopulation(evaluator, population_size=20), breeder=ek.SizeArchiveBreeder())
    best = run([picky, archive], 5).best_of_run_
    assert np.mean((best.execute(X) - Y) ** 2) == pytest.approx(best.get_pure_fitness(), abs=1e-9)


def test_a_converged_island_rests_and_the_run_ends_when_all_have():
    model = run([ek.CMAES(floats(), restarts=0), frozen(4, 5)], 400, migration_interval=1000)
    assert model.stop_reason_ == "max_generation"
    assert model.history_["n_evaluations"][300] == model.n_evaluations_
    assert run([ek.CMAES(floats(), restarts=0) for _ in range(2)], 2000).stop_reason_ == "converged"


def test_a_ring_passes_over_an_island_that_rests():
    class Done(ek.SimpleEvolution):
        def has_converged(self):
            return True

    assert first_genes(run([frozen(0, 5), Done(frozen(1, 5)), frozen(3, 4)])) == [[0, 3], [1, 5], [0, 1]]


def test_an_island_sees_the_run_and_can_run_alone_afterwards():
    seen = []

    class Curious(ek.SimpleEvolution):
        def propose(self):
            seen.append((self.generation_num, self.noisy_, self.has_limit))
            return super().propose()

    island = Curious(floats(population_size=5))
    run([island, floats(population_size=5)], noisy=True)
    assert seen == [(0, True, True), (1, True, True)]
    with pytest.raises(AttributeError, match="from its IslandModel"):
        _ = island.best_of_run_
    assert island.set_params(max_generation=3).evolve().generation_num == 3


def pair():
    return floats(population_size=8), floats(population_size=8)


def watched(subpopulation):
    algorithm = ek.CMAES(subpopulation)
    algorithm.register("after_generation", print)
    return algorithm


@pytest.mark.parametrize(
    ("islands", "message"),
    [
        (lambda a, b: a, "two or more"),
        (lambda a, b: [a, "b"], "two or more"),
        (lambda a, b: [a, ek.CMAES(a)], "different Subpopulation"),
        (lambda a, b: [a, ek.CMAES(b, max_time=1, repeats=2)], r"island 1 \(CMAES\) was given max_time, repeats"),
        (lambda a, b: [a, ek.CMAES(b, sigma=0)], "sigma"),
        (lambda a, b: [a, watched(b)], "never publishes"),
        (lambda a, b: [a, ek.CompetitiveCoevolution(b)], "cannot be an island"),
        (lambda a, b: [a, ek.IslandModel([b, floats()])], "one Subpopulation"),
        (lambda a, b: [a, ek.NSGA2Evolution(b)], "either all"),
        (lambda a, b: [a, floats(bounds=(0, 1))], "same rules"),
        (lambda a, b: [a, floats(higher_is_better=True)], "higher_is_better"),
        (lambda a, b: list(map(ek.SPEA2, [a, b, floats(bounds=(0, 1))])), "a front needs"),
        (lambda a, b: list(map(ek.SPEA2, [a, floats(TWO_AIMS)])), "equally many"),
    ],
)
def test_wrong_islands_are_refused(islands, message):
    with pytest.raises(ValueError, match=message):
        run(islands(*pair()))


@pytest.mark.parametrize("options", [{"topology": "star"}, {"migration_interval": 0}, {"n_migrants": 0.5}])
def test_wrong_parameters_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        run(pair(), **options)


def test_a_run_does_not_resume_with_another_algorithm(tmp_path):
    def build(algorithm):
        a, b = pair()
        return ek.IslandModel([algorithm(a), b], max_generation=2, random_seed=0, checkpoint=tmp_path / "run")

    model = build(ek.CMAES).evolve()
    with pytest.raises(ek.CheckpointError, match=r"island 0\.sigma"):
        build(partial(ek.CMAES, sigma=0.1)).evolve(resume=True)
    model.set_params(population__0=ek.NaturalES(model.population.sub_populations[0]))
    with pytest.raises(ValueError, match="islands changed"):
        model.evolve(resume=True)


def test_parameters_clones_and_pickles():
    a, b = pair()
    model = ek.IslandModel([ek.CMAES(a), b], migration_interval=2, max_generation=4, random_seed=0)
    model.set_params(population__0__sigma=0.1, population__1__population_size=6)
    assert model.get_params()["population__0__sigma"] == 0.1
    twins = [clone(model.evolve()), pickle.loads(pickle.dumps(model)), model]
    first, *others = (twin.set_params(max_generation=8).evolve(resume=True).history_ for twin in twins)
    assert all(map(first.equals, others))


def test_as_an_estimator():
    evaluator = ek.RegressionEvaluator()
    islands = ek.IslandModel([ek.Subpopulation(evaluator, population_size=50) for _ in range(3)], max_generation=25)
    assert pickle.loads(pickle.dumps(ek.SKRegressor(islands, random_state=0).fit(X, Y))).score(X, Y) > 0.99
