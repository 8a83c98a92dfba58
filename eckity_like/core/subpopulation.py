"""Individuals of one kind, with the parts that make, vary and score them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from overrides import override

from eckity_like.core.batch import Batch
from eckity_like.core.checks import as_direction, as_shares, check_integer, check_number, list_of, refuse
from eckity_like.core.component import Component, bad_result
from eckity_like.core.constraints import Inequality, as_constraints
from eckity_like.core.creator import Creator
from eckity_like.core.evaluator import FunctionEvaluator, SimpleIndividualEvaluator
from eckity_like.core.first_generation import CopiesOf, first_genomes
from eckity_like.core.fitness import Direction, same_direction
from eckity_like.core.genomes import Genomes
from eckity_like.core.history import finite_mean
from eckity_like.core.loans import Loans
from eckity_like.core.local_search import LocalSearch
from eckity_like.core.operator import GeneticOperator, vary
from eckity_like.core.parameters import Parameterised
from eckity_like.core.recipe import Recipe
from eckity_like.core.selection import SelectionMethod
from eckity_like.core.streams import current_rng

DEFAULT_SIZE = 200
_DEFAULT_ELITISM = 0.01

OperatorsFor: TypeAlias = Callable[[Creator, Genomes], list[GeneticOperator]]


class WeightedSelection(NamedTuple):
    """A selection and its weight. It can also stand in for the selection in a breeder of one's own."""

    selection: SelectionMethod
    weight: float

    def select(self, source_inds: Any, dest_inds: Any) -> Any:
        """Call the selection's ``select``."""
        return self.selection.select(source_inds, dest_inds)


class Subpopulation(Parameterised):
    """A group of individuals, and how they are created, selected, varied and scored.

    Parameters
    ----------
    evaluator : SimpleIndividualEvaluator, callable or None
        The fitness; a plain function takes one individual. None suits ``ask`` and ``tell``.
    creators : Creator or list of Creator, optional
        By default the evaluator's.
    pcr : list of float, optional
        The share of the first generation that each creator makes. By default equal shares.
    operators_sequence : list of GeneticOperator, optional
        Applied one after another. By default the evaluator's `Recipe` or else the first creator's,
        which also come before a sequence of nothing but `Repair` and `LocalSearch`.
    selection_methods : list of SelectionMethod or of (SelectionMethod, weight), optional
        Each chooses its share of the parents. By default the algorithm's.
    elitism_rate : float, default=0.01
        The share of the best that pass on unchanged. A positive rate keeps at least one.
    population_size : int, optional
        By default the algorithm's (200 for `SimpleEvolution`), or the number of ``individuals`` if that is more.
    individuals : list, optional
        Seeds for the first generation: individuals, lists of genes, or formulas as text.
    higher_is_better : bool or sequence of bool, optional
        One flag, or one per objective. By default as the evaluator states, and otherwise False.
    constraints : Inequality, Equality, callable or a list of them, optional
        What a feasible individual must meet. A plain function is an `Inequality`.

    Examples
    --------
    >>> import eckity_like as ek
    >>> ones = Subpopulation(lambda ind: sum(ind.vector), ek.GABitStringVectorCreator(20), higher_is_better=True)
    """

    _late_defaults: ClassVar[tuple[str, ...]] = ("operators_sequence", "selection_methods")

    # What the current run resolved the parameters to.
    _loans: Loans | None = None
    _evaluator: SimpleIndividualEvaluator | None = None
    _creators: Sequence[Creator] = ()
    _operators: list[GeneticOperator] | None = None
    _moves: Sequence[GeneticOperator] = ()
    _default_size = DEFAULT_SIZE
    active_constraints: Sequence[Inequality] = ()
    constraints: Any = None
    _default_selections: Sequence[SelectionMethod] = ()
    _direction: Direction | None = None
    recipe = Recipe()

    def __init__(
        self,
        evaluator: SimpleIndividualEvaluator | Callable[[Any], Any] | None,
        creators: Creator | Sequence[Creator] | None = None,
        pcr: Sequence[float] | None = None,
        operators_sequence: Sequence[GeneticOperator] | None = None,
        selection_methods: Any = None,
        elitism_rate: float = _DEFAULT_ELITISM,
        population_size: int | None = None,
        individuals: Sequence[Any] | None = None,
        higher_is_better: bool | Sequence[bool] | None = None,
        constraints: Any = None,
    ) -> None:
        self.evaluator = evaluator
        self.creators = creators
        self.pcr = pcr
        self.operators_sequence = operators_sequence
        self.selection_methods = selection_methods
        self.elitism_rate = elitism_rate
        self._given_population_size = population_size
        self._given_individuals = individuals
        self._given_higher_is_better = higher_is_better
        self.constraints = constraints

    @property
    def population_size(self) -> int:
        """The number of individuals."""
        if self._given_population_size is not None:
            return self._given_population_size
        return max(self._default_size, self.n_seeds)

    @population_size.setter
    def population_size(self, size: int) -> None:
        self._given_population_size = size

    @property
    def n_seeds(self) -> int:
        """The number of ``individuals`` given, which are the first rows of generation 0."""
        return 0 if self._given_individuals is None else len(self._given_individuals)

    @property
    def higher_is_better(self) -> Direction:
        """The direction of the fitness, or of each objective."""
        return as_direction(self, self._given_higher_is_better) or False if self._direction is None else self._direction

    @higher_is_better.setter
    def higher_is_better(self, direction: Direction) -> None:
        self._given_higher_is_better, self._direction = direction, None

    @property
    def n_elite(self) -> int:
        """The number of the best that pass on unchanged."""
        return max(1, round(self.elitism_rate * self.population_size)) if self.elitism_rate > 0 else 0

    @property
    def individuals(self) -> Any:
        """The current individuals; before a run, the seeds. Edits take effect, and clear the fitness."""
        return self._given_individuals if self._loans is None else self._loans.everyone()

    @individuals.setter
    def individuals(self, individuals: Sequence[Any]) -> None:
        if self._loans is None:
            self._given_individuals = individuals
        else:
            self._loans.replace_everyone(individuals if isinstance(individuals, list) else list(individuals))

    @property
    def batch(self) -> Batch:
        """The current individuals, as arrays."""
        return self._lender().current()

    @batch.setter
    def batch(self, batch: Batch) -> None:
        self._loans = Loans(batch)

    @property
    def unedited_batch(self) -> Batch:
        """The `batch` without any edits that users have made through `individuals`."""
        return self._lender().original

    def get_best_individual(self) -> Any:
        """Return the best of the current individuals: with several objectives, the compromise point."""
        return self._lender().one(self.batch.with_slack(0).best_row())

    def get_worst_individual(self) -> Any:
        """Return the worst of the current individuals."""
        return self._lender().one(int(self.batch.with_slack(0).keys.argmax()))

    def get_average_fitness(self) -> Any:
        """Return the mean of the finite pure fitness values, or NaN if there is none; one per objective."""
        means = tuple(map(finite_mean, self.batch.objectives.T))
        return means[0] if len(means) == 1 else means

    def get_operators_sequence(self) -> list[GeneticOperator]:
        """Return the operators, with the creator's defaults where a run has called for them."""
        given: Any = self.operators_sequence
        if given is None:
            return self._operators or []
        if type(given) is not list:
            given = list_of(GeneticOperator, self, "operators_sequence", given)
        return [*self._operators, *given] if self._operators and self.leaves_variation_open() else given

    @property
    def local_search(self) -> LocalSearch | None:
        """The last operator, if it is a local search."""
        last = self.get_operators_sequence()[-1:]
        return last[0] if last and isinstance(last[0], LocalSearch) else None

    def local_moves(self) -> list[GeneticOperator]:
        """Return the operators that make a neighbour for the local search."""
        search = self.local_search
        moves = [] if search is None else list_of(GeneticOperator, search, "moves", search.moves) or self._moves
        return [*moves, *(operator for operator in self.get_operators_sequence() if operator.repairs and moves)]

    def get_selection_methods(self) -> list[WeightedSelection]:
        """Return ``(selection, weight)`` pairs, or the algorithm's default once a run has started."""
        given = self.selection_methods
        if given is None:
            given = self._default_selections
            if not given:
                return []
        lone_pair = isinstance(given, tuple) and len(given) == 2 and np.isscalar(given[1])
        entries = given if isinstance(given, (list, tuple)) and not lone_pair else [given]
        pairs = [entry if isinstance(entry, (list, tuple)) else (entry, 1) for entry in entries]
        if not pairs or any(len(pair) != 2 for pair in pairs):
            refuse(self, "selection_methods", "selections, or (selection, weight) pairs", given)
        list_of(SelectionMethod, self, "selection_methods", [pair[0] for pair in pairs])
        return [WeightedSelection(*pair) for pair in pairs]

    def select_parents(self, count: int, among: Batch | None = None) -> Batch:
        """Return ``count`` parents from ``among`` or the population, in random order, a share by each selection."""
        batch, given = among or self.batch, self.selection_methods or self._default_selections
        if type(given) is list and len(given) == 1 and isinstance(given[0], SelectionMethod):
            return given[0].select_batch(batch, count)
        pairs = self.get_selection_methods()
        if not pairs:
            refuse(self, "selection_methods", "given, as this algorithm has no default", None)
        if len(pairs) == 1:
            return pairs[0][0].select_batch(batch, count)
        rng = current_rng()
        shares = as_shares(self, "selection_methods", [weight for _, weight in pairs], len(pairs))
        counts = rng.multinomial(count, shares).tolist()
        first, *rest = [pair[0].select_batch(batch, n) for pair, n in zip(pairs, counts, strict=True) if n]
        return first.concatenate(*rest).take(rng.permutation(count))

    def make_offspring(self, count: int, among: Batch | None = None) -> Batch:
        """Select parents and apply the operators, and return ``count`` children."""
        # Breed whole groups, or a single child could never come of a crossover.
        children = self.vary(self.select_parents(count + -count % self.group_size(), among))
        return children if len(children) == count else children.take(np.arange(count))

    def group_size(self) -> int:
        """Return the most parents that one operator takes."""
        return max([1, *[operator.arity for operator in self.get_operators_sequence()]])

    def vary(self, parents: Batch) -> Batch:
        """Apply the operators to a batch that the caller owns. A local search follows once it is scored."""
        operators = self.get_operators_sequence()
        return vary(parents, operators[:-1] if self.local_search else operators) if operators else parents

    def sample_genomes(self) -> Genomes:
        """Create one genome, to show an algorithm what the subpopulation will hold."""
        return self._creators[0].create_genomes(1, self.higher_is_better)

    @property
    def active_evaluator(self) -> SimpleIndividualEvaluator:
        """The evaluator of the current run, with a plain function wrapped."""
        if self._evaluator is None:
            raise ValueError("This Subpopulation has no evaluator. Give it one, or use ask() and tell(fitness).")
        return self._evaluator

    def components(self) -> list[Component]:
        """Return the parts that create and breed in the current run."""
        selections = [selection for selection, _ in self.get_selection_methods()]
        moves = [move for move in self.local_moves() if not move.repairs]
        operators = [*self.get_operators_sequence(), *moves]
        for operator in operators:  # it grows meanwhile
            operators += operator.inner_operators()
        return [*self._creators, *selections, *operators]

    def start_run(
        self,
        default_selection: SelectionMethod | None,
        default_size: Callable[["Subpopulation"], int] = lambda _: DEFAULT_SIZE,
        default_operators: bool = True,
        as_evaluator: Callable[[Any], SimpleIndividualEvaluator] = FunctionEvaluator,
        follows_recipe: bool = False,
        operators_for: OperatorsFor = lambda creator, genomes: creator.default_operators(genomes),
    ) -> None:
        """Check the parameters, resolve the defaults and create the first generation."""
        check_number(self, "elitism_rate", 0, 1)
        self._check_seeds()
        self.active_constraints = as_constraints(self, self.constraints)
        self._default_selections = self._tuned("selection_methods", [default_selection] if default_selection else [])
        pairs = self.get_selection_methods()
        if pairs:
            as_shares(self, "selection_methods", [weight for _, weight in pairs], len(pairs))
        if isinstance(self.operators_sequence, Iterator):
            refuse(self, "operators_sequence", "a list", self.operators_sequence)
        operators = list_of(GeneticOperator, self, "operators_sequence", self.operators_sequence)
        for part in (*(selection for selection, _ in pairs), *operators):
            part.start_run()
        self._start_evaluator(as_evaluator, any(selection.needs_case_errors for selection, _ in pairs))
        self._start_recipe(follows_recipe)
        self._creators = self._resolve_creators()
        for creator in self._creators:
            if self._evaluator is not None:
                creator.adapt_to_evaluator(self._evaluator)
            creator.start_run()
        if self._given_population_size is None:
            self._default_size = self.recipe.population_size or default_size(self)
        count = len(self._creators)
        shares = as_shares(self, "pcr", [1] * count if self.pcr is None else self.pcr, count)
        genomes = first_genomes(
            self._creators, shares, self._given_seeds(), self.population_size, self.higher_is_better
        )
        self._start_operators(genomes, operators_for if default_operators else None)
        batch = Batch(genomes, self.higher_is_better, self._creators[0].fitness_type)
        self.batch = vary(batch, [operator for operator in self.get_operators_sequence() if operator.repairs])

    def refuse_elitism(self, wanted: str) -> None:
        """Refuse an ``elitism_rate`` that was given, for an algorithm in which it would have no effect."""
        if self.elitism_rate != _DEFAULT_ELITISM:
            refuse(self, "elitism_rate", wanted, self.elitism_rate)

    def forget_run(self) -> None:
        """Return to the state before any run."""
        self._loans = self._evaluator = self._operators = self._direction = None
        self._creators = self._default_selections = self._moves = self.active_constraints = ()
        self._default_size, self.recipe = DEFAULT_SIZE, Recipe()

    def leaves_variation_open(self) -> bool:
        """Tell whether no operators were given, or only those that follow variation. An empty list means none."""
        if self.operators_sequence is None:
            return True
        given = list_of(GeneticOperator, self, "operators_sequence", self.operators_sequence)
        return bool(given) and all(operator.repairs or isinstance(operator, LocalSearch) for operator in given)

    def _start_recipe(self, whole: bool) -> None:
        evaluator = self._evaluator
        recipe = evaluator.default_recipe() if evaluator is not None and self.leaves_variation_open() else Recipe()
        if not isinstance(recipe, Recipe):
            raise bad_result(evaluator, "default_recipe", "a Recipe", repr(recipe))
        for name in ("population_size", "generations"):
            check_integer(recipe, name, optional=True)
        self.recipe = recipe if whole else Recipe(recipe.operators)
        if self.recipe.selection is not None and self.selection_methods is None:
            self._default_selections = self._tuned("selection_methods", [recipe.selection])
            self.get_selection_methods()[0].selection.start_run()

    def _start_operators(self, genomes: Genomes, operators_for: OperatorsFor | None) -> None:
        creator, self._operators, self._moves = self._creators[0], [], ()
        if operators_for and self.leaves_variation_open():
            defaults = operators_for(creator, genomes) if self.recipe.operators is None else self.recipe.operators
            defaults = self._tuned("operators_sequence", defaults)
            self._operators = list_of(GeneticOperator, self, "operators_sequence", defaults)
        if any(isinstance(operator, LocalSearch) for operator in self.get_operators_sequence()[:-1]):
            refuse(
                self, "operators_sequence", "a list with LocalSearch only in the last place", self.operators_sequence
            )
        if self.local_search is not None and self.local_search.moves is None:
            self._moves = creator.default_mutations(genomes)
        moves = [move for move in self.local_moves() if not move.repairs]
        for operator in (*self._operators, *moves):
            operator.start_run()
        for operator in (*self.get_operators_sequence(), *moves):
            operator.check_genomes(genomes)

    def _lender(self) -> Loans:
        if self._loans is None:
            raise ValueError("This Subpopulation has no individuals yet. Call evolve() or ask() first.")
        return self._loans

    def _start_evaluator(self, as_evaluator: Callable[[Any], SimpleIndividualEvaluator], case_errors: bool) -> None:
        evaluator = self.evaluator
        if isinstance(evaluator, type):
            refuse(self, "evaluator", f"an instance, such as {evaluator.__name__}(...)", evaluator)
        if evaluator is not None and not isinstance(evaluator, SimpleIndividualEvaluator):
            if not callable(evaluator):
                refuse(self, "evaluator", "a SimpleIndividualEvaluator or a function of one individual", evaluator)
            evaluator = as_evaluator(evaluator)
        self._evaluator, stated, given = evaluator, None, as_direction(self, self._given_higher_is_better)
        if evaluator is not None:
            evaluator.report_case_errors = case_errors
            vars(evaluator).pop("may_estimate", None)
            vars(evaluator).pop("_is_constrained", None)
            if self.active_constraints:
                evaluator._is_constrained = True
            evaluator.start_run()
            stated = evaluator.stated_direction()
        if given is not None and stated is not None and not same_direction(given, stated):
            theirs = stated if isinstance(stated, tuple) else "higher" if stated else "lower"
            raise ValueError(
                f"The Subpopulation has higher_is_better={given}, but {theirs} is better for {evaluator!r}. "
                "Leave higher_is_better out here, and if need be change the evaluator's direction or metric."
            )
        self._direction = as_direction(self, stated if given is None else given) or False

    def _resolve_creators(self) -> list[Creator]:
        creators = self._default_part("creators") if self.creators is None else self.creators
        if creators is None and self.n_seeds:
            creators = CopiesOf(self._given_seeds())
        if not creators:
            raise ValueError(
                "The Subpopulation needs a creator, as its evaluator has no default one. "
                "Pass one such as creators=GABitStringVectorCreator(length=100)."
            )
        return list_of(Creator, self, "creators", creators)

    def _given_seeds(self) -> Sequence[Any]:
        return [] if self._given_individuals is None else self._given_individuals

    def _check_seeds(self) -> None:
        given = self._given_seeds()
        if isinstance(given, str) or not hasattr(given, "__len__"):
            refuse(self, "individuals", "a list", given)
        check_integer(self, "population_size")
        if len(given) > self.population_size:
            refuse(self, "population_size", f"at least the {len(given)} individuals given", self.population_size)

    @override
    def _default_part(self, name: str) -> Any:
        if name == "creators" and isinstance(self.evaluator, SimpleIndividualEvaluator):
            return self.evaluator.default_creator()
        return None
