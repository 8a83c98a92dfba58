"""Evolved programs as PyTorch modules."""

from typing import Any

from eckity_like.core.algorithm import Algorithm
from eckity_like.core.extras import import_extra
from eckity_like.programs.columns import Columns
from eckity_like.programs.individual import Program


def to_torch(model: Any, *, trainable: bool = False, elementwise: bool = False) -> Any:
    """Return a differentiable, picklable ``torch.nn.Module`` that computes what a program's ``execute`` does.

    Call it as ``module(X)``, with a tensor whose last axis holds the columns, or as ``module(name=tensor, ...)``.
    It computes in the floating-point type of its input. A derivative that is undefined or infinite counts as 0.

    Parameters
    ----------
    model : Program, Algorithm or fitted estimator
        A program of any kind, with its fitted scaling; a run, for its best; or an estimator that is made of
        formulas. The module then gives a regressor's predictions, a classifier's logits or a transformer's features.
    trainable : bool, default=False
        Whether ``module.constants`` is a parameter, and not a buffer.
    elementwise : bool, default=False
        Whether ``module(x)`` applies a program of one variable to each element, as an activation function does.
    """
    import_extra("torch", "torch", "to_torch")
    from eckity_like.neuro.program_module import ProgramModule

    model = model.best_of_run_ if isinstance(model, Algorithm) else model
    if not hasattr(model, "_as_programs"):
        raise TypeError(
            f"to_torch takes an evolved program, or an estimator that is made of formulas, not {type(model).__name__}."
        )
    programs, flat = model._as_programs()
    columns = programs[0].primitives.columns
    if not isinstance(getattr(model, "individual_", model), Program):
        # An estimator's variables are its columns: all of them, and in order.
        columns = Columns(dict.fromkeys(columns.names), columns.names)
    if elementwise and not (len(columns.names) == 1 and flat):
        raise ValueError(
            f"to_torch: elementwise=True needs one variable and one output, and the variables are {columns.names[:20]} "
            f"with {sum(program.n_outputs for program in programs)} output(s)."
        )
    return ProgramModule(programs, columns, flat, trainable, elementwise)
