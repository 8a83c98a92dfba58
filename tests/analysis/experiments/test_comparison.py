import itertools

import numpy as np
import pandas as pd
import pytest

import eckity_like as ek
from eckity_like.analysis.experiments import ranks

INF, NAN = np.inf, np.nan


def frame_of(**samples):
    return pd.DataFrame([(name, x) for name, xs in samples.items() for x in xs], columns=["setup", "best"])


def compared(higher=False, baseline=None, **samples):
    return ek.compare_runs(frame_of(**samples), higher_is_better=higher, baseline=baseline)


@pytest.mark.parametrize("higher", [False, True])
def test_the_summary_of_one_to_ten(higher):
    # At most one head in ten tosses has a chance of 11/1024, and at most two of 56/1024, which is over 2.5%.
    summary = compared(higher, low=range(1, 11), high=range(11, 21)).summary
    assert summary.loc["low"].tolist() == [5.5, 2, 9, 3.25, 7.75, 10, 0]
    assert list(summary.index) == (["high", "low"] if higher else ["low", "high"])


def test_tests_worked_by_hand():
    # Of the 252 ways to split ten ranks, 1 gives U = 0, and 1 + 1 + 2 + 3 give U <= 3.
    a, b, c = [1, 2, 3, 4, 8], [5, 6, 7, 9, 10], [11, 12, 13, 14, 15]
    pairs = compared(c=c, a=a, b=b).pairs
    assert pairs[["first", "second", "winner"]].values.tolist() == [["a", "b", None], ["a", "c", "a"], ["b", "c", "b"]]
    assert pairs["effect"].tolist() == [22 / 25, 1, 1]
    assert pairs["p"].tolist() == pytest.approx([14 / 252, 2 / 252, 2 / 252])
    assert pairs["p_holm"].tolist() == pytest.approx([14 / 252, 6 / 252, 6 / 252])
    against_b = compared(baseline="b", c=c, a=a, b=b)
    assert against_b.pairs["p_holm"].tolist() == pytest.approx([14 / 252, 4 / 252])
    assert "c loses to b" in str(against_b) and "a and b: no difference shown" in str(against_b)


def test_holm():
    assert ranks.holm(np.array([0.01, 0.04, 0.03, 0.005, 0.9])) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


@pytest.mark.parametrize("seed", range(5))
def test_ties_against_counting_every_split(seed):
    values = np.random.default_rng(seed).integers(0, 3, 9) + np.repeat([0, 1], [4, 5])

    def wins(chosen):
        return np.mean([np.sign(values[j] - values[i]) / 2 + 0.5 for i in chosen for j in set(range(9)) - set(chosen)])

    splits, seen = np.array([wins(chosen) for chosen in itertools.combinations(range(9), 4)]), wins(range(4))
    p = min(1, 2 * min(np.mean(splits >= seen - 1e-9), np.mean(splits <= seen + 1e-9)))
    assert ranks.rank_test(values[:4], values[4:]) == pytest.approx((seen, p))


@pytest.mark.parametrize("count", [6, 11, 30])
def test_intervals_cover_the_median_of_a_skewed_distribution(count):
    samples = np.sort(np.random.default_rng(count).lognormal(0, 2, (1000, count)))
    low, high = np.array([ranks.median_interval(sample, 0.05) for sample in samples]).T
    assert 0.94 <= np.mean((low <= 1) & (high >= 1)) <= 0.995


@pytest.mark.parametrize("draw", [lambda rng: rng.lognormal(size=(3, 12)), lambda rng: rng.poisson(1, (3, 12))])
def test_equal_setups_seldom_differ(draw):
    rng = np.random.default_rng(0)

    def any_difference():
        p = np.array([ranks.rank_test(a, b)[1] for a, b in itertools.combinations(draw(rng), 2)])
        return ranks.holm(p).min() < 0.05

    assert 0.01 <= np.mean([any_difference() for _ in range(300)]) <= 0.07


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_seeds_show_nothing_and_say_so(count):
    comparison = compared(a=[1] * count, b=[2] * count)
    assert comparison.pairs["winner"].tolist() == [None] and comparison.summary["ci_low"].isna().all()
    assert "at least 4 seeds" in str(comparison) and "at least 6 runs" in str(comparison)


def test_all_equal():
    comparison = compared(a=[7] * 20, b=[7] * 20)
    assert comparison.pairs.values.tolist() == [["a", "b", 0.5, 1, 1, None]]
    assert comparison.summary.loc["a"].tolist() == [7, 7, 7, 7, 7, 20, 0] and not comparison.notes


def test_equal_medians_are_ordered_by_rank():
    assert list(compared(a=[0, 0, 0, 5, 5], b=[0, 0, 0, 0, 1]).summary.index) == ["b", "a"]


@pytest.mark.parametrize("sign", [1, -1])
def test_infinity_is_a_value_and_nan_comes_after_it(sign):
    samples = {"nan": [NAN] * 6, "inf": [INF] * 6, "half": [1, 2, 3, INF, INF, INF], "good": [-INF] * 4 + [0, 1]}
    comparison = compared(sign < 0, **{name: sign * np.array(xs) for name, xs in samples.items()})
    assert list(comparison.summary.index) == ["good", "half", "inf", "nan"]
    assert (sign * comparison.summary["median"]).tolist() == [-INF, INF, INF, INF]
    assert comparison.summary["n_failed"].tolist() == [0, 0, 0, 6] and comparison.pairs["winner"].iloc[-1] == "inf"


def test_infeasible_runs_rank_last_by_their_violation():
    frame = frame_of(far=[0] * 6, near=[1] * 6, sound=[9] * 6).assign(violation=np.repeat([5, 1, 0], 6))
    comparison = ek.compare_runs(frame.assign(feasible=frame["violation"] == 0), higher_is_better=False)
    assert list(comparison.summary.index) == ["sound", "near", "far"]
    assert comparison.summary["median"].tolist() == [9, INF, INF] and "12 run(s) ended infeasible" in str(comparison)


def test_unequal_budgets_are_noted():
    frame = frame_of(a=range(6), b=range(6))
    assert not ek.compare_runs(frame.assign(n_evaluations=np.repeat([100, 110], 6)), higher_is_better=True).notes
    notes = ek.compare_runs(frame.assign(n_evaluations=np.repeat([100, 2000], 6)), higher_is_better=True).notes
    assert "2,000 for b, and 100 for a" in notes[0]


def test_any_tidy_frame():
    scores = pd.array([1, 2, None, 4, 5, 6], "Int64")
    frame = pd.DataFrame({"size": pd.Categorical([5, 5, 5, 9, 9, 9], [1, 5, 9]), 0: scores}).set_axis([7] * 6)
    before = frame.copy()
    summary = ek.compare_runs(frame, 0, by="size", higher_is_better=True, baseline=5).summary
    assert summary["median"].to_dict() == {9: 5, 5: 1} and frame.equals(before)


def test_names_stay_text_and_close_medians_look_different():
    comparison = compared(**{"<b>x</b>": [1.0000001], "y": [1.0000002]})
    assert "<b>" not in comparison._repr_html_() and "1.0000002" in str(comparison)


@pytest.mark.parametrize(
    ("columns", "keywords", "message"),
    [
        ({}, {"higher_is_better": None}, "Say which way"),
        ({"higher_is_better": [True, True, False, False]}, {}, "others minimise"),
        ({"higher_is_better": False}, {}, "had higher_is_better=False"),
        ({}, {"value": "bset"}, "one of the columns"),
        ({"best": list("wxyz")}, {}, "must hold numbers"),
        ({"seed": 0}, {}, "one row per independent run"),
        ({"setup": ["a", "a", "b", None]}, {}, "Name their group"),
        ({}, {"baseline": "c"}, "baseline must be one of"),
        ({}, {"alpha": 0.95}, "alpha"),
    ],
)
def test_refusals(columns, keywords, message):
    with pytest.raises(ValueError, match=message):
        ek.compare_runs(frame_of(a=[1, 2], b=[3, 4]).assign(**columns), **{"higher_is_better": True, **keywords})


@pytest.mark.parametrize("higher", [True, False])
def test_true_and_false_are_compared_by_rates(higher):
    frame = pd.DataFrame({"setup": ["a"] * 10 + ["b"] * 10, "won": [True] * 9 + [False] * 9 + [True] * 2})
    comparison = ek.compare_runs(frame, "won", higher_is_better=higher)
    assert comparison.summary["rate"].to_dict() == {"a": 0.9, "b": 0.2}
    assert comparison.summary.loc["a", ["ci_low", "ci_high"]].tolist() == pytest.approx([0.555, 0.9975], abs=1e-3)
    (pair,) = comparison.pairs.itertuples()
    assert (pair.winner, pair.effect, pair.p) == ("ba"[higher], pytest.approx(0.85), pytest.approx(920 / 167_960))
    assert "Fisher" in repr(comparison)


@pytest.mark.parametrize("value", ["n_evaluations", "generations", "seconds"])
def test_giving_up_early_does_not_win_a_race(value):
    reasons = ["max_generation"] * 6 + ["ThresholdFromTargetTerminationChecker"] * 6
    frame = pd.DataFrame({"setup": ["quits"] * 6 + ["solves"] * 6, "stop_reason": reasons, "cost": 1})
    frame = frame.assign(**dict.fromkeys(["n_evaluations", value], [5] * 6 + [50] * 6))
    comparison = ek.compare_runs(frame, value)
    assert comparison.summary["median"].to_dict() == {"solves": 50, "quits": np.inf}
    assert comparison.success.summary["n_true"].to_dict() == {"solves": 6, "quits": 0}
    assert comparison.pairs["winner"].tolist() == comparison.success.pairs["winner"].tolist() == ["solves"]
    assert not ek.compare_runs(frame, "cost", higher_is_better=False).notes
    assert "whatever they achieved" in ek.compare_runs(frame.assign(stop_reason="max_time"), value).notes[0]
