import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.linear_model import LogisticRegression

from eckity_like.estimators.classifiers.symbolic.evolution import Residuals
from eckity_like.estimators.classifiers.symbolic.grid import Grid, roundest
from eckity_like.estimators.classifiers.symbolic.model import Model, Penalty, Sum, draw_rows
from eckity_like.estimators.classifiers.symbolic.seeds import best_lines
from eckity_like.estimators.classifiers.symbolic.terms import (
    FALL,
    INSIDE,
    LINE,
    OUTSIDE,
    RISE,
    extend,
    pack,
    tidy,
    write_gains,
)
from eckity_like.estimators.classifiers.symbolic.validation import Folds
from eckity_like.estimators.classifiers.symbolic.writing import write
from eckity_like.programs.algebra import write_nodes
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitive_set import PrimitiveSet

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(50, 9, 300), RNG.integers(7, size=300), 3 * RNG.integers(2, size=300)])
Y = (X[:, 0] / 9 + np.sin(X[:, 1]) * X[:, 2] + RNG.normal(size=300) > 5.5).astype(int)
GRID = Grid(X, Y)
BLANK = Sum(np.zeros((1, 3), np.int64), np.zeros(1))


def blank_model():
    return Model(GRID, Y, np.ones(len(Y)), [BLANK] * 2, np.random.default_rng(0))


def factors_of(column):
    size = GRID.n_bins[column]
    spans = [(low, high) for low in range(size) for high in range(low + 1, size + 1) if high - low < size]
    kinds = (INSIDE, OUTSIDE, RISE, FALL) if size > 2 else (INSIDE,)
    return [pack(column, LINE)] + [pack(column, kind, *span) for kind in kinds for span in spans]


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(2, 3, 2.5), (0.27, 0.34, 0.3), (-1, 2, 0), (1e9, 1e9 + 1, 1e9 + 0.5), (1, 1 + 3e-16, 1)],
)
def test_roundest(low, high, expected):
    assert roundest(np.array([low], float), np.array([high], float)).tolist() == [expected]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=90))
def test_any_column_is_binned_by_its_edges(column):
    x = np.array(column)
    grid = Grid(x[:, None], np.arange(len(x)) % 2)
    assert (grid.bins[0] == (x[:, None] > grid.edges[0][1:-1]).sum(axis=1)).all()
    assert np.isfinite(grid.values).all()
    assert np.isfinite(grid.knots).all()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.one_of([st.sampled_from(factors_of(column)) for column in range(3)]), min_size=3, max_size=3))
def test_a_written_term_computes_what_the_kernel_does(factors):
    terms = np.array([[0, 0, 0], factors], np.int64)
    tidy(terms, GRID.n_bins)
    part, primitives = Sum(terms, np.array([0.4, -1.23456])), PrimitiveSet((), ["a", "b", "c"])
    nodes = write(GRID, [BLANK, part], ["a", "b", "c"])[1]
    written = Programs.one(primitives, *write_nodes(primitives, nodes)).outputs(X, np.arange(3))[0]
    assert written == pytest.approx(part.on(GRID), rel=0.05, abs=0.15)


@pytest.mark.parametrize("start", [0, pack(2, LINE), pack(0, RISE, 3, 15)])
def test_extending_is_as_good_as_trying_every_step_and_level(start):
    left = Residuals(blank_model(), 1, penalty := Penalty(GRID, 0, 1, 1))
    spans = [span for k in range(1, 7) for span in ((0, k), (k, 7), (k, k + 1))]
    terms = np.array(
        [[start, 0, 0]] + [[start, 0, pack(1, kind, *span)] for kind in (INSIDE, OUTSIDE) for span in spans]
    )
    tables = GRID.middles, GRID.n_bins, GRID.is_code, GRID.is_tame, penalty.prices
    extend(terms[:1], np.array([[1]]), np.array([0.5]), *left.arguments, *tables)
    write_gains(terms, *left.arguments, gains := np.empty(len(terms)))
    assert gains[0] >= gains[1:].max() * 0.999


def test_newton_steps_reach_the_ridge_solution():
    model = blank_model()
    for _ in range(8):
        model.improve(1, Penalty(GRID, 0, 2, 1), best_lines(model, 1, 3), 3)
    reference = LogisticRegression(C=1 / 2, tol=1e-8).fit(GRID.values.T.astype(float), Y)
    assert model.logits[1] == pytest.approx(reference.decision_function(GRID.values.T), abs=1e-3)


def test_drawn_rows_stand_for_all():
    slopes = RNG.exponential(size=20_000) ** 3
    rows, factors = draw_rows(slopes, 0 * slopes, 1000, RNG)
    assert 900 < len(rows) <= 1001
    assert slopes[rows] @ factors == pytest.approx(slopes.sum(), rel=0.01)


def test_every_observation_is_held_out_once():
    folds = Folds(GRID, Y, 1.0 + 6 * (np.arange(300) < 20), RNG)
    assert sum(folds.weights - part for part in folds.training) == pytest.approx(folds.weights)
