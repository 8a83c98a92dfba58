"""Noticing a noisy fitness, and averaging repeats."""

import random

import numpy as np
import pytest

import eckity_like as ek


def sphere(individual):
    return sum(x * x for x in individual.vector)


def search(evaluator, size=20, length=3, **options):
    points = ek.Subpopulation(evaluator, ek.GAFloatVectorCreator(length, bounds=(-1, 1)), population_size=size)
    return ek.SimpleEvolution(points, **{"max_generation": 6, "random_seed": 0, **options})


def evaluations_per_generation(algorithm):
    return algorithm.history_.n_evaluations.diff().tolist()[1:]


def hidden_noise(offset=0.0, sigma=0.1):
    private = np.random.default_rng(0)
    return lambda individual: offset + sphere(individual) + private.normal(0, sigma)


class OwnRng(ek.SimpleIndividualEvaluator):
    def evaluate_individual(self, individual):
        return sphere(individual) + self.rng.random()


@pytest.mark.parametrize(
    "evaluator",
    [
        OwnRng(),
        lambda one: sphere(one) + random.random(),
        lambda one: sphere(one) + np.random.random(),
        ek.BatchEvaluator(lambda x: x.sum(axis=1) + np.random.random(len(x))),
    ],
)
def test_use_of_a_generator_is_noticed_without_repeats(evaluator):
    algorithm = search(evaluator).evolve()
    assert algorithm.noisy_
    assert evaluations_per_generation(algorithm) == [20] * 6


@pytest.mark.parametrize(("offset", "sigma"), [(0, 0.1), (1e9, 0.1), (0, 1e-3)])
def test_other_noise_is_noticed_from_repeats(offset, sigma):
    algorithm = search(hidden_noise(offset, sigma)).evolve()
    assert algorithm.noisy_
    assert evaluations_per_generation(algorithm)[1:] == [20] * 5


def test_noise_in_a_constraint_is_noticed():
    noise = hidden_noise(5)
    assert search(lambda one: ek.Evaluation(sphere(one), violation=noise(one))).evolve().noisy_


def test_a_deterministic_fitness_pays_five_counted_repeats():
    calls = []
    found = search(lambda one: calls.append(one) or sphere(one)).evolve()
    stated = search(sphere, noisy=False).evolve()
    assert not found.noisy_
    assert len(calls) == found.n_evaluations_ == stated.n_evaluations_ + 5
    assert found.best_of_run_.vector == stated.best_of_run_.vector


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_not_noise(dtype):
    wobbling = ek.BatchEvaluator(lambda x: (x**2).sum(axis=1) * (1 + np.finfo(dtype).eps * (len(x) % 3)))
    assert not search(wobbling).evolve().noisy_


def test_a_lucky_score_does_not_stay_best():
    def run(**options):
        luck = iter([-100])
        return search(lambda one: sphere(one) + next(luck, 0), **options).evolve().best_of_run_.get_pure_fitness()

    assert run() >= 0
    assert run(noisy=False) < -90


def test_the_keyword_overrides_what_is_seen():
    assert evaluations_per_generation(search(sphere, noisy=True).evolve()) == [20] * 6
    assert max(evaluations_per_generation(search(OwnRng(), noisy=False).evolve())) < 20


def test_every_evaluation_has_its_own_stream():
    draws = []

    class Drawing(ek.SimpleIndividualEvaluator):
        def evaluate_individual(self, individual):
            draws.extend([self.rng.random(), random.random(), np.random.random()])
            return 0

    algorithm = search(Drawing(), repeats=2).evolve()
    assert len(set(draws)) == 3 * algorithm.n_evaluations_ == 3 * 2 * 20 * 7


@pytest.mark.parametrize("normal", [lambda: random.gauss(0, 1), lambda: np.random.normal()])
def test_using_up_a_spare_normal_deviate_is_noticed(normal):
    def leave_a_spare(sender, data):
        normal()
        armed.append(data["generation_num"] == 3)

    armed = []
    algorithm = search(lambda one: sphere(one) + (normal() if armed and armed.pop() else 0))
    algorithm.register("after_generation", leave_a_spare)
    assert algorithm.evolve().noisy_


def test_repeats_are_averaged_and_counted():
    algorithm = search(lambda one: random.gauss(0, 1), size=200, repeats=25, max_generation=0).evolve()
    scores = [one.get_pure_fitness() for one in algorithm.population.sub_populations[0].individuals]
    assert np.std(scores) == pytest.approx(1 / 5, rel=0.15)
    assert algorithm.n_evaluations_ == 200 * 25


def test_repeats_never_pass_the_evaluation_limit():
    assert search(OwnRng(), repeats=3, max_evaluations=100).evolve().n_evaluations_ == 99


def test_the_verdict_goes_into_the_checkpoint(tmp_path):
    search(hidden_noise(), max_generation=2, checkpoint=tmp_path / "run").evolve()
    resumed = search(hidden_noise(sigma=0), checkpoint=tmp_path / "run").evolve(resume=True)
    assert evaluations_per_generation(resumed)[2:] == [20] * 4


def test_an_evaluator_that_depends_on_the_population_gets_everyone():
    class Crowding(ek.SimpleIndividualEvaluator):
        depends_on_population = True

        def evaluate_batch(self, genomes):
            sizes.append(len(genomes))
            return np.abs(genomes.matrix - genomes.matrix.mean(axis=0)).sum(axis=1)

    sizes = []
    search(Crowding(), size=200, max_workers=2, executor="thread", max_evaluations=700).evolve()
    assert sizes == [200] * 3
    with pytest.raises(ValueError, match="depends_on_population"):
        search(Crowding(), noisy=False).evolve()


WEIGHTS = np.random.default_rng(0).normal(size=50)


@pytest.mark.parametrize("options", [{}, {"noisy": False}], ids=str)
@pytest.mark.parametrize("function", [lambda x: x @ WEIGHTS, lambda x: (x**2).sum(axis=1) + 0.1 * np.abs(x @ WEIGHTS)])
def test_last_bits_that_depend_on_the_batch_do_not_depend_on_the_workers(function, options):
    def run(**workers):
        algorithm = search(ek.BatchEvaluator(function), 200, 50, **options, **workers).evolve()
        return algorithm.history_.assign(last=algorithm.population.sub_populations[0].batch.objectives.tobytes())

    assert run().equals(run(max_workers=2, executor="thread"))


def test_a_batch_hook_with_whole_scores_that_starts_to_draw_does_not_depend_on_the_workers():
    class NoisyNearTheEnd(ek.SimpleIndividualEvaluator):
        def evaluate_batch(self, genomes):
            return [int(9 * v) + (self.rng.integers(9) if v < -12 else 0) for v in genomes.matrix.sum(axis=1)]

    def run(**options):
        return search(NoisyNearTheEnd(), 128, 20, **{"max_generation": 15, **options}).evolve()

    assert run().noisy_ and not run(max_generation=1).noisy_
    assert run().history_.equals(run(max_workers=2, executor="thread").history_)


def test_a_batch_hook_may_squeeze_its_result():
    assert not search(ek.BatchEvaluator(lambda x: x[:, :1].squeeze(), rows_per_call=19)).evolve().noisy_


@pytest.mark.parametrize(("function", "calls"), [(lambda x: x.sum(axis=1), 2), (lambda x: (x > 0).sum(axis=1), 1)])
def test_only_scores_that_can_round_need_fixed_chunks(function, calls):
    sizes, evaluator = [], ek.BatchEvaluator(lambda x: sizes.append(len(x)) or function(x))
    algorithm = search(evaluator, 200, 50, breeder=ek.MuPlusLambdaBreeder())
    algorithm.register("after_generation", lambda sender, data: data["generation_num"] < 6 and sizes.clear())
    algorithm.evolve()
    assert len(sizes) == calls and max(sizes) - min(sizes) <= 1


def test_workers_that_fixed_chunks_leave_idle_are_reported():
    noisy = ek.BatchEvaluator(lambda x: np.random.random(len(x)))
    with pytest.warns(UserWarning, match="rows_per_call=10 or less"):
        search(noisy, max_workers=2, executor="thread").evolve()


@pytest.mark.parametrize("kept", [slice(2), slice(None, None, 2)])
def test_removing_individuals_while_the_repeats_are_out_is_no_sign_of_noise(kept):
    floats = ek.Subpopulation(lambda one: sum(one.vector), ek.GAFloatVectorCreator(3), population_size=20)
    algorithm = ek.SimpleEvolution(floats, max_generation=3, random_seed=0)
    while not algorithm.finished:
        algorithm.evaluate(algorithm.ask())
        if algorithm.n_evaluations_ > 20:
            floats.individuals = floats.individuals[kept]
        algorithm.tell()
    assert not algorithm.noisy_


def test_scores_near_the_largest_float_raise_no_warning():
    floats = ek.Subpopulation(lambda one: 1e308 + 7e307 * one.vector[0], ek.GAFloatVectorCreator(1))
    assert not ek.SimpleEvolution(floats, max_generation=1).evolve().noisy_
