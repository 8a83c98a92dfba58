"""Notebook displays are well formed, escaped and bounded, and never raise."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import eckity_like as ek

ODD = "<b>$x & y$</b>"


class Own(ek.Individual):
    def __init__(self, **state):
        vars(self).update(state)


class Printed(Own):
    def __str__(self):
        return f"board\n{ODD}"


def parsed(thing):
    html = thing._repr_html_()
    assert len(html) < 30_000
    return ElementTree.fromstring(html.replace("&middot;", "|").encode())


def words(thing):
    return "".join(parsed(thing).itertext())


@pytest.mark.parametrize(
    "individual",
    [
        ek.Vector(vector=[ODD, None]),
        ek.Tree.parse(f"`{ODD}` + 1"),
        ek.CGPCreator(columns=2, terminal_set=[ODD]).parse(f"`{ODD}` + 1"),
        ek.LinearGPCreator(terminal_set=[ODD]).parse(f"`{ODD}`"),
        ek.MixedCreator({ODD: ek.Choice([ODD, 1])}).create_individuals(1, False)[0],
        ek.Team([Own(name=ODD), ek.FloatVector(vector=[0.5], bounds=(0, 1))]),
        Own(**{ODD: "\ud800"}),
        Printed(),
    ],
    ids=lambda individual: type(individual).__name__,
)
def test_text_stays_text(individual):
    assert ODD in words(individual) and type(individual).__name__ in words(individual)
    assert "mathjax_ignore" in parsed(individual).get("class")


def test_a_small_tree_has_a_picture_and_large_things_are_cut():
    assert [text.text for text in parsed(ek.Tree.parse("sin(x) + 2")).findall(".//{*}text")] == ["+", "sin", "2", "x"]
    chain = ek.Tree.parse("sin(" * 4999 + "x" + ")" * 4999)
    assert parsed(chain).find(".//{*}svg") is None and "size 5,000" in words(chain)
    assert "length 100,000" in words(ek.BitStringVector(vector=[0, 1] * 50_000))
    assert "960 more" in words(Own(**{f"a{n}": list(range(1000)) for n in range(1000)}))
    assert "500 members" in words(ek.Team([Own(a=1)] * 500))
    assert "inf, nan" in words(ek.Vector(vector=[np.inf, np.nan]))


def test_what_cannot_be_shown_falls_back_on_repr():
    class Broken(Own):
        def __repr__(self):
            raise RuntimeError

    assert Broken()._repr_html_() is None


def test_a_run_before_during_and_after():
    run = ek.CMAES(ek.Subpopulation(ek.Sphere(2), population_size=6), max_generation=5, random_seed=7)
    assert "call evolve()" in words(run) and "max_generation=5" in words(run)
    run.evaluate(run.ask())
    run.tell()
    assert "not finished" in words(run)
    shown = words(run.evolve())
    assert "stopped by max_generation | generation 5 | 36 evaluations | seed 7" in shown
    assert f"fitness {run.best_of_run_.get_pure_fitness():.6g}" in shown
    points = np.array([point.split(",") for point in parsed(run).find(".//{*}polyline").get("points").split()], float)
    assert len(points) == 6 and (np.diff(points[:, 1]) >= 0).all()


def test_a_front_has_a_dot_for_each_point():
    run = ek.NSGA2Evolution(ek.Subpopulation(ek.ZDT1(3), population_size=10), max_generation=2, random_seed=0).evolve()
    assert len(parsed(run).findall(".//{*}circle")) == len(run.pareto_front_)


def test_a_run_with_no_finite_fitness_has_no_chart():
    failing = ek.Subpopulation(lambda ind: np.nan, ek.GABitStringVectorCreator(3), population_size=4)
    with pytest.warns(RuntimeWarning):
        run = ek.SimpleEvolution(failing, max_generation=1).evolve()
    assert "fitness nan" in words(run) and parsed(run).find(".//{*}polyline") is None


def test_the_display_loads_no_large_library():
    code = (
        "import sys, eckity_like as ek;"
        "ones = ek.Subpopulation(lambda i: sum(i.vector), ek.GABitStringVectorCreator(9));"
        "assert ek.SimpleEvolution(ones, max_generation=1).evolve()._repr_html_();"
        "print({'matplotlib', 'pandas', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
