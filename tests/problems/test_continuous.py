"""Known answers come from pymoo 0.6, whose sphere differs only in being shifted."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import minimize

import eckity_like as ek

KNOWN = [
    (ek.Sphere(2), [(5.12 * 0.26) ** 2 + (5.12 * 0.48) ** 2]),
    (ek.Rosenbrock(5), [1613.7647459199252]),
    (ek.Rastrigin(5), [94.95]),
    (ek.Ackley(5), [21.35317086063034]),
    (ek.WeldedBeam(2), [33.53910301962382, 0.5297995761988511]),
    (ek.ZDT1(), [0.37, 4.122101640749826]),
    (ek.ZDT2(), [0.37, 5.531221428449131]),
    (ek.ZDT3(), [0.37, 4.421437928668556]),
    (ek.ZDT4(), [0.37, 145.34906964783326]),
    (ek.ZDT6(), [0.9847308594507913, 8.651611473022566]),
    (ek.DTLZ1(), [56.61406438802775, 19.891428028225967, 130.26610870875632]),
    (ek.DTLZ2(), [0.6076145784615796, 1.404114444935947, 1.0049862683455804]),
    (ek.DTLZ1(9, 5), [4.669133304, 5.058227746, 78.70319395, 31.070195, 203.47425]),
    (ek.DTLZ2(4, 2), [1.011410487991744, 0.6643725120595394]),
]


def point(problem):
    creator = problem.default_creator()
    low, high = np.transpose(creator.bounds)
    return ek.FloatVector(vector=low + (high - low) * (np.arange(1, creator.length + 1) * 0.37 % 1))


@pytest.mark.parametrize(("problem", "expected"), KNOWN, ids=str)
def test_known_values_whatever_the_batch(problem, expected):
    np.testing.assert_allclose(np.ravel(problem.evaluate_individual(point(problem))), expected, rtol=1e-10)
    genomes = problem.default_creator().create_genomes(67, False)
    alone = [problem.score_genomes(genomes[row : row + 1]).objectives[0] for row in range(67)]
    np.testing.assert_array_equal(problem.score_genomes(genomes).objectives, alone)


@pytest.mark.parametrize(("kind", "best"), [(ek.Sphere, 0), (ek.Rosenbrock, 1), (ek.Rastrigin, 0), (ek.Ackley, 0)])
def test_optima(kind, best):
    assert kind(7).score_matrix(np.full((1, 7), float(best))) == kind.optimum


def test_welded_beam():
    limits = ek.WeldedBeam(2).score_matrix(np.array([point(ek.WeldedBeam()).vector])).inequalities
    np.testing.assert_allclose(limits[0], [-0.7586359300860507, 3.8209058375033162, -0.11, -184.72246803891915])
    beam = ek.WeldedBeam()
    met = {"type": "ineq", "fun": lambda x: -beam.score_matrix(x[None]).inequalities[0]}
    found = minimize(
        lambda x: beam.score_matrix(x[None]).fitness[0],
        [0.3, 6, 8, 0.3],
        bounds=beam.bounds,
        constraints=met,
        tol=1e-12,
    )
    assert found.fun == pytest.approx(beam.optimum, abs=1e-5)
    best = ek.SimpleEvolution(ek.Subpopulation(beam), max_generation=20, random_seed=0).evolve().best_of_run_
    assert best.feasible and best.get_pure_fitness() >= beam.optimum


@pytest.mark.parametrize(
    ("problem", "creator", "message"),
    [
        (ek.Sphere(3), ek.GAFloatVectorCreator(4), "3 floats, not a FloatVector of 4"),
        (ek.Sphere(3), ek.GABitStringVectorCreator(3), "3 floats, not a BitStringVector"),
        (ek.Sphere(1), ek.MixedCreator({"x": ek.Float(0, 1)}), "not a MixedIndividual"),
        (ek.ZDT1(3), ek.GAFloatVectorCreator(3, bounds=(-1, 1)), "within the bounds"),
        (ek.Rosenbrock(1), None, "n_variables"),
        (ek.DTLZ2(2, 3), None, "n_variables"),
        (ek.DTLZ1(n_objectives=1), None, "n_objectives"),
        (ek.WeldedBeam(3), None, "n_objectives"),
    ],
)
def test_misfits_are_refused(problem, creator, message):
    with pytest.raises(ValueError, match=message):
        ek.NSGA2Evolution(ek.Subpopulation(problem, creator), max_generation=0).evolve()


def test_nothing_heavy_is_imported():
    code = "import sys, eckity_like as ek; ek.ZDT1, ek.MixedCreator"
    code += "; print({'numba', 'pandas', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
