"""A function of a PyTorch module as a fitness, with the module's parameters as the genome."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from overrides import override

from eckity_like.core.checks import refuse
from eckity_like.core.evaluator import read_scores
from eckity_like.core.extras import import_extra
from eckity_like.core.fitness import Evaluation
from eckity_like.core.recipe import Recipe
from eckity_like.core.streams import common_seed, fresh_seed
from eckity_like.genomes.vector.crossovers import UniformCrossover
from eckity_like.neuro.parameters.base import WeightEvaluator
from eckity_like.neuro.parameters.genome import WeightMutation


def module_network(owner: Any, gain: float) -> Any:
    """Return the `ModuleNetwork` of an evaluator that has a ``module``, ``bounds`` and a ``device``."""
    import_extra("torch", "torch", f"{type(owner).__name__} with a module")
    from eckity_like.neuro.parameters.module import ModuleNetwork

    return ModuleNetwork(owner, gain)


class ModuleEvaluator(WeightEvaluator):
    """Evolves the trainable parameters of a ``torch.nn.Module``, for a fitness that needs no gradient.

    The genes are the parameters in the order of ``module.parameters()``, without the frozen ones. The first
    individual has the module's own values, and the module itself is never changed.

    Parameters
    ----------
    module : torch.nn.Module
        The network.
    function : callable
        Takes a copy of the module with an individual's parameters, in evaluation mode and with gradients off.
        It returns the fitness: a number or a tensor, one per objective, or an `Evaluation`.
    higher_is_better : bool or sequence of bool, optional
        The direction of its scores, or of each objective. By default the subpopulation's.
    bounds : (low, high), optional
        For every parameter, and they must hold the module's own values. By default ``5 / sqrt(fan-in)`` either
        side of zero, or twice the tensor's largest value if that is more.
    device : str or torch.device, optional
        Where the copies live. By default where the module does.
    rows_per_call : int, default=4
        How many individuals a worker scores at a time.
    """

    _built_from = ("module", "bounds", "device")

    def __init__(
        self,
        module: Any,
        function: Callable[[Any], Any],
        higher_is_better: bool | Sequence[bool] | None = None,
        *,
        bounds: tuple[float, float] | None = None,
        device: Any = None,
        rows_per_call: int = 4,
    ) -> None:
        self.module = module
        self.function = function
        self.higher_is_better = higher_is_better
        self.bounds = bounds
        self.device = device
        self.rows_per_call = rows_per_call

    def fitted_module(self, individual: Any) -> Any:
        """Return a new copy of the module, in evaluation mode, with the parameters of ``individual``."""
        return self._network.fitted(self._network.weights_of(individual))

    @override
    def evaluate_batch(self, genomes: Any) -> Any:
        network, results, common = self._network, [], common_seed()
        for weights in network.matrix_of(genomes):
            # Without a common seed the call is either a trial of its own, or is made again if it draws.
            seed = common or (int(self.rng.integers(2**63)) if self.confirmations else fresh_seed())
            with network.loaded(weights[None]) as (module,), network.seeded(seed) as drew:
                results.append(_without_tensors(network.score(self.function, module, weights)))
                if drew():
                    self.rng.random()  # this is how a run learns of noise
        scores = read_scores(results, len(results), self, "function")
        return Evaluation(scores.objectives, details=scores.details)

    @override
    def default_recipe(self) -> Recipe:
        # Finer steps than a policy needs: they refine a trained network.
        return Recipe([UniformCrossover(0.9), WeightMutation(least=1e-4)], population_size=50)

    @override
    def start_run(self) -> None:
        super().start_run()
        if not callable(self.function):
            refuse(self, "function", "a function of the module", self.function)

    @override
    def _build_network(self) -> Any:
        return module_network(self, gain=5)


def _without_tensors(result: Any) -> Any:
    """Turn tensors into numbers, from any device and dtype."""
    if isinstance(result, Evaluation):
        return replace(result, **_without_tensors(vars(result)))
    if isinstance(result, dict):
        return {name: _without_tensors(value) for name, value in result.items()}
    if isinstance(result, (list, tuple)):
        return list(map(_without_tensors, result))
    return result.tolist() if hasattr(result, "tolist") else result
