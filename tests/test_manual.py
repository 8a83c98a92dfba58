"""The API reference is complete. `mkdocs build --strict` then checks that every link to an entry arrives."""

import re
import runpy
from pathlib import Path

import pytest

import eckity_like as ek

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="module")
def reference():
    pytest.importorskip("griffe", reason="needs the docs extra")
    return runpy.run_path(str(ROOT / "docs/site/reference.py"))


@pytest.fixture(scope="module")
def pages(reference):
    return reference["pages"]()


def test_every_public_name_has_one_entry_and_the_overview_links_to_it(reference, pages):
    entry = re.compile(r"(?:^::: |\{ #)eckity_like\.(\w+)", re.MULTILINE)
    entries = [(name, page) for page, text in pages.items() for name in entry.findall(text)]
    assert sorted(name for name, _ in entries) == ek.__all__
    assert sorted(re.findall(r"\[`(\w+)`\]\((\S+)#eckity_like\.\1\)", reference["overview"]())) == sorted(entries)


def test_an_algorithm_links_to_what_it_inherits(pages):
    entry = pages["api/algorithms.md"].split("::: eckity_like.CMAES\n")[1].split(":::")[0]
    assert "[eckity_like.Algorithm.evolve]" in entry
    assert "[eckity_like.Algorithm.history_]" in entry


def test_a_new_package_gets_a_page_of_its_own(reference, monkeypatch):
    monkeypatch.setitem(reference["HOMES"], "Net", "quantum.networks")
    assert "## Quantum\n\n[`Net`](api/quantum.md#eckity_like.Net)" in reference["overview"]()


def test_the_readme_links_to_every_page():
    linked = re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert set(linked) == {path.name for path in ROOT.glob("docs/*.md")}
