import numpy as np
import pytest

import eckity_like as ek


def vectors(function, size=20, length=4, **settings):
    creator = ek.GAFloatVectorCreator(length, bounds=(-1, 1))
    return ek.Subpopulation(ek.BatchEvaluator(function), creator, population_size=size, **settings)


def bowl(x):
    return ek.Evaluation((x**2).sum(axis=1), behaviour=x[:, :2])


def build(subpopulation, **options):
    defaults = {"behaviour_bounds": (-1, 1), "bins": 5, "max_generation": 10, "random_seed": 0}
    return ek.MapElites(subpopulation, **defaults | options)


def told(fitness, behaviour, **options):
    """Return a run whose only generation had these scores."""
    subpopulation = vectors(None, len(fitness))
    subpopulation.evaluator = None
    algorithm = build(subpopulation, **options)
    algorithm.ask()
    algorithm.tell(ek.Evaluation(np.array(fitness), behaviour=np.array(behaviour)))
    return algorithm


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("budget", [13, 1507])
def test_the_archive_has_the_best_of_all_that_was_scored(sign, budget):
    seen = []

    def evaluate(x):
        cost = np.where(x[:, 2] > 0.8, np.nan, (x**2).sum(axis=1))
        behaviour = np.where(x[:, 3:] < -0.8, np.nan, x[:, :2] * [1e-9, 1e9])
        seen.extend(zip(cost, behaviour, x[:, 2] < -0.3, strict=True))
        return ek.Evaluation(sign * cost, behaviour=behaviour, violation=-0.3 - x[:, 2])

    bounds, bins = np.array([(-0.9e-9, 1.1e-9), (-1.1e9, 0.95e9)]), [31, 23]
    options = {"behaviour_bounds": bounds, "bins": bins, "max_evaluations": budget, "max_generation": None}
    algorithm = build(vectors(evaluate, higher_is_better=sign < 0), **options, qd_offset=sign * 1.5).evolve()
    best = {}
    for cost, behaviour, is_infeasible in seen:
        cell = tuple(np.floor((behaviour - bounds[:, 0]) / np.diff(bounds)[:, 0] * bins))
        if not (is_infeasible or np.isnan(cost)) and 0 <= cell[0] < 31 and 0 <= cell[1] < 23:
            best[cell] = min(cost, best.get(cell, np.inf))
    table, last = algorithm.archive_, algorithm.history_.iloc[-1]
    assert {(row.cell_0, row.cell_1): sign * row.fitness for row in table.itertuples()} == best
    assert (sign * table["fitness"]).is_monotonic_increasing
    assert (last["n_elites"], last["coverage"]) == (len(best), len(best) / (31 * 23))
    assert last["qd_score"] == pytest.approx(sum(max(0, 1.5 - cost) for cost in best.values()))
    assert algorithm.history_["qd_score"].is_monotonic_increasing
    again = evaluate(np.array([one.vector for one in algorithm.elites_]))
    assert np.array_equal(np.column_stack([again.fitness, again.behaviour]), table.iloc[:, :3])


def test_edges_belong_to_the_interval_above_and_outsiders_to_none():
    edges = np.arange(101) / 100
    algorithm = told([*range(104)], [*edges, -1e-9, 1.01, np.inf], behaviour_bounds=(0, 1), bins=100)
    assert algorithm.archive_["cell_0"].tolist() == algorithm.archive_["fitness"].tolist() == list(range(100))
    assert algorithm.history_["n_outside"].tolist() == [2]
    assert told([0], [1], behaviour_bounds=(0, 1), bins=100).archive_["cell_0"].tolist() == [99]


@pytest.mark.parametrize(("fitness", "offset", "score"), [([1, 4, np.inf], 4, 3), ([-1, -4, np.nan], 0, 5)])
def test_the_default_offset_keeps_the_score_positive(fitness, offset, score):
    algorithm = told(fitness, [-1, 0, 1])
    assert (algorithm.qd_offset_, algorithm.history_["qd_score"].item(), len(algorithm.elites_)) == (offset, score, 2)


def test_a_huge_grid_costs_only_its_filled_cells():
    subpopulation = vectors(lambda x: ek.Evaluation(x[:, 0], behaviour=x), length=18)
    table = build(subpopulation, bins=10).evolve().archive_
    assert len(table) > 100
    expected = np.minimum((table.filter(like="behaviour").to_numpy() + 1) * 5 // 1, 9)
    assert np.array_equal(table.filter(like="cell"), expected)
    with pytest.raises(ValueError, match="1e36 cells"):
        build(subpopulation, bins=100).evolve()


def test_elites_survive_the_growth_of_the_store(monkeypatch):
    expected = build(vectors(bowl), bins=100).evolve()
    monkeypatch.setattr("eckity_like.genomes.vector.storage._ROOMY_BYTES", 0)
    cramped = build(vectors(bowl), bins=100).evolve()
    assert [one.vector for one in cramped.elites_] == [one.vector for one in expected.elites_]
    assert cramped.archive_.equals(expected.archive_)


def test_luck_does_not_hold_a_cell():
    def noisy(x):
        return ek.Evaluation(np.random.normal(size=len(x)), behaviour=x[:, :2])

    # The best of the 160 draws for each cell would be about -2.7.
    assert build(vectors(noisy), max_generation=200).evolve().archive_["fitness"].mean() > -1.6


def test_a_changed_evaluator_scores_every_elite_again():
    subpopulation = vectors(bowl, 5)
    algorithm = build(subpopulation, max_generation=40).evolve()
    before = len(algorithm.elites_)
    subpopulation.evaluator.function = lambda x: ek.Evaluation(bowl(x).fitness + 10, behaviour=x[:, :2])
    algorithm.max_generation += 1
    table = algorithm.evolve(resume=True).archive_
    assert table["fitness"].min() >= 10
    assert len(table) >= before > 10


def test_an_edited_individual_enters_the_archive_and_looking_changes_nothing():
    def edit(sender, _):
        if sender.generation_num == 3:
            sender.population.sub_populations[0].individuals[0].vector = [0.0] * 4

    edited, watched = build(vectors(bowl)), build(vectors(bowl))
    edited.register("after_generation", edit)
    watched.register("after_generation", lambda one, _: (one.population.sub_populations[0].individuals, one.archive_))
    assert edited.evolve().elites_[0].vector == [0.0] * 4
    assert watched.evolve().archive_.equals(build(vectors(bowl)).evolve().archive_)


@pytest.mark.parametrize(
    "creator",
    [
        ek.HalfCreator(terminal_set=["x"]),
        ek.CGPCreator(1, 8, terminal_set=["x"]),
        ek.GAPermutationCreator(6),
        ek.GABitStringVectorCreator(9),
    ],
)
def test_elites_of_any_genome_keep_their_scores_through_a_checkpoint(creator, tmp_path):
    def evaluate(one):
        text = str(getattr(one, "vector", one))
        return ek.Evaluation(len(text), behaviour=sum(i * ord(letter) for i, letter in enumerate(text)) % 50)

    def run(generations, **options):
        subpopulation = ek.Subpopulation(evaluate, creator, population_size=3)
        return build(subpopulation, behaviour_bounds=(0, 50), bins=50, max_generation=generations, **options)

    run(12, checkpoint=tmp_path / "run").evolve()
    resumed = run(30, checkpoint=tmp_path / "run").evolve(resume=True)
    assert resumed.archive_.equals(run(30).evolve().archive_)
    scores = [[result.fitness, result.behaviour] for result in map(evaluate, resumed.elites_)]
    assert scores == resumed.archive_[["fitness", "cell_0"]].to_numpy().tolist()


def test_a_selection_chooses_among_the_elites():
    best_only = {"operators_sequence": [], "selection_methods": [ek.TruncationSelection(0.01)]}
    subpopulation = vectors(bowl, **best_only)
    algorithm = build(subpopulation, max_generation=1).evolve()
    assert [one.vector for one in subpopulation.individuals] == [algorithm.execute()] * 20


def test_focus_reaches_more_cells():
    def n_elites(focus):
        subpopulation = vectors(lambda x: ek.Evaluation(x[:, 0], behaviour=x.mean(axis=1)), 100, 100)
        return len(build(subpopulation, bins=200, focus=focus, max_generation=20).evolve().elites_)

    assert n_elites(0.75) > 1.1 * n_elites(0)


def test_a_migrant_enters_the_archive():
    source = ek.EyAL(vectors(bowl, individuals=[[0.0] * 4]))
    island = ek.MapElites(vectors(bowl), behaviour_bounds=(-1, 1))
    ek.IslandModel([source, island], migration_interval=1, max_generation=2, random_seed=0).evolve()
    assert island.elites_[0].vector == [0.0] * 4


def test_bounds_that_miss_the_behaviours_are_reported():
    with pytest.warns(UserWarning, match="not within behaviour_bounds"):
        algorithm = build(vectors(bowl), behaviour_bounds=(5, 6)).evolve()
    assert algorithm.elites_ == []
    assert list(algorithm.archive_) == ["fitness", "behaviour_0", "behaviour_1", "cell_0", "cell_1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"behaviour_bounds": bad}, "behaviour_bounds must") for bad in (None, (1, 1), (0, np.inf), [0, 1, 2], "ab")],
        *[({"bins": bad}, "bins must") for bad in (0, 2.5, True, [[2, 2]], "3")],
        ({"bins": [3, 3, 3]}, "bins has 3 entries, and a behaviour has 2"),
        ({"behaviour_bounds": [(0, 1)]}, "behaviour_bounds has 1 entries"),
        ({"focus": 2}, "focus must"),
        ({"qd_offset": np.nan}, "qd_offset must"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        build(vectors(bowl), **options).evolve()


def test_a_missing_behaviour_is_an_error():
    with pytest.raises(ValueError, match="no behaviour"):
        build(vectors(lambda x: x[:, 0])).evolve()
