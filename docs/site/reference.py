"""The API reference as Markdown for mkdocstrings: every name of ``eckity_like/__init__.pyi``, by topic."""

import re
from functools import cache
from pathlib import Path

import griffe

import eckity_like as ek
from eckity_like.programs.primitives import Primitive

HOMES = {name: home.removeprefix("eckity_like.") for name, home in ek._HOMES.items()}
# A name goes under the nearest of these modules and packages, or else on a page named after its own package.
_TOPICS = {
    "Runs": "core.algorithm core.subpopulation core.population core.options core.checkpoint core.termination",
    "Evaluation": "core.evaluator core.fitness core.constraints core.population_evaluator core.recipe",
    "Building blocks": "core",
    "Algorithms": "algorithms",
    "Selection": "selection core.selection",
    "Breeders": "core.breeder algorithms.breeders algorithms.niching algorithms.size_archive",
    "Vectors": "genomes.vector",
    "Mixed variables": "genomes.mixed",
    "Trees and grammars": "genomes.tree genomes.multitree genomes.grammar",
    "Cartesian and linear GP": "genomes.cgp genomes.linear genomes.graph",
    "Programs and primitives": "programs",
    "Problems": "problems",
    "Combinatorial problems": "problems.combinatorial problems.routing",
    "Estimators": "estimators",
    "Neural networks": "neuro",
    "Statistics": "core.statistics analysis.diversity analysis.recording",
    "Plots": "analysis.plots",
    "Experiments": "analysis.experiments",
}
_TITLES = {module: title for title, modules in _TOPICS.items() for module in modules.split()}


def topic_of(name: str) -> str:
    """Return the title of the page that holds a public name."""
    parts = HOMES[name].split(".")
    nearest_first = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
    package = parts[:-1] or parts
    return next((_TITLES[module] for module in nearest_first if module in _TITLES), package[-1].capitalize())


def page_of(name: str) -> str:
    """Return the stem of the page that holds a public name."""
    return re.sub(r"\W+", "-", topic_of(name).lower())


def anchor(name: str) -> str:
    """Return the id of a public name's entry."""
    return f"eckity_like.{name}"


def overview() -> str:
    """List every name. Each is a link, so a strict build fails if its entry is missing."""
    parts = [
        "# API reference",
        "Every name here imports from `eckity_like`. All algorithms share the run keywords, `evolve()` and results "
        "such as `history_`, which are described once, under `Algorithm`.",
    ]
    for title, names in _by_topic().items():
        links = (f"[`{name}`](api/{page_of(name)}.md#{anchor(name)})" for name in sorted(names, key=str.lower))
        parts += [f"## {title}", " ".join(links)]
    return "\n\n".join(parts)


def pages() -> dict[str, str]:
    """Return each topic's Markdown, by its path."""
    _package.cache_clear()
    made = {}
    for title, names in _by_topic().items():
        primitives = [name for name in names if HOMES[name] == "programs.primitives"]
        entries = [_entry(name) for name in names if name not in primitives]
        made[f"api/{page_of(names[0])}.md"] = "\n\n".join([f"# {title}", *entries, _primitive_table(primitives)])
    return made


def _by_topic() -> dict[str, list[str]]:
    topics: dict[str, list[str]] = {title: [] for title in _TOPICS}
    for name in sorted(HOMES, key=str.lower):
        topics.setdefault(topic_of(name), []).append(name)
    return {title: names for title, names in topics.items() if names}


def _entry(name: str) -> str:
    """Describe a name, with links to what it inherits from other public classes in place of a repetition."""
    described = _package()[f"{HOMES[name]}.{name}"]
    if not described.is_class:
        return f"::: {anchor(name)}"
    shown = _members(described)
    lines = [f"::: {anchor(name)}", f"    options: {{members: {shown}, inherited_members: {shown}}}", ""]
    for base in filter(_is_public, described.mro()):
        inherited = [member for member in _members(base) if member not in shown]
        links = ", ".join(f"[`{member}`][{anchor(base.name)}.{member}]" for member in inherited)
        lines += [f"Inherits from `{base.name}`{': ' if links else ''}{links}.", "{ .inherited data-search-exclude }\n"]
        shown = shown + inherited
    return "\n".join(lines)


def _members(cls: griffe.Class) -> list[str]:
    """Return the documented members of a class and of those bases that have no entry to hold them."""
    public_bases = list(filter(_is_public, cls.mro()))
    covered = {part.path for base in public_bases for part in (base, *base.mro())}
    names = [
        name
        for part in (cls, *cls.mro())
        if part.path not in covered
        for name, member in part.members.items()
        if not name.startswith("_") and member.has_docstring and cls.all_members[name].has_docstring
    ]
    return list(dict.fromkeys(names))


def _is_public(cls: griffe.Class) -> bool:
    return cls.path == f"eckity_like.{HOMES.get(cls.name)}.{cls.name}"


def _primitive_table(names: list[str]) -> str:
    if not names:
        return ""
    kinds = {"n": "number", "b": "bool", "t": "any"}
    rows = [
        "## Primitives\n",
        "Functions for a creator's `function_set`. Each can also be called on numbers or arrays.\n",
        "| Name | Value | Arguments | Result |\n|---|---|---|---|",
    ]
    for name in names:
        primitive: Primitive = getattr(ek, name)
        *arguments, result = (kinds[letter] for letter in primitive.signature)
        rows.append(f"| `{name}`{{ #{anchor(name)} }} | `{primitive.template}` | {', '.join(arguments)} | {result} |")
    return "\n".join(rows)


@cache
def _package() -> griffe.Object | griffe.Alias:
    return griffe.load("eckity_like", search_paths=[Path(__file__).resolve().parents[2]])
