"""Whatever text a parser gets, it gives a working result or a ValueError, in bounded memory."""

import json
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import eckity_like as ek

seeded = settings(max_examples=150, deadline=None, derandomize=True, database=None)
FORMULA = ["x0", "x1", "`a b`", "`", "1", "0.5", "1e999", "nan", "True", "sin(", "where(", "maximum(", "f_div(", "t0 ="]
FORMULA += [*"+-*/^(),<>\n\0", "**", "<=", "\N{SUPERSCRIPT TWO}"]
GRAMMAR = ["<e>", "<f>", "<variable>", "<constant>", "::=", "\n<f> ::= ", "sin(", "x0", "1", *"|+*()<\"'\\# \n"]
SAVED = {
    ek.SymbolicRegressor: Path(__file__).parents[1] / "estimators/symbolic/version_1.json",
    ek.SymbolicClassifier: Path(__file__).parents[1] / "estimators/classifiers/symbolic/version_1.json",
}


def texts(pieces):
    return st.lists(st.sampled_from(pieces), max_size=12).map("".join) | st.text(max_size=8)


def spoilt(formula, at, piece):
    at %= len(formula)
    return formula[:at] + piece + formula[at + 1 :]


sound = st.recursive(
    st.sampled_from(FORMULA[:3] + FORMULA[4:9]),
    lambda part: st.builds(
        str.format, st.sampled_from(["{} + {}", "({})**{}", "-{}/{}", "where({} > 0, {}, 1)"]), part, part
    ),
    max_leaves=6,
)
formulas = texts(FORMULA) | sound | st.builds(spoilt, sound, st.integers(0, 99), st.sampled_from(FORMULA))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | formulas | st.just(10**400),
    lambda value: st.lists(value, max_size=3) | st.dictionaries(st.sampled_from(["loss", "output"]), value),
    max_leaves=3,
)


@seeded
@given(formulas)
def test_a_formula_is_refused_or_prints_as_itself(text):
    try:
        tree = ek.Tree.parse(text)
    except ValueError:
        return
    inputs = dict.fromkeys(tree.lowered().primitives.columns.names, np.array([-1.5, 0.0, 2.0]))
    np.testing.assert_array_equal(ek.Tree.parse(str(tree)).execute(**inputs), tree.execute(**inputs))


@seeded
@given(texts(GRAMMAR).map("<e> ::= x0 | ".__add__) | texts(GRAMMAR))
def test_a_grammar_is_refused_or_derives_within_its_limit(text):
    try:
        derived = ek.GrammarCreator(text, max_size=30).create_batch(3)
    except ValueError:
        return
    assert all(one.size() <= 30 and isinstance(one.text, str) for one in derived)


def places(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from places(value)


@pytest.mark.parametrize("kind", SAVED)
@seeded
@given(st.integers(0, 999), values)
def test_a_damaged_model_is_refused_or_predicts(kind, at, value):
    data = json.loads(SAVED[kind].read_text(encoding="utf-8"))
    holders = list(places(data))
    holder, key = holders[at % len(holders)]
    holder[key] = value
    try:
        model = kind.from_json(json.dumps(data))
    except ValueError as error:
        assert "Cannot load" in str(error)
        return
    vars(model).pop("feature_names_in_", None)
    assert len(model.predict(np.ones((2, model.n_features_in_)))) == 2


HUGE = {
    "brackets": "(" * 5000 + "x" + ")" * 5000,
    "unclosed": "sin(" * 5000,
    "signs": "-" * 5000 + "x",
    "powers": "(" * 60 + "x" + ")**2" * 60,
    "digits": "9" * 5000,
    "backticks": "`" * 5001,
}


@pytest.mark.parametrize("name", HUGE)
def test_memory_grows_no_faster_than_the_text(name):
    readers = (ek.Tree.parse, ek.SymbolicRegressor.from_json, lambda text: ek.GrammarCreator(text).create_batch(1))
    texts = HUGE[name], HUGE[name].replace("(", "["), f"<e> ::= {HUGE[name]}"
    for read, text in zip(readers, texts, strict=True):
        with suppress(ValueError):
            read(text[-8:])  # whatever a first use loads
        tracemalloc.start()
        with suppress(ValueError):
            read(text)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 10e6
