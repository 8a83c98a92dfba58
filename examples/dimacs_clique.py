"""The largest clique of a graph in DIMACS's text format: python examples/dimacs_clique.py [FILE.clq]"""

import itertools
import sys
from pathlib import Path

import eckity_like as ek


def read_dimacs(text):
    """Read a line "p edge VERTICES EDGES", and a line "e U V" for each edge. Vertices count from 1."""
    lines = [line.split() for line in text.splitlines() if line.strip()]
    n_vertices = next(int(line[2]) for line in lines if line[0] == "p")
    edges = [(int(line[1]), int(line[2])) for line in lines if line[0] == "e"]
    return ek.MaximumClique.from_edges(edges, range(1, n_vertices + 1))


def hamming_file():
    """Join the words of 8 bits that differ in at least 4. A clique is an error-correcting code, of 16 words at best."""
    edges = [f"e {a + 1} {b + 1}" for a, b in itertools.combinations(range(256), 2) if (a ^ b).bit_count() >= 4]
    return "\n".join(["c hamming8-4", f"p edge 256 {len(edges)}", *edges])


if __name__ == "__main__":
    problem = read_dimacs(Path(sys.argv[1]).read_text() if sys.argv[1:] else hamming_file())
    best = ek.SimpleEvolution(ek.Subpopulation(problem), random_seed=0).evolve().best_of_run_
    clique = problem.vertices(best)
    print(f"A clique of {len(clique)} vertices: {clique}")
    assert sys.argv[1:] or len(clique) == 16
