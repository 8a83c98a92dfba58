import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

import eckity_like as ek

torch = pytest.importorskip("torch")
nn = torch.nn
X = torch.linspace(-1, 1, 12).reshape(6, 2) ** 3


def awkward():
    """A frozen layer, a tied weight, buffers and dropout."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        net = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2), nn.Linear(2, 2), nn.Dropout(), nn.Linear(2, 2))
    net[0].requires_grad_(False)
    net[4].weight = net[2].weight
    return net


def error(net):
    return (net(X) - X).square().mean()


def run(evaluator, algorithm=ek.SimpleEvolution, **options):
    return algorithm(ek.Subpopulation(evaluator, population_size=8), random_seed=0, **{"max_generation": 4} | options)


def test_a_line_is_fitted():
    y = X[:, :1] * 2 - 1
    evaluator = ek.ModuleEvaluator(nn.Linear(1, 1), lambda net: (net(X[:, :1]) - y).square().mean())
    algo = run(evaluator, ek.CMAES, max_generation=45).evolve()
    assert algo.execute() == pytest.approx([2, -1], abs=1e-3) and not algo.noisy_
    assert torch.equal(algo.execute(X[:, :1]), evaluator.fitted_module(algo.best_of_run_)(X[:, :1]))


def test_only_trainable_parameters_evolve_and_the_module_is_left_alone():
    net = awkward()
    before, state = copy.deepcopy(net.state_dict()), torch.get_rng_state()
    evaluator = ek.ModuleEvaluator(net, error)
    algo = run(evaluator)
    assert algo.ask()[0].vector == torch.cat([p.ravel() for p in net.parameters() if p.requires_grad]).tolist()
    fitted = evaluator.fitted_module(algo.evolve().best_of_run_)
    assert evaluator.n_weights == 4 + 6 + 2 and fitted[4].weight is fitted[2].weight and not fitted.training
    assert torch.equal(fitted[0].weight, net[0].weight) and not fitted[0].weight.requires_grad
    assert error(fitted).item() == algo.best_of_run_.get_pure_fitness() < error(copy.deepcopy(net).eval())
    assert net.training and all(torch.equal(value, before[name]) for name, value in net.state_dict().items())
    assert torch.equal(state, torch.get_rng_state())


def test_what_a_fitness_does_to_its_copy_reaches_no_other_individual():
    def meddle(net):
        score = error(net)
        net[1].train()(X)
        net[0].weight.zero_()
        net[1].running_var = net[1].running_var * 2
        return score

    clean, meddled = (run(ek.ModuleEvaluator(awkward(), function)).evolve() for function in (error, meddle))
    assert meddled.history_.equals(clean.history_)


def test_a_fitness_that_draws_from_torch_is_noisy_and_fixed_by_the_seed():
    def sampled(net):
        return (net(torch.randn(4, 2)) - 1).square().mean()

    state = torch.get_rng_state()
    first = run(ek.ModuleEvaluator(awkward(), sampled)).evolve()
    assert first.noisy_ and torch.equal(state, torch.get_rng_state())
    torch.rand(1)
    assert run(ek.ModuleEvaluator(awkward(), sampled, rows_per_call=3)).evolve().history_.equals(first.history_)


def test_threads_and_checkpoints_change_nothing(tmp_path):
    whole, path = run(ek.ModuleEvaluator(awkward(), error)).evolve(), tmp_path / "run.ckpt"
    run(ek.ModuleEvaluator(awkward(), error), max_generation=2, checkpoint=path).evolve()
    rest = run(ek.ModuleEvaluator(awkward(), error), checkpoint=path, max_workers=2, executor="thread")
    assert rest.evolve(resume=True).history_.equals(whole.history_)
    assert torch.equal(pickle.loads(pickle.dumps(rest.best_of_run_)).execute(X), whole.execute(X))


def test_islands_exchange_parameters_unless_what_is_frozen_differs():
    def islands(*nets):
        return ek.IslandModel([ek.SimpleEvolution(ek.Subpopulation(ek.ModuleEvaluator(net, error))) for net in nets])

    other = awkward()
    assert len(islands(awkward(), other).ask()) == 100
    other[0].weight.zero_()
    with pytest.raises(ValueError, match="same rules"):
        islands(awkward(), other).start()


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.complex64])
def test_dtypes_are_kept(dtype):
    evaluator = ek.ModuleEvaluator(nn.Linear(2, 1, dtype=dtype), lambda net: net(X.to(dtype)).abs().sum())
    best = run(evaluator).evolve().best_of_run_
    fitted = evaluator.fitted_module(best)
    assert fitted.weight.dtype == dtype and evaluator.function(fitted).item() == best.get_pure_fitness()
    assert evaluator.n_weights == (6 if dtype.is_complex else 3)


def test_copies_live_on_the_device_and_stay_tied():
    net = awkward()
    fitted = ek.ModuleEvaluator(net, error, device="meta").fitted_module([0.0] * 12)
    assert {value.device.type for value in fitted.state_dict().values()} == {"meta"}
    assert fitted[4].weight is fitted[2].weight and net[2].weight.device.type == "cpu"


def test_objectives_and_evaluations_may_hold_tensors():
    def both(net):
        return ek.Evaluation((error(net), net[2].weight.abs().sum()), behaviour=net[4].bias)

    best = run(ek.ModuleEvaluator(awkward(), both), ek.NSGA2Evolution).evolve().best_of_run_
    assert len(best.get_pure_fitness()) == 2
    assert best.fitness.details["behaviour"] == pytest.approx(best.vector[-2:])


def test_a_module_is_a_policy():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        cart = ek.GymEvaluator("CartPole-v1", module=nn.Linear(4, 2), max_steps=100, confirm_episodes=16)
    best = run(cart, max_generation=3).evolve().best_of_run_
    assert cart.play(best, random_seed=0).mean() > 90
    observations = np.random.default_rng(0).normal(0, 0.1, (20, 4)).astype(np.float32)
    expected = cart.fitted_module(best)(torch.tensor(observations)).argmax(dim=1).tolist()
    assert list(map(pickle.loads(pickle.dumps(cart.policy(best))), observations)) == expected


def test_a_module_and_the_perceptron_agree_on_discrete_observations():
    def lake():
        return gym.make("FrozenLake-v1", desc=["SF", "FG"])

    table = np.random.default_rng(1).normal(size=(5, 4))
    ours = ek.GymEvaluator(lake, max_steps=4).play(table.ravel(), 40, 0)
    theirs = ek.GymEvaluator(lake, module=nn.Linear(4, 4), max_steps=4).play([*table[:4].T.flat, *table[4]], 40, 0)
    assert ours.tolist() == theirs.tolist() and 0 < ours.mean() < 1


@pytest.mark.parametrize(
    ("evaluator", "message"),
    [
        (ek.ModuleEvaluator(nn.Linear, error), "an instance"),
        (ek.ModuleEvaluator(nn.LazyLinear(2), error), "lazy"),
        (ek.ModuleEvaluator(nn.ReLU(), error), "nothing to evolve"),
        (ek.ModuleEvaluator(awkward(), "mse"), "function"),
        (ek.GymEvaluator("CartPole-v1", module=nn.Linear(3, 2)), r"shape \(2, 4\)"),
        (ek.GymEvaluator("CartPole-v1", module=nn.Linear(4, 1)), "2 numbers for each"),
        (ek.GymEvaluator("CartPole-v1", 8, module=nn.Linear(4, 2)), "hidden"),
    ],
)
def test_mistakes_are_refused_at_the_start(evaluator, message):
    with pytest.raises(ValueError, match=message):
        run(evaluator).start()


@pytest.mark.parametrize("algorithm", [ek.SimpleEvolution, ek.CMAES, ek.NaturalES])
def test_a_function_of_the_original_module_is_refused(algorithm):
    net = nn.Linear(2, 2)
    with pytest.raises(ValueError, match="not the copy"):
        run(ek.ModuleEvaluator(net, lambda module: error(net)), algorithm).evolve()


def test_a_function_may_use_the_original_beside_the_copy():
    net = nn.Linear(2, 2)
    for function in (
        lambda module: error(net) + error(module),
        lambda module: error(net) + module.weight.detach().numpy().sum(),
        lambda module: error(net) + torch.cat(tensors=[module.bias]).sum(),
        lambda module: error(net) + error(copy.deepcopy(module)),
    ):
        assert run(ek.ModuleEvaluator(net, function), max_generation=0).evolve().n_evaluations_ == 8


def test_bounds_must_hold_the_module():
    net = nn.Linear(2, 2)
    nn.init.ones_(net.weight)
    evaluator = ek.ModuleEvaluator(net, lambda module: -module.weight.sum(), bounds=(-0.1, 0.1))
    with pytest.raises(ValueError, match="Widen bounds"):
        run(evaluator).evolve()
    for parameter in net.parameters():
        parameter.data.clamp_(-0.1, 0.1)  # in float32, that is a little over 0.1
    assert run(evaluator).evolve().best_of_run_.get_pure_fitness() == -net.weight.sum().item()
