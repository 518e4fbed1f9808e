"""Draws the charts that charts.py arranged, from JSON on standard input, into the working folder.

It is a program of its own, since the Python that has matplotlib need not be the sweep's.
Each line that it prints is a warning.
"""

import json
import math
import re
import sys
import textwrap
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

_MARKERS = "os^D"
_HATCHES = ("", "//", "..", "xx")
_COLOURS = 10
_MOST_TICKS = 10
_MOST_CHARACTERS = 100


def shown(text: str, width: int) -> str:
    plain = "".join(each if each.isprintable() else " " for each in text)
    if len(plain) > _MOST_CHARACTERS:
        plain = plain[: _MOST_CHARACTERS - 3] + "..."
    return textwrap.fill(plain, width)


def number(value: float, _position: object = None) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:g}"


def draw_panel(axes: Any, chart: dict[str, Any], series: dict[str, Any]) -> dict[str, Any]:
    """Returns what stands for each series in the legend."""
    if not series:
        axes.text(0.5, 0.5, "no run has this figure", ha="center", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return {}
    ticks = list(dict.fromkeys(x for points in series.values() for x, _ in points))
    place = {x: x if chart["is_scale"] else index for index, x in enumerate(ticks)}
    handles = {}
    for slot, (name, points) in enumerate(series.items()):
        # A run with no figure leaves a gap.
        xs, ys = zip(
            *sorted((place[x], math.nan if y is None else y) for x, y in points), strict=True
        )
        turn, colour = divmod(chart["series"].index(name), _COLOURS)
        if chart["kind"] == "line":
            handles[name] = axes.plot(xs, ys, color=f"C{colour}", marker=_MARKERS[turn])[0]
        else:
            width = 0.8 / len(series)
            centres = [x - 0.4 + width * (slot + 0.5) for x in xs]
            handles[name] = axes.bar(centres, ys, width, color=f"C{colour}", hatch=_HATCHES[turn])

    if chart["log_x"]:
        axes.set_xscale("log", base=2)
    if chart["log_y"] and axes.dataLim.y1 > 0:
        axes.set_yscale("log")
        axes.yaxis.set_minor_formatter(FuncFormatter(lambda *_: ""))
    elif not chart["has_baseline"] and axes.dataLim.y0 >= 0:
        axes.set_ylim(0, 1.05 * axes.dataLim.y1 if 0 < axes.dataLim.y1 < math.inf else 1)
    if chart["has_baseline"]:
        axes.axhline(1, color="grey", linewidth=0.8)
    axes.yaxis.set_major_formatter(FuncFormatter(number))
    axes.xaxis.set_minor_locator(NullLocator())
    if chart["is_scale"]:
        axes.xaxis.set_major_formatter(FuncFormatter(number))
        if len(ticks) <= _MOST_TICKS:
            axes.set_xticks(ticks)
    else:
        labels = [shown(tick or "default", 30) for tick in ticks]
        slant = {"rotation": 35, "ha": "right"} if sum(map(len, labels)) > 36 else {}
        axes.set_xticks(range(len(ticks)), labels, **slant)
    axes.set_xlabel(chart["x_label"])
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)
    return handles


def draw(chart: dict[str, Any]) -> None:
    panels = chart["panels"]
    across = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
    down = math.ceil(len(panels) / across)
    marks = max(sum(map(len, series.values())) for series in panels.values())
    width = min(max(4.5, 0.15 * marks), 30 / across) if chart["kind"] == "bar" else 4.5
    figure = Figure(figsize=(width * across, 3.8 * down), layout="constrained")
    handles: dict[str, Any] = {}
    for index, (title, series) in enumerate(panels.items()):
        axes = figure.add_subplot(down, across, index + 1)
        handles |= draw_panel(axes, chart, series)
        axes.set_title(shown(title, 45), fontsize="medium")
        if index % across == 0:
            axes.set_ylabel(chart["y_label"])
    if chart["series"] != [""]:
        labels = [shown(name or "default", 50) for name in handles]
        figure.legend(handles.values(), labels, loc="upper left", bbox_to_anchor=(1, 0.95))
    subtitle = textwrap.fill(chart["subtitle"], round(10 * width * across))
    figure.suptitle("\n".join(filter(None, (chart["title"], subtitle))))
    # With no date, the same rows give the same file.
    dates = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    kind = chart["file"].rpartition(".")[2]
    figure.savefig(chart["file"], format=kind, metadata=dates.get(kind), bbox_inches="tight")


def warn_of_boxes(file: str, caught: list[warnings.WarningMessage]) -> None:
    """An SVG holds text, for which its viewer finds fonts."""
    found = (re.match(r"Glyph (\d+) .*missing", str(each.message)) for each in caught)
    missing = "".join(dict.fromkeys(chr(int(each[1])) for each in found if each))
    if missing and not file.endswith(".svg"):
        line = f"{file} has boxes for {shown(missing, 200)}, which its font lacks. Use an .svg file"
        sys.stdout.buffer.write(f"{line}\n".encode(errors="replace"))


def main() -> None:
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(
        {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "0", "savefig.dpi": 150}
    )
    for chart in json.load(sys.stdin):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            draw(chart)
        warn_of_boxes(chart["file"], caught)


if __name__ == "__main__":
    main()
