"""Evaluations that raise."""

import random
import traceback
from dataclasses import replace

import numpy as np
import pytest

import eckity_like as ek
from eckity_like.core.evaluator import FunctionEvaluator
from eckity_like.core.workers.tasks import Task, run_task

WORKERS = [{}, {"max_workers": 2, "executor": "thread"}, {"max_workers": 2}]


def search(evaluator, **options):
    digits = ek.Subpopulation(evaluator, ek.GAIntVectorCreator(4, bounds=(0, 9)), population_size=30)
    return ek.SimpleEvolution(digits, **{"max_generation": 30, "random_seed": 0, **options})


@pytest.mark.parametrize("workers", WORKERS, ids=str)
def test_an_exception_shows_where_and_for_whom_and_keeps_the_last_generation(workers):
    def simulate(individual):
        return sum(individual.vector) + 0 // sum(individual.vector)

    algorithm = search(simulate, **workers)
    with pytest.raises(ZeroDivisionError) as caught:
        algorithm.evolve()
    report = "".join(traceback.format_exception(caught.value))
    assert "in simulate" in report and "[0, 0, 0, 0]" in report
    intact = search(simulate, max_generation=algorithm.generation_num).evolve()
    assert algorithm.generation_num > 0 and algorithm.history_.equals(intact.history_)
    vectors = [[one.vector for one in run.population.sub_populations[0].individuals] for run in (algorithm, intact)]
    assert vectors[0] == vectors[1]


def test_a_run_continues_after_a_passing_error():
    calls = iter(range(-70, 10_000))
    algorithm = search(lambda one: sum(one.vector) + 0 // next(calls))
    with pytest.raises(ZeroDivisionError):
        algorithm.evolve()
    assert algorithm.evolve(resume=True).history_.equals(search(lambda one: sum(one.vector)).evolve().history_)


@pytest.mark.parametrize("workers", WORKERS, ids=str)
@pytest.mark.parametrize("in_batches", [False, True])
def test_on_error_worst_ranks_the_culprits_last_and_counts_them(workers, in_batches):
    def total(genes):
        if (np.asarray(genes)[..., 0] < 3).any():
            raise ValueError("too low")
        return np.sum(genes, axis=-1)

    evaluator = ek.BatchEvaluator(total) if in_batches else lambda one: total(one.vector)
    with pytest.warns(UserWarning, match="(?s)ranked last.*ValueError: too low") as warned:
        algorithm = search(evaluator, on_error="worst", **workers).evolve()
    as_nan = search(lambda one: np.nan if one.vector[0] < 3 else sum(one.vector)).evolve()
    assert sum("ranked last" in str(warning.message) for warning in warned) == 1
    assert algorithm.history_.equals(as_nan.history_) and algorithm.history_.n_failed[0] > 0
    assert algorithm.best_of_run_.vector == [3, 0, 0, 0]


def test_on_error_worst_does_not_hide_a_wrong_kind_of_result():
    with pytest.raises(TypeError, match="must return a real number"):
        search(lambda one: None, on_error="worst").evolve()


def test_an_error_after_an_unseeded_draw_voids_the_task_instead_of_the_run():
    evaluator = FunctionEvaluator(lambda individual: random.random() / 0)
    genomes = ek.GABitStringVectorCreator(3).create_genomes(2, False)
    task = Task(0, genomes, np.arange(2), 0, (), seeded=False, watched=True, forgiving=False, repeats=1)
    assert run_task(evaluator, task, True).drew
    with pytest.raises(ZeroDivisionError):
        run_task(evaluator, replace(task, seeded=True), True)
