"""The symbols that programs are made of: functions, variables and constants, with their types."""

import inspect
import re
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from eckity_like.programs.primitives import BY_NAME, PRIMITIVES, Primitive

# The types whose values are numbers, and may come as columns. None is the one type of an untyped set.
NUMBER_TYPES = (None, float, bool, int, np.float64)


@dataclass(frozen=True, eq=False)
class Symbol:
    """One thing that a node can be. In an untyped set every type is None.

    Attributes
    ----------
    kind : {"function", "variable", "literal", "constant"}
        A literal is a fixed value from the terminal set. A constant's value belongs to its node.
    value : object
        The function, or the literal's value.
    active : bool
        Whether evolution may introduce it. The others serve formulas that users type in.
    """

    kind: Literal["function", "variable", "literal", "constant"]
    name: str
    returns: Any = None
    takes: tuple[Any, ...] = ()
    value: Any = None
    active: bool = True

    @property
    def key(self) -> str:
        """Text that identifies it within a set, in any process and any release."""
        return f"{self.kind} {self.name}: {' '.join(map(type_name, (*self.takes, self.returns)))}"


def type_name(kind: Any) -> str:
    """Name a type for a message."""
    if typing.get_origin(kind) is Literal:
        return str(kind).removeprefix("typing.")
    return str(getattr(kind, "__name__", kind))


def build_symbols(
    function_set: Iterable[Any], terminal_set: Any, erc_range: Sequence[float] | None, root_type: Any
) -> list[Symbol]:
    """List the symbols of a creator's parameters. The set is typed if the terminals map names to types."""
    if isinstance(function_set, str) or not isinstance(function_set, Iterable):
        raise ValueError(f"function_set must be a list of functions or their names, not {function_set!r}.")
    if isinstance(function_set, (set, frozenset)) or isinstance(terminal_set, (set, frozenset)):
        raise ValueError("function_set and terminal_set need a fixed order for a seed to repeat a run. Use lists.")
    if isinstance(terminal_set, str) or not isinstance(terminal_set, Iterable):
        raise ValueError(f"terminal_set must be a list of names, or a dict from name to type, not {terminal_set!r}.")
    typed = isinstance(terminal_set, Mapping)
    terminals = list(terminal_set.items() if isinstance(terminal_set, Mapping) else ((t, None) for t in terminal_set))
    symbols = [_terminal(terminal, kind) for terminal, kind in terminals]
    functions = [_resolve(function) for function in function_set]
    symbols += _user_functions(functions, typed)
    kinds = [None]
    if typed:
        kinds = list(dict.fromkeys([root_type, *(kind for s in symbols for kind in (s.returns, *s.takes))]))
    for kind in (kind for kind in kinds if typing.get_origin(kind) is Literal):
        symbols += [Symbol("literal", str(value), kind, value=value) for value in typing.get_args(kind)]
    integer_constants = erc_range is not None and all(isinstance(end, Integral) for end in erc_range)
    has_floats = any(_is_subclass(kind, float) for kind in kinds) or (erc_range and not integer_constants)
    number = _first(kinds, float if has_floats or int not in kinds else int) if typed else None
    truth = bool if bool in kinds else number
    constant = int if integer_constants and int in kinds else number
    for kind in dict.fromkeys([constant, number, *[int] * (int in kinds)]):
        symbols.append(Symbol("constant", "constant", kind, active=erc_range is not None and kind is constant))
    # Listing a function twice makes it twice as likely.
    built_in = [(f, True) for f in functions if isinstance(f, Primitive)]
    for primitive, active in built_in + [(p, False) for p in PRIMITIVES if p not in functions]:
        for any_type in dict.fromkeys([*kinds, number]) if "t" in primitive.signature else [None]:
            *takes, returns = ({"n": number, "b": truth, "t": any_type}[letter] for letter in primitive.signature)
            symbols.append(Symbol("function", primitive.name, returns, tuple(takes), primitive, active))
    return symbols


def is_number(value: Any) -> bool:
    """Tell whether a float can stand for a value."""
    return isinstance(value, (Real, np.bool_))


def _is_subclass(kind: Any, base: type) -> bool:
    return isinstance(kind, type) and issubclass(kind, base)


def _first(kinds: list[Any], base: type) -> Any:
    return base if base in kinds or base is int else next((k for k in kinds if _is_subclass(k, base)), base)


def _terminal(terminal: Any, kind: Any) -> Symbol:
    if isinstance(terminal, str):
        return Symbol("variable", str(terminal), kind)
    if callable(terminal):
        raise ValueError(f"terminal_set holds the function {type_name(terminal)}. Put it in function_set.")
    value = terminal.item() if isinstance(terminal, np.generic) else terminal
    return Symbol("literal", repr(value), kind, value=value)


def _resolve(function: Any) -> Callable[..., Any]:
    if isinstance(function, str) and function in BY_NAME:
        return BY_NAME[function]
    if not callable(function):
        names = ", ".join(name for name in BY_NAME if not name.startswith(("f_", "plain_")))
        raise ValueError(f"function_set holds {function!r}, which is neither a function nor one of: {names}.")
    return typing.cast(Callable[..., Any], function)


def _user_functions(functions: list[Any], typed: bool) -> Iterator[Symbol]:
    # A name in a formula must mean one thing, so the built-in functions of the set keep theirs.
    built_in = [f for f in functions if isinstance(f, Primitive)]
    named: dict[str, Any] = {name: f for f in built_in for name in (f.name, *re.findall(r"(\w+)\(", f.template))}
    for function in functions:
        if isinstance(function, Primitive):
            continue
        name = stem = type_name(function if hasattr(function, "__name__") else type(function)).replace("<lambda>", "fn")
        count = 1
        while named.setdefault(name, function) is not function:
            count += 1
            name = f"{stem}_{count}"
        if isinstance(function, np.ufunc) and not typed:
            yield Symbol("function", name, None, (None,) * function.nin, function)
            continue
        try:
            signature = inspect.signature(function, eval_str=typed)
        except (ValueError, NameError) as error:
            raise ValueError(f"Cannot read the signature of {name} ({error}). Wrap it in a def or a lambda.") from None
        positional = [
            p for p in signature.parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        ]
        if not positional and any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values()):
            raise ValueError(f"{name} takes *args, so its arity is unknown. Wrap it in a def or a lambda.")
        *takes, returns = [p.annotation for p in positional if p.default is p.empty] + [signature.return_annotation]
        if typed and any(kind is signature.empty for kind in (*takes, returns)):
            raise ValueError(
                f"The terminal_set has types, so {name} needs annotations for its arguments and its result."
            )
        yield Symbol(
            "function", name, returns if typed else None, tuple(takes) if typed else (None,) * len(takes), function
        )
