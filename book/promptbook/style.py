"""One look for every figure, and quiet notebooks."""

import io
import logging
from typing import Any

import matplotlib as mpl
import numpy as np
from huggingface_hub.utils.tqdm import disable_progress_bars
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = {
    "blue": "#0072b2",
    "vermilion": "#d55e00",
    "green": "#009e73",
    "purple": "#cc79a7",
    "orange": "#e69f00",
    "sky": "#56b4e9",
    "grey": "#666666",
}
# What keeps its look throughout the book: ax.plot(x, y, **ROLES["bound"]).
ROLES: dict[str, dict[str, Any]] = {
    "train": {"color": COLOURS["blue"], "marker": "o", "label": "training error"},
    "test": {"color": COLOURS["green"], "marker": "s", "label": "test error"},
    "bound": {"color": COLOURS["vermilion"], "marker": "^", "label": "certified bound"},
    "guide": {"color": COLOURS["grey"], "linestyle": ":", "linewidth": 1.2},
}


def set_up() -> None:
    """Apply the style, and keep first-run download bars out of the outputs."""
    disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=list(COLOURS.values())),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.titlesize": 11,
            "grid.color": "#e8e8e8",
            "font.size": 10,
            "legend.frameon": False,
            "legend.fontsize": 9,
            "lines.linewidth": 1.8,
            "lines.markersize": 5,
            "image.cmap": "cividis",
        }
    )


def figure(
    columns: int = 1, rows: int = 1, height: float = 3.4, **options: Any
) -> tuple[Figure, Any]:
    """A page-wide figure and its axes. End the cell with the figure to show it."""
    fig = _ShownFigure(figsize=(7.4, height), dpi=110, layout="constrained", facecolor="white")
    return fig, fig.subplots(rows, columns, **options)


class _ShownFigure(Figure):
    """Displays itself without pyplot, whose global state sliders would have to share."""

    def _repr_png_(self) -> bytes:
        return to_png(self)


def to_png(fig: Figure) -> bytes:
    """The figure as a palette PNG, a third of the size, since sliders store many frames."""
    canvas = FigureCanvasAgg(fig)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    if not any(axes.images for axes in fig.axes):  # photographs need all their colours
        image = image.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    file = io.BytesIO()
    image.save(file, "png")
    return file.getvalue()
