"""Programs as SymPy, LaTeX and Python, with every protection spelled out."""

import operator
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from eckity_like.programs import syntax
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitives import Primitive
from eckity_like.programs.symbols import Symbol

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "negate": operator.neg, ">": operator.gt, "<=": operator.le,
}  # fmt: skip
_LATEX_ESCAPES = {
    **{character: "\\" + character for character in "_$%#&{} "},
    **{"\\": r"\backslash{}", "^": r"\hat{\ }", "~": r"\sim{}"},
}


def to_sympy(program: Programs) -> Any:
    """Return one program as a SymPy expression, or a list for several outputs.

    A user's function keeps its name, and `lambdify` can call it.
    """
    return one_or_all(_expressions(program))


def one_or_all(results: list[Any]) -> Any:
    """Return a lone result as it is, and several as their list."""
    return results[0] if len(results) == 1 else results


def _expressions(program: Programs) -> list[Any]:
    import sympy
    from sympy.utilities.lambdify import implemented_function

    def true(value: Any) -> Any:
        return value if isinstance(value, sympy.logic.boolalg.Boolean) and not value.is_Symbol else sympy.Ne(value, 0)

    def where(condition: Any, yes: Any, no: Any) -> Any:
        return sympy.Piecewise((yes, true(condition)), (no, True))

    def number(value: float) -> Any:
        return sympy.Rational(value) if abs(value) < 1e6 and (2.0 * value).is_integer() else sympy.Float(value, 17)

    def whole(function: Callable[..., Any], first: Any, *rest: Any) -> Any:
        """Keep SymPy from splitting exp(x - 1000) or (x / 1000)**500 into factors that overflow."""
        result = function(first, *rest)
        if first.is_number or 1e-30 < abs(result.as_coeff_Mul()[0]) < 1e30:
            return result
        return function(sympy.UnevaluatedExpr(first), *rest)

    # Sums with a large constant, which stand as symbols while the rest is built.
    held: dict[Any, Any] = {}

    def grouped(function: Callable[..., Any], *operands: Any) -> Any:
        """Keep SymPy from multiplying out 0.1 * (x - 1e12), which loses the digits that the subtraction keeps."""
        far = [operand.is_Add and abs(operand.as_coeff_Add()[0]) > 1e5 for operand in operands]
        pairs = zip(operands, far, strict=True)
        return function(*(held.setdefault(operand, sympy.Dummy()) if keep else operand for operand, keep in pairs))

    functions = _OPERATORS | {
        **{sign: partial(grouped, _OPERATORS[sign]) for sign in "*/"},
        **{f"{name}(": getattr(sympy, name) for name in ("sqrt", "log", "sin", "cos", "tan", "tanh")},
        **{"abs(": sympy.Abs, "maximum(": sympy.Max, "minimum(": sympy.Min, "where(": where},
        **{"exp(": partial(whole, sympy.exp), "**": partial(whole, operator.pow)},
        "logical_and(": lambda a, b: where(a, where(b, 1, 0), 0),
        "logical_or(": lambda a, b: where(a, 1, where(b, 1, 0)),
        "logical_xor(": lambda a, b: where(a, where(b, 0, 1), where(b, 1, 0)),
        "logical_not(": lambda a: where(a, 0, 1),
    }

    @cache
    def own_function(symbol: Symbol) -> Any:
        return implemented_function(symbol.name, symbol.value)

    def call(symbol: Symbol, arguments: list[Any]) -> Any:
        if not isinstance(symbol.value, Primitive):
            return own_function(symbol)(*arguments)
        done: list[Any] = []
        for head, *rest in syntax.parse(symbol.value.template):
            if head in ("number", "name"):
                done.append(number(rest[0]) if head == "number" else arguments["abcd".index(rest[0])])
            else:
                done.append(functions[head](*(done[place] for place in rest)))
        return done[-1]

    # SymPy's 1 / 0 has no sign and no counterpart in NumPy. It is left in branches that a protection guards.
    expressions = [output.xreplace({sympy.zoo: sympy.oo}) for output in _fold(program, sympy.Symbol, number, call)]
    for total, symbol in reversed(held.items()):
        with sympy.evaluate(False):
            expressions = [expression.xreplace({symbol: total}) for expression in expressions]
    return expressions


def to_latex(program: Programs, digits: int | None = None) -> Any:
    """Return one program as LaTeX for math mode, or a list for several outputs. Names stay text."""
    if digits is not None and not (isinstance(digits, (int, np.integer)) and digits > 0):
        raise ValueError(f"to_latex: digits must be a positive integer, not {digits!r}.")
    return one_or_all([_latex(expression, digits) for expression in _expressions(program)])


def _latex(expression: Any, digits: int | None) -> str:
    import sympy

    if digits is not None:
        rounded = {value: sympy.Float(value, digits) for value in expression.atoms(sympy.Float)}
        with sympy.evaluate(False):
            expression = expression.xreplace(rounded)
    return str(sympy.latex(expression, symbol_names={s: _latex_name(s.name) for s in expression.free_symbols}))


def module_for(program: Programs) -> str:
    """Return `to_python` of one program, which finds its variables where the program's ``execute(X)`` does."""
    columns = program.primitives.columns
    return to_python([program], program.n_outputs == 1, columns.labels is None or columns.has_names)


def to_python(programs: Sequence[Programs], flat: bool, named: bool, function: str = "predict") -> str:
    """Return a module with a ``function`` of X that computes the outputs, as columns or, if ``flat``, as a vector.

    Users' text enters it only inside string literals. With ``named``, a DataFrame's columns are found by name.
    """
    columns = programs[0].primitives.columns
    steps: list[str] = []
    own: dict[str, str] = {}

    def call(symbol: Symbol, arguments: list[str]) -> str:
        if isinstance(symbol.value, Primitive):
            operands = {name: (text, syntax.ATOM) for name, text in zip("abcd", arguments, strict=False)}
            text = re.sub(r"\b([a-z_]+)\(", r"np.\1(", syntax.render(syntax.parse(symbol.value.template), operands)[0])
            text = f"1.0 * {text}" if symbol.value.signature[-1] == "b" else text
        elif isinstance(symbol.value, np.ufunc) and getattr(np, symbol.name, None) is symbol.value:
            text = f"np.{symbol.name}({', '.join(arguments)})"
        else:
            own.setdefault(symbol.name, f"functions[{symbol.name!r}]")
            text = f"{own[symbol.name]}({', '.join(arguments)})"
        # A step for each function: no nesting for Python's parser to refuse, and nothing computed twice.
        steps.append(f"        t{len(steps)} = {text}")
        return f"t{len(steps) - 1}"

    def constant(value: float) -> str:
        return f"np.float64({value!r})" if abs(value) < float("inf") else f'np.float64("{value}")'

    # The data may have had more columns than there are variables, and in another order.
    labels = columns.names if columns.labels is None else columns.labels
    places = dict(zip(columns.names, columns.positions(labels).tolist(), strict=True))
    folded = [_fold(program, lambda name: f"X[:, {places[name]}]", constant, call) for program in programs]
    results = [f"{result} + np.zeros(len(X))" for outputs in folded for result in outputs]
    by_name = ['    if hasattr(X, "columns"):', f"        X = X[{list(map(str, labels))!r}]"] if named else []
    lines = [
        "import numpy as np",
        "",
        "",
        f"def {function}(X{', **functions' if own else ''}):",
        *by_name,
        "    X = np.asarray(X, dtype=float)",
        f"    if X.ndim != 2 or X.shape[1] != {len(labels)}:",
        f'        raise ValueError("X must have one row per sample and {len(labels)} column(s).")',
        '    with np.errstate(all="ignore"):',
        *steps,
        f"        return {results[0] if flat else 'np.column_stack([' + ', '.join(results) + '])'}",
    ]
    return "\n".join(lines) + "\n"


def _fold(program: Programs, variable: Callable[[str], Any], constant: Callable[[float], Any], call: Any) -> Any:
    """Build something for each node of one program from what was built for its arguments. Return the outputs'."""
    stack: list[Any] = []
    for code, value in zip(program.codes.tolist(), program.values.tolist(), strict=True):
        if code < 0:
            stack.append(stack[code])
        elif (symbol := program.primitives.symbols[code]).kind == "function":
            first = len(stack) - len(symbol.takes)
            stack[first:] = [call(symbol, stack[first:])]
        else:
            stack.append(variable(symbol.name) if symbol.kind == "variable" else constant(value))
    return stack[-program.n_outputs :]


def _latex_name(name: str) -> str:
    if indexed := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
        return f"{indexed[1]}_{{{indexed[2]}}}" if indexed[2] else name
    return r"\mathrm{" + "".join(_LATEX_ESCAPES.get(c, c if c.isprintable() else r"\ ") for c in name) + "}"
