"""The tree GP runs of gp_operon.py on one thread and on two: python benchmarks/gp_threads.py"""

import statistics
from functools import partial

from timing import header, race, row  # isort: skip

from gp_operon import FUNCTIONS, ours, problem

if __name__ == "__main__":
    ours(*problem(10_000, 0), ["add"], 2, 0, max_workers=2)
    header("Rows", "Functions", "Median speed-up", "Least", "Most")
    for n_rows in (200, 1000, 10_000, 100_000):
        for label, functions in FUNCTIONS.items():
            search = partial(ours, *problem(n_rows, 0), functions, 50 if n_rows <= 10_000 else 15)
            one, two = race({"one": search, "two": partial(search, max_workers=2)}, seeds=5).values()
            if [result for _, result in one] != [result for _, result in two]:
                raise SystemExit("Two threads gave another result.")
            gains = [alone / together for (alone, _), (together, _) in zip(one, two, strict=True)]
            row(n_rows, label, statistics.median(gains), min(gains), max(gains))
