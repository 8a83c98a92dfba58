"""What the creators of every kind of program share."""

from collections.abc import Hashable, Sequence, Sized
from numbers import Real
from typing import Any

import numpy as np
from overrides import override

from eckity_like.core.checks import check_number, refuse
from eckity_like.core.creator import Creator
from eckity_like.core.evaluator import SimpleIndividualEvaluator
from eckity_like.programs.columns import variable_names
from eckity_like.programs.primitive_set import PrimitiveSet
from eckity_like.programs.primitives import f_add, f_aq, f_mul, f_sub


class ProgramCreator(Creator):
    """A creator with a ``function_set``, ``terminal_set``, ``erc_range`` and ``bloat_weight``, as `TreeCreator` has."""

    function_set: Sequence[Any] | None = None
    terminal_set: Any = None
    erc_range: tuple[float, float] | None = None
    bloat_weight: float = 0.0
    root_type: Any = None
    _labels: Sequence[Any] | None = None

    @override
    def adapt_to_evaluator(self, evaluator: SimpleIndividualEvaluator) -> None:
        self._labels = evaluator.data_columns()

    def primitive_set(self) -> PrimitiveSet:
        """Check those parameters, and build the symbols that they describe."""
        check_number(self, "bloat_weight", 0)
        ends = self.erc_range
        is_pair = isinstance(ends, (tuple, list)) and len(ends) == 2 and all(isinstance(end, Real) for end in ends)
        if ends is not None and not (is_pair and -np.inf < ends[0] <= ends[1] < np.inf):
            refuse(self, "erc_range", "a pair of finite numbers (low, high), or None", ends)
        if isinstance(self.function_set, Sized) and not len(self.function_set):
            refuse(self, "function_set", "a list of at least one function", self.function_set)
        if not isinstance(self.root_type, Hashable):
            refuse(self, "root_type", "a type", self.root_type)
        terminals = self.terminal_set
        if terminals is None:
            if self._labels is None:
                refuse(self, "terminal_set", "given, as the evaluator holds no data to take it from", None)
            names = variable_names(self._labels)
            terminals = names if self.root_type is None else dict.fromkeys(names, float)
        functions = (f_add, f_sub, f_mul, f_aq) if self.function_set is None else self.function_set
        try:
            return PrimitiveSet(functions, terminals, ends, self.root_type, self._labels)
        except ValueError as error:
            raise ValueError(f"{type(self).__name__}: {error}") from None
