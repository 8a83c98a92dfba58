"""Ways for `SimpleEvolution` to replace a generation."""

from overrides import override

from eckity_like.core.batch import Batch
from eckity_like.core.breeder import Breeder
from eckity_like.core.checks import check_integer, refuse
from eckity_like.core.subpopulation import Subpopulation


class SimpleBreeder(Breeder):
    """Generational: the elites pass on unchanged, and offspring take every other place."""

    @override
    def breed_batch(self, subpopulation: Subpopulation) -> Batch:
        parents = subpopulation.batch
        n_elite = min(subpopulation.n_elite, len(parents))
        n_offspring = subpopulation.population_size - n_elite
        if not n_elite:
            return subpopulation.make_offspring(n_offspring)
        elites = parents.take(parents.best_rows(n_elite, self.rng))
        return elites.concatenate(subpopulation.make_offspring(n_offspring)) if n_offspring else elites


class MuPlusLambdaBreeder(Breeder):
    """(mu + lambda): the best of the parents and their offspring together survive.

    Parameters
    ----------
    n_offspring : int, optional
        Lambda. By default the population size, which is mu.
    """

    def __init__(self, n_offspring: int | None = None) -> None:
        self.n_offspring = n_offspring

    @override
    def start_run(self) -> None:
        check_integer(self, "n_offspring", optional=True)

    @override
    def breed_batch(self, subpopulation: Subpopulation) -> Batch:
        offspring = subpopulation.make_offspring(self.n_offspring or subpopulation.population_size)
        return subpopulation.batch.concatenate(offspring)

    @override
    def choose_survivors(self, subpopulation: Subpopulation, contenders: Batch) -> Batch:
        return contenders.take(contenders.best_rows(subpopulation.population_size, self.rng))


class MuCommaLambdaBreeder(MuPlusLambdaBreeder):
    """(mu, lambda): the best of the offspring survive. Of the parents, only the elites compete.

    Set the subpopulation's ``elitism_rate`` to 0 for the strict form.

    Parameters
    ----------
    n_offspring : int, optional
        Lambda, at least the population size, which is mu. By default four times that.
    """

    @override
    def check_subpopulation(self, subpopulation: Subpopulation) -> None:
        if self.n_offspring is not None and self.n_offspring < subpopulation.population_size:
            refuse(self, "n_offspring", f"at least population_size={subpopulation.population_size}", self.n_offspring)

    @override
    def breed_batch(self, subpopulation: Subpopulation) -> Batch:
        parents = subpopulation.batch
        offspring = subpopulation.make_offspring(self.n_offspring or 4 * subpopulation.population_size)
        if not subpopulation.n_elite:
            return offspring
        return parents.take(parents.best_rows(subpopulation.n_elite, self.rng)).concatenate(offspring)


class SteadyStateBreeder(Breeder):
    """Each generation, a few offspring replace the worst individuals.

    Parameters
    ----------
    n_offspring : int, default=2
        How many, at most. The elites are never replaced.
    """

    def __init__(self, n_offspring: int = 2) -> None:
        self.n_offspring = n_offspring

    @override
    def start_run(self) -> None:
        check_integer(self, "n_offspring")

    @override
    def check_subpopulation(self, subpopulation: Subpopulation) -> None:
        if self.n_offspring > subpopulation.population_size:
            refuse(self, "n_offspring", f"at most population_size={subpopulation.population_size}", self.n_offspring)

    @override
    def turnover(self, subpopulation: Subpopulation) -> float:
        return self.n_offspring / subpopulation.population_size

    @override
    def breed_batch(self, subpopulation: Subpopulation) -> Batch:
        parents, size = subpopulation.batch, subpopulation.population_size
        n_kept = min(max(size - self.n_offspring, subpopulation.n_elite), len(parents))
        kept = parents.take(parents.best_rows(n_kept, self.rng))
        return kept.concatenate(subpopulation.make_offspring(size - n_kept)) if n_kept < size else kept
