"""Watch the test error fall, stage by stage, as SyRBo adds formulas and AddGBoost adds learners.

AddGBoost needs: pip install optuna
"""

from sklearn.datasets import make_friedman1
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split

import eckity_like as ek

if __name__ == "__main__":
    X, y = make_friedman1(300, n_features=5, noise=0.5, random_state=0)
    X, X_test, y, y_test = train_test_split(X, y, random_state=0)

    # These budgets are small, to be quick. Your own data deserves the defaults.
    syrbo = ek.SyRBo(3, ek.SymbolicRegressor(max_evaluations=1000, max_size=15), random_state=0).fit(X, y)
    addgboost = ek.AddGBoost(2, n_trials=8, learners=["kernel_ridge", "lasso_lars"], cv=3, random_state=0).fit(X, y)

    for model in (syrbo, addgboost):
        errors = [round(mean_absolute_error(y_test, predictions), 2) for predictions in model.staged_predict(X_test)]
        print(f"{type(model).__name__}: test error after each stage {errors}")
        assert model.score(X_test, y_test) > 0.7
    print(syrbo.formula_)
    print(addgboost.stages_)
