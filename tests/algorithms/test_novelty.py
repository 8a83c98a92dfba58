import numpy as np
import pytest
from scipy.spatial.distance import cdist

import eckity_like as ek

BOTH = pytest.mark.parametrize("algorithm", [ek.NoveltySearch, ek.EyAL])


def vectors(function, size=20, **settings):
    creator = ek.GAFloatVectorCreator(3, bounds=(-1, 1))
    return ek.Subpopulation(ek.BatchEvaluator(function), creator, population_size=size, **settings)


def bowl(x):
    return ek.Evaluation((x**2).sum(axis=1), behaviour=x[:, :2])


def run(algorithm, subpopulation, generations=10, **options):
    return algorithm(subpopulation, max_generation=generations, random_seed=0, **options).evolve()


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize("k", [1, 4, 100])
def test_novelty_is_the_mean_distance_to_the_nearest_others(k, standardise):
    points = np.random.default_rng(0).normal(size=(30, 3)) * [1, 10, 100] + 50
    points[-1] = points[-2]
    measure = ek.Novelty(k, archive_probability=1, standardise=standardise)
    measure.remember(points[:20])
    distances = cdist(points[20:], points, "seuclidean", V=points.var(axis=0) if standardise else np.ones(3))
    assert measure.score(points[20:]) == pytest.approx(np.sort(distances)[:, 1 : k + 1].mean(axis=1))


def test_units_and_constant_dimensions_do_not_matter():
    points = np.random.default_rng(0).random((30, 2))
    wobbling = (0.1 + points[:, 0]) - points[:, 0]
    assert np.ptp(wobbling)
    awkward = np.column_stack([points * [1e300, 1e-300], np.zeros(30), wobbling])
    assert ek.Novelty().score(awkward) == pytest.approx(ek.Novelty().score(points))


@BOTH
@pytest.mark.parametrize("size", [0, 30])
def test_the_archive_is_bounded(algorithm, size):
    assert len(run(algorithm, vectors(bowl), novelty=ek.Novelty(5, 0.5, size)).archive_) == size


def test_novelty_and_not_fitness_chooses_parents_who_keep_their_fitness():
    seeds = [[0.0, 0.0, 0.0], [0.01, 0.0, 0.0], [0.02, 0.0, 0.0], [0.03, 0.0, 0.0], [1.0, 0.0, 0.0]]
    subpopulation = vectors(bowl, 5, individuals=seeds, operators_sequence=[])
    run(ek.NoveltySearch, subpopulation, 1)
    assert [one.get_pure_fitness() for one in subpopulation.individuals] == [0, 1, 1, 1, 1]


def test_a_users_selection_sees_novelty_as_the_fitness():
    class Highest(ek.SelectionMethod):
        def select(self, source_inds, dest_inds):
            best = max(source_inds, key=lambda one: one.get_pure_fitness())
            return dest_inds + [best.clone() for _ in range(len(source_inds) - len(dest_inds))]

    seeds = [[0.0, 0.0, 0.0], [0.9, 0.0, 0.0], [1.0, 0.0, 0.0]]
    subpopulation = vectors(bowl, 3, individuals=seeds, operators_sequence=[], selection_methods=[Highest()])
    run(ek.NoveltySearch, subpopulation, 1)
    assert [one.get_pure_fitness() for one in subpopulation.individuals] == [0, 0, 0]


@pytest.mark.parametrize("flaw", ["fitness", "behaviour", "violation"])
def test_the_flawed_are_not_novel(flaw):
    def evaluate(x):
        far = x[:, 0] > 0.5
        fields = {"fitness": x[:, 0].copy(), "behaviour": x[:, 0].copy(), "violation": np.zeros(len(x))}
        fields[flaw][far] = np.nan
        return ek.Evaluation(**fields)

    seeds = [[gene, 0.0, 0.0] for gene in (0, 0.01, 0.02, 0.3, 1)]
    subpopulation = vectors(evaluate, 5, individuals=seeds, operators_sequence=[])
    algorithm = run(ek.NoveltySearch, subpopulation, 1, novelty=ek.Novelty(1, 1))
    assert [one.vector[0] for one in subpopulation.individuals] == [0, 0.3, 0.3, 0.3, 0.3]
    assert np.isfinite(algorithm.archive_).all()


@BOTH
@pytest.mark.parametrize("size", [1, 2, 7])
def test_sizes_hold_and_the_best_is_kept(algorithm, size):
    subpopulation = vectors(bowl, size)
    assert run(algorithm, subpopulation).history_["best"].is_monotonic_decreasing
    assert len(subpopulation.individuals) == size


@BOTH
def test_a_missing_behaviour_is_an_error_and_a_useless_one_a_warning(algorithm):
    with pytest.raises(ValueError, match=r"no behaviour.*Evaluation\(fitness, behaviour="):
        run(algorithm, vectors(lambda x: x[:, 0]), 0)
    with pytest.warns(UserWarning, match="finite behaviour"):
        run(algorithm, vectors(lambda x: ek.Evaluation(x[:, 0], behaviour=x * np.nan)), 2)
    with pytest.warns(RuntimeWarning, match="finite fitness"):
        run(algorithm, vectors(lambda x: x[:, 0] * np.nan), 2)


def test_the_share_follows_progress():
    algorithm = ek.EyAL(ek.Subpopulation(None, ek.GAFloatVectorCreator(3, bounds=(0, 1))), growth=0.2, noisy=True)
    # The 4 is no progress, though it beats the generation before.
    for best in (5, 3, 6, 4, 3, 2):
        count = len(algorithm.ask())
        algorithm.tell(ek.Evaluation(best + np.arange(count), behaviour=np.arange(count)))
    assert algorithm.history_["exploration_share"].tolist() == [0.7, 0.6, 0.8, 1, 1, 0.9]


def test_each_part_breeds_its_share_by_its_own_measure():
    calls = {}

    class Noting(ek.SelectionMethod):
        def select_indices(self, batch, count):
            calls[self] = count, batch.objectives[:, 0], batch.details["behaviour"]
            return np.zeros(count, int)

    class FirstNumber(ek.Novelty):
        def score(self, behaviours):
            return behaviours[:, 0]

    parts = {"explorer": Noting(), "exploiter": Noting(), "novelty": FirstNumber()}
    run(ek.EyAL, vectors(bowl, 41), 1, exploration_share=0.2, **parts)
    (n_explorers, novelty, behaviours), (n_exploiters, fitness, _) = calls[parts["explorer"]], calls[parts["exploiter"]]
    assert (n_explorers, n_exploiters) == (12, 28)
    assert (novelty == behaviours[:, 0]).all()
    assert (fitness >= (behaviours**2).sum(axis=1)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"novelty": 15}, "novelty must be a Novelty"),
        ({"novelty": ek.Novelty(k=0)}, "k must"),
        ({"growth": 2}, "growth must"),
        ({"explorer": ek.TournamentSelection}, "explorer must be a selection"),
        ({"explorer": ek.LexicaseSelection()}, "cannot select for novelty"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        run(ek.EyAL, vectors(bowl), **options)


def test_novelty_finds_the_way_that_fitness_hides():
    def n_solved(algorithm):
        stop = ek.ThresholdFromTargetTerminationChecker(optimal=0, threshold=1e-12)
        options = {"max_generation": 60, "termination_checker": stop}
        runs = [algorithm(ek.Subpopulation(ek.Maze()), **options, random_seed=seed).evolve() for seed in range(4)]
        return sum(one.best_of_run_.get_pure_fitness() == 0 for one in runs)

    assert n_solved(ek.SimpleEvolution) < 3 <= min(n_solved(ek.NoveltySearch), n_solved(ek.EyAL))
