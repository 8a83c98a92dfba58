"""Trees and graphs are read back from what was drawn, and computed."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline

import eckity_like as ek

X = np.random.default_rng(0).uniform(1, 2, (30, 2))
Y = 3 * X[:, 0] - X[:, 1] ** 2 + 5
FUNCTIONS = {"function_set": ["add", "sub", "mul", "sin"], "erc_range": (-1.0, 1.0)}
MEANINGS = {
    "+": lambda *terms: sum(terms),
    "\N{MINUS SIGN}": lambda a, b: a - b,
    "\N{MULTIPLICATION SIGN}": lambda a, b: a * b,
    "sin": math.sin,
    "square": lambda a: a * a,
    "output": lambda a: a,
    "x0": lambda: X[0, 0],
    "x1": lambda: X[0, 1],
}


def labels(ax):
    return [text.get_text() for text in ax.texts]


def boxes(ax):
    return [path.get_extents() for path in ax.collections[1].get_paths()]


def drawn_value(ax, is_tree):
    """Compute the picture for the first row of X: arguments run left to right, or top to bottom."""
    shapes, texts, arguments = boxes(ax), labels(ax), {}
    for edge in ax.collections[0].get_segments():
        edge = edge[::-1] if is_tree else edge
        source, target = (
            next(n for n, box in enumerate(shapes) if box.padded(0.01).contains(*p)) for p in edge[[0, -1]]
        )
        arguments.setdefault(target, []).append((edge[0, 0] if is_tree else edge[-1, 1], source))

    def value(node):
        word = texts[node].split("\n")[0]
        given = [value(source) for _, source in sorted(arguments.get(node, []))]
        return MEANINGS[word](*given) if word in MEANINGS else float(word)

    return value(0 if is_tree else texts.index("output"))


def assert_tidy(ax):
    ax.figure.draw_without_rendering()
    shapes = boxes(ax)
    assert not any(one.overlaps(other) for one, other in itertools.combinations(shapes, 2))
    for shape, text in zip(shapes, ax.texts, strict=False):
        outer, inner = shape.transformed(ax.transData).padded(0.5), text.get_window_extent()
        assert all(outer.contains(*corner) and ax.bbox.contains(*corner) for corner in inner.corners())
    for edge in ax.collections[0].get_paths():
        assert not any(edge.intersects_bbox(shape.padded(-0.1), filled=False) for shape in shapes)


def fitted(creator, size=4):
    subpopulation = ek.Subpopulation(ek.RegressionEvaluator(X, Y), creator, population_size=size)
    return ek.SimpleEvolution(subpopulation, max_generation=1, random_seed=3).evolve()


@pytest.mark.parametrize(
    "creator",
    [
        ek.FullCreator(init_depth=(3, 3), **FUNCTIONS),
        ek.MultiTreeCreator(ek.HalfCreator(init_depth=(1, 2), **FUNCTIONS), n_trees=3),
        ek.GrammarCreator("<e> ::= (<e> - <e>) | <e> * <e> | sin(<e>) | <variable>", max_size=15),
        ek.CGPCreator(columns=12, **FUNCTIONS),
        ek.LinearGPCreator(**FUNCTIONS),
    ],
    ids=lambda creator: type(creator).__name__,
)
def test_the_picture_is_the_model(creator):
    run = fitted(creator)
    for program in run.population.sub_populations[0].individuals:
        expected = pytest.approx(program.execute(X)[0])
        assert drawn_value(ek.plot_tree(program, digits=None, ax=Figure().add_subplot()), True) == expected
        if hasattr(program, "listing"):
            assert drawn_value(ek.plot_graph(program, digits=None, ax=Figure().add_subplot()), False) == expected
    ax = ek.plot_tree(run)
    assert f"{run.best_of_run_.scaling[-1]:.4g}\nintercept" in labels(ax)
    assert_tidy(ax)


def test_any_row_of_a_regressor_and_each_class_of_a_classifier(odd_names, literal_texts):
    model = ek.SymbolicRegressor(max_evaluations=200, function_set=["add", "sub", "mul"], random_state=0).fit(X, Y)
    for row in (None, 0):
        assert drawn_value(ek.plot_tree(model, row=row, digits=None), True) == pytest.approx(model.predict(X, row)[0])
    document = {"format": "eckity_like.SymbolicClassifier", "version": 1, "n_features": 1, "feature_names": None}
    text = pd.Series({**document, "classes": odd_names, "formulas": ["0", "x0", "2 * x0"]}).to_json()
    ax = ek.plot_tree(ek.SymbolicClassifier.from_json(text))
    assert {f"logit of {name}" for name in odd_names} <= literal_texts(ax) and len(ax.texts) == 8


def test_long_and_odd_names_stay_in_their_boxes_at_any_size(odd_names, literal_texts):
    names = [*odd_names, "W" * 200, "the mean temperature of the last seven days"]
    tree = ek.Tree.parse("`{}` * sin(`{}`) - (`{}` + maximum(`{}`, 1)) / `{}`".format(*names))
    ax = ek.plot_tree(tree)
    assert set(odd_names) <= literal_texts(ax) and max(map(len, labels(ax))) < 70
    assert len(ax.texts) == tree.size() == len(ax.collections[0].get_segments()) + 1
    assert_tidy(ax)
    ax.figure.set_size_inches(3, 7)
    assert_tidy(ax)
    assert_tidy(ek.plot_tree(tree, ax=Figure((3, 2)).add_subplot()))


def test_what_is_cut_is_counted():
    chain = ek.Tree.parse("sin(" * 4999 + "x" + ")" * 4999)
    assert labels(ek.plot_tree(chain)) == ["sin"] * 50 + ["\N{HORIZONTAL ELLIPSIS}\n4,950 nodes"]
    formula = "x"
    for _ in range(6):
        formula = f"({formula} + {formula})"
    shown = labels(ek.plot_tree(ek.Tree.parse(formula), max_nodes=20))
    assert len(shown) <= 20 and sum(int(text.split()[1]) if "nodes" in text else 1 for text in shown) == 127


def test_a_graph_that_doubles_at_each_node():
    program = ek.CGPCreator(columns=301, terminal_set=["x"]).parse("x")
    program.nodes, program.outputs = [("add", ["x", "x"]), *(("add", [n, n]) for n in range(300))], [300]
    assert "\N{HORIZONTAL ELLIPSIS}\nover a billion nodes" in labels(ek.plot_tree(program, max_nodes=3))
    with pytest.raises(ValueError, match="up to 300 nodes"):
        ek.plot_graph(program)


def test_types_protection_teams_and_derivations():
    typed = ek.Tree.parse("where(p, x, 2.5)", terminal_set={"p": bool, "x": float}, root_type=float)
    assert labels(ek.plot_tree(typed)) == ["if_then_else\n: float", "p\n: bool", "x\n: float", "2.5\n: float"]
    team = ek.Team([ek.Tree.parse("log(x)"), ek.Tree.parse("f_log(x)")])
    assert labels(ek.plot_tree(team)) == ["member 0", "member 1", "log", "f_log", "x", "x"]
    words = ek.GrammarCreator("<r> ::= <s> then <s>\n<s> ::= go | wait <constant>", erc_range=(1, 5))
    expected = ["<r>", "<s>", "then", "<s>", "go", "wait", "<constant>", "3"]
    assert labels(ek.plot_tree(words.parse("go then wait 3"))) == expected
    formula = ek.GrammarCreator("<e> ::= x + <e> | x").parse("x + x")
    assert labels(ek.plot_tree(formula)) == ["+", "x", "x"]
    assert labels(ek.plot_tree(formula, derivation=True)) == ["<e>", "x +", "<e>", "x"]


def test_inactive_nodes_are_optional():
    program = fitted(ek.CGPCreator(columns=12, **FUNCTIONS)).best_of_run_
    for inactive, nodes in ((False, program.active), (True, range(12))):
        ax = ek.plot_graph(program, inactive=inactive)
        assert [int(text.rsplit("n", 1)[1]) for text in labels(ax) if "\N{RIGHTWARDS ARROW}" in text] == list(nodes)
        # The slope, the intercept and the output add five edges.
        assert len(ax.collections[0].get_segments()) == sum(len(program.nodes[n].operands) for n in nodes) + 5
        assert_tidy(ax)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: ek.plot_tree(tree, max_nodes=5000), "max_nodes must be an integer from 1 to 2,000"),
        (lambda tree: ek.plot_tree(tree, digits=0), "digits must be"),
        (lambda tree: ek.plot_tree(tree, row=0), "row picks"),
        (lambda tree: ek.plot_tree(tree, derivation=True), "GrammarCreator"),
        (lambda tree: ek.plot_tree(ek.SymbolicRegressor()), "been fitted"),
        (lambda tree: ek.plot_tree(ek.IntVector(vector=[1])), "IntVector"),
        (lambda tree: ek.plot_graph(tree), "use plot_tree"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(ek.Tree.parse("x"))


def test_by_default_a_wide_tree_is_cut_to_a_page():
    text = "temperature"
    for _ in range(6):
        text = f"({text} + {text})"
    tree = ek.Tree.parse(text)
    ax = ek.plot_tree(tree)
    assert ax.figure.get_figwidth() < 17
    assert any("nodes" in label.get_text() for label in ax.texts)
    assert len(ek.plot_tree(tree, max_nodes=127).texts) == 127


def test_a_pipeline_is_told_to_give_its_last_step():
    with pytest.raises(TypeError, match=r"pipeline\[-1\]"):
        ek.plot_tree(make_pipeline(ek.SymbolicRegressor()))


def test_a_boosted_formula_is_drawn():
    X = np.random.default_rng(0).normal(size=(20, 1))
    model = ek.SyRBo(1, ek.PlainGPRegressor(20, 2), random_state=0).fit(X, X[:, 0])
    assert "x0" in [label.get_text() for label in ek.plot_tree(model).texts]
