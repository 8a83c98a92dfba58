"""What every estimator's ``fit`` does: take its seed and its jobs, and leave no half model."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from eckity_like.core.checks import refuse
from eckity_like.core.streams import fresh_seed


def seed_from(random_state: Any) -> int:
    """Turn scikit-learn's ``random_state`` into a run's seed. None draws one, and leaves NumPy's generator alone."""
    if random_state is None:
        return fresh_seed()
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    raise ValueError(f"random_state must be an integer of at least 0, a NumPy generator or None, not {random_state!r}.")


def checked_jobs(estimator: Any) -> int:
    """Return how many jobs an estimator's ``n_jobs`` stands for, as in scikit-learn."""
    given = estimator.n_jobs
    if given is not None and (not isinstance(given, Integral) or isinstance(given, bool) or given == 0):
        refuse(estimator, "n_jobs", "None, a positive integer, or -1 for one per core", given)
    return int(effective_n_jobs(given or 1))


def check_one_metric(estimator: Any) -> None:
    """Refuse a ``scoring`` that is not one metric."""
    if not (estimator.scoring is None or isinstance(estimator.scoring, str) or callable(estimator.scoring)):
        refuse(estimator, "scoring", "the name of one metric, a scorer or None", estimator.scoring)


def fill_seeds(model: Any, seed: int) -> None:
    """Give ``seed`` to every ``random_state`` that a model leaves at None, in place."""
    unseeded = [name for name, value in model.get_params().items() if name.endswith("random_state") and value is None]
    model.set_params(**dict.fromkeys(unseeded, seed % 2**31))


@contextmanager
def all_or_nothing(estimator: object) -> Iterator[None]:
    """Drop an estimator's fitted attributes before a fit, and again if it fails."""

    def forget() -> None:
        for name in [name for name in vars(estimator) if name.endswith("_") and not name.startswith("__")]:
            delattr(estimator, name)

    forget()
    try:
        yield
    except BaseException:
        forget()
        raise
