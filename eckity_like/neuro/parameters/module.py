"""Moving a vector of weights into copies of a ``torch.nn.Module``."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from overrides import override

from eckity_like.core.arrays import Array
from eckity_like.core.checks import refuse
from eckity_like.neuro.devices import checked_device
from eckity_like.neuro.parameters.genome import Network, check_bounds, weight_limit
from eckity_like.neuro.parameters.spares import Spares
from eckity_like.neuro.parameters.watch import call_watched


class ModuleNetwork(Network):
    """A snapshot of an evaluator's ``module``. The weights are its trainable parameters, a tied one only once."""

    start: Array

    def __init__(self, owner: Any, gain: float) -> None:
        module, given = owner.module, check_bounds(owner)
        if not isinstance(module, torch.nn.Module):
            refuse(owner, "module", "an instance of torch.nn.Module", module)
        if any(map(torch.nn.parameter.is_lazy, module.parameters())):
            raise ValueError("The module has lazy parameters with no shape yet. Call it once on an input first.")
        if not _trainable(module):
            raise ValueError("The module has no parameter with requires_grad=True, so there is nothing to evolve.")
        self.template = _copy_of(module).eval()
        self.template.zero_grad()
        starts = [_genes_view(parameter).detach().cpu().double().numpy().ravel() for parameter in _trainable(module)]
        self.start = np.concatenate(starts)
        if not np.isfinite(self.start).all():
            raise ValueError("The module has a parameter that is NaN or infinite. Initialise it first.")
        if given:
            # In the parameters' own dtype, where a bound may round outwards.
            views = [_genes_view(parameter).detach() for parameter in _trainable(module)]
            if not all(torch.equal(view, view.clamp(*given)) for view in views):
                raise ValueError(
                    f"The search starts from the module's parameters, which run from {self.start.min():g} to "
                    f"{self.start.max():g}, outside bounds={given}. Widen bounds, or first call "
                    f"p.data.clamp_{given} on each p of module.parameters()."
                )
            self.start = self.start.clip(*given)
        fan_ins = {id(p): _fan_in(p, part) for part in module.modules() for p in part.parameters(recurse=False)}
        self.bounds = []
        for parameter, start in zip(_trainable(module), starts, strict=True):
            limit = max(weight_limit(fan_ins[id(parameter)], gain), 2 * float(np.abs(start).max(initial=0)))
            self.bounds += [given or (-limit, limit)] * len(start)
        self.sizes = list(map(len, starts))
        if owner.device is not None:
            _move(self.template, checked_device(owner))
        first = _trainable(self.template)[0]
        self.device, self.dtype = first.device, first.dtype
        self._spares = Spares()

    @property
    def _outline(self) -> Any:
        frozen = [parameter for parameter in self.template.parameters() if not parameter.requires_grad]
        return str(self.template), [tensor.tolist() for tensor in (*frozen, *self.template.buffers())]

    def fitted(self, weights: Array) -> Any:
        """Return a new module with these weights."""
        return _WorkingCopy(self).load(weights)

    @contextmanager
    def loaded(self, matrix: Array) -> Iterator[list[Any]]:
        """Lend a module for each row of weights, with gradients off."""
        with self._spares.borrow(len(matrix), lambda: _WorkingCopy(self)) as copies, torch.no_grad():
            yield [working.load(weights) for working, weights in zip(copies, matrix, strict=True)]

    @contextmanager
    def seeded(self, seed: int) -> Iterator[Callable[[], bool]]:
        """Seed torch's generators for a while. It yields a function that tells whether they have been drawn from."""
        generators = [torch.default_generator]
        if self.device.type == "cuda":
            generators.append(torch.cuda.default_generators[self.device.index])
        before = [generator.get_state() for generator in generators]
        fresh = [generator.manual_seed(seed).get_state() for generator in generators]
        try:
            yield lambda: not all(torch.equal(g.get_state(), state) for g, state in zip(generators, fresh, strict=True))
        finally:
            for generator, state in zip(generators, before, strict=True):
                generator.set_state(state)

    def score(self, function: Callable[[Any], Any], module: Any, weights: Array) -> Any:
        """Call a function of a loaded module. Watching is slow, so only the first individual's call is watched."""
        return call_watched(function, module) if np.array_equal(weights, self.start) else function(module)

    def outputs(self, module: Any, inputs: Array) -> Array:
        """Run a loaded module on a batch of NumPy inputs."""
        with torch.no_grad():
            result = module(torch.tensor(inputs, dtype=self.dtype, device=self.device))
        if not isinstance(result, torch.Tensor):
            raise TypeError(f"As a policy, the module must return one tensor, not a {type(result).__name__}.")
        return np.asarray(result.detach().to("cpu", torch.float64).numpy())

    @override
    def execute(self, weights: Array, /, *args: Any, **inputs: Any) -> Any:
        with self.loaded(weights[None]) as (module,):
            result = module(*args, **inputs)
            # It may be a view of a parameter, which the next borrower overwrites.
            return copy.deepcopy(result)


class _WorkingCopy:
    """A copy of the template, which `load` rids of whatever an earlier evaluation did to its tensors and mode."""

    def __init__(self, network: ModuleNetwork) -> None:
        self.module, self.sizes = _copy_of(network.template), network.sizes
        self.parameters = _trainable(self.module)
        self.buffers = [
            (part, name, buffer)
            for part, original in zip(self.module.modules(), network.template.modules(), strict=True)
            for name, buffer in original.named_buffers(recurse=False)
        ]
        pairs = zip(self.module.parameters(), network.template.parameters(), strict=True)
        self.frozen = [(mine, theirs) for mine, theirs in pairs if not mine.requires_grad]

    def load(self, weights: Array) -> Any:
        with torch.no_grad():
            for parameter, genes in zip(self.parameters, torch.tensor(weights).split(self.sizes), strict=True):
                target = _genes_view(parameter)
                target.copy_(genes.view(target.shape))
                parameter.grad = None
            for mine, theirs in self.frozen:
                mine.copy_(theirs)
        for part, name, buffer in self.buffers:
            setattr(part, name, buffer.clone())
        return self.module.eval()


def _trainable(module: Any) -> list[Any]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def _genes_view(parameter: Any) -> Any:
    return torch.view_as_real(parameter) if parameter.is_complex() else parameter


def _fan_in(parameter: Any, layer: Any) -> int:
    """Return how many inputs a weight's unit has. A bias goes by the weights of its layer."""
    if isinstance(layer, (torch.nn.Embedding, torch.nn.EmbeddingBag)):
        return 1
    is_bias = parameter.ndim < 2 and type(layer).__module__.startswith("torch.nn.")
    return max(math.prod(p.shape[1:]) for p in (layer.parameters(recurse=False) if is_bias else [parameter]))


def _move(module: Any, device: Any) -> None:
    """Move a module, and keep its parameters tied: to some devices, torch makes a new one for each name."""
    names = [(name, id(parameter)) for name, parameter in module.named_parameters(remove_duplicate=False)]
    module.to(device)
    moved: dict[int, Any] = {}
    for name, key in names:
        path, _, leaf = name.rpartition(".")
        setattr(module.get_submodule(path), leaf, moved.setdefault(key, module.get_parameter(name)))


def _copy_of(module: Any) -> Any:
    # torch refuses to copy a computed tensor, such as the weight that weight_norm keeps or a stored activation.
    held = [value for part in module.modules() for value in vars(part).values() if isinstance(value, torch.Tensor)]
    held += module.buffers()
    return copy.deepcopy(module, {id(value): value.detach().clone() for value in held if not value.is_leaf})
