"""Draws a report's panels as SVG. Only this module needs matplotlib."""

import io
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from accuracy.part import Lines, Scatter
from accuracy.tables import TOLERANCE

PANELS_IN_A_ROW = 3
PANEL_INCHES = (3.6, 3.0)
MARKERS = "osD^vP"
STYLE = {
    "font.size": 8,
    "font.family": "DejaVu Sans",
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
    # Text stays text, which is smaller than outlines, and the same figures give the same file.
    "svg.fonttype": "none",
    "svg.hashsalt": "warpwise",
}

Panel = TypeVar("Panel")


def _label_logarithmic(axis: Any) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(EngFormatter(sep=""))


def _draw_scatter(axes: Any, panel: Scatter) -> None:
    values = [value for pairs in panel.series.values() for pair in pairs for value in pair]
    ends = (min(values) / 1.5, max(values) * 1.5)
    band = ([end * (1 + side * TOLERANCE) for end in ends] for side in (-1, 1))
    axes.fill_between(ends, *band, color="0.88", linewidth=0, label=f"within {TOLERANCE:.0%}")
    for index, (name, pairs) in enumerate(panel.series.items()):
        marker = MARKERS[index % len(MARKERS)]
        axes.plot(*zip(*pairs, strict=True), marker, markersize=3, label=name)
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
    axes.set(xlabel=f"published, {panel.unit}", ylabel=f"simulated, {panel.unit}")
    _label_logarithmic(axes.yaxis)


def _draw_lines(axes: Any, panel: Lines) -> None:
    for index, (name, (published, simulated)) in enumerate(panel.series.items()):
        axes.plot(*zip(*published, strict=True), color=f"C{index}", linewidth=1, label=name)
        if simulated:
            axes.plot(*zip(*simulated, strict=True), "o", color=f"C{index}", markersize=3)
    axes.plot([], [], "o", color="0.4", markersize=3, label="simulated")
    axes.set(xscale="log", xlabel=panel.x_label, ylabel=panel.y_label, ylim=(0, None))


def _compact(svg: str) -> str:
    """Round coordinates to a hundredth of a point, and drop the indentation."""
    svg = re.sub(r' (?:d|x|y)="[^"<>]*"', lambda m: re.sub(r"(\.\d\d)\d+", r"\1", m[0]), svg)
    return re.sub(r" *\n *", "\n", svg)


def _draw_panel(axes: Any, panel: Scatter | Lines) -> None:
    axes.set(title=panel.title)
    if isinstance(panel, Scatter):
        _draw_scatter(axes, panel)
    else:
        _draw_lines(axes, panel)
    _label_logarithmic(axes.xaxis)
    axes.legend()


def draw(panels: Sequence[Scatter | Lines]) -> str:
    return render(panels, _draw_panel)


def render(panels: Sequence[Panel], draw_panel: Callable[[Any, Panel], None]) -> str:
    """Lay the panels out in rows, and call `draw_panel` with the axes of each."""
    columns = min(len(panels), PANELS_IN_A_ROW)
    rows = math.ceil(len(panels) / columns)
    svg = io.StringIO()
    with matplotlib.rc_context(STYLE):
        size = (columns * PANEL_INCHES[0], rows * PANEL_INCHES[1])
        figure = Figure(figsize=size, layout="constrained")
        for number, panel in enumerate(panels, 1):
            draw_panel(figure.add_subplot(rows, columns, number), panel)
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return _compact(svg.getvalue())
