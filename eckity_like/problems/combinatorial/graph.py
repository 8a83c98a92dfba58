"""Reading an undirected graph from a matrix or from a list of edges."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, NoReturn

import numpy as np
from overrides import override
from scipy import sparse

from eckity_like.core.arrays import Array, as_floats
from eckity_like.problems.combinatorial.base import CombinatorialProblem, positions_of

MOST_VERTICES = 20_000
MOST_EDGES = 10_000_000


class Graph:
    """Vertex ``v`` has the neighbours ``neighbours[starts[v]:starts[v + 1]]``, and users call it ``labels[v]``."""

    def __init__(self, matrix: Any, labels: Sequence[Any]) -> None:
        self.starts = matrix.indptr.astype(np.int64)
        self.neighbours = matrix.indices.astype(np.int32)
        self.labels = labels

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<{len(self)} vertices, {len(self.neighbours) // 2} edges>"

    @cached_property
    def strangers(self) -> Array:
        """For each vertex, a bit for every other vertex that is not its neighbour, in int64 words."""
        n = len(self)
        rows = np.zeros((n, (n + 63) // 64 * 8), np.uint8)
        for vertex in range(n):
            apart = np.ones(n, bool)
            apart[self.neighbours[self.starts[vertex] : self.starts[vertex + 1]]] = apart[vertex] = False
            rows[vertex, : (n + 7) // 8] = np.packbits(apart, bitorder="little")
        return rows.view("<i8").astype(np.int64, copy=False)


class GraphProblem(CombinatorialProblem):
    """A problem with one gene for each vertex of the graph ``adjacency``."""

    adjacency: Any = None

    _inputs: ClassVar[tuple[str, ...]] = ("adjacency",)

    @override
    def _read(self) -> Any:
        given = self.adjacency
        return given if isinstance(given, Graph) else _read_matrix(type(self).__name__, given)


def read_edges(owner: str, edges: Any, vertices: Iterable[Any] | None) -> Graph:
    """Build the graph of some pairs of labels."""
    if sparse.issparse(edges):
        _refuse(owner, f"edges must be pairs of vertices. For an adjacency matrix, call {owner}(adjacency)")
    lone: list[Any] = []
    # A networkx view of edges is a mapping too, from pairs to their data.
    if isinstance(edges, Mapping) and not isinstance(edges, Set) and not _is_weighted(edges):
        for vertex, others in edges.items():
            if not isinstance(others, Iterable) or isinstance(others, (str, bytes)):
                _refuse(owner, f"a dict must list each vertex's neighbours, and has {others!r} for {vertex!r}")
        lone, edges = list(edges), [(vertex, other) for vertex, others in edges.items() for other in others]
    # Each edge may be listed both ways round.
    _check_size(owner, 1, len(edges) // 2 if isinstance(edges, Sized) else 0)
    if hasattr(edges, "itertuples"):
        edges = edges.itertuples(index=False, name=None)
    if not isinstance(edges, Iterable):
        _refuse(owner, f"edges must be pairs of vertices, not {reprlib.repr(edges)}")
    ends: list[Any] = []
    for edge in edges:
        pair = _plain_list(edge) if isinstance(edge, Iterable) and not isinstance(edge, (str, bytes)) else []
        if len(pair) != 2 or not all(map(_is_label, pair)):
            _refuse(owner, f"each edge must be a pair of vertices, such as (0, 1), not {reprlib.repr(edge)}")
        ends += pair
        if len(ends) > 4 * MOST_EDGES:
            _check_size(owner, 1, len(ends) // 4 + 1)
    if vertices is None:
        labels = list(dict.fromkeys(lone + ends))
        with suppress(TypeError):
            labels = sorted(labels)
    elif isinstance(vertices, Iterable) and not isinstance(vertices, (str, bytes)):
        _check_size(owner, len(vertices) if isinstance(vertices, Sized) else 1, 0)
        labels = list(dict.fromkeys(_plain_list(vertices)))
    else:
        _refuse(owner, f"vertices must list every vertex, as range(n) does, and not be {vertices!r}")
    _check_size(owner, len(labels), 0)
    places = {label: place for place, label in enumerate(labels)}
    try:
        pairs = np.array([places[end] for end in ends], np.int32).reshape(-1, 2)
    except KeyError as error:
        _refuse(owner, f"an edge names {error.args[0]!r}, which is not among the vertices")
    return _from_pairs(owner, pairs.ravel(), pairs[:, ::-1].ravel(), labels)


def _read_matrix(owner: str, given: Any) -> Graph:
    if hasattr(given, "edges") and hasattr(given, "nodes") and not hasattr(given, "columns"):
        _refuse(owner, f"adjacency must be a matrix. For a graph object, call {owner}.from_edges(g.edges, g.nodes)")
    matrix = given
    if not sparse.issparse(given):
        with suppress(ValueError):  # rows of unequal lengths
            matrix = np.asarray(given)
    shape: Any = getattr(matrix, "shape", ())
    if len(shape) != 2 or shape[0] != shape[1]:
        got = f"of shape {shape}" if shape else reprlib.repr(given)
        _refuse(owner, f"adjacency must be a square matrix, not {got}. For a list of edges, call {owner}.from_edges")
    _check_size(owner, shape[0], 0)
    if sparse.issparse(matrix):
        matrix = sparse.coo_array(matrix, copy=True)
        matrix.sum_duplicates()
        entries = matrix.data
    else:
        entries = matrix = matrix if matrix.dtype.kind in "biuf" else as_floats(matrix)
    if (
        entries is None
        or entries.dtype.kind not in "biuf"
        or not 0 <= entries.min(initial=0) <= entries.max(initial=0) < np.inf
    ):
        _refuse(owner, "adjacency must hold 0 for no edge and a positive number for an edge, with nothing missing")
    _check_size(owner, shape[0], (np.count_nonzero(entries) - shape[0]) // 2)
    rows, columns = matrix.nonzero()
    labels: Sequence[Any] = range(shape[0])
    if hasattr(given, "columns") and hasattr(given, "index"):
        labels, places = _frame_labels(owner, given.index.tolist(), given.columns.tolist())
        columns = np.array(places)[columns]
    return _from_pairs(owner, rows, columns, labels)


def _frame_labels(owner: str, rows: list[Any], columns: list[Any]) -> tuple[list[Any], list[int]]:
    """Return the labels of a DataFrame's vertices, and the vertex that each column stands for."""
    # A CSV file's header is text, even where its first column is read as numbers.
    places = positions_of(columns, rows) or positions_of(list(map(str, columns)), list(map(str, rows)))
    unnamed = list(range(len(rows)))
    if places is None and unnamed not in (rows, columns):
        _refuse(owner, "adjacency must have the same labels on its rows and its columns. Pass .to_numpy() to drop them")
    labels = columns if places is None and rows == unnamed else rows
    if len(set(labels)) < len(labels):
        _refuse(owner, "adjacency must have a different label for each vertex. Pass .to_numpy() to drop them")
    return labels, places or unnamed


def _from_pairs(owner: str, rows: Array, columns: Array, labels: Sequence[Any]) -> Graph:
    apart = rows != columns
    matrix = sparse.csr_array((apart[apart], (rows[apart], columns[apart])), shape=(len(labels), len(labels)))
    _check_size(owner, len(labels), matrix.nnz // 2)
    one_way = (matrix > matrix.T).nonzero()
    if len(one_way[0]):
        start, end = labels[one_way[0][0]], labels[one_way[1][0]]
        _refuse(
            owner,
            f"adjacency must be symmetric, but joins {start!r} to {end!r} and not {end!r} to {start!r}. "
            "If it holds each edge once, as a triangular matrix does, pass adjacency + adjacency.T",
        )
    return Graph(matrix, labels)


def _is_weighted(edges: Mapping[Any, Any]) -> bool:
    """Tell a dict from pairs to numbers, whose keys are the edges."""
    return all(isinstance(key, tuple) and not isinstance(value, Iterable) for key, value in edges.items())


def _plain_list(items: Any) -> list[Any]:
    return list(items.tolist() if hasattr(items, "tolist") else items)


def _is_label(label: Any) -> bool:
    try:
        hash(label)
        return label is not None and bool(label == label)
    except TypeError:
        return False


def _check_size(owner: str, n_vertices: int, n_edges: int) -> None:
    if not 1 <= n_vertices <= MOST_VERTICES:
        _refuse(owner, f"the graph must have from 1 to {MOST_VERTICES:,} vertices, not {n_vertices:,}")
    if n_edges > MOST_EDGES:
        _refuse(owner, f"the graph must have at most {MOST_EDGES:,} edges")


def _refuse(owner: str, reason: str) -> NoReturn:
    raise ValueError(f"{owner}: {reason}.")
