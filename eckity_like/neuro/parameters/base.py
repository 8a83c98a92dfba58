"""What the evaluators of weights share."""

from typing import Any, ClassVar

from overrides import override

from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.genomes.vector.individuals import Vector
from eckity_like.neuro.parameters.genome import WeightCreator


class WeightEvaluator(SimpleIndividualEvaluator):
    """An evaluator that builds a network from its parameters, and offers that network's creator."""

    # The parameters that the network is built from.
    _built_from: ClassVar[tuple[str, ...]]
    _built: tuple[list[Any], Any] | None = None

    @property
    def n_weights(self) -> int:
        """The number of genes."""
        return len(self._network.bounds)

    @override
    def default_creator(self) -> WeightCreator:
        return WeightCreator(self._network)

    @override
    def start_run(self) -> None:
        # The user may have trained or frozen a module since the last run.
        self._built = None
        _ = self._network
        super().start_run()

    @property
    def _network(self) -> Any:
        sources = [getattr(self, name) for name in self._built_from]
        if self._built is None or any(now is not then for now, then in zip(sources, self._built[0], strict=True)):
            self._built = sources, self._build_network()
        return self._built[1]

    def _as_runnable(self, individual: Any) -> Any:
        """Give the network to a vector that came from a creator of the user's choice."""
        is_plain = type(individual).execute is Vector.execute
        return self.default_creator().as_seed(individual.vector) if is_plain else individual

    def _build_network(self) -> Any:
        """Check the parameters, and return the `Network`."""
        raise NotImplementedError
