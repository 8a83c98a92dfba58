"""The module that runs programs on tensors, by the maths in the table of primitives."""

import re
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

import torch

from eckity_like.programs.columns import Columns
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitives import Primitive
from eckity_like.programs.symbols import NUMBER_TYPES, Symbol, is_number

# Where a value is kept while a program runs: "variable", "constant", "fixed" or "result", and a name or position.
Place = tuple[str, Any]


class ProgramModule(torch.nn.Module):
    """Programs as one module, which `to_torch` makes and describes.

    Attributes
    ----------
    constants : Tensor
        The real constants in the order that the programs use them, in float64. Any slopes and intercept come last.
    """

    def __init__(
        self, programs: Sequence[Programs], columns: Columns, flat: bool, trainable: bool, elementwise: bool
    ) -> None:
        super().__init__()
        self.columns, self.flat, self.elementwise = columns, flat, elementwise
        self.steps: list[tuple[Symbol, list[Place]]] = []
        self.used_variables: dict[str, int] = {}
        # Integers, truth values and users' objects, which no gradient may move.
        self.fixed: list[Any] = []
        numbers: list[float] = []
        self.outputs = [place for program in programs for place in self._read(program, numbers)]
        constants = torch.tensor(numbers, dtype=torch.float64)
        if trainable and numbers:
            self.constants = torch.nn.Parameter(constants)
        else:
            self.register_buffer("constants", constants)
        for symbol in dict.fromkeys(symbol for symbol, _ in self.steps if not isinstance(symbol.value, Primitive)):
            _try_out(symbol)

    def forward(self, /, *table: Any, **named: Any) -> Any:
        """Compute the programs. Several outputs are the last axis of the result."""
        variables, shape, like = self._inputs(table, named)
        values = {"variable": variables, "constant": self.constants.to(like.dtype), "fixed": self.fixed}
        results = values["result"] = []
        for symbol, places in self.steps:
            results.append(_call(symbol, [values[kind][at] for kind, at in places], like))
        outputs = [_as_tensor(values[kind][at], like) for kind, at in self.outputs]
        outputs = [output.expand(torch.broadcast_shapes(shape, output.shape)) if output.shape != shape else output
                   for output in outputs]  # fmt: skip
        if not self.flat:
            return torch.stack(outputs, -1)
        # The next layer may work in place, which must reach neither the input nor a constant.
        return outputs[0].contiguous() if self.outputs[0][0] == "result" else outputs[0].clone()

    def extra_repr(self) -> str:
        """Summarise the programs."""
        return f"{len(self.steps)} call(s), {len(self.constants)} constant(s)"

    def _read(self, program: Programs, numbers: list[float]) -> list[Place]:
        """Add one program's steps and constants, and return where its outputs will be."""
        primitives = program.primitives
        stack: list[Place] = []
        for code, value in zip(program.codes.tolist(), program.values.tolist(), strict=True):
            symbol = primitives.symbols[max(code, 0)]
            if code < 0:
                stack.append(stack[code])
            elif symbol.kind == "function":
                first = len(stack) - len(symbol.takes)
                self.steps.append((symbol, stack[first:]))
                stack[first:] = [("result", len(self.steps) - 1)]
            elif symbol.kind == "variable":
                number = primitives.columns.numbers[symbol.name]
                self.used_variables[self.columns.names[number]] = number
                stack.append(("variable", self.columns.names[number]))
            elif symbol.returns not in (int, bool) and is_number(primitives.constant_value(code, value)):
                stack.append(("constant", len(numbers)))
                numbers.append(value)
            else:
                stack.append(("fixed", len(self.fixed)))
                self.fixed.append(primitives.constant_value(code, value))
        return stack[-program.n_outputs :]

    def _inputs(self, table: tuple[Any, ...], named: dict[str, Any]) -> tuple[dict[str, Any], Any, Any]:
        """Return the variables' values, the shape of an output, and a tensor of the type and device to compute in."""
        if len(table) > 1 or (table and named):
            raise TypeError("Call module(X) with one tensor, or module(name=tensor, ...).")
        if not table:
            if missing := [name for name in self.used_variables if name not in named]:
                raise ValueError(f"The module needs a value for {missing}, and was given {list(named)}.")
            given = {name: torch.as_tensor(value) for name, value in named.items() if name in self.columns.numbers}
            floats = [named[name] for name in given if torch.is_tensor(named[name]) and given[name].is_floating_point()]
            like = reduce(lambda a, b: a if a.itemsize >= b.itemsize else b, floats or [self.constants])
            variables = {name: _as_tensor(named[name], like) for name in given}
            numeric = [
                v.shape for n, v in variables.items() if self.columns.types[self.columns.numbers[n]] in NUMBER_TYPES
            ]
            return variables, torch.broadcast_shapes(*numeric), like
        if not torch.is_tensor(X := table[0]):
            raise TypeError(f"The module takes a tensor, not {type(X).__name__}. Convert it with torch.as_tensor.")
        X = X if X.is_floating_point() else X.to(self.constants.dtype)
        if self.elementwise:
            return dict.fromkeys(self.used_variables, X), X.shape, X
        if X.ndim < 2:
            raise ValueError(
                f"X must have one row per sample and one column per feature, not the shape {tuple(X.shape)}. "
                "For an activation function, use to_torch(program, elementwise=True)."
            )
        positions = self.columns.positions(list(range(X.shape[-1]))).tolist()
        return {name: X[..., positions[v]] for name, v in self.used_variables.items()}, X.shape[:-1], X


class _TorchAsNumPy:
    """The ``xp`` namespace of the primitives' maths."""

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, "pow" if name == "power" else name)


class _FiniteGradient(torch.autograd.Function):
    """Passes values on, and passes back 0 for a gradient that is not finite.

    The branch that a ``where`` did not take gets the gradient 0, and 0 times the slope at a pole is NaN.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(value: Any) -> Any:
        return value.view_as(value)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        return gradient.nan_to_num(0.0, 0.0, 0.0)


@cache
def _scales_gradient(primitive: Primitive) -> bool:
    """Tell whether a derivative is more than the incoming gradient, its negative or 0."""
    return any(re.search(r"[*/]|div", formula or "") for formula in primitive.derivatives)


def _as_tensor(value: Any, like: Any) -> Any:
    return torch.as_tensor(value, dtype=like.dtype, device=like.device)


def _call(symbol: Symbol, arguments: list[Any], like: Any) -> Any:
    if not isinstance(symbol.value, Primitive):
        return _call_users(symbol, arguments, like)
    tensors = [_as_tensor(argument, like) for argument in arguments]
    if _scales_gradient(symbol.value):
        # Broadcast first: a constant's gradient is a sum over the rows, which one NaN would spoil.
        tensors = [_FiniteGradient.apply(t) if t.requires_grad else t for t in torch.broadcast_tensors(*tensors)]
    return symbol.value.maths(_TorchAsNumPy(), *tensors).to(like.dtype)


def _call_users(symbol: Symbol, arguments: list[Any], like: Any) -> Any:
    """Call a user's function with numbers as tensors of one shape, and its integer constants as they are."""
    arguments = list(arguments)
    numeric = [
        place
        for place, (kind, value) in enumerate(zip(symbol.takes, arguments, strict=True))
        if kind in NUMBER_TYPES and (torch.is_tensor(value) or kind is bool)
    ]
    tensors = torch.broadcast_tensors(*(_as_tensor(arguments[place], like) for place in numeric))
    for place, tensor in zip(numeric, tensors, strict=True):
        kind = symbol.takes[place]
        arguments[place] = tensor != 0 if kind is bool else tensor.long() if kind is int else tensor
    result = symbol.value(*arguments)
    if symbol.returns not in NUMBER_TYPES:
        return result
    if tensors and not torch.is_tensor(result):
        raise TypeError(f"{symbol.name} returned {type(result).__name__} for a tensor")
    return _as_tensor(result, like)


def _try_out(symbol: Symbol) -> None:
    """Refuse a function of numbers that cannot take tensors, before any data arrives."""
    if not symbol.takes or not all(kind in NUMBER_TYPES for kind in (*symbol.takes, symbol.returns)):
        return
    with torch.inference_mode(False), torch.enable_grad(), torch.random.fork_rng([]):
        column = torch.tensor([0.25, 0.5, 0.75], device="cpu", requires_grad=True)
        try:
            result = _call_users(symbol, [1 if kind is int else column for kind in symbol.takes], column)
            if result.shape != column.shape and set(symbol.takes) != {int}:
                raise TypeError(f"{symbol.name} returned the shape {tuple(result.shape)} for 3 rows")
        except Exception as error:
            raise TypeError(
                f"to_torch: your function {symbol.name} does not work on tensors ({error}). Write it with operators "
                "and torch's functions, element by element, and leave its arguments unchanged."
            ) from error
