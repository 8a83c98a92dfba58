"""Settings for collecting tests and doctests."""

from importlib.util import find_spec
from pathlib import Path

# Doctests are looked for in every module, and these cannot be imported without the torch extra.
collect_ignore = [
    str(path)
    for path in Path(__file__).parent.glob("eckity_like/**/*.py")
    if "\nimport torch\n" in path.read_text(encoding="utf-8") and not find_spec("torch")
]
