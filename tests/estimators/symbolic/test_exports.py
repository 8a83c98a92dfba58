"""Every export of a fitted SymbolicRegressor gives what predict gives."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

import eckity_like as ek

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(-3, 3, (80, 2)), RNG.normal(0, 0.05, 80)
Y = 1.2345678901 * np.sin(X[:, 0]) * X[:, 1] + np.exp(X[:, 1] / 3) + NOISE
VERSION_1 = Path(__file__).with_name("version_1.json").read_text()
ODD_NAMES = [
    "it's",
    '"""',
    "a\nb",
    "\\",
    "lambda",
    "np",
    "X",
    "E",
    "I",
    "pi",
    "sin",
    "",
    "`",
    "x**3.0",
    "1",
    "é ß",
    "x1",
]


def fit(X, y, **options):
    return ek.SymbolicRegressor(max_evaluations=2000, random_state=0, **options).fit(X, y)


def standalone(source):
    namespace = {}
    exec(source, namespace)  # noqa: S102
    return namespace["predict"]


def assert_exports_agree(model, X, names, row=None, function_set=None, **own):
    expected = model.predict(X, row)
    from_sympy = sympy.lambdify(list(map(sympy.Symbol, names)), model.to_sympy(row), dummify=True)
    loaded = ek.SymbolicRegressor.from_json(model.to_json(), function_set)
    for result in (from_sympy(*np.asarray(X).T), standalone(model.to_python(row))(X, **own), loaded.predict(X, row)):
        np.testing.assert_allclose(result, expected, rtol=1e-9, atol=1e-9)
    pd.testing.assert_frame_equal(loaded.pareto_front_, model.pareto_front_)


@pytest.mark.parametrize("function_set", [None, ["aq", "f_div", "f_log", "f_sqrt", "f_inv", "max", "ifgt0", "tan"]])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_every_row_of_a_front(function_set, offset):
    data = X + np.array([0, offset])
    model = fit(data, Y, function_set=function_set)
    for row, formula in enumerate(model.pareto_front_["formula"]):
        assert_exports_agree(model, data, ["x0", "x1"], row)
        with np.errstate(all="ignore"):
            typed = eval(formula, {**vars(np), "x0": data[:, 0], "x1": data[:, 1]})  # noqa: S307
        np.testing.assert_allclose(typed, model.predict(data, row), rtol=1e-9, atol=1e-9)
        assert model.to_latex(row) == sympy.latex(model.to_sympy(row))


@pytest.mark.parametrize("name", ODD_NAMES)
def test_column_names_stay_text(name):
    frame = pd.DataFrame(X, columns=[name, "b"])
    model = fit(frame, 2.5 * X[:, 0] + X[:, 1])
    assert {symbol.name for symbol in model.to_sympy().free_symbols} == {name, "b"}
    assert_exports_agree(model, frame, [name, "b"])
    np.testing.assert_allclose(standalone(model.to_python())(frame[["b", name]]), model.predict(frame))


def test_columns_whose_labels_are_not_text_go_by_position():
    frame = pd.DataFrame(X, columns=[7, 0])
    model = fit(frame, X[:, 0])
    assert model.formula_ == "x0"
    assert_exports_agree(model, frame, ["x0", "x1"])


def test_several_outputs():
    model = fit(X, np.column_stack([Y, np.ones(80)]))
    np.testing.assert_allclose(standalone(model.to_python())(X), model.predict(X), rtol=1e-9)
    assert model.to_sympy()[1] == 1
    assert model.to_latex()[1] == "1"


def test_an_own_function_is_never_taken_for_the_built_in_one_of_its_name():
    def log(a):
        return np.log1p(np.abs(a))

    model = fit(X, 3 * log(X[:, 0]), function_set=["mul", log])
    assert "log(x0)" in model.formula_
    assert_exports_agree(model, X, ["x0", "x1"], function_set=[log], log=log)
    with pytest.raises(ValueError, match=r"\['log'\], so pass them as function_set"):
        ek.SymbolicRegressor.from_json(model.to_json())


def test_numpy_functions_need_no_passing_to_the_python_export():
    model = fit(X, 3 * np.arctan(X[:, 0]), function_set=[np.arctan])
    assert_exports_agree(model, X, ["x0", "x1"], function_set=[np.arctan])


@pytest.mark.parametrize(
    ("start", "y", "formula"),
    [("x0**3.0", X[:, 0] ** 3, "x0**3"), ("1 / exp(x0**2 / 2)", np.exp(-(X[:, 0] ** 2) / 2), "exp(-0.5 * x0**2)")],
)
def test_formulas_read_well(start, y, formula):
    assert fit(X, y, initial_formulas=[start]).formula_ == formula


def test_latex_digits():
    model = fit(X, 1.23456 * X[:, 0])
    assert model.to_latex(digits=3) == "1.23 x_{0}"
    with pytest.raises(ValueError, match="digits"):
        model.to_latex(digits=0)


def test_version_1_always_loads():
    model = ek.SymbolicRegressor.from_json(VERSION_1)
    frame = pd.DataFrame({"mass": [2.0, 0.0], "top speed": [3.0, 1.0]})
    np.testing.assert_allclose(model.predict(frame), [[9, 13.5 + np.exp(-2)], [0, 1]])
    assert model.pareto_front_["size"].tolist() == [1, 6, 9]


def test_a_loaded_model_can_go_on():
    model = ek.SymbolicRegressor.from_json(fit(X, Y, initial_formulas=["sin(x0) * x1 + exp(x1 / 3)"]).to_json())
    assert model.set_params(warm_start=True, max_evaluations=1, random_state=0).fit(X, Y).score(X, Y) > 0.95


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("version", 2, "version 2.*upgrade"),
        *((key, None, key) for key in json.loads(VERSION_1) if key != "feature_names"),
        ("n_features", 10**9, "n_features"),
        ("feature_names", ["mass"], "feature_names"),
        ("feature_names", [1, 2], "feature_names"),
        ("feature_names", ["a", "b"], "top speed|mass"),
        ("functions", ["system"], "system"),
        ("one_dimensional", True, "one_dimensional"),
        *(("chosen", value, "chosen") for value in ([], [1, 9], [2, 1], [1, -1])),
        ("front", [{"output": 0, "loss": 0}], "front"),
        ("front", [{"output": n // 2, "loss": 0, "formula": "print(mass)"} for n in range(3)], "print"),
    ],
)
def test_wrong_json_is_explained(key, value, message):
    with pytest.raises(ValueError, match=f"Cannot load.*({message})"):
        ek.SymbolicRegressor.from_json(json.dumps(json.loads(VERSION_1) | {key: value}))


@pytest.mark.parametrize("text", ["", "[]", "model.json", VERSION_1[:-9], None])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="Cannot load"):
        ek.SymbolicRegressor.from_json(text)
