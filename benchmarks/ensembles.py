"""Classy Ensemble against the pruning methods, and the evolutionary ensemble's speed.

python benchmarks/ensembles.py quality PMLB_FOLDER
python benchmarks/ensembles.py speed

The folder is as for classifiers.py, and so are the two halves of its sets. Each seed draws its own rows, its own
stratified 60/20/20 split and its own pool: the paper's eight kinds of model in turn, with random settings.
Every method gets the same stored probabilities, chooses on the validation part, and is scored on the test part.
"""

import argparse
import tracemalloc
import warnings
from pathlib import Path

from timing import header, medians, race, row  # isort: skip

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.special import softmax
from scipy.stats import wilcoxon
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import eckity_like as ek


def draw_model(number, rng):
    seeded = {"random_state": int(rng.integers(2**31))}
    trees = {"n_estimators": int(rng.integers(10, 41)), **seeded}
    depth, rate, strength = int(rng.integers(2, 9)), rng.uniform(0.1, 0.5), 10 ** rng.uniform(-2, 2)
    return [
        LogisticRegression(C=strength),
        SGDClassifier(loss="modified_huber", alpha=strength / 1000, max_iter=50, **seeded),
        DecisionTreeClassifier(max_depth=2 * depth, **seeded),
        RandomForestClassifier(**trees),
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth // 2), **trees),
        KNeighborsClassifier(int(rng.integers(1, 16))),
        XGBClassifier(max_depth=depth, learning_rate=rate, max_bin=32, n_jobs=1, **trees),
        LGBMClassifier(max_depth=depth, learning_rate=rate, max_bin=32, n_jobs=1, verbose=-1, **trees),
    ][number % 8]


def stored_outputs(name, seed, options):
    """Return the pool's probabilities on the validation rows, their labels, and the same for the test rows."""
    kept = options.cache and options.cache / f"{name} {seed} {options.models} {options.most_rows}.npz"
    if kept and kept.exists():
        return list(np.load(kept).values())
    data = pd.read_csv(options.folder / name / f"{name}.tsv.gz", sep="\t").dropna()
    data = data.sample(min(len(data), options.most_rows), random_state=seed)
    data = data[data.groupby("target").target.transform("size") >= 5]
    X, y = data.drop(columns="target").to_numpy(float), np.unique(data.target, return_inverse=True)[1]
    X, X_rest, y, y_rest = train_test_split(X, y, test_size=0.4, stratify=y, random_state=seed)
    scaler, rng = StandardScaler().fit(X), np.random.default_rng(seed)
    X, X_rest = scaler.transform(X), scaler.transform(X_rest)
    outputs = np.stack([draw_model(n, rng).fit(X, y).predict_proba(X_rest) for n in range(options.models)], axis=1)
    P, P_test, y, y_test = train_test_split(outputs, y_rest, test_size=0.5, stratify=y_rest, random_state=seed)
    if kept:
        np.savez(kept, P, y, P_test, y_test)
    return P, y, P_test, y_test


def set_names(options):
    index = pd.read_csv(options.folder / "index.tsv", sep="\t").query("task == 'classification'")
    for _, sets in index.groupby("group"):
        half = sets.sort_values("name").iloc[int(options.half == "held-out") :: 2]
        yield from (name for name in half.query("features <= 200").name if not options.sets or name in options.sets)


def methods(seed):
    shared = {"estimators": "precomputed", "scoring": "balanced_accuracy", "random_state": seed}
    return {
        "Classy, as published": ek.ClassyEnsemble(balance=0, fallback=False, **shared),
        "OrderPruning": ek.OrderPruning(**shared),
        "ClusterPruning": ek.ClusterPruning(**shared),
        "Lexigarden": ek.Lexigarden(**shared),
        "Best member on validation": ek.OrderPruning(k=1, **shared),
        "ClassyEnsemble": ek.ClassyEnsemble(**shared),
        "ClassyEvolutionaryEnsemble": ek.ClassyEvolutionaryEnsemble(**shared),
        "DeepGOld": ek.DeepGOld(final_estimator=LogisticRegression(class_weight="balanced"), **shared),
    }


def quality(options):
    results = []
    for name in set_names(options):
        for seed in range(options.seeds):
            P, y, P_test, y_test = stored_outputs(name, seed, options)
            P, P_test = P[:, : options.use], P_test[:, : options.use]
            # A garden may outgrow the pool. Here it may not, so that all four try the very same sizes.
            sizes = [min(k, P.shape[1]) for k in ek.OrderPruning().k]
            scores = {}
            for method, model in methods(seed).items():
                model = model.set_params(k=sizes) if method == "Lexigarden" else model
                scores[method] = balanced_accuracy_score(y_test, model.fit(P, y).predict(P_test))
            scores["Best member in hindsight"] = max(balanced_accuracy_score(y_test, p) for p in P_test.argmax(2).T)
            results.append({"set": name, **scores})
    means = pd.DataFrame(results).groupby("set").mean()
    print(f"{len(means)} sets. Wins, losses and Wilcoxon's two-sided p are over the sets' means.\n")
    rivals = ["Classy, as published", "ClassyEnsemble"]
    header("Method", "Mean balanced accuracy", *[f"{rival}: wins, losses, p" for rival in rivals])
    for method, scores in means.items():
        gaps = [(means[rival] - scores).round(9) for rival in rivals]
        tests = [f"{sum(gap > 0)}, {sum(gap < 0)}, {wilcoxon(gap).pvalue:.2g}" if gap.any() else "" for gap in gaps]
        row(method, f"{scores.mean():.4f}", *tests)


def speed(options):
    rng, rows, models, classes = np.random.default_rng(0), 10_000, 250, 10
    y, logits = rng.integers(classes, size=rows), rng.normal(size=(rows, models, classes))
    logits += rng.normal(size=(rows, 1, classes))  # errors that the models share
    logits[np.arange(rows), :, y] += rng.uniform(1, 2.5, (classes, models))[y]
    P = softmax(logits, axis=2)

    def fitter(kind, **settings):
        return lambda seed: kind("precomputed", random_state=seed, **settings).fit(P, y).selection_score_

    contenders = {
        **{
            f"ClassyEvolutionaryEnsemble, {fitness}": fitter(ek.ClassyEvolutionaryEnsemble, fitness=fitness)
            for fitness in ("score", "size", "diversity")
        },
        **{name: fitter(getattr(ek, name)) for name in ("ClassyEnsemble", "OrderPruning", "Lexigarden")},
    }
    header("Method", "Seconds", "Selection score", f"Peak MB beyond the input's {P.nbytes / 1e6:.0f}")
    for name, runs in race(contenders, options.seeds).items():
        tracemalloc.start()
        contenders[name](0)
        row(name, *medians(runs), tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["quality", "speed"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--models", type=int, default=48, help="the size of the pool")
    parser.add_argument("--use", type=int, help="use only so many of the pool")
    parser.add_argument("--most-rows", type=int, default=1500, help="sample so many rows of larger sets")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the pools' outputs from run to run")
    options = parser.parse_args()
    if options.part == "quality" and options.folder is None:
        parser.error("quality needs the data folder")
    warnings.simplefilter("ignore")
    {"quality": quality, "speed": speed}[options.part](options)
