"""Panels laid out side by side, as a PNG. It needs no screen, and leaves pyplot alone."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

Panel = Callable[[Axes], None]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
LEARNER, EXPERT = COLOURS[:2]

_STYLE: Any = {
    # Labels come from users, so a dollar sign is a dollar sign.
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    # With a fixed title, matplotlib need not measure all the ticks to place it.
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 5),
    "axes.formatter.useoffset": False,
    "legend.fontsize": 8,
    "legend.title_fontsize": 8,
}
# In inches. A layout engine would draw everything twice.
_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _RIGHT, _TOP = 2.7, 2.5, 0.8, 0.5, 0.2, 0.4


def render(panels: Sequence[Panel], most_columns: int = 3, scale: float = 1.0) -> bytes:
    rows = math.ceil(len(panels) / most_columns)
    columns = math.ceil(len(panels) / rows)
    width, height = scale * _WIDTH, scale * _HEIGHT
    cell_width, cell_height = _LEFT + width + _RIGHT, _BOTTOM + height + _TOP
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box, which says as much.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((columns * cell_width, rows * cell_height), dpi=100)
        for position, panel in enumerate(panels):
            row, column = divmod(position, columns)
            left = (column + _LEFT / cell_width) / columns
            bottom = (rows - 1 - row + _BOTTOM / cell_height) / rows
            size = width / cell_width / columns, height / cell_height / rows
            axes = figure.add_axes((left, bottom, *size))
            # Ticks take most of the time to draw.
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            panel(axes)
        png = io.BytesIO()
        FigureCanvasAgg(figure).print_png(png, pil_kwargs={"compress_level": 3})
    return png.getvalue()


def shortened(label: object, most: int = 32) -> str:
    """One line that fits. It keeps the end, where paths and numbered names differ."""
    text = " ".join(str(label).split())
    return text if len(text) <= most else f"…{text[1 - most :]}"


def colour_map(axes: Axes, values: Any, title: str, colours: str = "viridis", **where: Any) -> None:
    """An image with its range written beneath it, which is cheaper than a colour bar."""
    image = axes.imshow(values, cmap=colours, interpolation="nearest", aspect="auto", **where)
    low, high = image.get_clim()
    dark, light = (high, low) if colours == "Blues" else (low, high)
    axes.set(title=title, xticks=[], yticks=[], frame_on=False)
    axes.set_xlabel(f"{dark:.3g} (dark) to {light:.3g} (light)")
