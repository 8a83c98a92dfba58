"""The README, the manual, the examples and the tutorials all run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"(?P<skip><!-- not run -->\s*)?^```python\n(?P<code>.*?)^```$", re.MULTILINE | re.DOTALL)


def each(*patterns):
    paths = [path for pattern in patterns for path in sorted(ROOT.glob(pattern))]
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def code_of(page):
    """Return a page's Python blocks as one script, each line at the number that it has in the page."""
    script = ""
    for block in BLOCK.finditer(page):
        if not block["skip"]:
            script += "\n" * (page.count("\n", 0, block.start("code")) - script.count("\n")) + block["code"]
    return script


def run_script(path):
    # A process of its own gives the script a real __main__, which workers and checkpoints look at.
    result = subprocess.run([sys.executable, "-W", "error::RuntimeWarning", path], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    # Or each of these processes would compile every module that it imports.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


def test_blocks_keep_their_line_numbers_and_marked_ones_are_skipped():
    page = "text\n```python\na = 1\n```\n<!-- not run -->\n```python\nb = 2\n```\n```sh\nls\n```\n```python\nc\n```\n"
    assert {n: line for n, line in enumerate(code_of(page).splitlines(), 1) if line} == {3: "a = 1", 13: "c"}


@each("README.md", "CONTRIBUTING.md", "docs/*.md")
def test_page_runs(path, tmp_path):
    script = tmp_path / "page.py"
    script.write_text(code_of(path.read_text(encoding="utf-8")), encoding="utf-8")
    run_script(script)


@each("examples/*.py")
def test_example_runs(path):
    run_script(path)


@each("tutorials/*.ipynb")
def test_tutorial_runs_and_is_stored_without_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=300, kernel_name="python3").execute()
