import numpy as np
import pytest

import eckity_like as ek


def asked(search):
    return np.array([one.vector for one in search.ask()])


def swarm(scores, **parameters):
    """Return a swarm far from its bounds whose first points have these scores, and those points."""
    points = np.random.default_rng(0).random((len(scores), 40))
    creator = ek.GAFloatVectorCreator(40, bounds=(-100, 100))
    vectors = ek.Subpopulation(None, creator, individuals=points.tolist(), population_size=len(scores))
    search = ek.ParticleSwarm(vectors, random_seed=0, noisy=False, **parameters)
    search.ask()
    search.tell(scores)
    return search, points


@pytest.mark.parametrize(("topology", "leaders"), [("global", [4] * 6), ("ring", [5, 1, 1, 4, 4, 4])])
def test_particles_are_drawn_to_their_best_neighbours(topology, leaders):
    search, points = swarm([5, 2, 4, 3, 0, 1], topology=topology, inertia=0, social=1, n_probes=0)
    moves, ways = asked(search) - points, points[leaders] - points
    assert (moves * ways >= 0).all()
    assert (abs(moves) <= abs(ways)).all()
    assert abs(moves).sum() == pytest.approx(abs(ways).sum() / 2, rel=0.15)


def test_a_particle_flies_on_while_its_best_point_stays():
    search, points = swarm([0, 1], inertia=0.5, cognitive=0, social=0, n_probes=0)
    first = asked(search)
    search.tell([2, 0.5])
    assert asked(search) - first == pytest.approx(0.5 * (first - points))
    assert (search.subpopulation.batch.genomes.matrix == [points[0], first[1]]).all()


@pytest.mark.parametrize("n_probes", [1, 4])
def test_a_probe_is_kept_only_if_it_beats_everyone(n_probes):
    search, _ = swarm([1, 3, 2], n_probes=n_probes)
    for score, expected in [(1.5, [1, 3, 2]), (0, [0, 3, 2])]:
        assert len(search.ask()) == 3 + n_probes
        search.tell([9] * 3 + [score] * n_probes)
        assert search.subpopulation.batch.costs.tolist() == expected


def test_every_third_probe_carries_on_the_way_that_the_best_has_come():
    creator = ek.GAFloatVectorCreator(2, bounds=(-100, 100))
    vectors = ek.Subpopulation(None, creator, individuals=[[0.0, 0.0]] * 2, population_size=2)
    search = ek.ParticleSwarm(vectors, inertia=0, n_probes=30, random_seed=0, noisy=False)
    for _ in range(2):
        search.tell(np.zeros(len(search.ask())))
    for one in search.subpopulation.individuals:
        one.vector = [1.0, 2.0]
    onward = asked(search)[-30:][2::3] - [1, 2]
    assert onward[:, 1] == pytest.approx(2 * onward[:, 0])
    assert ((onward[:, 0] > 0) & (onward[:, 0] < 1)).all()


def test_the_defaults_solve_rastrigin():
    rastrigin = ek.BatchEvaluator(lambda x: ((x - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1))
    vectors = ek.Subpopulation(rastrigin, ek.GAFloatVectorCreator(10, bounds=(-5, 5)))
    assert ek.ParticleSwarm(vectors, random_seed=0).evolve().best_of_run_.get_pure_fitness() < 1e-8
