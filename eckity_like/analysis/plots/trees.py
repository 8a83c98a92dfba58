"""Programs as trees."""

from typing import Any

from matplotlib.axes import Axes

from eckity_like.analysis.plots.boxes import draw_boxes, measurer
from eckity_like.analysis.plots.canvas import check_count, check_flag
from eckity_like.core.company import Team
from eckity_like.core.results import Results
from eckity_like.programs.diagram import Diagram
from eckity_like.programs.individual import Program
from eckity_like.programs.tree_layout import lay_out_tree

_MOST_NODES, _USUAL_NODES = 2000, 250
# In points. Text in a wider picture is too small to read once that is fitted to a page.
_WIDEST = 1100


def plot_tree(
    model: Any,
    *,
    row: int | None = None,
    derivation: bool = False,
    digits: int | None = 4,
    max_nodes: int | None = None,
    max_depth: int = 50,
    ax: Axes | None = None,
) -> Axes:
    """Draw a program as a tree, with its arguments from left to right, and any fitted slope and intercept.

    Parameters
    ----------
    model : Program, algorithm or estimator
        A tree, a multi-tree, a grammar's derivation, a graph or a team of those; a run, for its best individual;
        or a fitted `SymbolicRegressor`, `SyRBo`, `SymbolicTransformer`, formula classifier, `SKRegressor` or
        `SKClassifier`.
    row : int, optional
        For a `SymbolicRegressor`, a row of its ``pareto_front_`` to draw in place of the chosen formula.
    derivation : bool, default=False
        For a grammar, whether to draw the rules that were expanded. Text that is no formula is always drawn so.
    digits : int or None, default=4
        The significant digits of constants, or None for all.
    max_nodes : int, optional
        Beyond so many, up to 2,000, a grey box that counts its nodes stands for each subtree. By default as many
        as can be read across a page, and at most 250.
    max_depth : int, default=50
        The same for the depth.
    ax : Axes, optional
        Where to draw, scaled to fit. By default in a new figure of the tree's own size.

    Examples
    --------
    >>> import eckity_like as ek
    >>> [label.get_text() for label in plot_tree(ek.Tree.parse("sin(x) + 2.5")).texts]
    ['+', 'sin', '2.5', 'x']
    """
    most = _USUAL_NODES if max_nodes is None else max_nodes
    check_count("max_nodes", most, 1, _MOST_NODES)
    check_count("max_depth", max_depth, 0, _MOST_NODES)
    check_flag("derivation", derivation)
    diagram = _diagram_of(individual_of(model), row, derivation, new_diagram(digits))
    if len(diagram.roots) > most:
        raise ValueError(f"This model has {len(diagram.roots)} outputs, more than max_nodes={most}.")
    measure = measurer()
    while True:
        boxes, edges = lay_out_tree(diagram, measure, most, max_depth)
        most = len(boxes) * 9 // 10
        # Below a few nodes for each output, nothing would be left to read.
        if max_nodes or max(box.x for box in boxes) <= _WIDEST or most < 15 * len(diagram.roots):
            return draw_boxes(ax, boxes, edges)


def new_diagram(digits: int | None) -> Diagram:
    """Check ``digits``, and return an empty diagram."""
    if digits is not None:
        check_count("digits", digits, 1, 17)
    return Diagram(digits)


def individual_of(model: Any) -> Any:
    """Return the individual that a run or a wrapper predicts with, and anything else as it is."""
    if hasattr(model, "named_steps") or hasattr(model, "best_estimator_"):
        part = "its symbolic step, such as pipeline[-1]" if hasattr(model, "named_steps") else "its best_estimator_"
        raise TypeError(f"A {type(model).__name__} cannot be drawn. Pass {part}.")
    return model.best_of_run_ if isinstance(model, Results) else getattr(model, "individual_", model)


def _diagram_of(model: Any, row: int | None, derivation: bool, diagram: Diagram) -> Diagram:
    is_regressor = hasattr(model, "best_row_")
    if row is not None and not is_regressor:
        raise ValueError(f"row picks a formula of a fitted SymbolicRegressor, and this is a {type(model).__name__}.")
    if derivation:
        if not hasattr(model, "_draw_rules"):
            raise ValueError(f"derivation=True is for what a GrammarCreator makes, not a {type(model).__name__}.")
        return diagram.finish(model._draw_rules(diagram))
    if isinstance(model, Program):
        return diagram.finish(model._draw(diagram))
    if isinstance(model, Team) and all(isinstance(member, Program) for member in model.members):
        drawn = [member._draw(diagram) for member in model.members]
        diagram.roots = [diagram.add(f"member {number}", "output", outputs) for number, outputs in enumerate(drawn)]
        return diagram
    if is_regressor:
        return diagram.finish([diagram.add_program(program)[0] for program in model._programs(row)])
    if hasattr(model, "_program"):
        return diagram.finish(diagram.add_program(model._program))
    if hasattr(model, "formulas_"):
        features = [f"feature {number}" for number in range(len(model.formulas_))]
        names = features if hasattr(model, "transform") else [f"logit of {label}" for label in model.classes_]
        return diagram.finish([diagram.add_program(program)[0] for program in model._formulas], names)
    raise TypeError(
        f"plot_tree draws a program, a run that evolved one, or a fitted symbolic model, not a {type(model).__name__}."
        + " Has it been fitted?" * (hasattr(model, "fit") and not hasattr(model, "n_features_in_"))
    )
