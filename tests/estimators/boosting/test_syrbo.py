import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import check_estimator

import eckity_like as ek

X = np.random.default_rng(0).uniform(1, 3, (80, 3))
Y = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2] + np.random.default_rng(1).normal(0, 0.05, 80)
FRAME = pd.DataFrame(X, columns=["mass (kg)", "pi", "x0"])


def plain(**options):
    return ek.PlainGPRegressor(**{"population_size": 60, "generations": 4, **options})


def wrapped(creator):
    trees = ek.Subpopulation(ek.RegressionEvaluator(), creator, population_size=30)
    return ek.SKRegressor(ek.SimpleEvolution(trees, max_generation=3))


def cube(a):
    return a**3


STAGES = {
    "symbolic": ek.SymbolicRegressor(max_evaluations=300, max_size=9),
    "plain": plain(parsimony=0.01),
    "tree": wrapped(ek.HalfCreator((1, 2), ["add", "mul"], terminal_set=["x0", "pi", 2])),
    "several trees": wrapped(ek.MultiTreeCreator()),
}


@pytest.mark.parametrize("model", [ek.SyRBo(2, plain()), plain(population_size=200, generations=3)], ids=repr)
def test_estimator_checks(model):
    check_estimator(model)


@pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)
def test_the_formula_and_its_exports_give_what_predict_gives(stage):
    model = pickle.loads(pickle.dumps(ek.SyRBo(3, stage, random_state=0).fit(FRAME, Y)))
    new = FRAME.sample(frac=1, random_state=0) * 1.1
    expected, module = model.predict(new), {}
    assert len(model.estimators_) == 3
    exec(model.to_python(), module)  # noqa: S102
    function = sympy.lambdify([sympy.Symbol(name) for name in FRAME], model.to_sympy(), dummify=True)
    for values in (ek.Tree.parse(model.formula_).execute(new), module["predict"](new), function(*new.to_numpy().T)):
        np.testing.assert_allclose(values, expected, rtol=1e-9)


def test_own_functions_reach_the_formula():
    model = ek.SyRBo(2, plain(function_set=["mul", cube], parsimony=0), random_state=0).fit(
        X, (X[:, 0] - X[:, 0].mean()) ** 3
    )
    assert "cube(" in model.formula_
    np.testing.assert_allclose(ek.Tree.parse(model.formula_, [cube]).execute(X), model.predict(X))


def test_each_stage_is_fitted_to_what_the_others_left_and_inputs_are_untouched():
    y, stage = Y.copy(), plain()
    model = ek.SyRBo(3, stage, random_state=0).fit(X, y)
    assert (y == Y).all() and stage.random_state is None and not hasattr(stage, "formula_")
    total = np.zeros(len(y))
    for fitted, staged in zip(model.estimators_, model.staged_predict(X), strict=True):
        total += plain(random_state=fitted.random_state).fit(X, y - total).predict(X)
        np.testing.assert_allclose(staged, total)
        staged[:] = 0
    np.testing.assert_allclose(model.predict(X), total)
    assert len({fitted.random_state for fitted in model.estimators_}) == 3


@pytest.mark.parametrize(("y", "formula"), [(3 * X[:, 0], "3.0 * x0"), (np.full(80, 0.7), "0.7")])
def test_no_stage_follows_an_exact_fit(y, formula):
    model = ek.SyRBo(random_state=0).set_params(estimator__max_evaluations=300).fit(X, y)
    assert (len(model.estimators_), model.formula_) == (1, formula)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize("name", ["symbolic", "plain"])
def test_scale_does_not_matter(name, scale):
    model = ek.SyRBo(2, STAGES[name], random_state=0)
    unscaled = model.fit(X, Y).score(X, Y)
    assert model.fit(X * scale, Y * scale).score(X * scale, Y * scale) > unscaled - 0.05


def test_the_plain_stage_keeps_to_the_targets_range():
    predictions = plain(random_state=0).fit(X, Y).predict(np.random.default_rng(0).normal(0, 1e3, (500, 3)))
    assert Y.min() <= predictions.min() < predictions.max() <= Y.max()


def test_the_seed_decides_whatever_the_threads_and_wherever_it_is_given():
    models = ek.SyRBo(2, plain(), random_state=4), ek.SyRBo(2, plain(random_state=4), n_jobs=2)
    assert len({model.fit(X, Y).formula_ for model in models}) == 1
    assert ek.SyRBo(2, plain(), random_state=5).fit(X, Y).formula_ != models[0].formula_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_stages": 0}, "n_stages"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"estimator": Ridge()}, "estimator must be a SymbolicRegressor"),
        ({"estimator": plain(generations=0)}, "generations"),
    ],
)
def test_a_refused_fit_leaves_no_model(options, message):
    model = ek.SyRBo(1, plain()).fit(X, Y)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(X, Y)
    for use in (model.to_sympy, lambda: model.predict(X)):
        with pytest.raises(NotFittedError):
            use()
