import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import accuracy_score, log_loss, mean_absolute_error, r2_score

import eckity_like as ek
from eckity_like.core.genomes import pack

X = np.random.default_rng(0).uniform(-2, 2, (60, 3))
Y = 3 * X[:, 0] * X[:, 1] - 2 * X[:, 2] + 1
LABELS = np.array(list("abcd"))[(X[:, 0] > 0) + 2 * (X[:, 1] > 0)]
NAMES = ["x0", "x1", "x2"]


def above(a: float, b: float) -> bool:
    return a > b


def creator(n_trees=(1, 4), **options):
    return ek.MultiTreeCreator(ek.HalfCreator((1, 2), terminal_set=NAMES, max_size=9, **options), n_trees)


def typed(n_trees=(1, 4)):
    trees = ek.HalfCreator((1, 3), [above, ek.f_add, ek.f_and], dict.fromkeys(NAMES, float), root_type=bool)
    return ek.MultiTreeCreator(trees, n_trees)


def run(evaluator, maker, generations=3, algorithm=ek.SimpleEvolution, size=20, **options):
    subpopulation = ek.Subpopulation(evaluator, maker, population_size=size, **options)
    return algorithm(subpopulation, max_generation=generations, random_seed=0).evolve()


def formulas(individual):
    return list(map(str, individual.trees))


class Doubling(ek.GeneticOperator):
    def apply(self, individuals):
        individuals[0].replace_subtree(0, f"2 * {individuals[0].subtree(0)}")
        individuals[0].mark = "doubled"
        return individuals


@pytest.mark.parametrize("maker", [creator, typed])
@pytest.mark.parametrize(
    "operator",
    [
        ek.OnOneTree([ek.SubtreeCrossover(), ek.SubtreeMutation(0.5)]),
        ek.OnOneTree(ek.SubtreeCrossover(arity=3), same_index=False),
        ek.OnOneTree(Doubling()),
        ek.OneOf([ek.AddTreeMutation(), ek.RemoveTreeMutation(), ek.SwapTreesCrossover(same_index=False)]),
    ],
    ids=repr,
)
def test_operators_keep_individuals_valid(operator, maker):
    ek.check_operator(operator, maker())


def test_each_operator_does_what_it_says():
    def bred(operator, *parents):
        return list(map(formulas, operator.apply([creator((1, 3)).parse(parent) for parent in parents])))

    for _ in range(20):
        one, other = bred(ek.SwapTreesCrossover(), ["x0", "x1", "x2"], ["1", "2"])
        assert (one, other) in [(["1.0", "x1", "x2"], ["x0", "2.0"]), (["x0", "2.0", "x2"], ["1.0", "x1"])]
        one, other = bred(ek.OnOneTree(ek.SubtreeCrossover()), ["x0", "x1"], ["1", "2"])
        assert (one, other) in [(["1.0", "x1"], ["x0", "2.0"]), (["x0", "2.0"], ["1.0", "x1"])]
        longer, full = bred(ek.AddTreeMutation(), ["x0"], NAMES)
        assert (len(longer), longer[0], full) == (2, "x0", NAMES)
        assert bred(ek.RemoveTreeMutation(), ["x0"], ["x1", "x2"]) in [[["x0"], ["x1"]], [["x0"], ["x2"]]]
    anywhere = Counter(str(bred(ek.SwapTreesCrossover(1, False), ["x0", "x1"], ["1", "2"])) for _ in range(100))
    assert len(anywhere) == 4


@pytest.mark.parametrize("maker", [creator(), creator(1), creator(3), creator(function_set=[np.hypot, "mul"]), typed()])
def test_regression_is_least_squares_on_the_trees_and_the_same_in_any_batch(maker):
    evaluator, individuals = ek.RegressionEvaluator(X, Y), maker.create_individuals(15, False)
    for individual, score in zip(individuals, evaluator.evaluate_batch(pack(individuals)).fitness, strict=True):
        design = np.column_stack([*(tree.execute(X) for tree in individual.trees), np.ones(len(X))])
        expected = design @ np.linalg.lstsq(design, Y, rcond=1e-9)[0]
        assert evaluator.evaluate_individual(individual) == score == pytest.approx(np.mean((expected - Y) ** 2))
        np.testing.assert_allclose(individual.execute(X), expected, atol=1e-8)


def test_a_fitted_individual_prints_exports_and_scores_test_data():
    best = run(ek.RegressionEvaluator(X, Y), creator(), 0, individuals=[["x0 * x1", "x2"]]).best_of_run_
    assert best.scaling == pytest.approx((3, -2, 1)) and best.formula(scaled=False) == "x0 * x1, x2"
    names = {}
    exec(best.to_python(), names)  # noqa: S102
    for predicted in (names["predict"](X), ek.Tree.parse(str(best)).execute(X), best.execute(X)):
        np.testing.assert_allclose(predicted, Y)
    assert ek.RegressionEvaluator(X, Y + 2, mean_absolute_error).evaluate_individual(best) == pytest.approx(2)
    assert run(ek.RegressionEvaluator(X, Y, r2_score), creator()).best_of_run_.execute(X).shape == Y.shape


@pytest.mark.parametrize("labels", [LABELS, LABELS == "a"])
@pytest.mark.parametrize("metric", [None, accuracy_score, lambda y, labels: np.mean(y == labels)])
def test_a_classifiers_score_is_that_of_its_predictions(labels, metric):
    evaluator = ek.ClassificationEvaluator(X, labels, metric)
    for one in run(evaluator, creator(), 1).population.sub_populations[0].individuals[:8]:
        chances, chosen = evaluator.predict_proba(one, X), evaluator.predict(one, X)
        assert one.get_pure_fitness() == pytest.approx(
            np.mean(chosen == labels) if metric else log_loss(labels, chances)
        )


def test_several_trees_tell_ten_digits_apart():
    images, digits = load_digits(return_X_y=True)
    subpopulation = ek.Subpopulation(ek.ClassificationEvaluator(), ek.MultiTreeCreator(n_trees=16), population_size=40)
    model = ek.SKClassifier(ek.SimpleEvolution(subpopulation, max_generation=10), 0).fit(images[::2] / 16, digits[::2])
    assert model.score(images[1::2] / 16, digits[1::2]) > 0.8


def test_an_estimator_takes_odd_columns_and_pickles():
    frame = pd.DataFrame(X, columns=["a b", "x0", "`)"])
    algorithm = ek.SimpleEvolution(ek.Subpopulation(ek.RegressionEvaluator(), ek.MultiTreeCreator()), max_generation=8)
    assert pickle.loads(pickle.dumps(ek.SKRegressor(algorithm, 0).fit(frame, Y))).score(frame, Y) > 0.999


def test_execute_has_a_column_for_each_tree_even_for_one():
    assert creator().parse(["x0"]).execute(X).shape == (60, 1)
    assert creator(1).parse(["x0"]).execute(X).shape == (60,)
    assert typed().parse(["above(x0, x1)", "above(x1, 0)"]).execute(X).dtype == bool


@pytest.mark.parametrize(
    "edit",
    [lambda trees: trees[0].replace_subtree(0, "x2"), lambda trees: trees.append("x1"), list.pop, list.reverse],
)
def test_an_edit_clears_the_fit_and_leaves_clones_alone(edit):
    one = creator().parse(["x0 * x1", "x2"])
    trees = one.trees
    one.fitness.set_fitness(ek.RegressionEvaluator(X, Y).evaluate_individual(one))
    twin = one.clone()
    edit(trees)
    assert one.scaling is None and not one.fitness.is_fitness_evaluated() and one.execute(X).shape == (60, len(trees))
    assert formulas(twin) == ["x0 * x1", "x2"] and twin.scaling == pytest.approx((3, -2, 1))


def test_users_edits_and_attributes_last_and_are_checked():
    class Append(ek.GeneticOperator):
        def apply(self, individuals):
            individuals[0].trees.append("x2")
            individuals[0].age = getattr(individuals[0], "age", 0) + 1
            return individuals

    options = {"operators_sequence": [Append(), ek.OnOneTree(Doubling()), ek.SwapTreesCrossover()], "elitism_rate": 0}
    maker = creator().set_params(init_trees=1)
    for one in run(lambda one: len(one.trees), maker, **options).population.sub_populations[0].individuals:
        assert one.age == 3 and one.get_pure_fitness() == len(one.trees) == 4
    with pytest.raises(ValueError, match=r"Append.apply\(\) made an invalid individual: it has 5 trees"):
        run(lambda one: 0, maker, 4, **options)
    marked, plain = maker.parse(["x0", "x1"]), maker.parse(["x0", "x1"])
    marked.trees[1].mark = 1
    genomes = pack([marked, plain])
    assert genomes.equal_rows(genomes[::-1]).tolist() == [False, False] and len(set(genomes.fingerprints())) == 2
    assert genomes.from_arrays(genomes.to_arrays())[0].trees[1].mark == 1


def test_size_objective_local_search_and_lexicase_work():
    front = run(ek.SizeObjective(ek.RegressionEvaluator(X, Y)), creator(), algorithm=ek.NSGA2Evolution).pareto_front_
    assert all(one.get_pure_fitness()[1] == sum(tree.size() for tree in one.trees) for one in front)
    options = {"operators_sequence": [ek.LocalSearch(steps=2)], "selection_methods": [ek.LexicaseSelection()]}
    best = run(ek.RegressionEvaluator(X, Y), creator(bloat_weight=0.01), **options).best_of_run_
    assert best.get_augmented_fitness() == pytest.approx(np.mean((best.execute(X) - Y) ** 2) + 0.01 * best.size())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"maker": creator(0)}, "n_trees must be"),
        ({"maker": creator((3, 2))}, "n_trees must be"),
        ({"maker": creator(10**9)}, "from 1 to 1000"),
        ({"maker": creator().set_params(init_trees=5)}, "init_trees must be"),
        ({"maker": ek.MultiTreeCreator(ek.GAFloatVectorCreator(3))}, "tree_creator must be"),
        ({"maker": creator(2), "operators_sequence": [ek.AddTreeMutation()]}, "n_trees is a range"),
        ({"operators_sequence": [ek.SubtreeCrossover()]}, "Wrap it in OnOneTree"),
        ({"operators_sequence": [ek.OnOneTree(ek.SwapMutation())]}, "SwapMutation"),
        ({"maker": ek.HalfCreator(), "operators_sequence": [ek.SwapTreesCrossover()]}, "works on MultiTree"),
        ({"individuals": [["x0"] * 5]}, r"individuals\[0\] is invalid: it has 5 trees"),
        ({"individuals": [["x0"], ["x0", "x1" + " + x1" * 5]]}, r"individuals\[1\].*trees\[1\], it has 11 nodes"),
        ({"individuals": ["x0"]}, "list of formulas"),
        ({"evaluator": ek.RegressionEvaluator(X, Y, linear_scaling=False)}, "need linear_scaling"),
        ({"evaluator": ek.TunedRegressionEvaluator(X, Y)}, "single trees, not of a MultiTree"),
    ],
)
def test_mistakes_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        run(**{"evaluator": ek.RegressionEvaluator(X, Y), "maker": creator(), **changes})
