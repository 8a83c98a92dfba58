"""MkDocs hooks that lay the site out like the repository, so that a link works in both.

Every file keeps its path from the repository's root. Examples and notebooks become Markdown pages under their own
names, which lets MkDocs check the links to them and in them.
"""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import reference
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from mkdocs.utils import get_relative_url

ROOT = Path(__file__).resolve().parents[2]
# Inline code that starts with a name, or else an element in which a link would be out of place.
_MENTION = re.compile(r"<(a|h\d|pre)\b.*?</\1>|<code>(?:ek\.)?(?P<name>\w+)(?:\([^<]*)?</code>", re.DOTALL)


class _MadePage(File):
    """Markdown that stands for a file of another kind, or for a folder."""

    def is_documentation_page(self) -> bool:
        return True


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Put the repository's pages beside the theme's files, and fill in the folders that the nav names."""
    theme = [file for file in files if file.src_dir != config.docs_dir]
    written = [*ROOT.glob("*.md"), *(Path(file.abs_src_path) for file in files if file.src_dir == config.docs_dir)]
    site = Files(theme)
    for path in written:
        if path.suffix not in (".py", ".pyc", ".jinja"):
            site.append(File(_uri(path), str(ROOT), config.site_dir, False))

    def add(uri: str, markdown: str, address: str) -> str:
        site.append(page := _MadePage(uri, None, config.site_dir, False, dest_uri=address))
        page.content_string = markdown
        return uri

    def add_folder(folder: str, pages: dict[str, str], overview: str) -> list[Any]:
        first = {"Overview": add(folder, overview, f"{folder}/index.html")}
        return [first, *(add(uri, text, Path(uri).with_suffix(".html").as_posix()) for uri, text in pages.items())]

    add("LICENSE", f"# Licence\n\n{_fenced(_read(ROOT / 'LICENSE'), 'text')}", "licence.html")
    notebooks = {_uri(path): _notebook_page(path) for path in sorted(ROOT.glob("tutorials/*.ipynb"))}
    examples = {_uri(path): _example_page(path) for path in sorted(ROOT.glob("examples/*.py"))}
    folders = {
        "tutorials/": add_folder("tutorials", notebooks, _overview("Tutorial", notebooks)),
        "examples/": add_folder("examples", examples, _overview("Example", examples)),
        "api/": add_folder("api", reference.pages(), reference.overview()),
    }
    for uri in (*notebooks, *examples):
        site.append(File.generated(config, f"downloads/{uri}", abs_src_path=str(ROOT / uri)))
    config.nav = [{title: folders.get(str(entry), entry) for title, entry in tab.items()} for tab in config.nav]
    return site


def on_page_content(html: str, page: Page, **_: Any) -> str:
    """Link each public name in inline code to its entry in the reference."""

    def link(match: re.Match[str]) -> str:
        if match["name"] not in reference.HOMES:
            return match[0]
        address = get_relative_url(f"api/{reference.page_of(match['name'])}.html", page.url)
        return f'<a href="{address}#{reference.anchor(match["name"])}">{match[0]}</a>'

    return _MENTION.sub(link, html)


def _example_page(path: Path) -> str:
    source = _read(path)
    module = ast.parse(source)
    about = ast.get_docstring(module)
    code = source.split("\n", module.body[0].end_lineno)[-1] if about else source
    how = f"Run `python {_uri(path)}` in a clone, or {_download(path, 'download it')}."
    return f"# `{path.name}`\n\n{about or ''}\n\n{how}\n\n{_fenced(code, 'python')}"


def _notebook_page(path: Path) -> str:
    def parts() -> Iterator[str]:
        for number, cell in enumerate(json.loads(_read(path))["cells"]):
            text = "".join(cell["source"])
            yield text if cell["cell_type"] == "markdown" else _fenced(text, "python")
            if number == 0:
                yield f'!!! tip ""\n    {_download(path, "Download this notebook")} and run it to see the results.'

    return "\n\n".join(parts())


def _overview(kind: str, pages: dict[str, str]) -> str:
    """Tabulate each page's heading and first paragraph."""
    rows = [f"# {kind}s\n", f"| {kind} | About |", "|---|---|"]
    for uri, markdown in pages.items():
        heading, opening, *_ = markdown.split("\n\n")
        unlinked = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", " ".join(opening.split()))
        about = re.sub(r"(?<=\.) [^.]*:$", "", unlinked)  # without a sentence that leads into a list
        rows.append(f"| [{heading.lstrip('# ')}]({uri}) | {about} |")
    return "\n".join(rows)


def _download(path: Path, text: str) -> str:
    return f"[{text}](../downloads/{_uri(path)}){{ download={path.name} }}"


def _fenced(code: str, language: str) -> str:
    return f"````{language}\n{code.strip()}\n````"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _uri(path: Path) -> str:
    return path.resolve().relative_to(ROOT).as_posix()
