"""What users change while a run is at rest takes effect, or is refused."""

import sys

import cloudpickle
import numpy as np
import pytest

import eckity_like as ek

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers cannot import a test module


class Distance(ek.SimpleIndividualEvaluator):
    checkpointed_attributes = ("target",)

    def __init__(self, target=0.0):
        self.target = target

    def evaluate_individual(self, individual):
        return sum((gene - self.target) ** 2 for gene in individual.vector)


def search(evaluator, **options):
    points = ek.Subpopulation(evaluator, ek.GAFloatVectorCreator(3, bounds=(-5, 5)), population_size=12)
    return ek.SimpleEvolution(points, **{"random_seed": 0, **options})


def move_target(sender, data):
    if data["generation_num"] == 3:
        sender.population.sub_populations[0].evaluator.target = 100.0


@pytest.mark.parametrize("options", [{}, {"cache_size": 50}, {"max_workers": 2}], ids=str)
def test_old_scores_go_when_a_callback_changes_the_evaluator(options):
    algorithm = search(Distance(), max_generation=6, **options)
    algorithm.register("after_generation", move_target)
    best = algorithm.evolve().best_of_run_
    assert best.get_pure_fitness() == Distance(100).evaluate_individual(best)


def test_a_run_whose_evaluator_changed_resumes_from_its_file(tmp_path):
    def run(generations, name):
        algorithm = search(Distance(), max_generation=generations, checkpoint=tmp_path / name)
        algorithm.register("after_generation", move_target)
        return algorithm.evolve(resume=True)

    run(3, "parts")
    assert run(6, "parts").history_.equals(run(6, "whole").history_)


def test_old_scores_go_when_the_data_changes_before_resuming():
    X = np.random.default_rng(0).normal(size=(50, 2))
    evaluator, y = ek.RegressionEvaluator(X, X[:, 0]), 100 * np.sin(3 * X[:, 1])
    algorithm = ek.SimpleEvolution(ek.Subpopulation(evaluator), max_generation=2, random_seed=0).evolve()
    evaluator.set_context((X, y))
    algorithm.set_params(max_generation=4).evolve(resume=True)
    assert algorithm.best_of_run_.get_pure_fitness() == pytest.approx(np.mean((algorithm.execute(X) - y) ** 2))


def test_an_assignment_that_changes_no_score_changes_nothing():
    evaluator = Distance()
    algorithm = search(evaluator, max_generation=5)
    algorithm.register("after_generation", lambda _, data: setattr(evaluator, "note", [data["generation_num"]]))
    assert algorithm.evolve().history_.equals(search(Distance(), max_generation=5).evolve().history_)


def test_a_change_of_direction_is_refused():
    algorithm = search(Distance(), max_generation=1).evolve()
    with pytest.raises(ValueError, match="higher_is_better changed"):
        algorithm.set_params(population__higher_is_better=True, max_generation=3).evolve(resume=True)


def test_the_matrix_shows_edits_to_candidates():
    algorithm = search(None)
    candidates = algorithm.ask()
    candidates[0].set_vector([0.0, 0.0, 0.0])
    algorithm.tell((candidates.matrix**2).sum(axis=1))
    assert (algorithm.best_of_run_.vector, algorithm.best_of_run_.get_pure_fitness()) == ([0, 0, 0], 0)


def test_an_unseeded_first_ask_and_its_edits_survive_finish(tmp_path):
    first, second = (search(None, random_seed=None, checkpoint=tmp_path / "run") for _ in range(2))
    candidates = first.ask()
    candidates[1].set_vector([1.0, 2.0, 3.0])
    asked = [candidate.vector for candidate in candidates]
    first.finish()
    assert second.start(resume=True).ask().matrix.tolist() == asked


def test_a_stale_run_in_memory_does_not_overwrite_a_newer_checkpoint(tmp_path):
    path = tmp_path / "run"
    stale = search(Distance(), max_generation=2, checkpoint=path).evolve()
    search(Distance(), max_generation=9, checkpoint=path).evolve(resume=True)
    newer = path.read_bytes()
    with pytest.raises(ek.CheckpointError, match="Another run has written"):
        stale.evolve(resume=True)
    assert path.read_bytes() == newer


def test_new_operators_become_the_checkpoints_set_up(tmp_path):
    first, second = (search(Distance(), max_generation=2, checkpoint=tmp_path / "run") for _ in range(2))
    first.evolve()
    for algorithm, generations in ((first, 4), (second, 6)):
        algorithm.set_params(population__operators_sequence=[ek.BlendCrossover()], max_generation=generations)
        assert algorithm.evolve(resume=True).generation_num == generations


def test_editing_what_execute_returned_leaves_the_best_alone():
    algorithm = search(Distance(), max_generation=0).evolve()
    algorithm.execute().append(7)
    assert len(algorithm.best_of_run_.vector) == 3


def test_reordering_a_dict_is_an_edit():
    class Queue(ek.Individual):
        def __init__(self):
            self.jobs = {"a": 1, "b": 2}

    class Rotate(ek.GeneticOperator):
        def apply(self, individuals):
            individuals[0].jobs["a"] = individuals[0].jobs.pop("a")
            return individuals

    queues = ek.Subpopulation(
        lambda queue: list(queue.jobs).index("b"), None, None, [Rotate()], population_size=2, individuals=[Queue()]
    )
    assert ek.SimpleEvolution(queues, max_generation=1).evolve().best_of_run_.get_pure_fitness() == 0
