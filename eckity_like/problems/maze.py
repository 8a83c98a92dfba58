"""A maze in which heading for the goal leads into a dead end."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from overrides import override

from eckity_like.core.arrays import Array, as_floats
from eckity_like.core.checks import check_integer, check_number, refuse
from eckity_like.core.fitness import Evaluation
from eckity_like.core.individual import Individual
from eckity_like.core.recipe import Recipe
from eckity_like.genomes.vector.iso_line import IsoLineCrossover
from eckity_like.problems.continuous import ContinuousProblem

_DECEPTIVE = """
    .......#.......
    ..G....#.......
    .......#...#...
    #####..#...#...
    ....#..#...#...
    ....#......#...
    ....########...
    .........#.....
    .........#..###
    ....######.....
    ...............
    ..S.......#....
"""
# A robot stops this short of a wall, so that it stays in its own cell.
_GAP = 1e-6


class Plan(NamedTuple):
    """A maze as arrays, indexed by x and then y, from the bottom left."""

    walls: Array
    start: Array
    goal: Array
    # By axis: the least and the greatest coordinate that a move from each cell can reach.
    stops: Array


class Maze(ContinuousProblem):
    """A robot makes a fixed list of moves, along x and y in turn, each until it is done or meets a wall.

    The fitness is the straight distance from where it ends to the goal's cell, so 0 in that cell. The behaviour is
    where it ends. In the default maze, nearing the goal leads into a dead end.

    Parameters
    ----------
    layout : str or list of str, optional
        Rows of cells, top first: ``#`` for a wall, ``.`` for floor, one ``S`` for the start and one ``G`` for the
        goal. There is a wall all round.
    n_moves : int, default=40
        The number of genes.
    longest_move : float, default=3.0
        The bound of each gene, in cells.

    Examples
    --------
    >>> Maze(["#G", "S."], n_moves=2).path([1, 1]).tolist()
    [[0.5, 0.5], [1.5, 0.5], [1.5, 1.5]]
    """

    optimum = 0.0

    def __init__(self, layout: str | Sequence[str] | None = None, n_moves: int = 40, longest_move: float = 3.0) -> None:
        self.layout = layout
        self.n_moves = n_moves
        self.longest_move = longest_move

    @property
    def bounds(self) -> tuple[float, float]:
        """The bounds of each gene."""
        return -float(self.longest_move), float(self.longest_move)

    @property
    def plan(self) -> Plan:
        """The ``walls`` as flags, and the centres of the ``start`` and the ``goal``."""
        layout = _DECEPTIVE if self.layout is None else self.layout
        rows = tuple(layout.split() if isinstance(layout, str) else layout if np.iterable(layout) else ())
        plan = _read_plan(rows) if all(isinstance(row, str) for row in rows) else None
        if plan is None:
            refuse(self, "layout", "rows of one length, made of '#' and '.', with one 'S' and one 'G'", self.layout)
        return plan

    @property
    def behaviour_bounds(self) -> list[tuple[int, int]]:
        """The range of x and of y, for `MapElites`."""
        return [(0, size) for size in self.plan.walls.shape]

    @property
    def worst_fitness(self) -> float:
        """The diagonal, which no distance exceeds, for the QD score of `MapElites`."""
        return float(np.hypot(*self.plan.walls.shape))

    def path(self, individual: Any) -> Array:
        """Return where an individual, or a list of moves, is at the start and after each move, as rows of x and y."""
        moves = as_floats(getattr(individual, "vector", None) if isinstance(individual, Individual) else individual)
        if moves is None or moves.shape != (self.n_moves,) or not np.isfinite(moves).all():
            raise ValueError(f"Maze.path() takes an individual or a list with {self.n_moves} finite moves.")
        return self._walk(moves[None])[:, :, 0]

    @override
    def score_matrix(self, x: Array) -> Any:
        ends = self._walk(x)[-1].T
        return Evaluation(np.hypot(*np.maximum(np.abs(ends - self.plan.goal) - 0.5, 0).T), behaviour=ends)

    @override
    def default_recipe(self) -> Recipe:
        # Walls swallow small changes to single moves, which is all that the usual mutation makes.
        return Recipe([IsoLineCrossover()], optimum=self.optimum)

    def _walk(self, x: Array) -> Array:
        """Return the positions, by move, axis and robot."""
        plan = self.plan
        places = np.empty((x.shape[1] + 1, 2, len(x)))
        places[0] = plan.start[:, None]
        for number, moves in enumerate(x.T):
            axis, here = number % 2, places[number]
            column, row = here.astype(np.intp)
            least, most = plan.stops[axis].take(column * plan.walls.shape[1] + row, axis=1)
            places[number + 1] = here
            np.minimum(np.maximum(here[axis] + moves, least), most, out=places[number + 1, axis])
        return places

    @override
    def _count(self) -> int:
        return int(self.n_moves)

    @override
    def _check_sizes(self) -> None:
        check_integer(self, "n_moves")
        check_number(self, "longest_move", 0)
        _ = self.plan


@lru_cache(maxsize=16)
def _read_plan(rows: tuple[str, ...]) -> Plan | None:
    text = "".join(rows)
    if len(set(map(len, rows))) != 1 or set(text) - set("#.SG") or not text.count("S") == text.count("G") == 1:
        return None
    cells = np.array([list(row) for row in reversed(rows)]).T
    walls = cells == "#"
    start, goal = (np.argwhere(cells == mark)[0] + 0.5 for mark in "SG")
    stops = np.array([_stops(walls.T).transpose(0, 2, 1), _stops(walls)])
    return Plan(walls, start, goal, stops.reshape(2, 2, -1))


def _stops(walls: Array) -> Array:
    """Return where the floor around each cell begins and ends, along its row."""
    places = np.arange(walls.shape[1])
    begins = np.maximum.accumulate(np.where(walls, places + 1, 0), axis=1)
    ends = np.minimum.accumulate(np.where(walls, places, len(places))[:, ::-1], axis=1)[:, ::-1]
    return np.array([begins + _GAP, ends - _GAP])
