"""SyRBo and AddGBoost on PMLB: python benchmarks/boosting.py PMLB_FOLDER {plain,symbolic,gplearn,addgboost}

plain      The paper's GP in three stages, against one run at a third of that budget and at all of it.
symbolic   The same for SymbolicRegressor.
gplearn    Three stages of the paper's GP, ours and gplearn's, in one loop and on the same standardised data.
addgboost  AddGBoost against histogram boosting, and against single learners tuned with as many trials.

The sets and their 75/25 splits are those of symbolic_regression.py, and each seed has its own split. Every method is
compared with the first: the ratio of their test MAEs is averaged geometrically over a set's seeds, and Wilcoxon's
signed-rank test runs over the sets. A ratio within 0.1% of 1 is a tie.
"""

import argparse
from pathlib import Path

from timing import header, row, timed  # isort: skip

import numpy as np
import pandas as pd
from gplearn.functions import make_function
from gplearn.genetic import SymbolicRegressor as GPLearn
from scipy.stats import wilcoxon
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_absolute_error, r2_score
from symbolic_regression import splits

import eckity_like as ek
from eckity_like.estimators.boosting.learners import ScaledStage
from eckity_like.estimators.boosting.residuals import fit_stages


class GPLearnStages:
    """Our residual loop on gplearn, with the paper's settings."""

    def __init__(self, seed):
        conditionals = [
            make_function(function=lambda a, b, c: np.where(a >= 0, b, c), name="if3", arity=3, wrap=False),
            make_function(function=lambda a, b, c, d: np.where(a >= b, c, d), name="if4", arity=4, wrap=False),
        ]
        functions = ["add", "sub", "mul", "div", "sqrt", "log", "abs", "neg", "inv", "max", "min", *conditionals]
        settings = {"population_size": 200, "generations": 200, "function_set": functions, "low_memory": True}
        self.stages = [ScaledStage(GPLearn(**settings, random_state=3 * seed + stage)) for stage in range(3)]

    def fit(self, X, y):
        fit_stages(self.stages, X, y)

    def predict(self, X):
        return sum(stage.predict(X) for stage in self.stages)


def methods(comparison, seed, trials):
    plain, symbolic, arithmetic = ek.PlainGPRegressor, ek.SymbolicRegressor, ["add", "sub", "mul", "div_or_one"]

    def boosted(n_stages, stage):
        return ek.SyRBo(n_stages, stage, random_state=seed)

    return {
        "plain": {
            "3 stages of 200 x 200": boosted(3, plain()),
            "200 x 200, arithmetic only": boosted(1, plain(function_set=arithmetic)),
            "200 x 200": boosted(1, plain()),
            "200 x 600 generations": boosted(1, plain(generations=600)),
            "600 trees x 200": boosted(1, plain(population_size=600)),
        },
        "symbolic": {
            "3 stages of 16,000": boosted(3, symbolic(max_evaluations=16_000)),
            "16,000": boosted(1, symbolic(max_evaluations=16_000)),
            "48,000": boosted(1, symbolic(max_evaluations=48_000)),
        },
        "gplearn": {"eckity_like": boosted(3, plain()), "gplearn": GPLearnStages(seed)},
        "addgboost": {
            "AddGBoost": ek.AddGBoost(3, trials, random_state=seed),
            "Best single learner": ek.AddGBoost(1, trials, random_state=seed),
            "Tuned histogram boosting": ek.AddGBoost(1, trials, learners=["hist_boosting"], random_state=seed),
            "Histogram boosting": HistGradientBoostingRegressor(random_state=seed),
        },
    }[comparison]


def measure(model, X, X_test, y, y_test):
    seconds, _ = timed(model.fit, X, y)
    predictions = model.predict(X_test)
    finite = np.isfinite(predictions).all()
    errors = (mean_absolute_error(y_test, predictions), r2_score(y_test, predictions)) if finite else (np.inf, -np.inf)
    stages = model.estimators_ if isinstance(model, ek.SyRBo) else ()
    return *errors, seconds, sum(stage.n_evaluations_ for stage in stages) or np.nan


def summarise(table):
    logs = np.log(table.set_index(["set", "method"]).mae).groupby(["set", "method"]).mean().unstack()
    first = table.method.iloc[0]
    print(f"\n{len(logs)} sets. Wins and losses are those of {first!r}.\n")
    header("Method", "Median R2", "Worst R2", "Median MAE ratio", "Wins", "Losses", "p", "Evaluations", "Seconds")
    for method, part in table.groupby("method", sort=False):
        gaps = logs[method] - logs[first]
        untied = gaps[gaps.abs() > 1e-3]
        paired = np.exp(gaps.median()), (untied > 0).sum(), (untied < 0).sum()
        p = wilcoxon(untied).pvalue if len(untied) else np.nan
        row(method, part.r2.median(), part.r2.min(), *paired, p, part.evaluations.median(), part.seconds.median())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("comparison", choices=["plain", "symbolic", "gplearn", "addgboost"])
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--most-rows", type=int, default=500, help="skip larger sets")
    parser.add_argument("--sets", nargs="+", help="only the sets whose names hold one of these")
    parser.add_argument("--methods", nargs="+", type=int, help="only these methods, numbered from 0")
    parser.add_argument("--trials", type=int, default=100, help="for addgboost")
    options = parser.parse_args()
    for stage in (ek.PlainGPRegressor(generations=5), ek.SymbolicRegressor(max_evaluations=3000)):
        stage.fit(np.arange(1.0, 41).reshape(20, 2), np.arange(20) % 7 + 1)  # so that no fit pays for compiling
    results = []
    header("Set", "Seed", "Method", "Test MAE", "Test R2", "Seconds", "Evaluations")
    for seed in range(options.seeds):
        for name, _, *data in splits(options.folder, options.half, seed, options.most_rows):
            for number, (method, model) in enumerate(methods(options.comparison, seed, options.trials).items()):
                if any(part in name for part in options.sets or [""]) and number in (options.methods or [number]):
                    results.append((name, seed, method, *measure(model, *data)))
                    row(*results[-1])
    summarise(pd.DataFrame(results, columns=["set", "seed", "method", "mae", "r2", "seconds", "evaluations"]))
