import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_estimator

import eckity_like as ek


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks_pass():
    check_estimator(ek.CartesianClf(generations=12, n_offspring=60, random_state=0))


def test_iris_is_learnt_alike_on_any_threads_and_exported():
    X, y = load_iris(return_X_y=True)
    model, twin = (ek.CartesianClf(generations=300, n_jobs=n, random_state=0).fit(X, y) for n in (None, 2))
    assert model.score(X, y) > 0.9 and model.formulas_ == twin.formulas_
    names = {}
    exec(model.to_python(), names)  # noqa: S102
    np.testing.assert_allclose(names["predict_logits"](X), model.predict_logits(X), atol=1e-9)


@pytest.mark.parametrize("name", ["rows", "columns", "levels_back", "generations", "n_offspring", "n_mutations"])
def test_wrong_parameters_are_refused_by_name(name):
    with pytest.raises(ValueError, match=f"CartesianClf: {name}"):
        ek.CartesianClf(**{name: 0}).fit([[0], [1]], [0, 1])
