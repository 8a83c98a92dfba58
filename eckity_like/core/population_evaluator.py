"""The step in which a generation is scored."""

from eckity_like.core.candidates import Candidates
from eckity_like.core.component import Component
from eckity_like.core.streams import borrowed_globals
from eckity_like.core.workers.dispatcher import Dispatcher


class SimplePopulationEvaluator(Component):
    """Scores each subpopulation's candidates with that subpopulation's evaluator."""

    def evaluate_candidates(self, candidates: Candidates, dispatcher: Dispatcher) -> None:
        """Score and record the candidates. Override this to act before or after a generation is scored."""
        # What a subclass draws afterwards must not depend on where the evaluations ran.
        with borrowed_globals():
            dispatcher.score(candidates.requests)
