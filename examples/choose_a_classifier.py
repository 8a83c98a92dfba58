"""Let Optuna choose a method and its settings on inner validation data, and test the choice once.

It needs: pip install optuna xgboost lightgbm
"""

import warnings

import optuna
from lightgbm import LGBMClassifier
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import eckity_like as ek

METHODS = (
    "SymbolicClassifier",
    "ClaSyCo",
    "GPLearnClf",
    "CartesianClf",
    "GeometricClassifier",
    "XGBoost",
    "LightGBM",
    "MLP",
)
N_TRIALS = 14  # A study of your own deserves a hundred.


def build(trial):
    """Choose the method first, and then only the parameters that it has."""
    method = trial.suggest_categorical("method", METHODS)
    if method in ("XGBoost", "LightGBM"):
        settings = {
            "n_estimators": trial.suggest_int("n_estimators", 10, 1000, log=True),
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.2),
            "max_depth": trial.suggest_int("max_depth", 4, 6),
            "n_jobs": 1,
        }
        return XGBClassifier(**settings) if method == "XGBoost" else LGBMClassifier(**settings, verbose=-1)
    if method == "MLP":
        layers, activation = (
            trial.suggest_int("layers", 1, 10),
            trial.suggest_categorical("activation", ["relu", "tanh"]),
        )
        return make_pipeline(StandardScaler(), MLPClassifier((16,) * layers, activation, random_state=0))
    model = getattr(ek, method)(random_state=0)
    if method in ("ClaSyCo", "GPLearnClf"):
        model.set_params(**{name: trial.suggest_int(name, 20, 200) for name in ("population_size", "generations")})
    elif method == "CartesianClf":
        model.set_params(**{name: trial.suggest_int(name, 1, 10) for name in ("rows", "columns")})
    return model


if __name__ == "__main__":
    X, y = load_wine(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)
    X_fit, X_valid, y_fit, y_valid = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)

    def validation_score(trial):
        return balanced_accuracy_score(y_valid, build(trial).fit(X_fit, y_fit).predict(X_valid))

    warnings.simplefilter("ignore", ConvergenceWarning)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    for method in METHODS:  # so that each gets a try
        study.enqueue_trial({"method": method})
    study.optimize(validation_score, n_trials=N_TRIALS)
    print(study.trials_dataframe().groupby("params_method").value.max().rename("best validation score"))

    # The best validation score is flattering, as it was chosen for being high. The test rows had no say.
    score = balanced_accuracy_score(y_test, build(study.best_trial).fit(X, y).predict(X_test))
    print(f"Chosen: {study.best_params}, with a balanced accuracy of {score:.3f} on the test rows")
    assert score > 0.85
