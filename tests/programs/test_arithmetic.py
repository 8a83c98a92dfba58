"""The compiled interpreter and the printed formulas, against plain NumPy written apart from both."""

import ast

import numpy as np
import pytest

import eckity_like as ek
from eckity_like.programs.least_squares import SearchTable
from eckity_like.programs.primitives import PRIMITIVES

REFERENCE = {
    "f_add": np.add,
    "f_sub": np.subtract,
    "f_mul": np.multiply,
    "f_plain_div": np.divide,
    "f_plain_inv": np.reciprocal,
    "f_plain_sqrt": np.sqrt,
    "f_plain_log": np.log,
    "f_aq": lambda a, b: a / np.sqrt(1 + np.square(b)),
    "f_div": lambda a, b: np.where(np.abs(b) > 1e-3, a / b, 0.0),
    "f_inv": lambda a: np.where(np.abs(a) > 1e-3, 1 / a, 0.0),
    "f_log": lambda a: np.where(np.abs(a) > 1e-3, np.log(np.abs(a)), 0.0),
    "f_sqrt": lambda a: np.sqrt(np.abs(a)),
    "f_square": np.square,
    "f_pow": np.power,
    "f_abs": np.abs,
    "f_neg": np.negative,
    "f_max": np.maximum,
    "f_min": np.minimum,
    "f_sin": np.sin,
    "f_cos": np.cos,
    "f_tan": np.tan,
    "f_exp": np.exp,
    "f_tanh": np.tanh,
    "f_iflte0": lambda a, b, c: np.where(a <= 0, b, c),
    "f_ifgt0": lambda a, b, c: np.where(a > 0, b, c),
    "f_iflte": lambda a, b, c, d: np.where(a <= b, c, d),
    "f_ifgt": lambda a, b, c, d: np.where(a > b, c, d),
    "f_if_then_else": np.where,
    "f_and": lambda a, b: np.logical_and(a, b) * 1.0,
    "f_or": lambda a, b: np.logical_or(a, b) * 1.0,
    "f_not": lambda a: np.logical_not(a) * 1.0,
    "f_xor": lambda a, b: np.logical_xor(a, b) * 1.0,
    "f_nand": lambda a, b: 1.0 - np.logical_and(a, b),
    "f_nor": lambda a, b: 1.0 - np.logical_or(a, b),
    "f_div_or_one": lambda a, b: np.where(np.abs(b) > 1e-3, a / b, 1.0),
}
# Their last bits may differ from NumPy's, which a parent can blow up to any size.
ROUNDED = {"f_plain_log", "f_log", "f_pow", "f_sin", "f_cos", "f_tan", "f_exp", "f_tanh"}
EXACT = [primitive for primitive in PRIMITIVES if primitive.name not in ROUNDED]
MAGNITUDES = [0, 5e-324, 1e-310, 1e-160, 1e-3, 0.0011, 0.5, 1, 2, 3, np.pi, 709.7, 710, 745.2, 1e18, 1.7e308, np.inf]
SPECIAL = np.array([np.nan, *MAGNITUDES, *np.negative(MAGNITUDES)], float)
NAMES = ["x0", "x1", "x2"]


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def awkward_table(n_rows):
    rng = np.random.default_rng(0)
    return np.where(rng.random((n_rows, 3)) < 0.3, rng.choice(SPECIAL, (n_rows, 3)), rng.normal(size=(n_rows, 3)))


def random_trees(functions, count, depth=4, terminals=NAMES, erc_range=(-3.0, 3.0)):
    creator = ek.HalfCreator((0, depth), functions, terminals, erc_range)
    creator.rng = np.random.default_rng(1)
    return creator, creator.create_batch(count)


def by_numpy(tree, X):
    stack = []
    for node in tree.nodes:
        if callable(node):
            stack[-node.arity :] = [REFERENCE[node.name](*stack[-node.arity :])]
        else:
            stack.append(X[:, NAMES.index(node)] if node in NAMES else np.full(len(X), float(node)))
    return stack[0]


class NumbersAsColumns(ast.NodeTransformer):
    """Python's own numbers raise on 1 / 0, where NumPy's give infinity."""

    def visit_Constant(self, node):
        return ast.parse(f"column({node.value!r})", mode="eval").body

    def visit_BinOp(self, node):
        # NumPy squares exactly only when the 2 is a scalar. With AVX-512 its general power may be off in the last bit.
        if isinstance(node.op, ast.Pow) and isinstance(node.right, ast.Constant) and node.right.value == 2:
            return ast.BinOp(self.visit(node.left), node.op, node.right)
        return self.generic_visit(node)


def by_text(formula, X):
    code = compile(ast.fix_missing_locations(NumbersAsColumns().visit(ast.parse(formula, mode="eval"))), "", "eval")
    names = dict(zip(NAMES, X.T, strict=True)) | {"column": lambda value: np.full(len(X), float(value))}
    return eval(code, vars(np) | names)  # noqa: S307


@pytest.mark.parametrize("primitive", PRIMITIVES, ids=str)
def test_primitive_on_every_combination_of_special_values(primitive):
    values = SPECIAL if primitive.arity < 4 else SPECIAL[::2]
    arguments = [grid.ravel() for grid in np.meshgrid(*[values] * primitive.arity)]
    inputs = dict(zip("abcd", arguments, strict=False))
    tree, expected = ek.Tree.parse(f"{primitive.name}({', '.join(inputs)})"), REFERENCE[primitive.name](*arguments)
    np.testing.assert_allclose(tree.execute(**inputs), expected, rtol=2e-15, atol=1e-323)
    np.testing.assert_array_equal(primitive(*arguments), expected)


@pytest.mark.parametrize("name", ["sin", "cos", "tan", "exp", "tanh", "log"])
def test_elementary_function_is_accurate_over_its_whole_range(name):
    rng = np.random.default_rng(0)
    anything = rng.integers(0, 2**63, 100_000).view(float)
    quarter_turns = np.round(10 ** rng.uniform(0, 15, 20_000)) * (np.pi / 2)
    near_one = 1 + rng.normal(size=20_000) * 10 ** rng.uniform(-16, -1, 20_000)
    x = np.concatenate(
        [anything, quarter_turns, near_one, rng.uniform(0, 750, 50_000), 10 ** rng.uniform(-9, 16, 50_000)]
    )
    x = np.concatenate([x, -x])
    expected = getattr(np, name)(x)
    np.testing.assert_allclose(ek.Tree.parse(f"{name}(x)").execute(x=x), expected, rtol=2e-15, atol=1e-323)


@pytest.mark.parametrize("n_rows", [1, 15, 16, 257, 1024, 2100])
def test_random_trees_of_exact_primitives_give_numpys_very_bits(n_rows):
    X, (_, trees) = awkward_table(n_rows), random_trees(EXACT, 150)
    expected = [by_numpy(tree, X) for tree in trees]
    np.testing.assert_array_equal(trees.programs.outputs(X, np.arange(3)), expected)
    np.testing.assert_array_equal([tree.execute(X) for tree in trees], expected)
    columns = dict(zip(NAMES, X.T.copy(), strict=True))
    np.testing.assert_array_equal([tree.execute(**columns) for tree in trees], expected)


def test_every_node_of_random_trees_over_all_primitives_is_right_given_its_arguments():
    X = awkward_table(70)
    for tree in random_trees(PRIMITIVES, 150)[1]:
        stack = []
        for place, node in enumerate(tree.nodes):
            result = tree.subtree(place).execute(X)
            if callable(node):
                expected = REFERENCE[node.name](*stack[-node.arity :])
                assert np.allclose(result, expected, rtol=2e-15, atol=1e-323, equal_nan=True), tree.subtree(place)
                del stack[-node.arity :]
            stack.append(result)


def test_built_in_primitives_compute_the_same_beside_a_python_function():
    X = awkward_table(50)
    for tree in random_trees(PRIMITIVES, 150)[1]:
        mixed = ek.Tree.parse(str(tree), [lambda a: a], NAMES)
        np.testing.assert_allclose(mixed.execute(X), by_numpy(mixed, X), rtol=1e-12)


@pytest.mark.parametrize("erc_range", [(-3.0, 3.0), (-3, 3)])
def test_formula_in_numpy_gives_what_the_tree_gives(erc_range):
    X = awkward_table(40)
    for tree in random_trees(EXACT, 400, 3, [*NAMES, 0, -1.5], erc_range)[1]:
        np.testing.assert_array_equal(by_text(str(tree), X), tree.execute(X), str(tree))


@pytest.mark.parametrize("primitive", PRIMITIVES, ids=str)
def test_each_printed_form_is_ordinary_arithmetic(primitive):
    X, arguments = awkward_table(200), ["x0 - x1", "-x2", "logical_not(x1)", "-2.5"]
    for shift in range(4):
        tree = ek.Tree.parse(f"{primitive.name}({', '.join(np.roll(arguments, shift)[: primitive.arity])})", (), NAMES)
        np.testing.assert_allclose(by_text(str(tree), X), tree.execute(X), rtol=2e-15, atol=1e-323)


def test_formula_of_a_protected_root_and_long_constants_needs_only_numpy():
    tree, x = ek.Tree.parse("f_sqrt(-1.4) * x + 0.12345678901234567"), np.arange(3.0)
    np.testing.assert_array_equal(eval(str(tree), vars(np) | {"x": x}), tree.execute(x=x))  # noqa: S307


def test_formula_parses_back_to_the_same_tree():
    # f_sqrt is left out, as it is written just as f_plain_sqrt of f_abs is.
    creator, trees = random_trees([p for p in PRIMITIVES if p is not ek.f_sqrt], 500, 3, [*NAMES, -1.5, True])
    for tree in trees:
        assert creator.parse(str(tree)).nodes == tree.nodes


def test_formula_parses_back_to_the_same_function_in_any_set():
    X, (_, trees) = awkward_table(20), random_trees(EXACT, 60, 3, erc_range=(-2, 2))
    for primitive in PRIMITIVES:
        creator = ek.HalfCreator(function_set=[primitive], terminal_set=NAMES)
        for tree in trees:
            np.testing.assert_allclose(creator.parse(str(tree)).execute(X), tree.execute(X), rtol=1e-9)


@pytest.mark.parametrize("scale", [1, 1e7], ids=["float32", "float64"])
@pytest.mark.parametrize("scaled", [True, False])
@pytest.mark.parametrize("primitive", PRIMITIVES, ids=str)
def test_search_estimates_agree_with_numpy(primitive, scaled, scale):
    rng = np.random.default_rng(0)
    X, weights = rng.uniform(0.1, 1.4, (1301, 3)) * [1, 1, scale], rng.dirichlet(np.ones(1301))
    y = X[:, 0] ** 3 - X[:, 1]
    _, trees = random_trees([primitive], 12, 1, NAMES[:2], (0.2, 1.2))
    table = SearchTable(X, y, weights)
    assert table.table.dtype == (np.float32 if scale == 1 else np.float64)
    errors, _ = table.estimate(trees.programs, np.arange(2), scaled)
    for tree, estimate in zip(trees, errors, strict=True):
        output = by_numpy(tree, X)
        if scaled:
            design = np.column_stack([output, np.ones(len(y))])
            output = design @ np.linalg.lstsq(design * weights[:, None] ** 0.5, y * weights**0.5)[0]
        assert estimate == pytest.approx(weights @ (output - y) ** 2, rel=1e-4 if scale == 1 else 1e-10)


@pytest.mark.parametrize(
    "formula",
    [
        "sin(x0 * 4096)",
        "cos(x0 * 1073741824)",
        "tanh(x0 * 64)",
        "exp(x0 * 16)",
        "log(abs(x0) * 1e-40)",
        "x0**3",
        "tan(x0)",
    ],
)
def test_float32_functions_hold_far_from_zero(formula):
    X = np.random.default_rng(0).integers(1, 256, (500, 1)) / 128 * np.resize([1, -1], (500, 1))
    creator = ek.HalfCreator(terminal_set=["x0"])
    trees, y = creator.create_batch(1).repack([creator.parse(formula)]), creator.parse(formula).execute(X)
    errors, _ = SearchTable(X, y, np.full(500, 1 / 500)).estimate(trees.programs, np.arange(1), True)
    assert 0 <= errors[0] < 1e-4 * y.var()
