import math

import numpy as np
import pytest

import eckity_like as ek


def sphere(individual):
    return sum(x * x for x in individual.vector)


def floats(evaluator=sphere, **options):
    return ek.Subpopulation(evaluator, ek.GAFloatVectorCreator(2, bounds=(-2, 2)), population_size=50, **options)


def run(subpopulation, generations=40, **options):
    return ek.SimpleEvolution(subpopulation, max_generation=generations, random_seed=0, **options).evolve()


def limits(x):
    return np.column_stack([1 - x[:, 0], x[:, 1] + 0.5])


FORMS = {
    "functions": lambda: floats(constraints=[lambda one: 1 - one.vector[0], lambda one: one.vector[1] + 0.5]),
    "one function": lambda: floats(constraints=lambda one: [1 - one.vector[0], one.vector[1] + 0.5]),
    "batch function": lambda: floats(constraints=ek.Inequality(limits, batch=True)),
    "evaluator": lambda: floats(lambda one: ek.Evaluation(sphere(one), inequalities=limits(np.array([one.vector]))[0])),
    "batch evaluator": lambda: floats(
        ek.BatchEvaluator(lambda x: ek.Evaluation((x * x).sum(axis=1), inequalities=limits(x)))
    ),
    "both": lambda: floats(
        lambda one: ek.Evaluation(sphere(one), inequalities=1 - one.vector[0]),
        constraints=lambda one: one.vector[1] + 0.5,
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_constrained_optimum(form):
    algorithm = run(FORMS[form]())
    assert algorithm.execute() == run(FORMS["functions"]()).execute() == pytest.approx([1, -0.5], abs=0.01)
    assert algorithm.best_of_run_.feasible
    assert algorithm.history_.feasible_share[0] < 0.3 < algorithm.history_.feasible_share[40]


def violations(evaluator=sphere, constraints=None):
    seeds = [[0.0, 0.0], [5e-5, 0.0], [-0.5, 1.0], [0.01, -1.0]]
    subpopulation = floats(evaluator, individuals=seeds, constraints=constraints)
    run(subpopulation, 0)
    return [one.fitness.violation for one in subpopulation.individuals[:4]]


def test_an_equality_is_met_within_its_tolerance():
    expected = pytest.approx([0, 0, 0.4999, 0.0099])
    assert violations(constraints=ek.Equality(lambda one: one.vector[0])) == expected
    assert violations(lambda one: ek.Evaluation(0, equalities=one.vector[0])) == expected
    assert violations(constraints=ek.Equality(lambda x: x, batch=True, tolerance=0.5)) == [0, 0, 0.5, 0.5]


def test_a_met_constraint_does_not_pay_for_a_broken_one():
    assert violations(constraints=lambda one: one.vector)[2:] == [1, 0.01]
    assert violations(lambda one: ek.Evaluation(0, violation=-9, inequalities=one.vector))[2:] == [1, 0.01]


def test_a_constraint_of_nan_is_not_met():
    assert violations(constraints=lambda one: math.nan) == [math.inf] * 4


def test_with_nothing_feasible_the_result_is_the_least_violating():
    best = run(floats(constraints=lambda one: 3 - one.vector[0])).best_of_run_
    assert not best.feasible and best.fitness.violation == pytest.approx(1, abs=1e-3)


def test_constraints_apply_to_told_scores():
    algorithm = ek.SimpleEvolution(
        floats(None, constraints=ek.Inequality(limits, True)), max_generation=40, random_seed=0
    )
    while not algorithm.finished:
        algorithm.tell(list(map(sphere, algorithm.ask())))
    assert algorithm.execute() == run(FORMS["functions"]()).execute()


def test_constraints_hold_for_trees_that_are_scored_again_exactly():
    X = np.random.default_rng(0).uniform(-2, 2, (50, 2))
    trees = ek.Subpopulation(ek.RegressionEvaluator(X, np.sin(X).prod(axis=1)), constraints=lambda t: t.size() - 5)
    best = run(trees, 10).best_of_run_
    assert best.feasible and best.size() <= 5


def test_a_checkpoint_notices_other_constraints(tmp_path):
    run(FORMS["batch function"](), 2, checkpoint=tmp_path / "run")
    with pytest.raises(ek.CheckpointError, match="constraints"):
        ek.SimpleEvolution(floats(), checkpoint=tmp_path / "run").evolve(resume=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": lambda one: one.vector[0] < 1}, "True or False"),
        ({"constraints": lambda one: [0.5, one.vector[0] < 1]}, "True or False"),
        ({"constraints": ek.Inequality(lambda x: x[:, 0] < 1, batch=True)}, "True or False"),
        ({"evaluator": lambda one: ek.Evaluation(0, inequalities=one.vector[0] < 1)}, "True or False"),
        ({"constraints": lambda one: None}, "must give a number"),
        ({"constraints": ek.Inequality(lambda x: x.T, batch=True)}, r"shape \(2, "),
        ({"constraints": lambda x: x[:, 0]}, "batch=True"),
        ({"constraints": {"type": "ineq", "fun": sphere}}, "constraints must be"),
        ({"constraints": [ek.Equality]}, "constraints must be"),
        ({"constraints": ek.Equality(sphere, tolerance=-1)}, "tolerance"),
        ({"constraints": ek.Inequality(3)}, "function"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(floats(**options))


def in_place(individual):
    individual.vector[1] = -individual.vector[0]


@pytest.mark.parametrize(
    "repair",
    [
        ek.Repair(in_place),
        ek.Repair(lambda one: [one.vector[0], -one.vector[0]]),
        ek.Repair(lambda x: x[:, :1] * [1, -1], batch=True),
    ],
)
@pytest.mark.parametrize("search", [[], [ek.LocalSearch()]])
def test_the_evaluator_sees_only_repaired_individuals_and_the_default_operators_still_run(repair, search):
    def strict(one):
        assert one.vector[0] == -one.vector[1]
        return (one.vector[0] - 1) ** 2

    history = run(floats(strict, operators_sequence=[repair, *search]), 20).history_
    assert history.best[20] < 0.01 * history.best[0]


def test_a_repair_that_breaks_the_bounds_is_refused():
    with pytest.raises(ValueError, match=r"Repair.*outside its bounds"):
        run(floats(operators_sequence=ek.Repair(lambda one: [9.0, 9.0])))


def hock_schittkowski_71(x):
    cost = x[:, 0] * x[:, 3] * x[:, :3].sum(axis=1) + x[:, 2]
    return ek.Evaluation(cost, equalities=(x * x).sum(axis=1) - 40, inequalities=25 - x.prod(axis=1))


@pytest.mark.parametrize(("algorithm", "within"), [(ek.DifferentialEvolution, 1e-4), (ek.SimpleEvolution, 0.05)])
def test_a_search_travels_along_a_curved_equality(algorithm, within):
    vectors = ek.Subpopulation(ek.BatchEvaluator(hock_schittkowski_71), ek.GAFloatVectorCreator(4, bounds=(1, 5)))
    result = algorithm(vectors, max_generation=400, random_seed=0).evolve()
    assert result.best_of_run_.feasible and abs(sphere(result.best_of_run_) - 40) <= 1e-4
    assert result.best_of_run_.get_pure_fitness() == pytest.approx(17.014, rel=within)


@pytest.mark.parametrize("generations", [3, 25, 130])
def test_slack_never_shows_in_the_results(generations):
    seen = []

    def recorded(one):
        seen.append((max(abs(sum(one.vector) - 1) - 1e-4, 0), sphere(one)))
        return seen[-1][1]

    subpopulation = floats(recorded, constraints=ek.Equality(lambda one: sum(one.vector) - 1))
    algorithm = run(subpopulation, generations)
    assert (algorithm.best_of_run_.fitness.violation, algorithm.best_of_run_.get_pure_fitness()) == min(seen)
    assert not any(one.better_than(algorithm.best_of_gen) for one in subpopulation.individuals)
    assert algorithm.history_.best.iloc[-1] == algorithm.best_of_gen.get_pure_fitness()
    assert not algorithm.noisy_


def test_a_constraint_that_is_replaced_or_tightened_takes_effect():
    floor = ek.Equality(lambda one: one.vector[0] - 1, tolerance=0.5)
    subpopulation = floats(constraints=[floor])
    algorithm = run(subpopulation, 30)
    assert algorithm.execute()[0] == pytest.approx(0.5, abs=0.02)
    floor.tolerance, algorithm.max_generation = 0.1, 90
    assert 0.9 <= algorithm.evolve(resume=True).execute()[0] < 0.92
    subpopulation.constraints.append(lambda one: 1.5 - one.vector[1])
    algorithm.max_generation = 150
    assert 1.5 <= algorithm.evolve(resume=True).execute()[1] < 1.55
    subpopulation.constraints, algorithm.max_generation = None, 200
    assert sphere(algorithm.evolve(resume=True).best_of_run_) < 0.1


@pytest.mark.parametrize(
    "options",
    [
        {"evaluator": ek.BatchEvaluator(lambda x: ek.Evaluation(x[:, 0], inequalities=list(x.T)))},
        {"constraints": ek.Inequality(lambda x: list(x.T), batch=True)},
    ],
)
def test_a_list_of_columns_is_not_mistaken_for_rows(options):
    subpopulation = floats(**options)
    subpopulation.population_size = 2
    with pytest.raises(TypeError, match="column_stack"):
        run(subpopulation, noisy=False)
