import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import eckity_like as ek
from eckity_like.core.genomes import pack
from eckity_like.genomes.grammar.lowering import Lowering

X = np.random.default_rng(0).uniform(0.5, 2, (40, 2))
Y = X[:, 0] * X[:, 1] + X[:, 0]
SUMS = "<e> ::= <e> + <e> | <e> * <e> | <variable>"
ARITHMETIC = """
<e> ::= <e> <op> <e> | (<e>) | -<e> | <f>(<e>) | maximum(<e>, <e>) | <e>**2 | x<i> | <i>.<i><exponent> | <constant> | pi
<op> ::= + | - | * | / | **
<f> ::= sin | abs | exp
<exponent> ::= "" | e-<i> | E+<i>
<i> ::= 0 | 1
"""
BRACKETS = '<s> ::= "" | (<s>)<s> | [<s>]<s> | <s><s>'


def run(evaluator, creator, generations=3, algorithm=ek.SimpleEvolution, **options):
    subpopulation = ek.Subpopulation(evaluator, creator, population_size=40, **options)
    return algorithm(subpopulation, max_generation=generations, random_seed=0).evolve()


def sample(creator, count=200):
    subpopulation = ek.Subpopulation(lambda one: 0, creator, population_size=count)
    return ek.SimpleEvolution(subpopulation, random_seed=0).start().ask()


def in_python(text, **functions):
    """Compute a text as Python does, but on NumPy's numbers throughout."""
    wrapped = re.sub(r"(?<![\w.])\d+\.?\d*(?:[eE][+-]?\d+)?", r"float64(\g<0>)", text)
    with np.errstate(all="ignore"):
        names = {**vars(np), "pi": np.float64(np.pi), "x0": X[:, 0], "x1": X[:, 1], **functions}
        return eval(wrapped, names) + np.zeros(len(X))  # noqa: S307


@pytest.mark.parametrize(
    ("grammar", "language"),
    [
        ("<a> ::= go   <b>  on|<b><b>\n<b> ::= 1", {"go 1 on", "11"}),
        (r"""<a> ::= "|" '"' | "<a>\n" x | "" | "#" # a comment | no""", {'|"', "<a>\nx", "", "#"}),
        ("# start\r\n  <a b> ::=\r\n  | p\r\n\r\n  | q |\r\n  r\r\n     s", {"p", "q", "r s"}),
        ("<a> ::= <b> < <b> | <b> <= {0} %s \\ é☃\n<b> ::= `'|`", {"`'|` < `'|`", "`'|` <= {0} %s \\ é☃"}),
        ('<a> ::= ""', {""}),
    ],
)
def test_a_finite_grammar_derives_exactly_its_language(grammar, language):
    creator = ek.GrammarCreator(grammar)
    assert {one.text for one in sample(creator)} == language == {str(creator.parse(text)) for text in language}


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        ("\n<a> ::= x\n  | <b>", "line 3 .*<b> is not defined"),
        ("<a> ::= x\n<a> ::= y", "line 2 .*already defined on line 1"),
        ("<a> ::= <b>\n<b> ::= <c>\n<c> ::= x<c>", "line 3 .*<c> never ends"),
        ("<a> ::= x\n<b> := y", "line 2 .*expected <name> ::="),
        ("<a> ::= x\n  b ::= y", "line 2 .*start its own line"),
        ("<a> ::= x\n | 'y", "line 2 .*quote is not closed"),
        ("<a> ::= <a + x | x", "line 1 .*not closed by >"),
        ("<a> ::= x | | y", "line 1 .*missing"),
        ("<a> ::= | y", "line 1 .*missing"),
        ("<a> ::= x\n<b> ::= y |", "line 2 .*missing"),
        ("<a> ::=", "line 1 .*missing"),
        (r'<a> ::= "\d"', "line 1 .*no escape"),
        ("<a> ::= <variable>", "line 1 .*terminal_set"),
        ("<a> ::= <constant>", "line 1 .*erc_range"),
        ("# nothing", "no rule"),
        (None, "grammar must be"),
        ("x" * 200_001, "limit is 200,000"),
        ("\n".join(f"<r{i}> ::= x" for i in range(501)), "line 501 .*at most 500 rules"),
        ("<a> ::= x" + "\n|y" * 10_000, "line 10001 .*at most 10,000"),
        ("<a> ::= x | " + "<a>" * 101, "line 1 .*at most 100 rules"),
        ("".join(f"<r{i}> ::= <r{i + 1}><r{i + 1}>\n" for i in range(99)) + "<r99> ::= x", "line 1 .*needs a max_size"),
        ("".join(f"<r{i}> ::= <r{i + 1}>\n" for i in range(50)) + "<r50> ::= x", "max_depth of at least 50, not 40"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_grammar_is_refused_by_its_line(grammar, message):
    with pytest.raises(ValueError, match=message):
        ek.GrammarCreator(grammar).start_run()


def test_an_unused_rule_gets_a_warning():
    with pytest.warns(UserWarning, match="line 2 .* uses <b>"):
        ek.GrammarCreator("<a> ::= x\n<b> ::= y").start_run()


@pytest.mark.parametrize(
    "operator",
    [ek.SubtreeCrossover(), ek.SubtreeMutation(), ek.PointMutation(), ek.HoistMutation(), ek.ERCMutation()],
    ids=repr,
)
def test_tree_operators_keep_derivations_valid(operator):
    ek.check_operator(operator, ek.GrammarCreator(ARITHMETIC, max_depth=5, max_size=25, erc_range=(-1.0, 1.0)))


@pytest.mark.parametrize(("measure", "limit"), [(ek.Derivation.depth, 9), (ek.Derivation.size, 41)])
def test_selecting_for_growth_reaches_a_limit_and_never_passes_it(measure, limit):
    def score(one):
        assert one.depth() <= 9 and one.size() <= 41
        text = one.text
        while "()" in text or "[]" in text:
            text = text.replace("()", "").replace("[]", "")
        assert not text
        return measure(one)

    best = run(score, ek.GrammarCreator(BRACKETS, (1, 3), 9, 41), 15, higher_is_better=True).best_of_run_
    assert best.get_pure_fitness() == limit


def test_a_chain_of_thousands_runs_prints_and_pickles():
    chain = ek.GrammarCreator("<e> ::= -(<e>) | x", max_depth=5000, max_size=5001).parse("-(" * 5000 + "x" + ")" * 5000)
    chain = pickle.loads(pickle.dumps(chain.clone()))
    assert (chain.depth(), len(chain.text), chain.execute(x=3)) == (5000, 15001, 3)


def test_programs_compute_what_python_makes_of_their_texts(monkeypatch):
    individuals = sample(ek.GrammarCreator(ARITHMETIC, (2, 5), terminal_set=["x0", "x1"], erc_range=(-2.0, 2.0)), 400)
    monkeypatch.setattr(Lowering, "_parse", None)  # such a grammar never needs the slower, general parser
    for one, outputs in zip(individuals, pack(individuals).programs.outputs(X, np.arange(2)), strict=True):
        np.testing.assert_array_equal(one.execute(X), outputs)
        expected = in_python(one.text)
        if not re.search(r"sin.*(exp|\*\*)", one.text):  # the sine of a huge number is all rounding
            np.testing.assert_allclose(outputs, expected, rtol=1e-7, atol=1e-9, err_msg=one.text)


WORDS = [
    "x0",
    "x1",
    "x",
    "`x0`",
    "1",
    "2",
    "0.1",
    "123456789",
    ".",
    "e",
    "E",
    "+",
    "-",
    "*",
    "/",
    "^",
    "(",
    ")",
    ",",
    " ",
]
WORDS += ["sin(", "max(", "where(", "hypot(", ">", "pi", "inf", "é", "`"]
ANY_TEXT = ek.GrammarCreator(
    '<s> ::= "" | ' + " | ".join(f'"{word}"<s>' for word in WORDS), function_set=[np.hypot], terminal_set=["x0", "x1"]
)
FORMULAS = st.recursive(
    st.sampled_from([["x0"], ["2"], ["0.1", "e", "-", "2", "1"], ["123456789", ".", "123456789"], [".", "1"], ["pi"]]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*/^>,"), inner).map(lambda parts: [*parts[0], parts[1], *parts[2]])
        | st.tuples(st.sampled_from(["(", "sin(", "max(", "hypot(", "where("]), inner).map(lambda p: [p[0], *p[1], ")"])
        | st.tuples(st.sampled_from(WORDS), inner).map(lambda parts: [parts[0], *parts[1]])
    ),
    max_leaves=5,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(FORMULAS | st.lists(st.sampled_from(WORDS), max_size=5))
def test_any_text_means_what_it_does_to_the_formula_parser_or_is_refused(words):
    text = "".join(words)
    try:
        expected = ek.Tree.parse(text, [np.hypot], ["x0", "x1"]).execute(X)
    except ValueError:
        with pytest.raises(ValueError, match="cannot run as a formula"):
            ANY_TEXT.parse(text).execute(X)
    else:
        np.testing.assert_allclose(ANY_TEXT.parse(text).execute(X), expected, rtol=1e-14)


def test_conditions_and_own_functions_mix_with_plain_formulas_in_one_batch():
    def twice(a):
        return 2 * a

    grammar = "<e> ::= where(<c>, <e>, <e>) | <e> - <e> | twice(<e>) | <variable>\n<c> ::= <e> < <e> | <e> > 1"
    algorithm = run(ek.RegressionEvaluator(X, Y), ek.GrammarCreator(grammar, (1, 3), 4, function_set=[twice]), 1)
    for one in algorithm.population.sub_populations[0].individuals:
        slope, intercept = one.scaling
        np.testing.assert_allclose(one.execute(X), slope * in_python(one.text, twice=twice) + intercept)
        assert one.get_pure_fitness() == pytest.approx(np.mean((one.execute(X) - Y) ** 2))


def test_estimators_take_odd_columns_and_pickle():
    frame = pd.DataFrame(X, columns=["a | <b> `#", "pi"])
    for wrapper, evaluator, y in (
        (ek.SKRegressor, ek.RegressionEvaluator(), Y),
        (ek.SKClassifier, ek.ClassificationEvaluator(), Y > 2.5),
    ):
        algorithm = ek.SimpleEvolution(ek.Subpopulation(evaluator, ek.GrammarCreator(SUMS)), max_generation=5)
        assert pickle.loads(pickle.dumps(wrapper(algorithm, 0).fit(frame, y))).score(frame, y) > 0.9


def test_parsing_finds_every_derived_text_again():
    for creator in ek.GrammarCreator(ARITHMETIC, (1, 3), erc_range=(-9.0, 9.0)), ek.GrammarCreator(BRACKETS, (1, 3)):
        for one in sample(creator, 40):
            assert creator.parse(one.text).text == one.text


def test_seeds_are_texts_or_derivations_of_any_grammar_that_fit():
    other = ek.GrammarCreator("<p> ::= <v> * <v> + <v>\n<v> ::= x0 | x1").parse("x0 * x1 + x1")
    other.note = "kept"
    algorithm = run(ek.RegressionEvaluator(X, Y), ek.GrammarCreator(SUMS), 0, individuals=["x0 * x1 + x0", other])
    first, second, *_ = algorithm.population.sub_populations[0].individuals
    assert (first.text, second.text, second.note) == ("x0 * x1 + x0", "x0 * x1 + x1", "kept")
    assert algorithm.best_of_run_.get_pure_fitness() < 1e-20
    as_tree = run(ek.RegressionEvaluator(X, Y), ek.HalfCreator(), 0, individuals=[first]).best_of_run_
    assert type(as_tree) is ek.Tree and as_tree.get_pure_fitness() < 1e-20


def test_an_edit_follows_the_grammar_and_the_limits():
    one = ek.GrammarCreator(SUMS, max_depth=3, terminal_set=["a", "b"]).parse("a * b")
    assert one.nodes == ["variable", "e", "variable", "e", "e"] and one.subtree(3).text == "b"
    assert one.replace_subtree(3, "a + b") and one.text == "a * a + b" and one.execute(a=2, b=3) == 7
    assert not one.replace_subtree(3, "a + b") and not one.replace_subtree(0, one.subtree(1))
    with pytest.raises(ValueError, match="<variable> does not derive 'c'"):
        one.replace_subtree(0, "c")


def test_size_objective_and_local_search_work():
    evaluator, options = (
        ek.SizeObjective(ek.RegressionEvaluator(X, Y)),
        {"operators_sequence": [ek.LocalSearch(steps=2)]},
    )
    for one in run(evaluator, ek.GrammarCreator(SUMS), algorithm=ek.NSGA2Evolution, **options).pareto_front_:
        assert one.get_pure_fitness() == pytest.approx((np.mean((one.execute(X) - Y) ** 2), one.size()))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"creator": ek.GrammarCreator(SUMS, max_size=10**9)}, "max_size must be at most"),
        ({"creator": ek.GrammarCreator(SUMS, erc_range=(0, 1))}, "erc_range needs"),
        ({"creator": ek.GrammarCreator(SUMS, terminal_set={"x0": float})}, "terminal_set must be"),
        ({"creator": ek.GrammarCreator("<e> ::= y + 1")}, "derived 'y \\+ 1', which cannot run"),
        ({"individuals": ["x0 - x1"]}, r"individuals\[0\].*character 3"),
        ({"individuals": ["x0 + x1"], "creator": ek.GrammarCreator(SUMS, max_depth=1)}, "max_depth is 1"),
        ({"operators_sequence": [ek.GraftMutation()]}, "untyped trees only"),
        ({"operators_sequence": [ek.SwapMutation()]}, "SwapMutation"),
        ({"evaluator": ek.TunedRegressionEvaluator(X, Y)}, "not of a Derivation"),
    ],
)
def test_mistakes_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        run(**{"evaluator": ek.RegressionEvaluator(X, Y), "creator": ek.GrammarCreator(SUMS), **changes})
