"""What every kind of program shares: running, printing and exporting through the one interpreter."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core import markup
from eckity_like.core.genomes import ArrayGenomes
from eckity_like.core.individual import Individual
from eckity_like.programs import export, syntax
from eckity_like.programs.composition import weighted_sum
from eckity_like.programs.diagram import Diagram
from eckity_like.programs.formulas import format_outputs
from eckity_like.programs.interpreter import Programs, run_on_inputs, run_on_table
from eckity_like.programs.tree_svg import MOST_NODES, tree_svg

_TERM = {sign: syntax.parse(f"a {sign} b") for sign in "+-"}
_PRODUCT = syntax.parse("a * b")


class Program(Individual):
    """An individual that computes one or more outputs. ``str(program)`` is its formula.

    A subclass defines `lowered` and `size`.
    """

    def lowered(self) -> Programs:
        """Return this one program as the interpreter's instructions, without any `scaling`."""
        raise NotImplementedError

    def size(self) -> int:
        """Return the number of nodes that take part in the result."""
        raise NotImplementedError

    @property
    def scaling(self) -> tuple[float, ...] | None:
        """The slope of each output and then the intercept, if the evaluator fitted them.

        `execute`, the formula and the exports then give that one weighted sum.
        """
        fitness = self.__dict__.get("fitness")
        line = None if fitness is None else fitness.details.get("scaling")
        if line is None:
            return None
        # A batch pads every individual to the most outputs that any may have.
        *slopes, intercept = np.asarray(line, float).tolist()
        numbers = (*(slopes[: self.lowered().n_outputs] if len(slopes) > 1 else slopes), intercept)
        return None if any(map(math.isnan, numbers)) else numbers

    @override
    def execute(self, /, *args: Any, **kwargs: Any) -> Any:
        """Compute the program in float64. Several outputs are the last axis of the result.

        Call it as ``execute(X)``, with an array or a DataFrame of one row per sample, or as
        ``execute(name=value, ...)``, with numbers or columns.
        """
        if len(args) > 1 or (args and kwargs):
            raise TypeError("Call execute(X) with one table, or execute(name=value, ...).")
        result = run_on_table(self.lowered(), args[0]) if args else run_on_inputs(self.lowered(), kwargs)
        line = self.scaling
        if line is None:
            return result
        with np.errstate(all="ignore"):
            if len(line) == 2:
                return line[0] * result + line[1]
            return sum(slope * result[..., output] for output, slope in enumerate(line[:-1])) + line[-1]

    def formula(self, scaled: bool = True) -> str:
        """Return the program in ordinary arithmetic, with or without its fitted `scaling`.

        Several outputs are separated by commas. A long part that is used twice gets a name, on a line before.
        """
        steps, outputs = format_outputs(self.lowered())
        line = self.scaling if scaled else None
        if line is not None:
            total = syntax.render(_PRODUCT, {"a": syntax.printed_number(line[0]), "b": outputs[0]})
            for factor, output in zip(line[1:], [*outputs[1:], None], strict=True):
                term = syntax.printed_number(abs(factor))
                term = term if output is None else syntax.render(_PRODUCT, {"a": term, "b": output})
                total = syntax.render(_TERM["-" if factor < 0 else "+"], {"a": total, "b": term})
            outputs = [total]
        return "\n".join([*steps, ", ".join(text for text, _ in outputs)])

    def to_sympy(self) -> Any:
        """Return what `execute` computes as a SymPy expression, or a list of them for several outputs."""
        return export.to_sympy(self._with_scaling())

    def to_latex(self, digits: int | None = None) -> Any:
        """Return it as LaTeX, or a list for several outputs, with constants rounded to ``digits`` if given."""
        return export.to_latex(self._with_scaling(), digits)

    def to_python(self) -> str:
        """Return the source of a module that needs only NumPy, whose ``predict(X)`` gives what `execute` does."""
        return export.module_for(self._with_scaling())

    def __str__(self) -> str:
        return self.formula()

    def _as_programs(self) -> tuple[Sequence[Programs], bool]:
        """Return the programs that an export runs, and whether their result is one number for each row."""
        program = self._with_scaling()
        return [program], program.n_outputs == 1

    def _with_scaling(self) -> Programs:
        line = self.scaling
        return self.lowered() if line is None else weighted_sum(self.lowered(), [line[:-1]], line[-1:])

    def _draw(self, diagram: Diagram) -> list[int]:
        """Add what `execute` computes to a diagram, and return the nodes of its outputs."""
        return diagram.scaled(diagram.add_program(self.lowered()), self.scaling)

    @override
    def _html_facts(self) -> list[str]:
        return [f"size {self.size():,}"]

    @override
    def _html_body(self) -> str:
        diagram = Diagram()
        return markup.code(self) + (tree_svg(diagram.finish(self._draw(diagram))) if self.size() <= MOST_NODES else "")

    @override
    def _describe(self) -> list[str]:
        formula = self.formula().replace("\n", "; ")
        return [formula if len(formula) <= 400 else f"{formula[:400]}... ({self.size()} nodes)"]


class ProgramGenomes(ArrayGenomes):
    """Genomes that the interpreter can run together, which built-in evaluators then do."""

    @property
    @abstractmethod
    def programs(self) -> Programs:
        """All of them as the interpreter's instructions. Those with fewer outputs than others end in zeros."""
