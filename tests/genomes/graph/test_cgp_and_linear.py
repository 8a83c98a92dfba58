"""Cartesian and linear programs, against naive interpreters of what their individuals show."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import eckity_like as ek
from eckity_like.core.operator import vary
from eckity_like.core.streams import Stream

X = np.random.default_rng(0).uniform(-1, 1, (30, 2))
Y = X[:, 0] * X[:, 1] + X[:, 0]
SYMBOLS = {
    "function_set": ["add", "sub", "sub", "sin", "ifgt0"],
    "terminal_set": ["a", "b", 3],
    "erc_range": (-1.0, 1.0),
}
CREATORS = [ek.CGPCreator, ek.LinearGPCreator]
OPERATORS = {
    ek.CGPCreator: [ek.ActiveGeneMutation, ek.CGPPointMutation, ek.ConstantMutation],
    ek.LinearGPCreator: [ek.LinearCrossover, ek.MacroMutation, ek.MicroMutation, ek.ConstantMutation],
}
small = st.integers(1, 4)
grids = st.builds(ek.CGPCreator, small, st.integers(1, 12), st.none() | small, small)
machines = st.builds(lambda r, o, a, b: ek.LinearGPCreator(o + r - 1, o, a, a + 3 * (b - 1)), *[small] * 4)


@pytest.fixture(autouse=True)
def seeded():
    with Stream(0):
        yield


def naive(program):
    """Run every node, dead or not. Return the outputs, and the nodes that they depend on."""
    variables = {"a": X[:, 0], "b": X[:, 1]}

    def read(operand):
        if isinstance(operand, int):
            return cells[operand]
        return variables[operand] if isinstance(operand, str) else np.full(len(X), operand), set()

    if isinstance(program, ek.LinearProgram):
        cells = {register: (X[:, register % 2], set()) for register in range(10)}
        steps, outputs = program.instructions, range(program.lowered().n_outputs)
    else:
        cells, steps, outputs = {}, [(n, *node) for n, node in enumerate(program.nodes)], program.outputs
    for number, (cell, function, operands) in enumerate(steps):
        columns, sources = zip(*map(read, operands), strict=True)
        cells[cell] = function(*columns), {number}.union(*sources)
    columns, sources = zip(*map(read, outputs), strict=True)
    return np.array(columns), tuple(sorted(set().union(*sources)))


def children_of(operator, genomes):
    operator.start_run()
    return vary(ek.Batch(genomes, False), [operator]).genomes


def evolve(creator, evaluator=None, algorithm=ek.SimpleEvolution, **parts):
    population = ek.Subpopulation(evaluator or ek.RegressionEvaluator(X, Y), creator, population_size=60, **parts)
    return algorithm(population, max_generation=15, random_seed=0).evolve()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(grids | machines)
def test_varied_programs_stay_valid_and_agree_with_a_naive_interpreter(creator):
    genomes = creator.set_params(**SYMBOLS).create_batch(6)
    for operator in OPERATORS[type(creator)] * 2:
        parents, genomes = genomes, children_of(operator(), genomes)
        assert genomes.first_invalid() is None
        results = genomes.programs.outputs(X, np.arange(2)).reshape(6, -1, len(X))
        for row, program in enumerate(genomes):
            outputs, active = naive(program)
            np.testing.assert_allclose(results[row], outputs, atol=1e-9)
            assert program.active == active and program.size() == genomes.sizes()[row] == len(active)
            assert not parents.equivalent_rows(genomes)[row] or (naive(parents[row])[0] == outputs).all()
    assert genomes.from_arrays(genomes.to_arrays()).equal_rows(genomes).all()
    np.testing.assert_allclose(np.reshape(program.execute(X).T, outputs.shape), outputs, atol=1e-9)
    names = {**vars(np), "X": X}
    exec(f"def f(a, b):\n {program.listing()}".replace("\n", "\n ").replace("\n  ", "\n "), names)  # noqa: S102
    listed = names["f"](*X.T)
    for one, expected in zip(listed if isinstance(listed, tuple) else [listed], outputs, strict=True):
        np.testing.assert_allclose(one + 0 * expected, expected, atol=1e-9)


@pytest.mark.parametrize(("creator", "operator"), [(c, o) for c in CREATORS for o in OPERATORS[c]])
def test_the_conformance_checks_pass(creator, operator):
    ek.check_operator(operator(), creator(**SYMBOLS))


def test_nodes_read_exactly_the_columns_within_levels_back():
    genomes = ek.CGPCreator(2, 5, 2, terminal_set=["a"]).create_batch(200)
    for node, reach in {0: [], 3: [0, 1], 8: [4, 5, 6, 7]}.items():
        assert {operand for one in genomes for operand in one.nodes[node].operands} == {"a", *reach}


def test_active_gene_mutation_changes_one_active_gene_and_lets_others_drift():
    parent = ek.CGPCreator(columns=20, terminal_set=["a", "b"]).parse("(a + b) * a")
    parents = ek.Batch.from_individuals([parent] * 700).genomes
    changed = children_of(ek.ActiveGeneMutation(), parents).genes != parents.genes
    active = changed[:, [0, 1, 20]].reshape(700, -1)
    assert (active.sum(axis=1) == 1).all() and (active.sum(axis=0)[:6] > 40).all() and changed[:, 2:20].any()


def test_point_mutation_keeps_its_rate():
    parents = ek.CGPCreator(terminal_set=["a"]).create_batch(200)
    for rate in (0, 0.1, 1):
        changed = children_of(ek.CGPPointMutation(1, rate), parents).genes != parents.genes
        assert changed[:, :100, 0].mean() == pytest.approx(rate * 3 / 4, abs=0.015)


@pytest.mark.parametrize("creator", CREATORS)
def test_constant_mutation_moves_one_active_constant_and_keeps_integers(creator):
    creator = creator(terminal_set=["a", 7], erc_range=(-3, 3))
    parents = ek.Batch.from_individuals([creator.parse("(a + 1) * 2 - 7"), creator.parse("a + 7")] * 30).genomes
    children = children_of(ek.ConstantMutation(), parents)
    assert (children.values != parents.values).sum(axis=(1, 2)).tolist() == [1, 0] * 30
    assert {float(one.execute(a=2)) + 7 for one in children[::2]} == {4, 8, 3, 9}
    assert set(creator.create_batch(50).values.flat) == {*range(-3, 4), 7}


def test_linear_mutations_take_effect_and_crossover_conserves_instructions():
    parents = ek.LinearGPCreator(min_length=2, max_length=12, **SYMBOLS).create_batch(200)
    for operator in (ek.MicroMutation(), ek.MacroMutation(), ek.MacroMutation(insertion_probability=1)):
        assert parents.equivalent_rows(children := children_of(operator, parents)).mean() < 0.1
    assert [len(one.instructions) for one in children] == [len(one.instructions) + 1 for one in parents]
    children = children_of(ek.LinearCrossover(), parents)
    for row in range(0, 200, 2):
        before, after = (Counter(part[row].instructions + part[row + 1].instructions) for part in (parents, children))
        assert before == after
    assert (children.layout.lengths(children.genes) != parents.layout.lengths(parents.genes)).any()


def test_a_child_with_the_same_active_graph_keeps_its_score_and_its_fit():
    parents = evolve(ek.CGPCreator()).population.sub_populations[0].batch
    children = vary(parents.take(np.arange(60)), [ek.CGPPointMutation()])
    kept = children.evaluated & ~children.genomes.equal_rows(parents.genomes)
    assert 5 < kept.sum() < 55
    for child, parent in zip(*(batch.individuals(kept.nonzero()[0]) for batch in (children, parents)), strict=True):
        assert child.scaling and (str(child), child.get_pure_fitness()) == (str(parent), parent.get_pure_fitness())


def test_a_shared_node_runs_once_and_a_dead_one_never():
    calls = []

    def noted(a):
        calls.append(a)
        return a

    program = ek.CGPCreator(columns=3, function_set=[noted], terminal_set=["a"]).parse("a")
    program.nodes, program.outputs = [(noted, ["a"]), (noted, [0]), ("mul", [0, 0])], [2]
    assert program.execute(a=3.0) == 9 and len(calls) == 1


def test_a_long_chain_runs_prints_and_pickles():
    program = ek.CGPCreator(columns=5000, terminal_set=["a"]).parse("a")
    program.nodes, program.outputs = [("neg", ["a"]), *(("neg", [n]) for n in range(4999))], [4999]
    assert pickle.loads(pickle.dumps(program.clone())).execute(a=2) == 2 and "a" in str(program)


@pytest.mark.parametrize("creator", CREATORS)
def test_defaults_solve_a_small_problem_with_odd_column_names(creator):
    frame = pd.DataFrame(X, columns=["n0", "r0 + (b)"])
    algorithm = ek.SimpleEvolution(ek.Subpopulation(ek.RegressionEvaluator(), creator()), max_generation=20)
    assert ek.SKRegressor(algorithm.set_params(random_seed=0)).fit(frame, Y).score(frame, Y) > 1 - 1e-9
    algorithm = ek.SimpleEvolution(ek.Subpopulation(ek.ClassificationEvaluator(), creator()), max_generation=10)
    assert ek.SKClassifier(algorithm.set_params(random_seed=0)).fit(frame, Y > 0).score(frame, Y > 0) > 0.9


@pytest.mark.parametrize("creator", CREATORS)
def test_size_objective_local_search_and_python_functions(creator):
    front = evolve(creator(), ek.SizeObjective(ek.RegressionEvaluator(X, Y)), ek.NSGA2Evolution).pareto_front_
    assert len(front) > 1 and all(one.get_pure_fitness()[1] == one.size() for one in front)
    mine = creator(function_set=["add", np.tanh, lambda a, b: a * b], bloat_weight=0.01)
    best = evolve(mine, operators_sequence=[ek.LocalSearch(steps=2)]).best_of_run_
    assert best.get_pure_fitness() == pytest.approx(np.mean((best.execute(X) - Y) ** 2), abs=1e-12)
    assert best.get_augmented_fitness() == pytest.approx(best.get_pure_fitness() + 0.01 * best.size())


@pytest.mark.parametrize("creator", CREATORS)
def test_seeds_are_formulas_or_programs_of_another_run_and_keep_their_attributes(creator):
    other = creator(function_set=["mul", "add"], terminal_set=["x0", "x1"]).parse("x0 * x1 + x0")
    other.note = ["mine"]
    for seed in ("x0 * x1 + x0", other):
        population = ek.Subpopulation(ek.RegressionEvaluator(X, Y), creator(), individuals=[seed])
        best = ek.OnePlusLambda(population, max_generation=5, random_seed=0).evolve().best_of_run_
        assert best.formula(scaled=False) == "x0 * x1 + x0"
    assert population.individuals[0].note == ["mine"]
    assert creator(n_outputs=3, **SYMBOLS).parse(["b", "2 * 3", "a - b"]).execute(a=1, b=5).tolist() == [5, 6, -4]
    for wrong in (["x0", "x1"], "x7", "x0" + " + x0" * 200, ek.Tree.parse("x0")):
        with pytest.raises(ValueError, match=r"individuals\[0\] is invalid"):
            evolve(creator(), individuals=[wrong])


def test_an_edit_takes_effect_and_an_invalid_one_changes_nothing():
    subpopulation = evolve(ek.CGPCreator(columns=3, levels_back=1)).population.sub_populations[0]
    program = subpopulation.individuals[0]
    program.nodes, program.outputs = [("add", ["x0", 0.25]), ("neg", [0]), ("neg", [1])], [0]
    assert program.scaling is None and not subpopulation.batch.evaluated[0]
    wrong = [("neg", [0]), ("neg", [2]), ("neg", [-1]), ("neg", ["z"]), ("neg", [np.nan]), ("neg", [1, 1]), (len, [1])]
    for node in wrong:
        with pytest.raises(ValueError):
            program.nodes = [*program.nodes[:2], node]
    assert str(subpopulation.batch.genomes[0]) == str(program) == "x0 + 0.25"
    linear = ek.LinearGPCreator(terminal_set=["a"]).parse("a")
    for instructions in ([], [(4, "neg", ["a"])], [(0, "neg", [4])], [(0, "neg", ["a"])] * 51):
        with pytest.raises(ValueError):
            linear.instructions = instructions


@pytest.mark.parametrize(
    ("creator", "name", "value"),
    [
        *[(c, *bad) for c in CREATORS for bad in [("terminal_set", {"x0": float}), ("terminal_set", [1.0])]],
        *[(c, *bad) for c in CREATORS for bad in [("function_set", []), ("n_outputs", 0), ("n_outputs", 10**12)]],
        *[(ek.CGPCreator, *bad) for bad in [("rows", 0), ("columns", 10**12), ("levels_back", 0)]],
        *[(ek.LinearGPCreator, *bad) for bad in [("n_registers", 0), ("max_length", 10**12), ("init_length", 3)]],
    ],
)
def test_wrong_parameters_are_refused_by_name(creator, name, value):
    with pytest.raises(ValueError, match=name):
        evolve(creator(**{name: value}))


@pytest.mark.parametrize(
    ("creator", "operator"),
    [
        (ek.CGPCreator, ek.MacroMutation),
        (ek.CGPCreator, ek.SubtreeMutation),
        (ek.LinearGPCreator, ek.ActiveGeneMutation),
        (ek.HalfCreator, ek.ConstantMutation),
    ],
)
def test_operators_of_other_genomes_are_refused(creator, operator):
    with pytest.raises(ValueError, match="works on"):
        evolve(creator(), operators_sequence=[operator()])


@pytest.mark.parametrize("creator", CREATORS)
def test_the_built_in_evaluators_take_several_outputs(creator):
    best = evolve(creator(n_outputs=2), algorithm=ek.OnePlusLambda).best_of_run_
    assert len(best.scaling) == 3
    assert best.get_pure_fitness() == pytest.approx(np.mean((best.execute(X) - Y) ** 2), abs=1e-12)
