"""What the benchmarks share: one thread, interleaved timing, and a table."""

import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import statistics  # noqa: E402
import time  # noqa: E402


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def race(contenders, seeds):
    """Run each contender on each seed in turn, so that drift hits all alike. Return times and results by name."""
    runs = {name: [] for name in contenders}
    for seed in range(seeds):
        for name, contender in contenders.items():
            runs[name].append(timed(contender, seed))
    return runs


def medians(runs):
    """Return the median time and the median result."""
    return statistics.median(seconds for seconds, _ in runs), statistics.median(result for _, result in runs)


def header(*columns):
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
