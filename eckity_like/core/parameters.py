"""Parameters by name, nested as in scikit-learn, for objects that are cloned by copying."""

import copy
import difflib
import inspect
import reprlib
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Self

from eckity_like.core.subclassing import Subclassable, is_ours as is_ours


class Parameterised(Subclassable):
    """An object whose constructor arguments can be read, set, shown and copied.

    A parameter lives in the attribute of its name. Where that attribute shows a resolved value, the
    argument is kept in ``_given_<name>``.
    """

    # Attributes that a copy refers to, not duplicates: streams, pools, callbacks.
    _shared: ClassVar[tuple[str, ...]] = ()
    # Parameters whose default only a run can work out, and the nested settings that wait for it.
    _late_defaults: ClassVar[tuple[str, ...]] = ()
    _tuning: Mapping[str, Any] = MappingProxyType({})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with ``deep``, also nested ones, as ``operators_sequence__0__k``."""
        params = {
            name: getattr(self, self._attribute(name))
            for name in constructor_defaults(type(self))
            if hasattr(self, self._attribute(name))
        }
        if deep:
            for name, value in list(params.items()):
                params.update(_nested(name, value))
            params.update(self.tuned_defaults())
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters by the names that `get_params` gives, and refuse any other name."""
        # Shallow names first, so that a part can be replaced and tuned in one call.
        for path, value in sorted(params.items(), key=_depth):
            name, _, rest = path.partition("__")
            if name not in self.get_params(deep=False):
                known = list(self.get_params())
                close = [key for key in known if key.endswith("__" + path)]
                close = close or difflib.get_close_matches(path, known) or list(self.get_params(deep=False))
                raise ValueError(f"{type(self).__name__} has no parameter {path!r}. Try: {', '.join(close)}.")
            part = getattr(self, self._attribute(name))
            if rest and part is None and name in self._late_defaults:
                self._tuning = {**self._tuning, path: value}
                continue
            if rest:
                value = _with_nested(self._default_part(name) if part is None else part, name, rest, value)
            elif name in self._late_defaults:
                self._tuning = {key: kept for key, kept in self._tuning.items() if not key.startswith(f"{name}__")}
            setattr(self, self._attribute(name), value)
        return self

    def tuned_defaults(self) -> dict[str, Any]:
        """Return what `set_params` asked of default parts, which only exist once a run starts."""
        return {path: value for path, value in self._tuning.items() if getattr(self, path.partition("__")[0]) is None}

    def _tuned(self, name: str, default: Any) -> Any:
        """Apply `tuned_defaults` to a copy of the default of parameter ``name``."""
        for path, value in sorted(self.tuned_defaults().items(), key=_depth):
            if path.startswith(f"{name}__"):
                default = _with_nested(copy.deepcopy(default), name, path.partition("__")[2], copy.deepcopy(value))
        return default

    def _attribute(self, name: str) -> str:
        return f"_given_{name}" if hasattr(self, f"_given_{name}") else name

    def _default_part(self, name: str) -> Any:
        """Build the part that a parameter left at None stands for, so that it can be tuned."""
        return None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        for name, value in vars(twin).items():
            if name not in self._shared:
                known = len(memo)
                try:
                    vars(twin)[name] = copy.deepcopy(value, memo)
                except TypeError:
                    # Open files, locks and connections cannot be copied: both objects use the one.
                    for half_built in list(memo)[known:]:
                        del memo[half_built]
        return twin

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self)

    @reprlib.recursive_repr()
    def __repr__(self) -> str:
        defaults = constructor_defaults(type(self))
        shown = [
            f"{name}={_brief(value)}"
            for name, value in self.get_params(deep=False).items()
            if value is not None and _brief(value) != _brief(defaults[name])
        ]
        shown += [f"{path}={_brief(value)}" for path, value in self.tuned_defaults().items()]
        return f"{type(self).__name__}({', '.join(shown)})"


def constructor_defaults(cls: type) -> dict[str, Any]:
    """Map the constructor's parameters, and its bases' where they can be set too, to their defaults."""
    defaults: dict[str, Any] = {}
    for base in cls.__mro__[:-1]:
        if "__init__" not in vars(base):
            continue
        parameters = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        for parameter in named:
            defaults.setdefault(parameter.name, parameter.default)
        if is_ours(base) and len(named) == len(parameters):
            break
    return defaults


def _depth(setting: tuple[str, Any]) -> int:
    return setting[0].count("__")


def _holds_parts(value: Any) -> bool:
    return isinstance(value, Parameterised) or (isinstance(value, (list, tuple)) and any(map(_holds_parts, value[:20])))


def _nested(prefix: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Parameterised):
        yield from ((f"{prefix}__{name}", inner) for name, inner in value.get_params().items())
    elif _holds_parts(value):
        for index, item in enumerate(value):
            yield f"{prefix}__{index}", item
            yield from _nested(f"{prefix}__{index}", item)


def _with_nested(part: Any, prefix: str, path: str, value: Any) -> Any:
    """Set ``path`` inside a component or a list of them, and return what should stand in its place."""
    if isinstance(part, Parameterised):
        return part.set_params(**{path: value})
    index, _, rest = path.partition("__")
    if not (_holds_parts(part) and index.isdigit() and int(index) < len(part)):
        known = ", ".join(name for name, _ in _nested(prefix, part)) or f"none, as it is {_brief(part)}"
        raise ValueError(f"There is no parameter '{prefix}__{path}'. Those under {prefix!r} are: {known}.")
    items = list(part)
    items[int(index)] = _with_nested(items[int(index)], f"{prefix}__{index}", rest, value) if rest else value
    return items if isinstance(part, list) else tuple(items)


def _brief(value: Any) -> str:
    if isinstance(getattr(value, "shape", None), tuple) and value.shape:
        return f"<{type(value).__name__} {' x '.join(map(str, value.shape))}>"
    if isinstance(value, (list, tuple)):
        items = ", ".join([*map(_brief, value[:8]), *["..."] * (len(value) > 8)])
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, Parameterised):
        return repr(value)
    return getattr(value, "__name__", None) or reprlib.repr(value)
