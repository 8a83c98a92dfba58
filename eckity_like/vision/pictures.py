"""A picture of an image program at work on one image."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse, Rectangle, StepPatch
from matplotlib.transforms import Affine2D
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from eckity_like.analysis.plots.boxes import Label, draw_boxes, measurer
from eckity_like.analysis.plots.canvas import check_count
from eckity_like.analysis.plots.trees import individual_of, new_diagram
from eckity_like.core.arrays import Array
from eckity_like.genomes.tree.tree import Tree
from eckity_like.programs.diagram import Diagram, Node, wrapped
from eckity_like.programs.symbols import is_number
from eckity_like.programs.tree_layout import FONT_SIZE, LINE_HEIGHT, Box, box_size, lay_out_tree, unfold
from eckity_like.vision.image_trace import Area, ImageTrace, Step
from eckity_like.vision.stacks import ImageFormat, as_stack

_MOST_NODES, _USUAL_NODES, _DEEPEST = 500, 80, 12
# In points.
_WIDEST, _ORIGINAL, _THUMBNAIL, _BARS, _PADDING = 1400, 170.0, 5 * LINE_HEIGHT, 2 * LINE_HEIGHT, 4.0
# These show on black, white and grey alike.
_COLOURS = ("#ff7f0e", "#00b7d4", "#e6339a", "#4cc417", "#f2c500", "#9b6bff", "#ff3b30", "#2f7bff", "#00c79a")


def plot_image_program(
    model: Any,
    image: Any,
    *,
    label: Any = None,
    digits: int | None = 3,
    max_nodes: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a program with what each node gives for one image, beside that image with the program's regions.

    Each intermediate image is stretched to its own range: in grey, or in blue and red if it has negative pixels.
    A region's outline is dashed if it was cut after other steps, and then assumes that those moved nothing.

    Parameters
    ----------
    model : ImageFeatureLearner, ImageGPClassifier or Tree
        A fitted model, or a tree of image primitives or the run that evolved it.
    image : array of shape (height, width) or (height, width, 3)
        One image like the training images. A model scales it as it did those, and a tree takes it as it is.
    label : optional
        For a classifier with a tree for each class, whose to draw. By default the predicted class's.
    digits : int or None, default=3
        The significant digits of numbers, or None for all.
    max_nodes : int, optional
        Beyond so many, up to 500, a grey box stands for each subtree. By default as many as can be read across a page.
    ax : Axes, optional
        Where to draw, scaled to fit. By default in a new figure of the picture's own size.

    Examples
    --------
    >>> import eckity_like as ek
    >>> from eckity_like.vision.descriptors import sift
    >>> ax = plot_image_program(ek.Tree.parse("sift(image)", [sift]), np.eye(8))
    >>> [text.get_text().splitlines() for text in ax.texts]
    [['sift', '128 values'], ['image', '8 x 8'], ['input']]
    """
    if max_nodes is not None:
        check_count("max_nodes", max_nodes, 1, _MOST_NODES)
    diagram, stack = new_diagram(digits), _stack_of_one(image)
    if hasattr(model, "named_steps"):
        raise TypeError("A Pipeline cannot be drawn. Pass the step that takes images, such as pipeline[0].")
    model = individual_of(model)
    tree, title = _program_of(model, stack, label)
    image_format = ImageFormat.of(stack) if tree is model else model.image_format_
    channels = _as_given(tree, stack) if tree is model else image_format.channels(stack)
    trace = ImageTrace(tree, channels, diagram)
    texts = [_text(node, step, diagram) for node, step in zip(diagram.nodes, trace.steps, strict=True)]
    if title:
        texts[-1] = f"{wrapped(title)}\n{texts[-1]}"
    boxes, edges, shown = _lay_out(diagram, texts, trace.steps, max_nodes)
    panel = _panel(boxes, edges, stack.shape[1:3])
    ax = draw_boxes(ax, [*boxes, panel], edges)
    *labels, heading = ax.texts[-len(boxes) - 1 :]
    for box, text, number in zip(boxes, labels, shown, strict=True):
        if number is not None:
            step = trace.steps[number]
            text.set(text=texts[number], y=box.y - _room(step) / 2)
            _draw_step(ax, box, step)
    drawn = {trace.steps[number].region for number in shown if number is not None}
    regions = {area: number for area, number in trace.regions.items() if number in drawn}
    note = f", {len(regions)} of {len(trace.regions)} regions" * (len(regions) < len(trace.regions))
    heading.set(text=f"input{note}", y=panel.y - panel.height / 2 + LINE_HEIGHT * 0.75)
    original = np.clip((stack[0].astype(float) - image_format.low) / (image_format.high - image_format.low or 1), 0, 1)
    size = panel.width - 2 * _PADDING, panel.height - LINE_HEIGHT - 2 * _PADDING
    place = _show(ax, original, (panel.x, panel.y + LINE_HEIGHT / 2), size, cmap="gray", vmin=0, vmax=1)
    # A model may shrink large images.
    seen = next(iter(channels.values())).shape[1:]
    place = Affine2D(place.get_matrix() @ np.diag([original.shape[1] / seen[1], original.shape[0] / seen[0], 1]))
    _draw_regions(ax, place, regions, seen)
    return ax


def _stack_of_one(image: Any) -> Array:
    shape = np.shape(image)
    if not (len(shape) == 2 or shape[2:] in ((1,), (3,))):
        raise ValueError(
            f"image must be one image, such as X[0], of shape (height, width) or (height, width, 3), not {shape}."
        )
    return as_stack([image])


def _program_of(model: Any, stack: Array, label: Any) -> tuple[Tree, str]:
    """Return the tree to draw, and what its result means."""
    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    trees = getattr(model, "programs_", None) or [getattr(model, "program_", model)]
    if not (isinstance(trees[0], Tree) and (trees[0] is model or hasattr(model, "image_format_"))):
        raise TypeError(
            "plot_image_program draws an ImageFeatureLearner, an ImageGPClassifier or a tree of image primitives, "
            f"not a {type(model).__name__}. For other programs, use plot_tree."
        )
    if hasattr(model, "image_format_"):
        model.image_format_.check(stack)
    classes = model.classes_.tolist() if hasattr(model, "predict") else []
    if len(trees) == 1:
        if label is not None:
            raise ValueError("label chooses among the trees of three or more classes, and this model has one tree.")
        return trees[0], f"log-odds of {classes[1]}" if classes else ""
    label = model.predict(stack).tolist()[0] if label is None else label
    if label not in classes:
        raise ValueError(f"label must be one of {classes}, not {label!r}.")
    return trees[classes.index(label)], f"score of {label}"


def _as_given(tree: Tree, stack: Array) -> dict[str, Array]:
    """Return a bare tree's inputs. It knows no range of pixels, and a guess would show values that it never gives."""
    if stack.dtype.kind in "iu":
        raise ValueError(
            "A tree takes pixels as they are, and these are integers. Pass floats on the scale that it evolved on, "
            "such as image / 255, or pass the fitted model in place of the tree."
        )
    channels, names = ImageFormat(stack.shape[1:], 0, 1).channels(stack), tree.lowered().primitives.columns.names
    return {names[0]: channels["image"]} if len(names) == len(channels) == 1 else channels


def _is_drawn(value: Any, ndim: int) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == ndim and value.size > 0 and value.dtype.kind in "biuf"


def _room(step: Step) -> float:
    return _THUMBNAIL if _is_drawn(step.value, 2) else _BARS if _is_drawn(step.value, 1) else 0.0


def _text(node: Node, step: Step, diagram: Diagram) -> str:
    value, lines = step.value, [node.label if step.region is None else f"#{step.region} {node.label}"]
    if _room(step):
        lines.append(
            " x ".join(map(str, value.shape)) if value.ndim == 2 else f"{value.size:,} value" + "s" * (value.size > 1)
        )
        if n_lost := np.count_nonzero(~np.isfinite(value)):
            lines.append(f"{n_lost:,} not finite")
    elif node.kind != "constant" and (is_number(value) or isinstance(value, np.bool_)):
        lines.append(f"= {diagram.written(np.asarray(value).item())}")
    return "\n".join(lines)


def _lay_out(
    diagram: Diagram, texts: list[str], steps: list[Step], max_nodes: int | None
) -> tuple[list[Box], list[Any], list[int | None]]:
    """Return the boxes, the edges, and each box's step or None for a subtree that is left out."""
    # Blank lines keep the room for a picture.
    diagram.nodes = [
        node._replace(label=text + "\n" * round(_room(step) / LINE_HEIGHT))
        for node, text, step in zip(diagram.nodes, texts, steps, strict=True)
    ]
    width_of, most, deepest = measurer(), max_nodes or _USUAL_NODES, max_nodes or _DEEPEST
    while True:
        boxes, edges = lay_out_tree(diagram, lambda line: width_of(line) if line else _THUMBNAIL, most, deepest)
        if max_nodes or max(box.x for box in boxes) <= _WIDEST or most < 15:
            break
        most = len(boxes) * 9 // 10
    sources = list(diagram.roots)
    for number, node in enumerate(unfold(diagram, most, deepest)[0]):
        sources += diagram.nodes[sources[number]].arguments if node.arguments else ()
    return boxes, edges, [None if box.kind == "omitted" else n for box, n in zip(boxes, sources, strict=True)]


def _panel(boxes: list[Box], edges: list[Any], shape: tuple[int, ...]) -> Box:
    """Return a box for the original, in the corner that a tree leaves free to the left of its root."""
    width = _ORIGINAL + 2 * _PADDING
    height = max(_ORIGINAL * shape[0] / max(shape), _THUMBNAIL) + 2 * _PADDING + LINE_HEIGHT
    reach = height + LINE_HEIGHT
    lefts = [box.x - box.width / 2 for box in boxes if box.y - box.height / 2 < reach]
    lefts += [edge[-1][0] for edge in edges if edge[1][1] < reach]
    right = min(min(lefts) - 2 * LINE_HEIGHT, width)
    return Box("input", "variable", right - width / 2, height / 2, width, height)


def _draw_step(ax: Axes, box: Box, step: Step) -> None:
    if not (room := _room(step)):
        return
    values = np.nan_to_num(step.value.astype(float), posinf=0, neginf=0)
    low, high, bottom = values.min(), values.max(), box.y + box.height / 2 - _PADDING
    width, height = box.width - 2 * _PADDING, room - 2
    if values.ndim == 1:
        low, high = min(low, 0), max(high, 0)
        scale, places = height / (high - low or 1), box.x + np.linspace(-width / 2, width / 2, len(values) + 1)
        colour = "#27496d" if step.region is None else _colour(step.region)
        bars = StepPatch(bottom - (values - low) * scale, places, baseline=bottom + low * scale, color=colour)
        ax.add_artist(bars).set(linewidth=0.3, zorder=2.5, snap=False)
        return
    size = max(-low, high)
    if low < -0.01 * size:
        style = {"cmap": "RdBu_r", "vmin": -size, "vmax": size}
    else:
        style = {"cmap": "gray", "vmin": low if low < high else 0, "vmax": high if low < high else max(high, 1)}
    place = _show(ax, values, (box.x, bottom - height / 2), (width, height), **style)
    if step.region is not None:
        _outline(ax, place, Area(0, 0, *values.shape), step.region)
    if step.cut is not None:
        _outline(ax, place, step.cut[1], step.cut[0])


def _show(ax: Axes, pixels: Array, centre: tuple[float, float], room: tuple[float, float], **style: Any) -> Affine2D:
    """Draw an image as large as fits the room, and return the map from its pixels to the picture."""
    height, width = pixels.shape[:2]
    place = Affine2D().translate(-width / 2, -height / 2).scale(min(room[0] / width, room[1] / height))
    (left, top), (right, bottom) = place.translate(*centre).transform([(0, 0), (width, height)])
    smoothing = "nearest" if max(height, width) <= max(room) else "antialiased"
    extent = left, right, bottom, top
    ax.imshow(pixels, extent=extent, origin="upper", aspect="equal", interpolation=smoothing, zorder=2.5, **style)
    return place


def _colour(number: int) -> str:
    return _COLOURS[(number - 1) % len(_COLOURS)]


def _outline(ax: Axes, place: Affine2D, area: Area, number: int) -> None:
    x, y, width, height = area.left, area.top, area.width, area.height
    shape = (
        Ellipse((x + width / 2, y + height / 2), width, height) if area.is_oval else Rectangle((x, y), width, height)
    )
    thickness = min(1.6, 2 * (ax.bbox.size / np.abs(ax.viewLim.size)).min() * 72 / ax.figure.dpi)
    shape.set(fill=False, edgecolor=_colour(number), linewidth=thickness, linestyle="--" if area.is_guess else "-")
    ax.add_artist(shape).set(transform=place + ax.transData, zorder=2.7)


def _draw_regions(ax: Axes, place: Affine2D, regions: dict[Area, int], shape: tuple[int, ...]) -> None:
    """Outline the regions on the original, each with its number in the free place nearest to its top left."""
    size = np.array([0.6 * box_size(str(max(regions.values(), default=1)), measurer())[0], FONT_SIZE])
    first, last = place.transform((0, 0)), place.transform((shape[1], shape[0])) - size
    grid = np.stack(np.meshgrid(*np.linspace(first, last, 40).T), axis=-1).reshape(-1, 2)
    taken = np.empty((0, 2))
    for area, number in regions.items():
        _outline(ax, place, area, number)
        corner = np.minimum(place.transform((area.left + area.is_oval * area.width / 2, area.top)), last)
        spots = np.vstack([corner, grid])
        overlaps = (np.abs(spots[:, None] - taken) <= size).all(axis=2).sum(axis=1)
        # A number that slides along the top edge stays on its outline.
        spot = spots[np.lexsort((np.abs(spots - corner) @ (1, 3), overlaps))[0]]
        taken = np.vstack([taken, spot])
        ax.add_artist(Rectangle(tuple(spot), *size, color=_colour(number), linewidth=0, zorder=2.8))
        x, y = spot + size / 2
        ax.add_artist(Label(x, y, str(number), 0.8 * FONT_SIZE, color="black"))
