"""One formula for the sum of several, and its exports."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from eckity_like.core.arrays import Array
from eckity_like.programs import export
from eckity_like.programs.algebra import read_nodes, simplify, write_nodes
from eckity_like.programs.columns import labels_of, variable_names
from eckity_like.programs.formulas import format_outputs
from eckity_like.programs.interpreter import Programs
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import f_add


class OneFormula:
    """Gives an estimator that is one program its ``formula_`` and exports."""

    n_features_in_: int

    def to_sympy(self) -> Any:
        """Return the formula as a SymPy expression."""
        check_is_fitted(self, "formula_")
        return export.to_sympy(self._program)

    def to_latex(self, digits: int | None = None) -> Any:
        """Return the formula as LaTeX, with constants rounded to ``digits`` if given."""
        check_is_fitted(self, "formula_")
        return export.to_latex(self._program, digits)

    def to_python(self) -> str:
        """Return the source of a module that needs only NumPy, whose ``predict(X)`` gives what ours does."""
        check_is_fitted(self, "formula_")
        return export.to_python([self._program], True, list(getattr(self, "feature_names_in_", ())) == self._names())

    def _as_programs(self) -> tuple[Sequence[Programs], bool]:
        check_is_fitted(self, "formula_")
        return [self._program], True

    def _names(self) -> list[str]:
        return variable_names(list(getattr(self, "feature_names_in_", range(self.n_features_in_))))

    def _adopt(self, program: Programs) -> None:
        steps, ((text, _),) = format_outputs(program)
        self._program, self.formula_ = program, "\n".join([*steps, text])


def summed(programs: Sequence[Programs], X: Any, names: list[str]) -> Programs:
    """Return one program, on a variable for each column of ``X``, that adds up programs that run on ``X``."""
    used = [program.primitives.symbols[code] for program in programs for code in program.codes if code >= 0]
    functions = dict.fromkeys([f_add, *(symbol.value for symbol in used if symbol.kind == "function")])
    primitives = PrimitiveSet(list(functions), names)
    code_of = {symbol.value: code for code, symbol in enumerate(primitives.symbols) if symbol.kind == "function"}
    variables = {symbol.name: code for code, symbol in enumerate(primitives.symbols) if symbol.kind == "variable"}
    words: list[tuple[int, float]] = []
    for number, program in enumerate(programs):
        own, left = program.primitives, 0
        columns = own.columns.positions(labels_of(X), hasattr(X, "columns"))
        for code, value in zip(program.codes.tolist(), program.values.tolist(), strict=True):
            left += 1
            if code < 0:
                words.append((code, 0.0))
            elif (symbol := own.symbols[code]).kind == "function":
                words.append((code_of[symbol.value], 0.0))
                left -= len(symbol.takes)
            elif symbol.kind == "variable":
                words.append((variables[names[columns[own.columns.numbers[symbol.name]]]], 0.0))
            else:
                words.append((primitives.code_of(0.0), float(own.constant_value(code, value))))
        if number:
            # A program with shared parts leaves them on the stack, between the sum so far and its own result.
            words += [(-left - 1, 0.0), (-2, 0.0)] * (left > 1) + [(code_of[f_add], 0.0)]
    codes, values = zip(*words, strict=True)
    return _collected(Programs.one(primitives, np.array(codes, np.int32), np.array(values)), np.asarray(X))


def _collected(program: Programs, X: Array) -> Programs:
    """Merge like terms and constants, unless that makes the formula longer or costs it digits on ``X``."""
    if program.codes.min() < 0:
        return program
    primitives = program.primitives
    nodes = simplify(read_nodes(primitives, program.codes, program.values), {s.value for s in primitives.functions})
    shorter = Programs.one(primitives, *write_nodes(primitives, nodes))
    before, after = (
        one.outputs(np.require(X, requirements="A"), np.arange(X.shape[1]))[0] for one in (program, shorter)
    )
    is_same = np.allclose(after, before, rtol=1e-15, atol=1e-12 * np.ptp(before))
    return shorter if is_same and len(nodes) <= len(program.codes) else program
