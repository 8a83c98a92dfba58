"""Each method against a naive version of its published description."""

from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, precision_score, recall_score
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eckity_like as ek
from eckity_like.estimators.ensembles.classy import Ballots
from eckity_like.estimators.ensembles.evolutionary import SubsetFitness
from eckity_like.estimators.ensembles.scores import Judge

METRICS = {"recall": recall_score, "precision": precision_score, "f1": f1_score}


def pool(seed, models=7, rows=300, shares=(0.6, 0.3, 0.1)):
    rng = np.random.default_rng(seed)
    y, logits = rng.choice(len(shares), rows, p=shares), rng.normal(size=(rows, models, len(shares)))
    logits[np.arange(rows), :, y] += rng.uniform(0.3, 1.5, (len(shares), models))[y]
    return softmax(logits + np.log(shares), axis=2), y


def judged(P, y, score, metric):
    labels = P.argmax(axis=2).T
    return [score(y, p) for p in labels], [METRICS[metric](y, p, average=None, zero_division=0) for p in labels]


def naive_classy(P, members, k, scores, merits):
    totals = np.zeros((len(P), P.shape[2]))
    for c in range(P.shape[2]):
        for m in sorted(members, key=lambda m: (-merits[m][c], -scores[m]))[:k]:
            totals[:, c] += (scores[m] if k > 1 else 1) * P[:, m, c]
    return totals


def naive_vote(P, members):
    tallies = [Counter(row[members]) for row in P.argmax(axis=2)]
    return [min(tally, key=lambda label: (-tally[label], label)) for tally in tallies]


@pytest.mark.parametrize("metric", METRICS)
def test_classy_ensemble(metric):
    (P, y), (new, _) = pool(0), pool(1)
    merits, scores = judged(P, y, balanced_accuracy_score, metric), {}
    for k in (1, 2, 3, 7):
        totals = naive_classy(new, range(7), k, *merits)
        model = ek.ClassyEnsemble("precomputed", k=k, class_metric=metric).fit(P, y)
        np.testing.assert_allclose(model.predict_proba(new), totals / totals.sum(axis=1, keepdims=True))
        scores[k] = balanced_accuracy_score(y, naive_classy(P, range(7), k, *merits).argmax(axis=1))
    model.set_params(k=[250, 3, 2, 1], balance=0, fallback=False).fit(P, y)
    assert (model.k_, model.selection_score_) == (max(scores, key=scores.get), pytest.approx(max(scores.values())))


def test_the_smaller_size_wins_a_tie_and_a_row_without_votes_is_even():
    P, y = np.eye(2)[[[0, 0, 0], [1, 1, 1]]], [0, 1]
    for kind in (ek.OrderPruning, ek.ClusterPruning, ek.Lexigarden):
        assert kind("precomputed", k=[3, 2, 1]).fit(P, y).k_ == 1
    assert ek.ClassyEnsemble("precomputed", fallback=False).fit(P, y).k_ == 1
    model = ek.ClassyEnsemble("precomputed", k=1).fit({"a": np.eye(2)[[0, 0]], "b": np.eye(2)[[1, 1]]}, y)
    assert model.predict_proba({"a": [[0, 1]], "b": [[1, 0]]}).tolist() == [[0.5, 0.5]]


def test_a_model_that_always_claims_one_class():
    P, y = pool(0)
    P[:, 0], P[:, 1] = [0, 0, 1], 0.8 * P[:, 1] + 0.2 * np.eye(3)[y]
    best = balanced_accuracy_score(y, P[:, 1].argmax(axis=1))
    assert set(ek.ClassyEnsemble("precomputed", k=1).fit(P, y).predict(P)) == {2}
    for metric in ("precision", "f1"):
        assert 0 not in ek.ClassyEnsemble("precomputed", k=2, class_metric=metric).fit(P, y).members_
    model = ek.ClassyEnsemble("precomputed").fit(P, y)
    assert balanced_accuracy_score(y, model.predict(P)) == pytest.approx(model.selection_score_)
    assert model.selection_score_ >= best
    evolved = ek.ClassyEvolutionaryEnsemble("precomputed", k=1, generations=2, random_state=0).fit(P, y)
    assert 0 not in evolved.members_


def test_classy_ensemble_beats_its_best_member_in_hindsight():
    P, y = pool(2, rows=2000)
    predicted = ek.ClassyEnsemble("precomputed").fit(P[:1000], y[:1000]).predict(P[1000:])
    members = [balanced_accuracy_score(y[1000:], labels) for labels in P[1000:].argmax(axis=2).T]
    assert balanced_accuracy_score(y[1000:], predicted) > max(members)


@pytest.mark.parametrize(("kind", "metric"), [("score", "recall"), ("size", "precision"), ("diversity", "recall")])
def test_the_fitness_of_every_genome_and_the_best_one(kind, metric):
    P, y = pool(3, models=6)
    labels, merits = P.argmax(axis=2), judged(P, y, accuracy_score, metric)
    genomes, expected = np.array(list(product([0, 1], repeat=6))), []
    hot = np.eye(3)[labels.T].reshape(6, -1)
    for members in map(np.flatnonzero, genomes):
        if len(members) < 3:
            expected.append(-2)
            continue
        cosine = np.mean([a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in combinations(hot[members], 2)])
        extra = {"score": 0, "size": 1 / len(members), "diversity": -cosine}[kind]
        expected.append((naive_classy(P, members, 3, *merits).argmax(axis=1) == y).mean() + extra)
    fitness = SubsetFitness(Ballots(P, labels, Judge(y, 3, "accuracy"), metric), labels, 3, kind)
    # The whole pool reads the fewest columns, so the cache has to grow after it.
    np.testing.assert_allclose([*fitness(genomes[-1:]), *fitness(genomes)], [expected[-1], *expected])
    model = ek.ClassyEvolutionaryEnsemble("precomputed", fitness=kind, class_metric=metric, random_state=0).fit(P, y)
    assert model.fitness_ == pytest.approx(max(expected))
    assert len(model.history_) == 21
    assert (model.predict(P) == naive_classy(P, model.genome_.nonzero()[0], 3, *merits).argmax(axis=1)).all()


@pytest.mark.parametrize("k", [1, 2, 4, 50])
def test_order_pruning(k):
    P, y = pool(4)
    best = sorted(range(7), key=lambda m: -balanced_accuracy_score(y, P[:, m].argmax(axis=1)))[:k]
    model = ek.OrderPruning("precomputed", k=k).fit(P, y)
    assert (model.members_, model.predict(P).tolist()) == (sorted(best), naive_vote(P, best))


def test_cluster_pruning_keeps_the_best_of_each_family():
    P, y = pool(5, models=3)
    P = P.repeat(4, axis=1)
    for m in range(12):
        wrong = (P[:, m].argmax(axis=1) != y).nonzero()[0][: m % 4]
        P[wrong, m] = np.eye(3)[y[wrong]]
    model = ek.ClusterPruning("precomputed", k=3, random_state=0).fit(P, y)
    assert (model.members_, model.predict(P).tolist()) == ([3, 7, 11], naive_vote(P, [3, 7, 11]))
    assert len(model.set_params(k=9).fit(P[:, [0, 0, 4, 4, 4]], y).members_) == 2


def test_lexigarden_picks_with_the_exact_lexicase_odds():
    right = np.array([[1, 1, 0, 0, 0], [0, 0, 1, 0, 0], [1, 1, 0, 1, 0], [0, 0, 0, 0, 0], [0, 0, 1, 1, 0], [0] * 5])
    y, odds = np.arange(6) % 2, np.zeros(5)
    for order in permutations(right):
        left = list(range(5))
        for row in order:
            left = [m for m in left if row[m]] or left
        odds[left] += 1 / len(left) / 720
    P = np.eye(2)[np.where(right, y[:, None], 1 - y[:, None])]
    model = ek.Lexigarden("precomputed", k=20_000, random_state=0).fit(P, y)
    assert model.members_ == [0, 1, 2, 3]
    np.testing.assert_allclose(model.votes_ / 20_000, odds[:4], atol=0.015)
    assert model.predict(P).tolist() == naive_vote(P, np.repeat(model.members_, model.votes_))


@pytest.fixture(scope="module")
def flowers():
    X, y = load_iris(return_X_y=True, as_frame=True)
    return X.iloc[:, :2], pd.Series(np.array(["z", "a", "m"])[y])


@pytest.mark.filterwarnings("error")
def test_a_jungle_and_a_super_ensemble_vote_in_the_original_labels(flowers):
    X, y = flowers
    forests = [
        ("all", RandomForestClassifier(4, random_state=0).fit(X[::2], y[::2])),
        ("two", ExtraTreesClassifier(3, random_state=0).fit(X[:100:2], y[:100:2])),
        ("cold", FrozenEstimator(RandomForestClassifier(2, random_state=1).fit(X[::2], y[::2]))),
    ]
    trees = [f.classes_[t.predict(X.to_numpy()).astype(int)] for _, f in forests for t in f.estimators_]
    for kind, votes in [(ek.Jungle, trees), (ek.SuperEnsemble, [f.predict(X) for _, f in forests])]:
        model = kind(forests).fit(X, y)
        np.testing.assert_allclose(model.predict_proba(X), (np.array(votes)[..., None] == ["a", "m", "z"]).mean(axis=0))
        with pytest.raises(ValueError, match="same order"):
            model.predict(X.iloc[:, ::-1])
    best = np.argmax([balanced_accuracy_score(y[1::2], votes[1::2]) for votes in trees])
    model = ek.Jungle(forests, pruner=ek.OrderPruning(k=1)).fit(X[1::2], y[1::2])
    assert model.predict(X).tolist() == model.estimators_[0].predict(X).tolist() == trees[best].tolist()
    assert forests[0][1].estimators_[0].classes_.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="same order"):
        ek.Jungle(forests, pruner=ek.OrderPruning()).fit(X.iloc[:, ::-1], y)


@pytest.mark.parametrize("kind", [ek.OrderPruning, ek.ClusterPruning, ek.Lexigarden, ek.ClassyEnsemble, ek.DeepGOld])
def test_a_jungle_judges_new_trees_on_rows_that_they_never_saw(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)), rng.choice([5, 7], 200)
    model = ek.Jungle([("f", ExtraTreesClassifier(6))], pruner=kind(k=2), random_state=0).fit(X, y)
    assert model.ensemble_.member_scores_.max() < 0.75
    assert set(model.predict(X)) == {5, 7}
    assert len(model.estimators_) == len(model.ensemble_.estimators) <= 4


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_deep_gold_on_all_members_is_scikit_learns_stacking(flowers, method):
    second = GaussianNB() if method == "predict_proba" else RidgeClassifier()
    members, cv = [("a", LogisticRegression()), ("b", second)], StratifiedKFold(3)
    final = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    expected = StackingClassifier(members, final, cv=cv, stack_method=method).fit(*flowers)
    model = ek.DeepGOld(members, cv=cv, stack_method=method).fit(*flowers)
    np.testing.assert_allclose(model.predict_proba(flowers[0]), expected.predict_proba(flowers[0]), atol=1e-6)


def test_deep_gold_finds_a_pair_that_only_helps_together():
    rng = np.random.default_rng(0)
    y, logits = rng.integers(2, size=200), rng.normal(size=(200, 4, 2))
    logits[:, 1] *= 50
    logits[:, 3] = 5 * np.eye(2)[y] - logits[:, 1]
    model = ek.DeepGOld("precomputed", RidgeClassifier(1e-6), k=[1, 2], n_subsets=6, random_state=0).fit(logits, y)
    assert (model.members_, model.score(logits, y)) == ([1, 3], 1)
