"""An OR of ANDs of shapes as a float vector, with its creator and its mutation.

The genes form an array of clauses, each of conditions, each of terms, each of four numbers. Over its terms, a
half-plane holds where ``sum(weight * (z - centre)) <= 0``, and a ball where ``sum((weight * (z - centre))**2) <= 1``.
A half-plane's centre thus lies on it, so that changing a weight turns it about a point near the data.
A term of weight zero is unused, as is a condition or a clause with no term in use.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, random_below
from eckity_like.core.creator import Creator
from eckity_like.core.operator import GeneticOperator
from eckity_like.genomes.vector.individuals import FloatVector
from eckity_like.genomes.vector.storage import VectorGenomes

# The numbers of a term. All terms of a condition have the same kind.
KIND, FEATURE, WEIGHT, CENTRE = range(4)
HALF_PLANE, INSIDE, OUTSIDE = range(3)


@dataclass(frozen=True)
class Stock:
    """What rules are built from.

    Attributes
    ----------
    clauses : ndarray of shape (n, n_conditions, n_terms, 4)
        Full clauses, each of which holds a row of the class.
    max_clauses : int
        The most in a rule.
    """

    clauses: Array
    max_clauses: int

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a matrix of genes, as rules."""
        return (-1, self.max_clauses, *self.clauses.shape[1:])

    def conditions(self, count: int, rng: np.random.Generator) -> Array:
        """Draw conditions."""
        conditions = self.clauses.reshape(-1, *self.clauses.shape[2:])
        return np.asarray(conditions[random_below(rng, len(conditions), count)])

    def short_clauses(self, count: int, rng: np.random.Generator) -> Array:
        """Draw clauses, and keep the first few conditions of each."""
        clauses = self.clauses[random_below(rng, len(self.clauses), count)]
        clauses[np.arange(clauses.shape[1]) >= rng.geometric(0.5, (count, 1))] = 0
        return np.asarray(clauses)


def separating_conditions(
    inside: Array, outside: Array, relevance: Array, n_terms: int, circles: bool, rng: np.random.Generator
) -> Array:
    """Return for each row of ``inside`` a condition that holds there and not at that row of ``outside``."""
    count, slots = len(inside), np.arange(n_terms)
    kinds = rng.choice(3, (count, 1), p=[0.7, 0.18, 0.12] if circles else [1, 0, 0])
    appeal = np.abs(outside - inside).clip(max=2) * relevance / rng.exponential(size=inside.shape)
    features = np.argsort(-appeal, axis=1)[:, :n_terms]
    here, there = np.take_along_axis(inside, features, 1), np.take_along_axis(outside, features, 1)
    used = (slots < rng.geometric(0.65, (count, 1)) + (kinds != HALF_PLANE)) & (here != there)
    steps, shares = (there - here) * used, rng.uniform(0.1, 0.9, (count, 1))
    radii = np.maximum(np.linalg.norm(steps, axis=1, keepdims=True) * shares, 1e-6)
    weights = np.where(kinds == HALF_PLANE, steps * shares / radii, used / radii)
    centres = here + steps * np.where(kinds == HALF_PLANE, shares, kinds == OUTSIDE)
    return np.stack(np.broadcast_arrays(kinds, features, weights, centres), axis=-1)


class RuleCreator(Creator):
    """Makes rules of one short clause."""

    def __init__(self, stock: Stock) -> None:
        self.stock = stock

    @override
    def create_batch(self, n_individuals: int) -> Any:
        rules = np.zeros((n_individuals, *self.stock.shape[1:]))
        rules[:, 0] = self.stock.short_clauses(n_individuals, self.rng)
        return VectorGenomes(rules.reshape(n_individuals, -1), FloatVector, None)

    @override
    def default_operators(self, genomes: Any) -> list[GeneticOperator]:
        return [RuleMutation(self.stock)]


_MOVES = {
    "shift": 5, "turn": 3, "add term": 2, "drop term": 1.5, "add condition": 3, "drop condition": 1.5,
    "replace condition": 1.5, "add clause": 2, "drop clause": 0.5, "fork clause": 1.5, "borrow clause": 1,
}  # fmt: skip
_SHARES = np.array(list(_MOVES.values())) / sum(_MOVES.values())


class RuleMutation(GeneticOperator):
    """Makes one move on each rule. Steps are of all sizes at once, so there is no step size to adapt."""

    def __init__(self, stock: Stock) -> None:
        self.stock = stock

    @override
    def apply_batch(self, genomes: Any) -> Any:
        rng, stock, count = self.rng, self.stock, len(genomes)
        parents = genomes.genes.reshape(stock.shape)
        rules, rows = parents.copy(), np.arange(count)
        # For each rule: a clause, a condition and a term that are in use, and ones that are free, if there are any.
        in_use = parents[..., WEIGHT] != 0
        clause, free_clause = _used_and_free(in_use.reshape(count, stock.max_clauses, -1).any(axis=2), rng)
        place, free_place = _used_and_free(in_use[rows, clause].any(axis=2), rng)
        term, free_term = _used_and_free(in_use[rows, clause, place], rng)
        chosen, fresh = parents[rows, clause, place], stock.conditions(count, rng)
        used, is_ball = chosen[..., WEIGHT] != 0, chosen[..., KIND] != HALF_PLANE
        # A step is in one term or in all. The last column is common to all terms.
        steps = rng.standard_normal((count, used.shape[1] + 1)) * 0.015 ** rng.random((count, 1))
        steps[:, :-1] *= used & ((rng.random((count, 1)) < 0.5) | (np.arange(used.shape[1]) == term[:, None]))
        # Parents come in random order, so each move may take a run of rows.
        ends = rng.multinomial(count, _SHARES).cumsum().tolist()
        of = {name: rows[start:end] for name, start, end in zip(_MOVES, [0, *ends], ends, strict=False)}

        r = of["shift"]
        chosen[r, :, CENTRE] += steps[r, :-1]
        r = of["turn"]
        weights, growth = (
            chosen[r, :, WEIGHT],
            np.exp(steps[r, :-1] * rng.integers(2, size=(len(r), 1)) + steps[r, -1:]),
        )
        turned = np.where(is_ball[r], weights * growth, weights + steps[r, :-1] * abs(weights).max(1, keepdims=True))
        chosen[r, :, WEIGHT] = turned.clip(-1e6, 1e6)
        r = of["add term"]
        r = r[~(used[r] & (chosen[r, :, FEATURE] == fresh[r, :1, FEATURE])).any(axis=1)]
        added = fresh[r, 0]
        factors = np.where(is_ball[r, 0], rng.random(len(r)), 0.5 * rng.standard_normal(len(r)))
        added[:, KIND], added[:, WEIGHT] = chosen[r, 0, KIND], chosen[r, term[r], WEIGHT] * factors
        chosen[r, free_term[r]] = added
        r = of["drop term"]
        chosen[r, term[r], WEIGHT] = 0
        chosen[of["drop condition"]] = 0
        chosen[of["replace condition"]] = fresh[of["replace condition"]]
        rules[rows, clause, place] = chosen

        r = of["add condition"]
        rules[r, clause[r], free_place[r]] = fresh[r]
        r = of["add clause"]
        rules[r, free_clause[r]] = stock.short_clauses(len(r), rng)
        r = of["drop clause"]
        rules[r, clause[r]] = 0
        r = of["fork clause"]
        rules[r, free_clause[r]] = parents[r, clause[r]]
        rules[r, free_clause[r], place[r]] = fresh[r]
        r = of["borrow clause"]
        rules[r, free_clause[r]] = parents[-1 - r, clause[-1 - r]]
        return genomes.with_genes(rules.reshape(count, -1))


def _used_and_free(in_use: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw for each row a column that is in use and one that is not, or any where there is none."""
    draws = in_use + rng.random(in_use.shape)
    return draws.argmax(axis=1), draws.argmin(axis=1)
