"""Programs that copy values from down the stack, and that have several outputs."""

import numpy as np
import pytest
import sympy
from hypothesis import given, settings, strategies as st
from scipy.special import log_softmax

import eckity_like as ek
from eckity_like.programs import export
from eckity_like.programs.composition import assemble, on_raw_features, weighted_sum
from eckity_like.programs.formulas import format_outputs
from eckity_like.programs.interpreter import Programs, run_on_inputs, run_on_table
from eckity_like.programs.primitive_set import PrimitiveSet

FUNCTIONS = [ek.f_add, ek.f_sub, ek.f_mul, ek.f_sin, ek.f_ifgt0, ek.f_max]
COMPILED = PrimitiveSet(FUNCTIONS, ["a", "b"])
IN_PYTHON = PrimitiveSet([*FUNCTIONS, np.arctan], ["a", "b"])
X = np.random.default_rng(0).uniform(-1, 1, (1100, 2))


@st.composite
def graphs(draw):
    """Return the words of a random program, and the outputs that NumPy gives for them."""
    words, stack = [], []
    for _ in range(draw(st.integers(1, 25))):
        copies = list(range(-len(stack), 0))
        word = draw(st.sampled_from([0, 1, 0.5, *copies, *(f for f in FUNCTIONS * 2 if f.arity <= len(stack))]))
        if callable(word):
            stack[-word.arity :] = [word(*stack[-word.arity :])]
        else:
            stack.append(np.full(len(X), word) if word == 0.5 else stack[word] if word < 0 else X[:, word])
        words.append(word)
    return words, np.column_stack(stack[-draw(st.integers(1, len(stack))) :])


def program_of(graph, primitives=COMPILED):
    return Programs.one(primitives, *assemble(primitives, graph[0]), graph[1].shape[1])


def assert_gives(result, expected):
    np.testing.assert_allclose(np.reshape(result, expected.shape), expected, atol=1e-9)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(graphs(), st.sampled_from([COMPILED, IN_PYTHON]))
def test_every_way_of_running_a_graph_agrees_with_numpy(graph, primitives):
    program, expected = program_of(graph, primitives), graph[1]
    assert run_on_table(program, X).shape == expected.squeeze().shape
    assert_gives(run_on_table(program, X), expected)
    assert_gives(run_on_inputs(program, {"a": X[:, 0], "b": X[:, 1]}), expected)
    assert_gives(run_on_inputs(program, {"a": X[0, 0], "b": X[0, 1]}), expected[0])
    assert_gives(program.outputs(X, np.arange(2)).T, expected)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(graphs())
def test_the_formula_and_the_exports_of_a_graph_agree_with_numpy(graph):
    program, expected = program_of(graph), graph[1][:5]
    steps, outputs = format_outputs(program)
    names = {**vars(np), "a": X[:5, 0], "b": X[:5, 1]}
    exec("\n".join([*steps, f"result = [{', '.join(text + ' + 0 * a' for text, _ in outputs)}]"]), names)  # noqa: S102
    assert_gives(np.transpose(names["result"]), expected)
    exec(export.module_for(program), names)  # noqa: S102
    assert_gives(names["predict"](X[:5]), expected)
    assert_gives(sympy.lambdify(sympy.symbols("a b"), export.to_sympy(program))(*X[0]), expected[0])


@settings(max_examples=50, derandomize=True, deadline=None)
@given(graphs())
def test_composed_programs_mix_the_outputs_and_unscale_the_inputs(graph):
    program, expected = program_of(graph), graph[1]
    slopes = np.random.default_rng(0).integers(-1, 2, (3, program.n_outputs)) * 1.5
    assert_gives(run_on_table(weighted_sum(program, slopes, [1, 2, 3]), X), expected @ slopes.T + [1, 2, 3])
    centres, scales = np.array([-3.0, 5.0]), np.array([1.0, 0.25])
    assert_gives(run_on_table(on_raw_features(program, centres, scales), X * scales + centres), expected)


def test_a_graph_that_doubles_at_each_node_prints_in_linear_space():
    primitives = PrimitiveSet(FUNCTIONS, ["t0"])
    program = Programs.one(primitives, *assemble(primitives, [0, *[-1, -2, ek.f_add] * 300]))
    steps, ((text, _),) = format_outputs(program)
    names = {"t0": 1.0}
    exec("\n".join([*steps, f"result = {text}"]), names)  # noqa: S102
    assert sum(map(len, steps)) < 30_000 and names["result"] == run_on_inputs(program, {"t0": 1.0}) == 2.0**300


def test_a_fitted_tree_exports_with_its_scaling_and_finds_its_columns():
    creator = ek.HalfCreator(terminal_set=["x1"])
    trees = ek.Subpopulation(ek.RegressionEvaluator(X, 3 * X[:, 1] ** 2 - 1), creator, individuals=["x1 * x1"])
    best = ek.SimpleEvolution(trees, max_generation=0, random_seed=0).evolve().best_of_run_
    names = {}
    exec(best.to_python(), names)  # noqa: S102
    assert_gives(names["predict"](X), 3 * X[:, 1] ** 2 - 1)
    assert float(best.to_sympy().subs("x1", 2)) == pytest.approx(11) and "x_{1}" in best.to_latex(3)


@pytest.mark.parametrize("functions", [[], [np.arctan]])
@pytest.mark.parametrize("n_rows", [3, 1100])
def test_the_fused_cross_entropy_is_scipys(functions, n_rows):
    data, y, weights = X[:n_rows], np.arange(n_rows) % 3, 1 + np.arange(n_rows) % 2
    texts = ["x0 * 300", "x0 * x1 - 2", "0.5"]
    trees = [ek.Tree.parse(text, functions, ["x0", "x1"]) for text in texts]
    logits = ek.Team(trees).execute(data)
    expected = -np.average(log_softmax(logits, axis=1)[np.arange(n_rows), y], weights=weights)
    assert ek.LogitEvaluator(data, y, weights).evaluate_individual(ek.Team(trees)) == pytest.approx(expected, 1e-12)
    binary = np.average(np.logaddexp(0, np.where(y == 1, -1, 1) * logits[:, 0]), weights=weights)
    assert ek.LogitEvaluator(data, y == 1, weights).evaluate_individual(trees[0]) == pytest.approx(binary, 1e-12)
    pole = ek.Tree.parse("x0 / 0", functions, ["x0", "x1"])
    assert np.isnan(ek.LogitEvaluator(data, data[:, 0] > 0).evaluate_individual(pole))
