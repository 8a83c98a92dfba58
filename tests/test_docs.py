"""The README, the manual, the examples and the tutorials all run."""

import os
import re
from importlib.util import find_spec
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


def skip_without_torch(code):
    # It is too large for the test extra. CI installs it.
    if re.search(r"^(import|from) torch\b", code, re.MULTILINE) and not find_spec("torch"):
        pytest.skip("needs the torch extra")


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "Agg")


def test_blocks_keep_their_line_numbers_and_marked_ones_are_skipped():
    page = "text\n```python\na = 1\n```\n<!-- not run -->\n```python\nb = 2\n```\n```sh\nls\n```\n```python\nc\n```\n"
    assert {n: line for n, line in enumerate(code_of(page).splitlines(), 1) if line} == {3: "a = 1", 13: "c"}


@each("README.md", "CONTRIBUTING.md", "docs/*.md")
def test_page_runs(path, tmp_path, run_script):
    script, code = tmp_path / "page.py", code_of(path.read_text(encoding="utf-8"))
    skip_without_torch(code)
    script.write_text(code, encoding="utf-8")
    run_script(script)


@each("examples/*.py")
def test_example_runs(path, run_script):
    skip_without_torch(path.read_text(encoding="utf-8"))
    run_script(path)


@pytest.mark.parametrize("fault", ["assert False", "import numpy; numpy.log(-1)"])
def test_a_script_that_fails_or_gives_a_runtime_warning_is_noticed(fault, tmp_path, run_script):
    (script := tmp_path / "script.py").write_text(f"if __name__ == '__main__': {fault}")
    with pytest.raises(AssertionError, match="failed"):
        run_script(script)


@each("tutorials/*.ipynb")
def test_tutorial_runs_and_is_stored_without_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=300, kernel_name="python3").execute()
