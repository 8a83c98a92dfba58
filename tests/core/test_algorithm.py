"""The loop as a user drives it: limits, results, events, stepping, seeds and copies."""

import copy
import io
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone

import eckity_like as ek
from eckity_like.core import clock


def sphere(individual):
    return sum(x * x for x in individual.vector)


def points(evaluator=sphere, size=20, **options):
    return ek.Subpopulation(evaluator, ek.GAFloatVectorCreator(3, bounds=(-1, 1)), population_size=size, **options)


def search(evaluator=sphere, **options):
    return ek.SimpleEvolution(points(evaluator), **{"max_generation": 5, "random_seed": 0, **options})


class Counting(ek.SimpleIndividualEvaluator):
    def start_run(self):
        self.scores = []

    def evaluate_individual(self, individual):
        self.scores.append(sphere(individual))
        return self.scores[-1]


# Limits


def test_the_default_budget_applies_only_without_a_limit():
    assert search(max_generation=None).evolve().final_generation_ == 500
    limited = search(max_generation=None, max_evaluations=12_000).evolve()
    assert (limited.stop_reason_, limited.n_evaluations_) == ("max_evaluations", 12_000)
    assert limited.final_generation_ > 500


def test_max_generation_zero_scores_the_first_population():
    algorithm = search(max_generation=0).evolve()
    assert (algorithm.n_evaluations_, len(algorithm.history_), algorithm.stop_reason_) == (20, 1, "max_generation")


@pytest.mark.parametrize("limit", [1, 7, 20, 21, 39, 55])
def test_max_evaluations_is_exact_and_the_best_of_them_is_kept(limit):
    evaluator = Counting()
    algorithm = search(evaluator, max_evaluations=limit).evolve()
    assert len(evaluator.scores) == algorithm.n_evaluations_ == algorithm.history_.n_evaluations.iloc[-1] == limit
    assert algorithm.best_of_run_.get_pure_fitness() == sphere(algorithm.best_of_run_) == min(evaluator.scores)
    assert algorithm.best_of_gen.get_pure_fitness() >= min(evaluator.scores)


@pytest.fixture
def slow(monkeypatch):
    """An evaluator that takes one second on a clock that otherwise stands still."""
    evaluator = Counting()
    evaluator.scores = []
    monkeypatch.setattr(clock, "now", lambda: len(evaluator.scores))
    monkeypatch.setattr("time.perf_counter", clock.now)
    return evaluator


def test_max_time_is_checked_within_a_generation(slow):
    algorithm = ek.SimpleEvolution(points(slow, size=500), max_time=30, random_seed=0).evolve()
    assert (algorithm.stop_reason_, algorithm.n_evaluations_) == ("max_time", 30)
    assert algorithm.best_of_run_.get_pure_fitness() == min(slow.scores)


@pytest.mark.parametrize("seconds", [5, 30])
def test_max_time_counts_over_all_parts_of_a_run(slow, seconds):
    algorithm = search(slow, max_time=seconds).evolve()
    assert algorithm.evolve(resume=True).n_evaluations_ == seconds
    algorithm.max_time = None
    assert algorithm.evolve(resume=True).history_.equals(search().evolve().history_)


def test_a_run_that_can_never_use_its_evaluations_stops():
    algorithm = ek.SimpleEvolution(points(operators_sequence=[]), max_evaluations=1000, random_seed=0).evolve()
    assert algorithm.stop_reason_ == "stalled"


def test_a_checker_stops_the_run_and_is_named():
    algorithm = search(max_generation=300, termination_checker=ek.ThresholdFromTargetTerminationChecker(0, 0.01))
    best = algorithm.evolve().history_.best_of_run
    assert algorithm.stop_reason_ == "ThresholdFromTargetTerminationChecker"
    assert best.iloc[-1] <= 0.01 < best.iloc[-2]


@pytest.mark.parametrize(
    "options",
    [
        {"max_generation": -1},
        {"max_evaluations": 2.5},
        {"max_time": 0},
        {"random_seed": "1"},
        {"max_workers": 0},
        {"executor": "cluster"},
        {"progress": "yes"},
        {"on_error": "ignore"},
        {"repeats": 0},
        {"cache_size": 5, "noisy": True},
        {"max_evaluations": 2, "repeats": 3},
        {"evaluation_timeout": float("nan")},
        {"checkpoint_every": 5},
        {"statistics": print},
    ],
    ids=str,
)
def test_a_keyword_that_cannot_work_is_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        search(**options).evolve()


def test_several_objectives_are_refused():
    with pytest.raises(ValueError, match="one objective"):
        search(lambda individual: (1, 2)).evolve()


# Results


def test_the_history_describes_each_generation():
    algorithm, rows = search(), []

    def note(sender, data):
        scores = [one.get_pure_fitness() for one in data["population"].sub_populations[0].individuals]
        best = data["best_of_run_"].get_pure_fitness()
        rows.append([data["generation_num"], sender.n_evaluations_, 0, best, min(scores), np.mean(scores), max(scores)])

    algorithm.register("init", note)
    algorithm.register("after_generation", note)
    history = algorithm.evolve().history_
    assert list(history) == ["generation", "n_evaluations", "n_failed", "best_of_run", "best", "mean", "worst"]
    assert [kind.kind for kind in history.dtypes] == list("iiiffff")
    np.testing.assert_allclose(history, rows)


def test_each_subpopulation_has_its_own_columns():
    algorithm = ek.SimpleEvolution([points(), points(lambda one: sphere(one) - 10)], max_generation=2).evolve()
    history = algorithm.history_
    assert (history.best_0 >= 0).all() and (history.worst_1 < 0).all()
    assert history.best_of_run.equals(history.best_1)
    assert algorithm.best_of_gen.get_pure_fitness() == history.best_1.iloc[-1]
    assert algorithm.worst_of_gen.get_pure_fitness() == history.worst_0.iloc[-1]


def test_a_figure_that_appears_late_gets_a_column():
    class Grow(ek.GeneticOperator):
        def apply(self, individuals):
            individuals[0].add_cell(0.0)
            return individuals

    history = (
        ek.SimpleEvolution(points(operators_sequence=[Grow(0.5)]), max_generation=2, random_seed=0).evolve().history_
    )
    assert np.isnan(history.mean_size[0]) and history.mean_size[2] > 3
    assert history.generation.tolist() == [0, 1, 2]


def test_results_before_a_run_say_what_to_do():
    with pytest.raises(ValueError, match=r"no history_ yet\. Call evolve"):
        search().history_  # noqa: B018
    assert not hasattr(search(), "best_of_run_")


def test_a_run_with_no_finite_fitness_says_so():
    with pytest.warns(RuntimeWarning, match="No individual of this run had a finite fitness"):
        algorithm = search(lambda individual: np.nan, max_generation=1).evolve()
    assert algorithm.history_.n_failed[0] == 20


def test_the_best_of_the_run_outlives_its_generation():
    evaluator = Counting()
    wandering = points(evaluator, elitism_rate=0, selection_methods=[ek.RandomSelection()])
    algorithm = ek.SimpleEvolution(wandering, max_generation=30, random_seed=0).evolve()
    assert algorithm.best_of_run_.get_pure_fitness() == min(evaluator.scores) < algorithm.history_.best.iloc[-1]


# Events


def test_events_come_in_order_and_finish_is_harmless_twice():
    algorithm, seen = search(max_generation=2), []
    for event in ("init", "after_generation", "evolution_finished"):
        algorithm.register(event, lambda sender, data, event=event: seen.append((event, data["generation_num"])))
    algorithm.evolve().finish()
    assert seen == [("init", 0), ("after_generation", 1), ("after_generation", 2), ("evolution_finished", 2)]


def test_a_callback_can_end_the_run():
    algorithm = search()
    algorithm.register("after_generation", lambda sender, data: data["generation_num"] == 2 and sender.finish())
    assert (algorithm.evolve().final_generation_, algorithm.stop_reason_) == (2, "finish")


def test_an_individual_that_a_callback_edits_is_scored_before_it_breeds():
    def plant(sender, data):
        data["population"].sub_populations[0].individuals[7].vector[:] = [0.0, 0.0, 0.0]

    algorithm = search(max_generation=1)
    algorithm.register("init", plant)
    assert algorithm.evolve().best_of_gen.vector == [0, 0, 0]
    assert algorithm.history_.generation.tolist() == [0, 1]


# Seeds


def test_an_unseeded_run_tells_its_seed():
    first, second = (search(random_seed=None).evolve() for _ in range(2))
    assert first.random_seed_ != second.random_seed_
    assert search(random_seed=first.random_seed_).evolve().history_.equals(first.history_)


def test_every_hook_draws_from_the_seed():
    def draws(**options):
        seen = []

        def draw(part):
            seen.append((random.random(), np.random.random(), part.rng.random()))

        class Scorer(ek.SimplePopulationEvaluator):
            def evaluate_candidates(self, candidates, dispatcher):
                draw(self)
                super().evaluate_candidates(candidates, dispatcher)
                draw(self)

        class Checker(ek.TerminationChecker):
            def should_terminate(self, population, best_individual, gen_number):
                return draw(self)

        parts = {"population_evaluator": Scorer(), "termination_checker": Checker()}
        algorithm = search(lambda one: random.random(), **parts, **options)
        for event in ("init", "after_generation", "evolution_finished"):
            algorithm.register(event, lambda sender, data: draw(sender))
        algorithm.evolve()
        return seen

    first = draws()
    assert len(set(first)) == len(first) == 25
    assert draws() == draws(executor="thread", max_workers=1) == first


def test_the_callers_generators_survive_an_error():
    random.seed(5)
    state = random.getstate()
    with pytest.raises(ZeroDivisionError):
        search(lambda individual: random.random() / 0).evolve()
    assert random.getstate() == state


def test_a_run_inside_a_fitness_leaves_the_outer_run_alone():
    def nested(individual):
        search(max_generation=0).evolve()
        return sphere(individual)

    assert search(nested, max_generation=2).evolve().history_.equals(search(max_generation=2).evolve().history_)


# Stepping


@pytest.mark.parametrize("as_matrix", [False, True])
def test_scores_from_outside_give_the_same_run(as_matrix):
    algorithm = search(None)
    while not algorithm.finished:
        candidates = algorithm.ask()
        random.random()
        rows = candidates.matrix.tolist() if as_matrix else [one.vector for one in candidates]
        algorithm.tell(sum(x * x for x in row) for row in rows)
    assert algorithm.history_.equals(search().evolve().history_)


def test_ask_returns_the_same_until_tell_and_a_wrong_tell_loses_nothing():
    algorithm = search(None)
    with pytest.raises(RuntimeError, match=r"Call ask\(\) first"):
        algorithm.tell([])
    candidates = algorithm.ask()
    for wrong in ([1.0], None, ["a"] * 20):
        with pytest.raises(ValueError, match="needs 20 fitness values"):
            algorithm.tell(wrong)
    assert algorithm.ask() is candidates
    algorithm.tell(range(20))
    assert algorithm.best_of_run_.vector == candidates[0].vector


@pytest.mark.parametrize("own_scores", [False, True])
def test_edits_to_candidates_are_kept(own_scores):
    algorithm = search()
    candidates = algorithm.ask()
    candidates[3].vector[:] = [0.0, 0.0, 0.0]
    candidates[3].note = "mine"
    algorithm.tell(map(sphere, candidates) if own_scores else algorithm.evaluate(candidates))
    best = algorithm.best_of_run_
    assert (best.vector, best.note, best.get_pure_fitness()) == ([0, 0, 0], "mine", 0)


def test_evaluate_refuses_candidates_that_are_scored_already():
    algorithm = search()
    algorithm.evaluate(candidates := algorithm.ask())
    with pytest.raises(RuntimeError, match="latest ask"):
        algorithm.evaluate(candidates)


def test_after_a_failed_evaluate_ask_returns_the_rest():
    calls = iter(range(-15, 1000))
    algorithm = search(lambda individual: sphere(individual) + 0 / next(calls))
    with pytest.raises(ZeroDivisionError):
        algorithm.evaluate(algorithm.ask())
    algorithm.evaluate(algorithm.ask())
    algorithm.tell()
    assert algorithm.history_.equals(search(max_generation=0).evolve().history_)


def test_ask_after_the_end_says_how_to_go_on():
    with pytest.raises(RuntimeError, match=r"stopped \(max_generation\).*start\(resume=True\)"):
        search().evolve().ask()


def test_an_operator_added_between_steps_is_seeded():
    class Shake(ek.GeneticOperator):
        def apply(self, individuals):
            individuals[0].vector[0] = random.random()
            return individuals

    def run():
        algorithm = search(None)
        while not algorithm.finished:
            algorithm.tell(map(sphere, algorithm.ask()))
            algorithm.population.sub_populations[0].operators_sequence = [Shake()]
            random.random()
        return algorithm.history_

    assert run().equals(run())


def test_a_population_evaluator_that_scores_nothing_is_named():
    class Lazy(ek.SimplePopulationEvaluator):
        def evaluate_candidates(self, candidates, dispatcher):
            pass

    with pytest.raises(RuntimeError, match=r"Lazy\.evaluate_candidates\(\) left"):
        search(population_evaluator=Lazy()).evolve()


# Continuing in memory, and copies


def test_a_raised_limit_continues_the_run():
    algorithm = search(max_generation=2).evolve()
    algorithm.max_generation = 5
    assert algorithm.evolve(resume=True).history_.equals(search().evolve().history_)


@pytest.mark.parametrize(
    "change",
    [{"random_seed": 1}, {"noisy": True}, {"cache_size": 9}, {"repeats": 2}, {"population__evaluator": len}],
    ids=str,
)
def test_a_change_that_a_continued_run_would_ignore_is_refused(change):
    algorithm = search().evolve().set_params(**change)
    with pytest.raises(ValueError, match=f"its {next(iter(change)).split('__')[-1]} changed"):
        algorithm.evolve(resume=True)


def test_a_run_cannot_continue_with_a_population_that_another_has_run():
    first = search().evolve()
    ek.SimpleEvolution(first.population, max_generation=1).evolve()
    with pytest.raises(ValueError, match="another algorithm has run it"):
        first.evolve(resume=True)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
def test_a_copy_has_the_results_and_continues_alone(duplicate, tmp_path):
    with ThreadPoolExecutor(2) as executor:
        original = search(max_generation=2, executor=executor, statistics=ek.MinimalPrintStatistics()).evolve()
        twin = duplicate(original)
        assert twin.best_of_run_.vector == original.best_of_run_.vector
        twin.max_generation = 5
        assert twin.evolve(resume=True).history_.equals(search().evolve().history_)
        assert (original.final_generation_, original.executor) == (2, executor)


def test_a_copy_made_by_a_callback_continues():
    algorithm, copies = search(), []
    algorithm.register("after_generation", lambda sender, data: copies.append(copy.deepcopy(sender)))
    algorithm.evolve()
    assert copies[1].evolve(resume=True).history_.equals(algorithm.history_)


def test_a_clone_keeps_the_executor_and_forgets_the_run():
    with ThreadPoolExecutor(1) as executor:
        twin = clone(search(executor=executor).evolve())
    assert twin.executor is executor
    assert not hasattr(twin, "history_")


def test_a_subclass_needs_only_propose():
    class RandomSearch(ek.Algorithm):
        def propose(self):
            (part,) = self.population.sub_populations
            return [ek.Batch(part.creators.create_genomes(20, False), False)]

    history = RandomSearch(points(), max_generation=9, noisy=False, random_seed=0).evolve().history_
    assert history.n_evaluations.tolist() == list(range(20, 201, 20))
    assert history.best_of_run.equals(history.best.cummin())


# The progress bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "progress", "drawn"),
    [(Terminal, None, True), (Terminal, False, False), (io.StringIO, None, False), (io.StringIO, True, True)],
)
def test_the_bar_is_drawn_only_for_a_watcher(monkeypatch, stream, progress, drawn):
    ticks = iter(range(10**9))
    monkeypatch.setattr("tqdm.std.time", lambda: next(ticks))
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(sys, "stderr", output := stream())
    best = search(progress=progress).evolve().best_of_run_.get_pure_fitness()
    last = output.getvalue().split("\r")[-1]
    assert (last.startswith("100%") and f"generation 5, best {best:.6g}" in last) if drawn else not last


def test_reports_do_not_land_on_the_bars_line(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    search(progress=True, statistics=ek.MinimalPrintStatistics(output_stream=screen)).evolve()
    assert "generation #1" in screen.getvalue().replace("\r", "\n").splitlines()


def test_a_vector_run_loads_nothing_heavy(tmp_path):
    script = """
import sys, eckity_like as ek
ones = ek.Subpopulation(lambda one: sum(one.vector), ek.GABitStringVectorCreator(9))
ek.SimpleEvolution(ones, max_generation=2, max_workers=2, checkpoint="run.ckpt").evolve().best_of_run_
print(sorted({"numba", "pandas", "sklearn", "distributed"} & set(sys.modules)))
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("[]\n", "")
