"""The step from one generation to the next."""

from overrides import override

from eckity_like.core.batch import Batch
from eckity_like.core.component import Component, bad_result, chosen_hook, require_hook
from eckity_like.core.population import Population
from eckity_like.core.subpopulation import Subpopulation


class Breeder(Component):
    """Makes the next generation. Override `apply_breed`, or `breed_batch` and perhaps `choose_survivors`.

    Parameters
    ----------
    events : list of str, optional
        Names of further events that it may publish.

    Attributes
    ----------
    several_objectives : bool
        Set it if the breeder is meant for several objectives. Otherwise they are refused.
    """

    several_objectives: bool = False

    def apply_breed(self, population: Population) -> None:
        """Assign new ``individuals`` to each of ``population.sub_populations``."""
        require_hook(self, Breeder, "apply_breed", "breed_batch")
        for subpopulation in population.sub_populations:
            subpopulation.batch = self._run_batch_hook(subpopulation)

    def breed_batch(self, subpopulation: Subpopulation) -> Batch:
        """Return everyone who competes for the next generation. Unevaluated ones are then scored."""
        require_hook(self, Breeder, "apply_breed", "breed_batch")
        return self._run_single_hook(Population([subpopulation]))[0]

    def choose_survivors(self, subpopulation: Subpopulation, contenders: Batch) -> Batch:
        """Return the next generation, out of the scored result of breeding. By default, all of it."""
        return contenders

    def turnover(self, subpopulation: Subpopulation) -> float:
        """Return the share of a subpopulation that a generation replaces, which scales the default budget."""
        return 1.0

    def check_subpopulation(self, subpopulation: Subpopulation) -> None:
        """Raise if this breeder cannot breed the subpopulation. Called when the run starts."""

    @override
    def start_run(self) -> None:
        require_hook(self, Breeder, "apply_breed", "breed_batch")

    def breed_population(self, population: Population) -> list[Batch]:
        """Run whichever hook the class has, leaving the population as it is."""
        if chosen_hook(self, "breed_batch", "apply_breed")[0] == "apply_breed":
            return self._run_single_hook(population)
        return [self._run_batch_hook(subpopulation) for subpopulation in population.sub_populations]

    @override
    def _shows_parents(self) -> bool:
        return chosen_hook(self, "breed_batch", "apply_breed")[0] == "breed_batch"

    def _run_batch_hook(self, subpopulation: Subpopulation) -> Batch:
        bred = self.breed_batch(subpopulation)
        if not isinstance(bred, Batch) or not len(bred):
            raise bad_result(self, "breed_batch", "a Batch with individuals in it", repr(bred))
        return bred

    def _run_single_hook(self, population: Population) -> list[Batch]:
        subpopulations = population.sub_populations
        parents = [subpopulation.batch for subpopulation in subpopulations]
        try:
            result = self.apply_breed(population)  # type: ignore[func-returns-value]
            if isinstance(result, list):
                raise bad_result(self, "apply_breed", "nothing, and assign subpopulation.individuals", "a list")
            return [subpopulation.batch for subpopulation in subpopulations]
        except Exception as error:
            error.add_note(f"Raised by {type(self).__name__}.apply_breed(), or by what it assigned.")
            raise
        finally:
            for subpopulation, batch in zip(subpopulations, parents, strict=True):
                subpopulation.batch = batch
