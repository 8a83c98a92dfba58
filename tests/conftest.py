import multiprocessing
import os
import runpy
import sys
from multiprocessing import forkserver
from pathlib import Path

import pytest

# Importing these takes longer than most scripts run.
LIBRARIES = ["numba", "pandas", "sympy", "matplotlib.pyplot", "sklearn.ensemble", "sklearn.datasets", "pytest"]


@pytest.fixture(scope="session")
def script_processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(LIBRARIES)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).resolve().parents[1]), prepend=os.pathsep)
        patch.setenv("PYTHONWARNINGS", "error::RuntimeWarning")
        patch.setenv("MPLBACKEND", "Agg")
        forkserver.ensure_running()
    return context


@pytest.fixture
def run_script(script_processes, monkeypatch):
    """Run a file in a process of its own, as a real __main__, which workers and checkpoints look at."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
        process = script_processes.Process(target=runpy.run_path, args=(sys.argv[0], None, "__main__"))
        process.start()
        process.join(300)
        process.kill()
        assert process.exitcode == 0, f"{sys.argv[0]} failed: see the captured stderr."

    return run
