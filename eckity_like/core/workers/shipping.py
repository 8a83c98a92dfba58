"""Sending evaluators to other processes once, and small messages after that."""

import io
import os
import pickle
import threading
import traceback
import uuid
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import cloudpickle

from eckity_like.core.genomes import Genomes
from eckity_like.core.workers.tasks import Task, run_task, run_task_within

# The cargo that this process holds, by token.
_held: dict[str, "Cargo"] = {}
_MOST_FOREIGN_CARGO = 4
_unpacking = threading.Lock()


class Cargo:
    """A run's evaluators, and the classes, functions and constants that messages refer to by number.

    Sent by value again, a notebook's class would come home as a copy and overwrite the original's methods.
    """

    def __init__(self, token: str, evaluators: Sequence[Any], shared: list[Any], home: bool) -> None:
        self.token, self.evaluators, self.home, self.process = token, evaluators, home, os.getpid()
        self.shared = dict(enumerate(shared))
        self.numbers = {id(thing): number for number, thing in self.shared.items()}
        # The numbers of classes that turned up after the cargo had left. Each message carries those it needs.
        self._late: dict[type, int] = {}
        _held[token] = self

    def encode(self, message: Any) -> bytes:
        """Pickle a message for a process that holds this cargo."""
        buffer = io.BytesIO()
        pickler = _Pickler(buffer, self)
        pickler.dump(message)
        late = {}
        for cls in pickler.code if self.home else ():
            if isinstance(cls, type):
                late[self._late.setdefault(cls, len(self.shared))] = cls
                self.shared.update(late)
        pickler.dump(late)
        return buffer.getvalue()

    def decode(self, data: bytes) -> Any:
        """Read a task that `encode` wrote at home."""
        unpickler = pickle.Unpickler(io.BytesIO(data))
        message, late = unpickler.load(), unpickler.load()
        self.shared.update(late)
        if not self.home:
            self.numbers.update({id(cls): number for number, cls in late.items()})
        return message


def load_cargo(evaluators: Sequence[Any], samples: Sequence[Genomes]) -> tuple[Cargo, bytes]:
    """Return a run's cargo, and its bytes for `unpack_cargo`."""
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    try:
        pickler.dump((evaluators, samples))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise TypeError(
            f"The evaluator or an individual cannot be sent to worker processes: {error}. "
            'Create that object inside the evaluation, or use executor="thread".'
        ) from error
    shared = [*pickler.code, *(thing for sample in samples for thing in sample.constant_parts())]
    pickler.dump(shared)
    return Cargo(uuid.uuid4().hex, evaluators, shared, home=True), buffer.getvalue()


def unpack_cargo(token: str, data: bytes) -> None:
    """Hold a run's cargo in this process."""
    with _unpacking:
        if _find(token) is None:
            # A user's own pool outlives our runs, and tells us nothing when one ends.
            for stale in [key for key, cargo in _held.items() if not cargo.home][:-_MOST_FOREIGN_CARGO]:
                drop_cargo(stale)
            unpickler = pickle.Unpickler(io.BytesIO(data))
            evaluators, samples = unpickler.load()
            for sample in samples:
                sample[:1]  # Numba starts up here, not in the time allowed for an evaluation
            Cargo(token, evaluators, unpickler.load(), home=False)


def is_home(token: str) -> bool:
    """Tell whether a run takes place in this very process."""
    cargo = _find(token)
    return cargo is not None and cargo.home


def _find(token: str) -> Cargo | None:
    cargo = _held.get(token)
    # A forked worker inherits the run's own cargo, but must not take itself for the run's process.
    return cargo if cargo is not None and cargo.process == os.getpid() else None


def drop_cargo(token: str) -> None:
    """Free a run's cargo in this process."""
    _held.pop(token, None)


class WorkerTracebackError(Exception):
    """Carries the text of a traceback from another process, as the cause of its exception."""


def serve(token: str, message: bytes, owns_globals: bool, timeout: float | None) -> bytes | None:
    """Run an encoded task in a worker, and return the encoded reply, or None if the cargo is missing."""

    def work(cargo: Cargo) -> Any:
        task: Task = cargo.decode(message)
        evaluator = cargo.evaluators[task.evaluator]
        if timeout is None:
            return run_task(evaluator, task, owns_globals)
        return run_task_within(timeout, evaluator, task, owns_globals)

    return reply_with(token, work)


def reply_with(token: str, work: Callable[[Cargo], Any]) -> bytes | None:
    """Return the encoded result or error of ``work``, or None if the cargo is missing."""
    cargo = _find(token)
    if cargo is None:
        return None
    try:
        return cargo.encode(work(cargo))
    except Exception as error:
        text = f'in process {os.getpid()}:\n"""\n{traceback.format_exc()}"""'
        try:
            pickle.loads(reply := cargo.encode((error, text)))
        except Exception:  # an exception class with its own constructor often cannot be rebuilt
            reply = cargo.encode((RuntimeError("".join(traceback.format_exception_only(error)).strip()), text))
        return reply


def read_reply(reply: bytes) -> Any:
    """Return the outcome in a worker's reply, or raise its exception."""
    outcome = pickle.loads(reply)
    if isinstance(outcome, tuple):
        raise outcome[0] from WorkerTracebackError(outcome[1])
    return outcome


def _look_up(token: str, number: int) -> Any:
    return _held[token].shared[number]


class _Pickler(cloudpickle.Pickler):
    """Refers to what ``cargo`` holds by number, and lists the other code that it has to send by value."""

    def __init__(self, file: io.BytesIO, cargo: Cargo | None = None) -> None:
        super().__init__(file)
        self.cargo = cargo
        self.code: list[Any] = []

    def reducer_override(self, obj: Any) -> Any:
        if self.cargo is not None and id(obj) in self.cargo.numbers:
            return _look_up, (self.cargo.token, self.cargo.numbers[id(obj)])
        reduced = super().reducer_override(obj)
        if reduced is not NotImplemented and isinstance(obj, (type, FunctionType)):
            self.code.append(obj)
        return reduced
