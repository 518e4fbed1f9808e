"""Arranges rows as a chart's panels, series and points. Each point is one row, never a mean."""

import itertools
from collections.abc import Sequence
from typing import Any

from warpwise.sweep.figures import FAMILIES, FIGURES
from warpwise.sweep.messages import SweepError, printable
from warpwise.sweep.plots import Filter, Plot
from warpwise.sweep.settings import spelt
from warpwise.sweep.table import PART_COLUMNS, Row, as_number

LIMITS = {"panels": 36, "series": 40, "bars or ticks": 200}
# Their values say what they are.
_PLAIN_COLUMNS = ("program", "case", "gpu", "mode", "scheduler", "kernel_name")


def chart_of(plot: Plot, all_rows: list[Row], settings: list[str]) -> dict[str, Any]:
    """What drawing.py takes. Raises SweepError if there is nothing to draw, or too much."""
    y = plot.y or ("cycles" if any("cycles" in row for row in all_rows) else "warp_instructions")
    parts = PART_COLUMNS[plot.rows]
    columns = [*settings, *parts]
    of_runs = {name: texts for name, texts in plot.where.items() if name not in parts}
    runs = [row for row in all_rows if _matches(row, of_runs)]
    all_rows = [row for row in all_rows if all(part in row for part in parts)]
    rows = [row for row in all_rows if _matches(row, plot.where)]
    values = [_figure(row, y) for row in rows]
    label = f"{y} (simulated)"
    if plot.baseline:
        bases = _baselines(rows, all_rows, plot.baseline, columns, y)
        pairs = (
            zip(bases, values, strict=True) if plot.is_speedup else zip(values, bases, strict=True)
        )
        values = [a / b if a is not None and b else None for a, b in pairs]
        base = ", ".join(_named(name, " ".join(each)) for name, each in plot.baseline.items())
        label = f"{'speed-up in ' * plot.is_speedup}{y} over {base}\n(simulated)"
    if all(value is None for value in values):
        raise SweepError(_why_empty(plot, y, rows, runs))

    x, panels, series = _layout(plot, rows, columns)
    kind = plot.kind or ("line" if _is_numeric(rows, x) and len(_texts(rows, x)) > 1 else "bar")
    is_scale = kind == "line" and _is_numeric(rows, x)
    ticks = _texts(rows, x)
    drawn: dict[str, dict[str, list[tuple[Any, float | None]]]] = {}
    for row, value in zip(rows, values, strict=True):
        at = as_number(row[x]) if is_scale else _text(row, x)
        drawn.setdefault(_label(row, panels), {}).setdefault(_label(row, series), []).append(
            (at, value)
        )
    # Such as the runs of functional mode, in a plot of cycles.
    for title, panel in drawn.items():
        drawn[title] = {
            name: points
            for name, points in panel.items()
            if any(value is not None for _, value in points)
        }
    names = list(dict.fromkeys(name for panel in drawn.values() for name in panel))
    for noun, count in zip(
        LIMITS, (len(drawn), len(names), len(ticks) * (not is_scale)), strict=True
    ):
        if count > LIMITS[noun]:
            raise SweepError(
                f"it would have {count} {noun}, and the limit is {LIMITS[noun]}. Narrow it with "
                "`where` in a [[plot]]"
            )
    return {
        "file": plot.file,
        "title": printable(plot.title),
        "subtitle": printable(f"where {_described(plot.where)}") if plot.where else "",
        "kind": kind,
        "is_scale": is_scale,
        "x_label": printable(x),
        "y_label": "\n".join(map(printable, label.split("\n"))),
        "log_x": is_scale and (_is_geometric(ticks) if plot.log_x is None else plot.log_x),
        "log_y": plot.log_y,
        "has_baseline": bool(plot.baseline),
        "series": names,
        "panels": drawn,
    }


def _why_empty(plot: Plot, y: str, rows: list[Row], runs: list[Row]) -> str:
    """`rows` match all of `where`, and `runs` its settings."""
    which = f" with {_described(plot.where)}" if plot.where else ""
    finished = [row for row in runs if row.get("status") != "failed"]
    if runs and not finished:
        return f"every run{which} failed"
    is_measured = y in FIGURES or y.startswith(tuple(FAMILIES))
    if is_measured and finished and all(row.get("launches") == 0 for row in finished):
        return f"no run{which} that succeeded ran a kernel"
    if not rows:
        return f"there is no row{which}"
    has_figure = any(_figure(row, y) is not None for row in rows)
    return f"no run{which} has {y}{' and a baseline' * has_figure}"


def _described(wanted: Filter) -> str:
    return ", ".join(
        f"{column} = {' or '.join(text or 'default' for text in texts)}"
        for column, texts in wanted.items()
    )


def _layout(plot: Plot, rows: list[Row], columns: list[str]) -> tuple[str, list[str], list[str]]:
    """The columns for x, the panels and the series. Whatever else varies joins the series."""
    chosen = [*plot.series, *(plot.panels or ())]
    free = [name for name in _telling(rows, [*chosen, *columns]) if name not in chosen]
    numeric = [name for name in free if _is_numeric(rows, name)]
    x = plot.x or max(numeric, key=lambda name: len(_texts(rows, name)), default="")
    x = x or (free[0] if free else "program")
    panels = plot.panels
    if panels is None:
        panels = [] if "program" in (x, *plot.series) else ["program"]
    placed = [x, *panels, *plot.series]
    rest = [name for name in _telling(rows, [*placed, *columns]) if name not in placed]
    return x, panels, [*plot.series, *rest]


def _telling(rows: list[Row], columns: Sequence[str]) -> list[str]:
    """The columns that tell apart rows which those before them do not."""
    telling = []
    keys: list[tuple[str, ...]] = [() for _ in rows]
    for column in columns:
        longer = [(*key, _text(row, column)) for key, row in zip(keys, rows, strict=True)]
        if len(set(longer)) > len(set(keys)):
            telling.append(column)
            keys = longer
    return telling


def _baselines(
    rows: list[Row], all_rows: list[Row], baseline: Filter, columns: list[str], y: str
) -> list[float | None]:
    """For each row, the figure of the baseline that agrees with it in every setting that it has."""
    others = [name for name in _telling(all_rows, [*baseline, *columns]) if name not in baseline]
    bases: dict[tuple[str, ...], dict[tuple[str, ...], list[Row]]] = {}
    for row in all_rows:
        if _matches(row, baseline):
            names = tuple(name for name in others if name in row)
            bases.setdefault(names, {}).setdefault(_key(row, names), []).append(row)
    figures = []
    for row in rows:
        found = [base for names, each in bases.items() for base in each.get(_key(row, names), ())]
        if len(found) > 1:
            raise SweepError("its baseline is several runs. Give each of its settings one value")
        figures.append(_figure(found[0], y) if found else None)
    return figures


def _figure(row: Row, column: str) -> float | None:
    value = row.get(column)
    return None if value is None or isinstance(value, str) else value


def _text(row: Row, column: str) -> str:
    return spelt(row.get(column, ""))


def _key(row: Row, columns: Sequence[str]) -> tuple[str, ...]:
    return tuple(_text(row, column) for column in columns)


def _texts(rows: list[Row], column: str) -> list[str]:
    return list(dict.fromkeys(_text(row, column) for row in rows))


def _matches(row: Row, wanted: Filter) -> bool:
    def has(column: str, text: str) -> bool:
        own = _text(row, column)
        return own == text or (column == "kernel_name" and own.partition("(")[0] == text)

    return all(any(has(column, text) for text in texts) for column, texts in wanted.items())


def _is_numeric(rows: list[Row], column: str) -> bool:
    is_name = column in _PLAIN_COLUMNS
    return not is_name and all(type(as_number(row.get(column, ""))) in (int, float) for row in rows)


def _is_geometric(ticks: list[str]) -> bool:
    values = sorted(map(float, ticks))
    steps = itertools.pairwise(values)
    return len(values) > 2 and values[0] > 0 and all(b >= 1.9 * a for a, b in steps)


def _named(column: str, text: str) -> str:
    return text if column in _PLAIN_COLUMNS and text else f"{column}={text or 'default'}"


def _label(row: Row, columns: Sequence[str]) -> str:
    return ", ".join(_named(column, _text(row, column)) for column in columns if column in row)
