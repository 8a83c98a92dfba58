"""A griffe extension for parameters typed as ``{"a", "b"}``."""

import re
from typing import Any

import griffe

_CHOICES = re.compile(r"^(\w[\w, ]* : )\{(.+?)\}", re.MULTILINE)


class SpellOutChoices(griffe.Extension):
    """Writes them as ``"a" or "b"``. griffe would take the first for the default, and drop what follows the braces."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """Rewrite one docstring."""
        if obj.docstring:
            obj.docstring.value = _CHOICES.sub(lambda m: m[1] + m[2].replace(", ", " or "), obj.docstring.value)
