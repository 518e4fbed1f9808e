"""Draws a technique's panels as SVG."""

from collections.abc import Sequence
from typing import Any

from accuracy.plots import MARKERS, render
from results.technique import Panel


def draw(panels: Sequence[Panel]) -> str:
    def draw_panel(axes: Any, panel: Panel) -> None:
        if panel.level is not None:
            axes.axhline(panel.level, color="0.6", linewidth=0.8, linestyle="--")
        for index, (name, points) in enumerate(panel.series.items()):
            style = ("" if panel.x_names else "-") + MARKERS[index % len(MARKERS)]
            axes.plot(*zip(*points, strict=True), style, lw=1, markersize=3, label=name)
        ticks = sorted({x for points in panel.series.values() for x, _ in points})
        axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
        if panel.x_names:
            axes.set_xticks(ticks, panel.x_names, rotation=90, fontsize="small")
        else:
            axes.set(xticks=ticks, ylim=(0, None))
        if panel is panels[0]:
            axes.figure.legend(loc="outside lower center", ncols=4)

    return render(panels, draw_panel)
