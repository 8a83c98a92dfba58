"""The checkpoint file: a ZIP archive of one JSON document and the arrays that it refers to."""

import io
import json
import os
import pickle
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

FORMAT = "eckity_like checkpoint"
VERSION = 1


class CheckpointError(ValueError):
    """Raised when a checkpoint cannot be used, or would be overwritten."""


def write(path: Path, state: dict[str, Any], known: Sequence[Any]) -> None:
    """Replace the file at ``path`` in one step, so that a crash or a full disk leaves the old one whole.

    Parameters
    ----------
    state : dict
        What JSON holds, with arrays anywhere in it. Only arrays of dtype object are pickled.
    known : sequence
        Classes and objects that a run which resumes makes for itself. They are stored as their place in this list.
    """
    partial = partial_path(path)
    try:
        with partial.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:

                def store(value: Any) -> Any:
                    if isinstance(value, np.generic):
                        return value.item()
                    if not isinstance(value, np.ndarray):
                        raise TypeError(f"A checkpointed attribute holds {value!r}: use arrays, or what JSON holds.")
                    name = f"{len(archive.namelist())}.{'pickle' if value.dtype == object else 'npy'}"
                    with archive.open(name, "w", force_zip64=True) as member:
                        if value.dtype == object:
                            _dump_objects((value.shape, value.ravel().tolist()), member, known)
                        else:
                            np.save(member, value, allow_pickle=False)
                    return {"$array": name}

                archive.writestr(
                    "state.json", json.dumps({"format": FORMAT, "version": VERSION, **state}, default=store)
                )
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError as error:
        error.add_note(f"The checkpoint could not be saved. Any earlier one at {path} is intact.")
        raise
    finally:
        partial.unlink(missing_ok=True)


def partial_path(path: Path) -> Path:
    """Return where a checkpoint is written before it takes its name."""
    return path.with_name(path.name + ".partial")


class Saved:
    """A checkpoint that has been read and found whole. Nothing in it is unpickled until `state`.

    Attributes
    ----------
    seed : int
        The seed of its run.
    setup : dict
        The description of its algorithm.
    """

    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                self._members = {name: archive.read(name) for name in archive.namelist()}
            header = json.loads(self._members["state.json"])
            version = {FORMAT: header["version"]}[header["format"]]
            if version <= VERSION:
                self.seed, self.setup = header["run"]["seed"], header["setup"]
        except Exception as error:  # damage can make zipfile raise nearly anything
            raise CheckpointError(
                f"{path} is truncated, damaged or not a checkpoint. Restore a copy of it, or delete it to start again."
            ) from error
        if version > VERSION:
            raise CheckpointError(
                f"{path} is a version {version} checkpoint, and this eckity_like reads up to version {VERSION}. "
                "Upgrade eckity_like."
            )

    def state(self, known: Sequence[Any]) -> dict[str, Any]:
        """Return what was given to `write`, with the current run's ``known`` classes and objects."""

        def load(entry: dict[str, Any]) -> Any:
            if "$array" not in entry:
                return entry
            member = io.BytesIO(self._members[entry["$array"]])
            if entry["$array"].endswith(".npy"):
                return np.load(member, allow_pickle=False)
            try:
                shape, items = _Unpickler(member, known).load()
            except (ImportError, AttributeError) as error:
                raise CheckpointError(
                    f"The saved individuals refer to something that is not defined here: {error}. "
                    "Define or import it before resuming."
                ) from error
            return np.fromiter(items, object, len(items)).reshape(shape)

        state: dict[str, Any] = json.loads(self._members["state.json"], object_hook=load)
        return state


def _dump_objects(value: Any, file: Any, known: Sequence[Any]) -> None:
    import cloudpickle

    numbers = {id(thing): number for number, thing in enumerate(known)}

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, obj: Any) -> int | None:
            return numbers.get(id(obj))

        def reducer_override(self, obj: Any) -> Any:
            # The script that resumes defines its classes again, and those are the ones to use.
            named = isinstance(obj, (type, FunctionType)) and obj.__module__ == "__main__"
            if named and getattr(sys.modules["__main__"], obj.__qualname__, None) is obj:
                return NotImplemented
            return super().reducer_override(obj)

    try:
        Pickler(file, protocol=5).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise CheckpointError(f"An individual cannot be saved: {error}. Keep that object off individuals.") from error


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, known: Sequence[Any]) -> None:
        super().__init__(file)
        self.known = known

    def persistent_load(self, pid: Any) -> Any:
        return self.known[pid]
