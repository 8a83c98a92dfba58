import numpy as np
import pytest

import eckity_like as ek

X = np.random.default_rng(0).normal(size=(30, 2))
QUICK = [
    ek.SymbolicRegressor(max_evaluations=100),
    ek.SymbolicClassifier(max_evaluations=100),
    ek.GPLearnClf(20, 2),
    ek.SymbolicTransformer(generations=1),
    ek.SyRBo(2, ek.PlainGPRegressor(20, 2)),
    ek.OrderPruning(cv=2),
]


@pytest.mark.parametrize("model", QUICK, ids=lambda model: type(model).__name__)
def test_n_jobs_is_read_as_scikit_learn_reads_it(model):
    def outputs(n_jobs):
        model.set_params(n_jobs=n_jobs, random_state=0).fit(X, (X[:, 0] > X[:, 1]) * 1)
        return getattr(model, "predict", None) and model.predict(X).tolist(), getattr(model, "formulas_", None)

    assert outputs(-2) == outputs(None)
    for wrong in (0, 1.5, "2", True):
        with pytest.raises((TypeError, ValueError), match="n_jobs"):
            outputs(wrong)
