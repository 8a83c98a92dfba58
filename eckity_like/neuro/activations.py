"""Coevolution of a network's activation functions (Lapid and Sipper, 2022)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from overrides import override

from eckity_like.algorithms.cooperative import CooperativeCoevolution
from eckity_like.core.algorithm import Algorithm
from eckity_like.core.checks import check_callable, refuse
from eckity_like.core.extras import import_extra
from eckity_like.core.subpopulation import Subpopulation
from eckity_like.genomes.cgp.creator import CGPCreator
from eckity_like.neuro.export import to_torch
from eckity_like.neuro.search import Design, NetworkSearchClassifier, Space
from eckity_like.programs.primitives import BY_NAME
from eckity_like.selection.ranked import TournamentSelection

_FROM_TORCH = "relu leaky_relu elu hardshrink softshrink hardtanh hardswish gelu silu selu mish softplus sigmoid"
# The published set, less CELU, which equals ELU, and RReLU, which is random.
_DEFAULT_FUNCTIONS = ("max", "min", "add", "sub", "mul", "tanh", *_FROM_TORCH.split()[:7])
_FAMILY = 5  # a parent and four children
# Functions that agree here are taken to be one: relu(relu(x)) is not trained again after relu(x).
_PROBE = np.concatenate([[0], *(sign * np.geomspace(1e-4, 1e3, 500) for sign in (-1, 1))])


class Activations(NamedTuple):
    """What a network factory gets: modules for after the first layer, the middle ones, and the last hidden one."""

    input: Any
    hidden: Any
    output: Any


@dataclass(frozen=True)
class TorchFunction:
    """A function of ``torch.nn.functional`` as a primitive. It also takes arrays, so that ``execute`` works."""

    name: str

    @property
    def __name__(self) -> str:
        return self.name

    def __call__(self, x: Any) -> Any:
        """Apply the function to a tensor, an array or a number."""
        torch = import_extra("torch", "torch", self.name)
        function = getattr(torch.nn.functional, self.name)
        return function(x) if torch.is_tensor(x) else function(torch.from_numpy(np.array(x, float))).numpy()


class ActivationSearchClassifier(NetworkSearchClassifier):
    """Coevolves three activation functions for a network of yours, and trains it with the best three.

    Each is a 5 by 5 Cartesian program. They take turns, and in a turn four mutants of one are tried beside the
    other two.

    Parameters
    ----------
    network : callable, optional
        ``network(activations, shape, n_classes)`` returns a new ``torch.nn.Module`` that gives a logit for each
        class. ``activations`` has the modules ``input``, ``hidden`` and ``output``, and ``shape`` is a sample's:
        ``(columns,)`` or ``(channels, height, width)``. By default three dense layers of 64 units.
    function_set : list, optional
        Built-in primitives, your own functions of tensors, and the names relu, leaky_relu, elu, hardshrink,
        softshrink, hardtanh, hardswish, gelu, silu, selu, mish, softplus and sigmoid. By default the first seven
        of those, with max, min, add, sub, mul and tanh.
    initial_function : str or callable, default="relu"
        What all three start as. It joins the function set.
    max_trainings, max_time, trainer, refit, validation_fraction, strategy, channel_axis, device, progress, random_state
        As in `NetworkSearchClassifier`.

    Attributes
    ----------
    activations_ : dict from str to CartesianProgram
        The winner's ``"input"``, ``"hidden"`` and ``"output"`` functions of ``x``, as far as the network uses them.
    """

    def __init__(
        self,
        network: Callable[..., Any] | None = None,
        *,
        function_set: Sequence[Any] | None = None,
        initial_function: Any = "relu",
        max_trainings: int | None = 30,
        max_time: float | None = None,
        trainer: Callable[..., Any] | None = None,
        refit: Any = True,
        validation_fraction: float = 0.2,
        strategy: str = "evolution",
        channel_axis: int | None = None,
        device: Any = "cpu",
        progress: bool | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            max_trainings, max_time, trainer, refit, validation_fraction, strategy, channel_axis, device,
            progress, random_state,
        )  # fmt: skip
        self.network = network
        self.function_set = function_set
        self.initial_function = initial_function

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_callable(self, "network")
        if hasattr(self.network, "state_dict") and not isinstance(self.network, type):
            refuse(self, "network", "a function (activations, shape, n_classes) that builds a module", self.network)
        if not isinstance(self.function_set, list | tuple | None):
            refuse(self, "function_set", "a list of functions or their names", self.function_set)

    @override
    def _space(self, trials: Any) -> Space:
        given = _DEFAULT_FUNCTIONS if self.function_set is None else self.function_set
        named = {**BY_NAME, **{name: TorchFunction(name) for name in _FROM_TORCH.split()}}
        *functions, initial = (named.get(f, f) if isinstance(f, str) else f for f in [*given, self.initial_function])
        for function in (*functions, initial):
            if not callable(function):
                wanted = f"functions, names of built-in primitives, or among: {_FROM_TORCH.replace(' ', ', ')}"
                refuse(self, "function_set and initial_function", wanted, function)
        functions += [initial] * (initial not in functions)
        creator = CGPCreator(5, 5, 5, function_set=functions, terminal_set=["x"])
        calls = {s.value: f"{s.name}({', '.join('x' * len(s.takes))})" for s in creator.primitive_set().functions}
        if not calls[initial].endswith("(x)"):
            refuse(self, "initial_function", "a function of one argument", self.initial_function)
        # A function that cannot take tensors is refused now, and not when a mutation first picks it.
        for call in calls.values():
            to_torch(creator.parse(call))
        return _ActivationSpace(creator, calls[initial], self.network or _dense_network, trials)


class _ActivationSpace(Space):
    def __init__(self, creator: CGPCreator, initial: str, factory: Callable[..., Any], trials: Any) -> None:
        self.creator, self.initial, self.factory, self.trials = creator, initial, factory, trials
        # Networks that differ only in a function that they never call are the same.
        called: set[str] = set()
        modules = Activations(*map(_module, self.first()))
        for slot, module in modules._asdict().items():
            module.register_forward_pre_hook(lambda *_, slot=slot: called.add(slot))
        trials.build(partial(factory, modules, trials.shape, trials.n_classes))
        self.slots = [slot for slot in Activations._fields if slot in called]
        if not self.slots:
            raise ValueError("The network calls none of the activations that it was given, so nothing can evolve.")
        if self.design(self.first()) is None:
            raise ValueError(f"initial_function is constant, so {initial} would pass nothing on.")

    @override
    def draw(self) -> Any:
        return list(self.creator.create_batch(3))

    @override
    def first(self) -> Any:
        return [self.creator.parse(self.initial) for _ in range(3)]

    @override
    def evolution(self, first: Any, seed: int) -> Algorithm:
        # One elite, and a tournament of everyone, make each subpopulation a (1 + 4) strategy.
        parts = [
            Subpopulation(
                None,
                self.creator,
                selection_methods=[TournamentSelection(_FAMILY, replace=False)],
                population_size=_FAMILY,
                individuals=[program] * _FAMILY,
            )
            for program in first
        ]
        return CooperativeCoevolution(parts, noisy=False, random_seed=seed)

    @override
    def design(self, individual: Any) -> Design | None:
        import torch

        programs = Activations(*(program.clone() for program in individual))
        used = {slot: getattr(programs, slot) for slot in self.slots}
        curves = [_module(program)(torch.tensor(_PROBE)).float() + 0.0 for program in used.values()]
        if any((curve == curve[0]).all() for curve in curves):
            return None  # a constant passes nothing on
        return Design(
            b"".join(curve.detach().numpy().tobytes() for curve in curves),
            lambda: self.factory(Activations(*map(_module, programs)), self.trials.shape, self.trials.n_classes),
            {slot: str(program) for slot, program in used.items()},
            {"activations_": used},
        )


def _module(program: Any) -> Any:
    # Some devices cannot hold float64.
    return to_torch(program, elementwise=True).float()


def _dense_network(activations: Activations, shape: tuple[int, ...], n_classes: int) -> Any:
    from torch import nn

    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(prod(shape), 64), activations.input,
        nn.Linear(64, 64), activations.hidden,
        nn.Linear(64, 64), activations.output,
        nn.Linear(64, n_classes),
    )  # fmt: skip
