import copy
import math
import sys

import cloudpickle
import numpy as np
import pytest

import eckity_like as ek

# Workers cannot import a test module.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

GENES = {
    "rate": ek.LogFloat(1e-4, 0.3),
    "depth": ek.Integer(-2, 7),
    "x": ek.Float(-1, 1),
    "kernel": ek.Choice(["rbf", "linear", None]),
}
SEED = {"rate": 0.003, "depth": 3, "x": 0.25, "kernel": None}


def distance(one):
    return (
        math.log(one["rate"] / 0.003) ** 2
        + abs(one["depth"] - 3)
        + (one["x"] - 0.25) ** 2
        + (one["kernel"] is not None)
    )


def ga(evaluator=distance, genes=GENES, operators=None, size=20, seeds=None, **options):
    population = ek.Subpopulation(
        evaluator, ek.MixedCreator(genes), None, operators, population_size=size, individuals=seeds
    )
    return ek.SimpleEvolution(population, **{"max_generation": 5, "random_seed": 0} | options)


class Edit(ek.GeneticOperator):
    def __init__(self, **values):
        self.values = values

    def apply(self, individuals):
        individuals[0].update(self.values)
        return individuals


def test_it_reads_like_a_dict_whatever_the_names():
    names = ["fitness", "keys", "values", "_row", "a b", ""]
    best = ga(lambda one: sum(one.values()), dict.fromkeys(names, ek.Integer(1, 2))).evolve().best_of_run_
    assert dict(best) == dict(**best) == dict(best.items()) == best.execute() == dict.fromkeys(names, 1)
    assert list(best) == names and "a b" in best and best.get("other", 5) == 5 and best.get_pure_fitness() == 6
    with pytest.raises(KeyError, match="no gene 'other'"):
        best["other"] = 1


@pytest.mark.parametrize("size", [2, 7, 25])
def test_values_keep_their_types_and_bounds(size):
    genes = GENES | {
        "fixed": ek.LogFloat(0.1, 0.1),
        "huge": ek.Integer(-(2**51), 2**51),
        "wide": ek.LogFloat(1e-300, 1e300),
    }

    def checking(one):
        for name, gene in genes.items():
            if name != "kernel":
                assert type(one[name]) is (int if isinstance(gene, ek.Integer) else float)
                assert gene.low <= one[name] <= gene.high
        return -one["rate"] - one["depth"]

    best = ga(checking, genes, size=size, max_generation=60).evolve().best_of_run_
    assert size < 25 or (best["rate"], best["depth"]) == (0.3, 7)


def test_choices_are_the_very_objects(tmp_path):
    options = [True, 1, None, (1, 2), [1, 2], {"a": 1}, np.arange(2), object(), object(), ek.Sphere()]

    def position(one):
        return -[option is one.clone()["c"] for option in options].index(True)

    def build(**more):
        return ga(position, {"c": ek.Choice(options)}, seeds=[{"c": 1}], checkpoint=tmp_path / "run", **more)

    copy.deepcopy(build(max_generation=0, max_workers=2, executor="process")).evolve()
    resumed = build(max_generation=0).evolve(resume=True)
    for one in resumed.population.sub_populations[0].individuals:
        assert one["c"] is options[-int(one.get_pure_fitness())]
    assert resumed.population.sub_populations[0].individuals[0].get_pure_fitness() == -1
    assert build().evolve(resume=True).execute()["c"] is options[-1]


def test_a_checkpoint_of_other_genes_is_refused(tmp_path):
    ga(checkpoint=tmp_path / "run").evolve()
    with pytest.raises(ek.CheckpointError, match="gene 'x'"):
        ga(genes=GENES | {"x": ek.Float(-1, 2)}, checkpoint=tmp_path / "run").evolve(resume=True)


def test_batch_hooks_get_columns():
    class Halve(ek.GeneticOperator):
        def apply_batch(self, genomes):
            return genomes.columns | {"x": genomes.columns["x"] / 2}

    def batch(columns):
        assert [column.dtype.kind for column in columns.values()] == list("fifOib")
        return np.abs(columns["x"]) + (columns["kernel"] != "rbf")

    genes = GENES | {"width": ek.Choice([16, 32]), "flag": ek.Choice([True, False])}
    best = ga(ek.BatchEvaluator(batch), genes, [Halve()], max_generation=20).evolve().best_of_run_
    assert best["kernel"] == "rbf" and abs(best["x"]) < 1e-5


def test_seeds_are_exact():
    assert ga(seeds=[SEED | {"depth": np.int64(3)}]).evolve().execute() == SEED


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"x": 1.5}, "'x', 1.5, is outside"),
        ({"x": math.nan}, "is outside"),
        ({"depth": 2.5}, "not an integer"),
        ({"rate": "0.1"}, "not a number"),
        ({"kernel": "poly"}, "not one of"),
    ],
)
def test_bad_values_are_refused_by_name(values, message):
    for algorithm in ga(seeds=[SEED | values]), ga(operators=[Edit(**values)]), ga(lambda one: one.update(values) or 0):
        with pytest.raises(ValueError, match=message):
            algorithm.evolve()


def test_a_seed_needs_exactly_the_genes():
    with pytest.raises(ValueError, match=r"individuals\[0\].*'kernel'\] missing and \['y'\] unknown"):
        ga(seeds=[{"x": 0, "y": 0}]).evolve()


@pytest.mark.parametrize(
    "gene",
    [
        (0, 1),
        ek.Float,
        ek.Float(1, 0),
        ek.Float(0, math.inf),
        ek.LogFloat(0, 1),
        ek.Integer(0, 2.5),
        ek.Integer(0, 2**60),
        ek.Choice([]),
        ek.Choice("abc"),
        ek.Choice({1, 2}),
    ],
)
def test_bad_genes_are_refused_by_name(gene):
    with pytest.raises(ValueError, match="gene 'odd'"):
        ga(genes={"odd": gene}).evolve()


def test_edits_are_kept_and_may_be_repaired():
    def noting(one):
        one["kernel"], one.note = "linear", [one["x"]]
        return 0

    algorithm = ga(noting, operators=[Edit(x=9), Edit(x=0.5)]).evolve()
    last = algorithm.population.sub_populations[0].individuals[-1]
    assert (last["kernel"], last["x"], last.note) == ("linear", 0.5, [0.5])
    last["depth"] = 0 if last["depth"] else 1
    assert algorithm.population.sub_populations[0].batch.evaluated.tolist() == [True] * 19 + [False]


def test_the_first_generation_covers_each_range():
    columns = ek.MixedCreator({"n": ek.Integer(1, 6), "rate": ek.LogFloat(1e-6, 1)}).create_batch(6).columns
    assert sorted(columns["n"]) == sorted(-np.floor(np.log10(columns["rate"]))) == [1, 2, 3, 4, 5, 6]


def test_a_mutation_always_changes_something_and_equal_parents_nothing():
    genomes = ek.MixedCreator(GENES | {"fixed": ek.Integer(1, 1)}).create_batch(2000)
    changed = ek.MixedMutation(probability_for_each=0).apply_batch(genomes).genes != genomes.genes
    assert (changed.sum(axis=1) == 1).all() and not changed[:, -1].any()
    twins = genomes.take(np.arange(100).repeat(2))
    assert ek.MixedCrossover().apply_batch(twins).equal_rows(twins).all()


@pytest.mark.parametrize("operator", [ek.MixedCrossover(), ek.MixedMutation()])
def test_operators_conform_and_refuse_vectors(operator):
    ek.check_operator(operator, ek.MixedCreator(GENES))
    with pytest.raises(ValueError, match="MixedCreator"):
        ek.check_operator(operator, ek.GAFloatVectorCreator(3))


@pytest.mark.parametrize("operator", [ek.UniformCrossover(), ek.PolynomialMutation()])
def test_vector_operators_refuse_it(operator):
    with pytest.raises(ValueError, match="not on MixedIndividual"):
        ga(operators=[operator]).evolve()


def test_a_hundred_evaluations_beat_random_search():
    def median(size):
        runs = [ga(size=size, max_generation=None, max_evaluations=100, random_seed=seed) for seed in range(11)]
        return np.median([run.evolve().best_of_run_.get_pure_fitness() for run in runs])

    assert median(10) < median(100) / 3


def test_local_search_and_two_objectives():
    assert ga(operators=[ek.LocalSearch(probability=0.5)]).evolve().best_of_run_.get_pure_fitness() < 0.05
    two = ek.Subpopulation(lambda one: (one["depth"], -one["depth"] + distance(one) / 100), ek.MixedCreator(GENES))
    front = ek.NSGA2Evolution(two, max_generation=5, random_seed=0).evolve().pareto_front_
    assert [one["depth"] for one in front] == list(range(-2, 8))
