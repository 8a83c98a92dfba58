"""Programs as torch modules agree with execute, and have the right gradients."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import eckity_like as ek
from eckity_like.programs.primitives import PRIMITIVES

torch = pytest.importorskip("torch")

X = np.random.default_rng(0).uniform(-2, 2, (40, 3))
Y = X[:, 0] * X[:, 1] + 3
SYMBOLS = {"function_set": ["add", "mul", "aq", "f_div", "f_log", "f_sqrt", "max", "ifgt0"], "erc_range": (-2.0, 2.0)}
CREATORS = {
    "tree": lambda: ek.HalfCreator(**SYMBOLS),
    "multi-tree": lambda: ek.MultiTreeCreator(ek.HalfCreator(**SYMBOLS), (1, 3)),
    "cgp": lambda: ek.CGPCreator(columns=20, n_outputs=2, **SYMBOLS),
    "linear": lambda: ek.LinearGPCreator(**SYMBOLS),
    "grammar": lambda: ek.GrammarCreator("<e> ::= (<e> * <e>) | sin(<e>) | <variable> | <constant>", erc_range=(1, 3)),
}


def assert_gives(module, table, expected):
    np.testing.assert_allclose(module(torch.tensor(table)).detach(), expected, 1e-8, 1e-10, strict=True)


def call_of(primitive):
    names = list("abcd"[: primitive.arity])
    return ek.Tree.parse(f"{primitive.name}({', '.join(names)})", terminal_set=names)


@pytest.mark.parametrize("primitive", PRIMITIVES, ids=repr)
def test_every_primitive_agrees_at_its_edges_with_finite_gradients(primitive):
    tree, edges = call_of(primitive), [-2.5, -1e-3, 0, 1e-200, 0.002, 1, 3, np.inf, np.nan]
    table = np.array(list(itertools.product(edges, repeat=primitive.arity)))
    assert_gives(module := ek.to_torch(tree), table, tree.execute(table))
    for dtype in (torch.float32, torch.float64):
        result = module(inputs := torch.tensor(table, dtype=dtype, requires_grad=True))
        assert result.dtype == dtype
        if primitive.derivatives:
            assert torch.autograd.grad(result.sum(), inputs)[0].isfinite().all()
    if primitive.derivatives:
        assert torch.autograd.gradcheck(
            module, torch.tensor([[0.7, 1.3, 0.4, 2]])[:, : primitive.arity].double().requires_grad_()
        )
    assert module.to("meta")(torch.empty(5, primitive.arity, device="meta")).is_meta


@pytest.mark.parametrize("kind", CREATORS)
def test_every_kind_of_program_agrees_with_and_without_its_scaling(kind):
    subpopulation = ek.Subpopulation(ek.RegressionEvaluator(X, Y), CREATORS[kind](), population_size=15)
    algo = ek.SimpleEvolution(subpopulation, max_generation=1, random_seed=0).evolve()
    assert algo.best_of_run_.scaling is not None
    assert_gives(pickle.loads(pickle.dumps(ek.to_torch(algo, trainable=True))), X, algo.execute(X))
    for program in subpopulation.individuals:
        program.fitness.details = {}
        assert_gives(ek.to_torch(program), X, program.execute(X))


@pytest.mark.parametrize(
    ("model", "target", "method"),
    [
        (ek.SymbolicRegressor(max_evaluations=200), Y, "predict"),
        (ek.SymbolicRegressor(max_evaluations=200), X[:, :2] + 1, "predict"),
        (ek.SyRBo(2, ek.PlainGPRegressor(10, 2)), Y, "predict"),
        (
            ek.SKRegressor(ek.SimpleEvolution(ek.Subpopulation(ek.RegressionEvaluator()), max_generation=1)),
            Y,
            "predict",
        ),
        (ek.SymbolicClassifier(max_evaluations=50, max_terms=4), Y > 3, "predict_logits"),
        (ek.CartesianClf(generations=5), Y > 3, "predict_logits"),
        (ek.SymbolicTransformer(2, generations=1), Y, "transform"),
    ],
)
def test_estimators(model, target, method):
    with pytest.raises(NotFittedError):
        ek.to_torch(model)
    frame = pd.DataFrame(X, columns=["x2", "a b", "x0"])
    module = ek.to_torch(model.set_params(random_state=0).fit(frame, target))
    assert_gives(module, X, expected := getattr(model, method)(frame))
    np.testing.assert_allclose(module(**{name: torch.tensor(frame[name].to_numpy()) for name in frame}), expected, 1e-8)
    with pytest.raises(ValueError, match="4 columns"):
        module(torch.zeros(2, 4))


def test_a_pole_in_one_row_leaves_the_other_rows_gradient_of_a_constant():
    module = ek.to_torch(ek.Tree.parse("f_div(2.0, x) + ifgt0(x, 3.0 * log(x), x)"), trainable=True)
    module(x=(x := torch.tensor([0, 4.0], requires_grad=True))).sum().backward()
    assert module.constants.grad.tolist() == pytest.approx([1 / 4, math.log(4)])
    assert x.grad.tolist() == pytest.approx([1, -2 / 16 + 3 / 4])


def test_second_derivatives_and_function_transforms():
    module, x = ek.to_torch(ek.Tree.parse("x * x * x + f_div(1, x)"), elementwise=True), torch.tensor([0, 2.0])
    curvature = torch.func.vmap(torch.func.grad(torch.func.grad(module)))(x)
    assert curvature.tolist() == pytest.approx([0, 12 + 2 / 8])


def test_constants_train_only_on_request_and_the_program_stays():
    tree, x = ek.Tree.parse("0.5 * x + 0.5"), torch.linspace(-1, 1, 9)
    assert not list(ek.to_torch(tree).parameters())
    module = ek.to_torch(tree, trainable=True, elementwise=True)
    for _ in range(60):
        module.constants.data -= 0.4 * torch.autograd.grad(((module(x) - 3 * x + 2) ** 2).mean(), module.constants)[0]
    assert module.constants.tolist() == pytest.approx([3, -2], abs=1e-4)
    assert str(tree) == "0.5 * x + 0.5"


@pytest.mark.parametrize("formula", ["x", "2.0", "2.0 + 1.0"])
def test_a_result_is_whole_and_shares_no_memory(formula):
    tree, x = ek.Tree.parse(formula, terminal_set=["x"]), torch.ones(2, 3, dtype=torch.float64)
    module = ek.to_torch(tree, elementwise=True)
    module(x).zero_()
    np.testing.assert_array_equal(module(x), tree.execute(x=np.ones((2, 3))), strict=True)


def test_integers_do_not_wrap_and_a_long_chain_pickles():
    assert ek.to_torch(ek.Tree.parse("x0 * x0"))(torch.tensor([[200]], dtype=torch.uint8)).tolist() == [40_000]
    module = pickle.loads(pickle.dumps(ek.to_torch(ek.Tree.parse("x" + " + x" * 2000))))
    assert module(x=0.1).item() == pytest.approx(200.1, rel=1e-12)


def test_users_functions_get_tensors_truth_values_and_integers():
    def power(a: float, n: int) -> float:
        return math.prod(a for _ in range(n))

    def below(a: float, b: float) -> bool:
        return a < b

    def unless(flag: bool, a: float) -> float:
        return ~flag * a

    tree = ek.Tree.parse("unless(below(x, 0.5), power(x, 3))", [power, below, unless], {"x": float}, float)
    assert_gives(module := ek.to_torch(tree, trainable=True), X[:, :1], tree.execute(X[:, :1]))
    assert module.constants.tolist() == [0.5]


def edits(a):
    a += 1
    return a


@pytest.mark.parametrize(
    "function",
    [lambda a: a.detach().numpy(), lambda a: np.sin(a), lambda a: a if a > 0 else 0, lambda a: a.mean(), edits],
)
def test_a_function_that_cannot_take_tensors_is_refused_by_name(function):
    function.__name__ = "mine"
    with pytest.raises(TypeError, match="mine does not work on tensors"):
        ek.to_torch(ek.Tree.parse("mine(x)", [function]))


def test_mistakes_are_named():
    module = ek.to_torch(tree := ek.Tree.parse("a + b"))
    for call, message in [
        (lambda: ek.to_torch(ek.IntVector(vector=[1])), "not IntVector"),
        (lambda: ek.to_torch(tree, elementwise=True), "one variable"),
        (lambda: module(X[:, :2]), "torch.as_tensor"),
        (lambda: module(torch.ones(2)), "elementwise=True"),
        (lambda: module(a=torch.ones(2)), r"\['b'\]"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
