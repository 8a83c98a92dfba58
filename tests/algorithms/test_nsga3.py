from collections import Counter

import numpy as np

import eckity_like as ek
from eckity_like.algorithms.nsga3 import _niching


def one_by_one(points, units, niches, fronts, count, rng):
    """Algorithm 4 of the paper."""
    chosen, waiting = np.flatnonzero(fronts < 0).tolist(), np.flatnonzero(fronts == 0).tolist()
    while len(chosen) < count:
        crowds = {niche: sum(niches[chosen] == niche) for niche in niches[waiting]}
        niche = rng.choice([niche for niche, crowd in crowds.items() if crowd == min(crowds.values())])
        members = [row for row in waiting if niches[row] == niche]
        distances = np.linalg.norm(points[members] - np.outer(points[members] @ units[niche], units[niche]), axis=1)
        chosen.append(rng.choice(members) if crowds[niche] else members[distances.argmin()])
        waiting.remove(chosen[-1])
    return chosen


def test_niching_picks_each_point_as_often_as_the_papers_loop_does():
    rng, units = np.random.default_rng(0), np.array([[1, 0], [0.8, 0.6], [0.6, 0.8], [0, 1]])
    points, fronts = rng.random((16, 2)), np.array([-2, -1, -1, 1, 1, *[0] * 11])
    niches = (points @ units.T).argmax(axis=1)
    for count in (4, 6, 9):
        ours, papers = Counter(), Counter()
        for _ in range(400):
            ours.update(_niching(points, units, niches, fronts, rng.permutation(16), rng.random(16)).argsort()[:count])
            papers.update(one_by_one(points, units, niches, fronts, count, rng))
        assert ours.keys() == papers.keys()
        assert max(abs(ours[row] - papers[row]) for row in ours) < 50


def test_five_objectives_put_an_individual_on_each_direction():
    sphere = ek.Subpopulation(ek.DTLZ2(n_objectives=5), population_size=70)
    front = ek.NSGA3(sphere, max_generation=200, random_seed=0).evolve().pareto_front_
    points = np.array([individual.get_pure_fitness() for individual in front])
    assert np.median(np.linalg.norm(points, axis=1)) < 1.02
    offsets = np.abs(points / points.sum(axis=1, keepdims=True) - ek.reference_directions(5, 70)[:, None])
    assert offsets.max(axis=2).min(axis=1).max() < 0.12


def test_the_population_may_be_larger_than_the_directions():
    few = ek.reference_directions(2, 3)
    run = ek.NSGA3(ek.Subpopulation(ek.ZDT1(3), population_size=20), reference_directions=few, max_generation=30)
    assert len(run.evolve().subpopulation.individuals) == 20
