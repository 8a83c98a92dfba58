"""EvolutionarySearchCV beside RandomizedSearchCV and Optuna's TPE: python benchmarks/model_search.py PMLB_FOLDER

All three get the same ranges and the same three folds of a 75% training split. None adapts to its budget up to 100
candidates, so the first 25 of a search are a search of 25. Scores are accuracy or R². Of the small sets below, the
halves are those of classifiers.py and symbolic_regression.py. With --overhead, the estimator does no work.
"""

import argparse
import time
import warnings
from pathlib import Path

from timing import header, row  # isort: skip

import numpy as np
import optuna
import pandas as pd
from lightgbm import LGBMRegressor
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectPercentile, f_regression
from sklearn.linear_model import ElasticNet
from sklearn.model_selection import KFold, RandomizedSearchCV, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import eckity_like as ek

SETS = {
    "tuning": {"classes": ["glass2", "tae"], "numbers": ["230_machine_cpu", "602_fri_c3_250_10"]},
    "held-out": {"classes": ["saheart", "hayes_roth"], "numbers": ["657_fri_c2_250_10", "229_pwLinear"]},
}
TREES = {
    "learning_rate": ek.LogFloat(0.01, 1),
    "n_estimators": ek.Integer(5, 60),
    "num_leaves": ek.Integer(2, 16),
    "min_child_samples": ek.Integer(2, 40),
    "colsample_bytree": ek.Float(0.3, 1),
    "reg_lambda": ek.LogFloat(0.001, 100),
}
# By name: the kind of target, the estimator and its space.
MODELS = {
    "SVC": (
        "classes",
        Pipeline([("scale", StandardScaler()), ("svc", SVC(max_iter=5000))]),
        {
            "svc__C": ek.LogFloat(0.001, 1000),
            "svc__gamma": ek.LogFloat(0.0001, 10),
            "svc__kernel": ek.Choice(["rbf", "poly", "sigmoid"]),
        },
    ),
    "kNN": (
        "classes",
        Pipeline([("scale", "passthrough"), ("select", SelectPercentile()), ("knn", KNeighborsClassifier())]),
        {
            "scale": ek.Choice(["passthrough", StandardScaler(), MinMaxScaler()]),
            "select__percentile": ek.Integer(30, 100),
            "knn__n_neighbors": ek.Integer(1, 50),
            "knn__weights": ek.Choice(["uniform", "distance"]),
            "knn__p": ek.Integer(1, 2),
        },
    ),
    "boosting": ("numbers", LGBMRegressor(n_jobs=1, random_state=0, verbose=-1), TREES),
    "elastic net": (
        "numbers",
        Pipeline([("scale", StandardScaler()), ("select", SelectPercentile(f_regression)), ("net", ElasticNet())]),
        {
            "select__percentile": ek.Integer(20, 100),
            "net__alpha": ek.LogFloat(0.0001, 100),
            "net__l1_ratio": ek.Float(0.01, 1),
        },
    ),
}


def as_distribution(gene):
    if isinstance(gene, ek.Choice):
        return gene.options
    if isinstance(gene, ek.LogFloat):
        return stats.loguniform(gene.low, gene.high)
    return stats.randint(gene.low, gene.high + 1) if gene.whole else stats.uniform(gene.low, gene.high - gene.low)


def scikit(kind):
    def search(estimator, genes, X, y, cv, seed):
        space = {name: as_distribution(gene) for name, gene in genes.items()}
        results = kind(estimator, space, n_iter=100, cv=cv, refit=False, random_state=seed).fit(X, y).cv_results_
        return results["params"], results["mean_test_score"]

    return search


def tpe(estimator, genes, X, y, cv, seed):
    def suggest(trial, name, gene):
        if isinstance(gene, ek.Choice):
            return gene.options[trial.suggest_categorical(name, range(len(gene.options)))]
        if gene.whole:
            return trial.suggest_int(name, gene.low, gene.high)
        return trial.suggest_float(name, gene.low, gene.high, log=isinstance(gene, ek.LogFloat))

    def objective(trial):
        tried.append({name: suggest(trial, name, gene) for name, gene in genes.items()})
        return cross_val_score(with_params(estimator, tried[-1]), X, y, cv=cv).mean()

    tried, study = [], optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, 100)
    return tried, np.array([trial.value for trial in study.trials], float)


def with_params(estimator, params):
    return clone(estimator).set_params(**clone(params, safe=False))


class Idle(BaseEstimator):
    def set_params(self, **params):
        self.rate = params["learning_rate"]
        return self

    def fit(self, X, y):
        return self

    def score(self, X, y):
        return -abs(self.rate - 0.1)

    def __sklearn_clone__(self):
        return Idle().set_params(learning_rate=getattr(self, "rate", 0))


METHODS = {"ours": scikit(ek.EvolutionarySearchCV), "random": scikit(RandomizedSearchCV), "TPE": tpe}


def measure(options, model, name, seed):
    _, estimator, genes = MODELS[model]
    table = pd.read_csv(options.folder / name / f"{name}.tsv.gz", sep="\t").dropna()
    X, y = table.drop(columns="target").to_numpy(float), table.target.to_numpy()
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=seed)
    for method, search in METHODS.items():
        started = time.process_time()
        tried, scores = search(estimator, genes, X, y, KFold(3, shuffle=True, random_state=seed), seed)
        seconds = time.process_time() - started
        for budget in (25, 100):
            best = np.nanargmax(scores[:budget])
            test = with_params(estimator, tried[best]).fit(X, y).score(X_test, y_test)
            yield budget, model, name, seed, method, scores[best], test, seconds


def report(results):
    header("Candidates", "Model", "CV: " + ", ".join(METHODS), "Test: " + ", ".join(METHODS), "Seconds for 100")
    for budget, part in results.groupby("budget"):
        for model, runs in [*part.groupby("model", sort=False), ("all", part)]:
            means = runs.groupby("method", sort=False)[["cv", "test", "seconds"]].mean()
            row(budget, model, *(", ".join(f"{value:.3f}" for value in means[column]) for column in means))
    print()
    header("Candidates", "Score", "Peer", "Ours minus the peer's", "Standard error", "Wins, ties, losses")
    for budget, part in results.groupby("budget"):
        table = part.pivot(index=["model", "set", "seed"], columns="method")
        for score in ("cv", "test"):
            for peer in list(METHODS)[1:]:
                gaps = (table[score]["ours"] - table[score][peer]).round(9)
                row(budget, score, peer, gaps.mean(), gaps.sem(), [int((np.sign(gaps) == s).sum()) for s in (1, 0, -1)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=SETS, default="held-out")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--overhead", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if options.overhead:
        header("Method", "Milliseconds per candidate, scikit-learn's own included")
        for method, search in METHODS.items():
            started = time.process_time()
            for seed in range(options.seeds):
                search(Idle(), TREES, np.zeros((6, 1)), np.zeros(6), 3, seed)
            row(method, (time.process_time() - started) * 10 / options.seeds)
    else:
        rows = [
            result
            for model in options.models
            for name in SETS[options.half][MODELS[model][0]]
            for seed in range(options.seeds)
            for result in measure(options, model, name, seed)
        ]
        report(pd.DataFrame(rows, columns=["budget", "model", "set", "seed", "method", "cv", "test", "seconds"]))
