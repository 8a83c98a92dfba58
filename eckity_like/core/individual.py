"""The base of everything that evolves."""

import copy
import itertools
import reprlib
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from eckity_like.core import markup
from eckity_like.core.copying import copy_value, is_plain_class
from eckity_like.core.fitness import SimpleFitness
from eckity_like.core.ordering import beats, no_worse
from eckity_like.core.subclassing import Subclassable, is_ours

# Attributes that describe an individual's place in a run, and are no part of its genome.
BOOKKEEPING = frozenset({"fitness", "id"})

_ids = itertools.count(1)
_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 200
_brief.maxlist = _brief.maxtuple = _brief.maxset = _brief.maxdict = 30
_brief.maxlevel = 2


class _OnFirstUse:
    """An attribute that costs nothing until it is read: most individuals never need theirs."""

    def __init__(self, name: str, make: Any) -> None:
        self.name, self.make = name, make

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else vars(instance).setdefault(self.name, self.make())


class _FromFitness:
    """An attribute read off the fitness. Unlike a property, it gives way to a user's own of that name."""

    def __init__(self, read: Callable[[SimpleFitness], bool]) -> None:
        self.read = read

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else self.read(instance.fitness)


class Individual(Subclassable):
    """A candidate solution. Subclass it and keep the genome in any attributes.

    Parameters
    ----------
    fitness : SimpleFitness, optional
        Its fitness holder. One is made if needed.

    Attributes
    ----------
    id : int
        A number unique to this object; each clone has its own.
    feasible : bool
        Whether the evaluator reported no constraint violation.
    higher_is_better : bool
        The direction of its fitness.
    """

    fitness: Any = _OnFirstUse("fitness", SimpleFitness)
    id: Any = _OnFirstUse("id", _ids.__next__)
    feasible: Any = _FromFitness(lambda fitness: fitness.violation == 0)
    higher_is_better: Any = _FromFitness(lambda fitness: fitness.higher_is_better)

    def __init__(self, fitness: SimpleFitness | None = None) -> None:
        if fitness is not None:
            self.fitness = fitness

    def clone(self) -> Self:
        """Return a copy that shares nothing mutable with this individual, fitness included."""
        cls = type(self)
        if not is_plain_class(cls):
            twin = copy.deepcopy(self)
            vars(twin).pop("id", None)
            return twin
        twin = object.__new__(cls)
        memo = {id(self): twin}
        state = twin.__dict__
        for name, value in self.__dict__.items():
            if name not in BOOKKEEPING:
                state[name] = copy_value(value, memo)
            elif name == "fitness" and isinstance(value, SimpleFitness):
                state[name] = fitness = object.__new__(type(value))
                fitness.__dict__ = value.__dict__.copy()
        return twin

    def get_pure_fitness(self) -> Any:
        """Return the score that the evaluator gave."""
        return self.fitness.get_pure_fitness()

    def get_augmented_fitness(self) -> Any:
        """Return the score made worse by any size penalty. This is what selection compares."""
        pure, direction, penalty = self.get_pure_fitness(), self.fitness.higher_is_better, self._size_penalty()
        if isinstance(pure, (tuple, list)):
            return tuple((pure + np.where(direction, -penalty, penalty)).tolist())
        return pure + (-penalty if direction else penalty)

    def better_than(self, other: "Individual") -> bool:
        """Tell whether this is strictly better than ``other``: feasible first, NaN last.

        With several objectives it must dominate: be better in one, and worse in none.
        """
        mine, theirs = self.get_augmented_fitness(), other.get_augmented_fitness()
        if not isinstance(mine, tuple):
            sign = -1 if self.fitness.higher_is_better else 1
            return beats(sign * mine, self.fitness.violation, sign * theirs, other.fitness.violation)
        signs = np.where(self.fitness.higher_is_better, -1, 1)
        one, another = (signs * mine, self.fitness.violation), (signs * theirs, other.fitness.violation)
        return bool(no_worse(*one, *another) and not no_worse(*another, *one))

    def set_fitness_not_evaluated(self) -> None:
        """Forget the score, so that the individual is evaluated again."""
        fitness_of(self).set_not_evaluated()

    def execute(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run the solution. ``Algorithm.execute`` and ``predict`` call this on the best individual."""
        raise NotImplementedError(f"{type(self).__name__} must define execute() to be run.")

    def show(self) -> None:
        """Print the individual."""
        print(self)

    def _size_penalty(self) -> float:
        return 0.0

    def _describe(self) -> list[str]:
        return [f"{k}={reprlib.repr(v)}" for k, v in vars(self).items() if k not in BOOKKEEPING]

    def _repr_html_(self) -> str | None:
        return markup.shown(self._html)

    def _html(self) -> str:
        cls, body = type(self), None
        if not is_ours(cls.__repr__):
            body = markup.code(repr(self))
        elif cls.__str__ is not object.__str__ and not is_ours(cls.__str__):
            body = markup.code(self)
        body, facts, fitness = body or self._html_body(), [], vars(self).get("fitness")
        if isinstance(fitness, SimpleFitness) and fitness.is_fitness_evaluated():
            facts = [f"fitness {markup.number(fitness.fitness)}"]
            facts += [f"infeasible by {markup.number(fitness.violation)}"] * (fitness.violation > 0)
        return markup.heading(cls.__name__, [*facts, *self._html_facts()]) + body

    def _html_facts(self) -> list[str]:
        return []

    def _html_body(self) -> str:
        """Return the genome as HTML, from the pieces in `markup`."""
        state = {name: value for name, value in vars(self).items() if name not in BOOKKEEPING}
        return markup.table(((name, _brief.repr(value)) for name, value in state.items()), len(state))

    def __repr__(self) -> str:
        parts = self._describe()
        fitness = vars(self).get("fitness")
        if isinstance(fitness, SimpleFitness) and fitness.is_fitness_evaluated():
            parts += [f"fitness={fitness.fitness!r}"] + ["infeasible"] * (fitness.violation > 0)
        return f"{type(self).__name__}({', '.join(parts)})"


def fitness_of(individual: Individual) -> SimpleFitness:
    """Return an individual's fitness holder, giving it one if a user left None or a bare number there."""
    if not isinstance(individual.fitness, SimpleFitness):
        individual.fitness = SimpleFitness()
    return individual.fitness
