"""The classifiers that search for activation functions and architectures, and their trainer."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import check_estimator

import eckity_like as ek
from eckity_like.core import clock

torch = pytest.importorskip("torch")
nn = torch.nn

IMAGES, DIGITS = load_digits(n_class=3, return_X_y=True)
IMAGES, DIGITS = IMAGES[:90].reshape(-1, 8, 8).astype(np.uint8), DIGITS[:90]
QUICK = {"max_trainings": 2, "trainer": ek.NetworkTrainer(2, 32), "random_state": 0}
SMALL = {"channels": [2, 4], "kernel_sizes": [3], "n_blocks": (1, 5)}
both = pytest.mark.parametrize(
    "model", [ek.ActivationSearchClassifier(**QUICK), ek.CGPCNNClassifier(**SMALL, **QUICK)], ids=["activations", "cnn"]
)


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def untrained(network, X, y):
    pass


def one_layer(activations, shape, n_classes):
    return nn.Sequential(nn.Flatten(), nn.Linear(np.prod(shape), 8), activations.hidden, nn.Linear(8, n_classes))


def test_scikit_learn_checks():
    trainer = ek.NetworkTrainer(4, 100, 0.1)
    check_estimator(
        ek.ActivationSearchClassifier(one_layer, function_set=[], max_trainings=1, trainer=trainer, refit=False)
    )


@both
def test_it_learns_any_labels_and_returns_a_network_for_raw_images(model):
    labels = np.array(["zero", "one", "two"])[DIGITS]
    model = clone(model).set_params(trainer__epochs=8).fit(IMAGES[:60], labels[:60])
    assert model.score(IMAGES[60:], labels[60:]) > 0.85
    network = pickle.loads(pickle.dumps(model)).network_
    np.testing.assert_allclose(
        network(torch.tensor(IMAGES)).softmax(1).detach(), model.predict_proba(IMAGES), atol=1e-6
    )
    with pytest.raises(ValueError, match=r"shape \(8, 8\)"):
        model.predict(IMAGES[:, :, :7])


@both
def test_a_seed_fixes_the_result_however_the_data_is_held(model):
    def noisy(batch):
        return batch + random.random() + np.random.rand() + torch.rand(1)

    model = clone(model).set_params(trainer__augment=noisy, refit=False)
    states = torch.get_rng_state(), random.getstate(), np.random.get_state()[1:3]
    expected = model.fit(IMAGES, DIGITS).predict_proba(IMAGES)
    np.testing.assert_equal((torch.get_rng_state().numpy(), random.getstate(), np.random.get_state()[1:3]), states)
    for images in (IMAGES.tolist(), torch.tensor(IMAGES / 16), IMAGES[..., None], IMAGES[:, None].astype(">f4")):
        torch.rand(1), random.random(), np.random.rand()
        np.testing.assert_allclose(model.fit(images, pd.Series(DIGITS)).predict_proba(images), expected, atol=1e-5)
    assert not np.allclose(model.set_params(random_state=1).fit(IMAGES, DIGITS).predict_proba(IMAGES), expected)


def test_colours_come_first_and_an_unclear_layout_is_refused():
    seen = []
    model = ek.CGPCNNClassifier(**SMALL, max_trainings=1, trainer=lambda _, X, y: seen.append(X), random_state=0)
    colours = np.stack([IMAGES, IMAGES**2, IMAGES * 0], -1)[:, :, 2:5]
    with pytest.raises(ValueError, match="Set channel_axis"):
        model.fit(colours.transpose(0, 2, 1, 3), DIGITS)
    model.fit(colours, DIGITS).set_params(channel_axis=1).fit(np.moveaxis(colours, 3, 1), DIGITS)
    assert [tuple(X.shape) for X in seen[:2]] == [(72, 3, 8, 3), (90, 3, 8, 3)]
    assert torch.allclose(seen[0], seen[2]) and not seen[0][:, 2].any()


@pytest.mark.parametrize("strategy", ["evolution", "random"])
def test_no_architecture_is_trained_twice_or_passes_the_limits(strategy):
    built = []
    model = ek.CGPCNNClassifier(**SMALL, max_parameters=400, max_trainings=15, refit=False, strategy=strategy)
    model.set_params(trainer=lambda network, X, y: built.append(network), random_state=0).fit(IMAGES, DIGITS)
    assert len(built) == len({network.architecture for network in built}) == len(model.history_) == 15
    assert max(sum(weights.numel() for weights in network.parameters()) for network in built) <= 400
    assert model.network_[1] is built[model.best_index_]
    assert model.history_.accuracy[model.best_index_] == model.history_.accuracy.max()


def test_equal_functions_and_unused_ones_cost_no_training(monkeypatch):
    monkeypatch.setattr("eckity_like.neuro.search.MOST_IDLE", 100)
    model = ek.ActivationSearchClassifier(one_layer, function_set=["max"], trainer=untrained, random_state=0)
    # All that max and relu can make is relu(x) and x.
    assert (len(model.fit(IMAGES, DIGITS).history_), model.stop_reason_) == (2, "stalled")
    assert list(model.activations_) == ["hidden"]


def test_each_candidate_changes_one_function_of_the_best_team():
    model = ek.ActivationSearchClassifier(max_trainings=20, trainer=untrained, refit=False, random_state=0)
    history, x = model.fit(IMAGES, DIGITS).history_, np.linspace(-2, 2, 9)
    teams = history[["input", "hidden", "output"]].to_numpy()
    assert teams[0].tolist() == ["relu(x)"] * 3 and all(len(set(column)) > 1 for column in teams.T)
    ranks = history.sort_values(["accuracy", "loss"], ascending=[False, True]).index.to_numpy().argsort()
    assert all((teams[row] != teams[ranks[:row].argmin()]).sum() == 1 for row in range(1, 20))
    for program, module in zip(model.activations_.values(), model.network_[1][2::2], strict=True):
        np.testing.assert_allclose(program.execute(x=x), module(torch.tensor(x)))


def test_it_finds_the_activation_that_a_task_needs():
    def one_unit(activations, shape, n_classes):
        return nn.Sequential(activations.input, nn.Linear(1, n_classes))

    x = np.linspace(-1, 1, 60)[:, None]
    model = ek.ActivationSearchClassifier(one_unit, function_set=["abs", "neg"], trainer=ek.NetworkTrainer(30, 64, 0.5))
    model.set_params(max_trainings=6, random_state=0).fit(x, abs(x[:, 0]) > 0.5)
    assert model.history_.accuracy[0] < 0.85 < model.score(x, abs(x[:, 0]) > 0.5)


def test_failures_rank_last_and_a_bad_refit_is_not_kept():
    calls = []

    def fails_but_once(network, X, y):
        calls.append(network)
        if len(calls) != 2:
            network[1].weight.data.fill_(np.nan)

    model = ek.ActivationSearchClassifier(one_layer, max_trainings=3, trainer=fails_but_once, random_state=0)
    assert (model.fit(IMAGES, DIGITS).best_index_, model.refitted_, model.network_[1]) == (1, False, calls[1])
    with pytest.raises(ValueError, match="finite outputs"):
        model.fit(IMAGES, DIGITS)
    assert not hasattr(model, "network_")


def test_max_time_holds_inside_any_trainer_and_leaves_room_for_the_refit(monkeypatch):
    batches = []
    monkeypatch.setattr(clock, "now", lambda: len(batches))

    def slow(network, X, y):
        ek.NetworkTrainer(5, 100, augment=lambda batch: batches.append(1) or batch)(network, X, y)

    model = ek.ActivationSearchClassifier(one_layer, max_trainings=None, max_time=34, trainer=slow, random_state=0)
    assert (model.fit(IMAGES, DIGITS).stop_reason_, len(model.history_), model.refitted_) == ("max_time", 4, True)
    assert len(batches) <= 34
    batches.clear()
    with pytest.warns(UserWarning, match="ended the first training"):
        model.set_params(max_time=2).fit(IMAGES, DIGITS)
    assert len(batches) == 3 and pickle.dumps(model.network_)


def test_layers_of_the_users_are_left_alone():
    stem = nn.Linear(8, 4)
    before = stem.weight.clone()

    def on_stem(activations, shape, n_classes):
        return nn.Sequential(stem, activations.input, nn.Flatten(), nn.Linear(32, n_classes))

    with torch.no_grad():
        ek.ActivationSearchClassifier(on_stem, **QUICK).fit(IMAGES, DIGITS)
    assert torch.equal(stem.weight, before) and stem.training and stem.weight.grad is None


def test_the_trainer_takes_its_parts_and_never_leaves_one_sample_alone():
    sizes, network = [], nn.Sequential(nn.BatchNorm1d(1), nn.Linear(1, 2))
    X, y, before = torch.arange(9.0)[:, None], torch.arange(9) % 2, network[1].bias.clone()
    trainer = ek.NetworkTrainer(1, 4, 0.1, torch.optim.SGD, lambda logits, y: sizes.append(len(y)) or logits.mean())
    trainer(network, X, y)
    assert sizes == [3, 3, 3]
    assert (before - network[1].bias).tolist() == pytest.approx([0.05 * (1 + 1 / 0.85)] * 2, abs=1e-5)
    assert network[0].running_mean.item() == pytest.approx(4, abs=1e-5)


def test_training_leaves_nothing_on_the_cpu():
    swish = ek.to_torch(ek.Tree.parse("x / (1 + exp(-x))"), trainable=True, elementwise=True)
    network = nn.Sequential(nn.Linear(2, 3), swish).to("meta")
    ek.NetworkTrainer(1)(network, torch.empty(4, 2, device="meta"), torch.empty(4, dtype=torch.long, device="meta"))
    assert swish.constants.grad.is_meta


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"max_trainings": None}, "max_trainings must be an integer"),
        ({"device": "abacus"}, "device must be"),
        ({"device": "meta"}, "device must be"),
        ({"trainer__epochs": 0}, "epochs must be"),
        ({"trainer": ek.NetworkTrainer}, "an instance"),
        ({"trainer": lambda network, X, y: nn.Identity()}, "in place"),
        ({"refit": "yes"}, "refit must be"),
        ({"validation_fraction": 1}, "validation_fraction must be"),
        ({"channel_axis": 1}, "no axis of channels"),
        ({"function_set": ["rleu"]}, "among: relu"),
        ({"function_set": [np.sin]}, "sin does not work on tensors"),
        ({"initial_function": "add"}, "one argument"),
        ({"initial_function": lambda x: 0 * x}, "is constant"),
        ({"network": nn.Linear(1, 1)}, "builds a module"),
        ({"network": lambda *_: None}, "must return a torch.nn.Module"),
        ({"network": lambda *_: nn.Flatten()}, "each of the 3 classes"),
        ({"network": lambda *_: nn.Sequential(nn.Flatten(), nn.Linear(64, 3))}, "calls none"),
        ({"max_parameters": 10}, "the smallest had"),
        ({"n_blocks": (200, 300)}, "Widen"),
        ({"kernel_sizes": [2]}, "odd"),
        ({"channels": 8}, "list of positive integers"),
    ],
)
def test_mistakes_are_named(parameters, message, monkeypatch):
    monkeypatch.setattr("eckity_like.neuro.architectures.MOST_IDLE", 20)
    is_cnn = parameters.keys() <= ek.CGPCNNClassifier().get_params().keys()
    model = (ek.CGPCNNClassifier if is_cnn else ek.ActivationSearchClassifier)(random_state=0)
    with pytest.raises((TypeError, ValueError), match=message):
        model.set_params(**parameters).fit(IMAGES, DIGITS)


def test_a_table_is_no_image():
    with pytest.raises(ValueError, match=r"X.reshape"):
        ek.CGPCNNClassifier().fit(IMAGES.reshape(90, -1), DIGITS)
