"""The plots that a sweep's file asks for."""

import re
from dataclasses import dataclass, field

from warpwise.sweep.definition import Definition
from warpwise.sweep.document import Node
from warpwise.sweep.figures import FAMILIES, FIGURES
from warpwise.sweep.messages import suggestion
from warpwise.sweep.points import Point, setting_columns
from warpwise.sweep.settings import SETTINGS, column_of, spelt
from warpwise.sweep.table import PART_COLUMNS

_KEYS = (
    *("y", "x", "series", "panels", "kind", "log_x", "log_y", "where", "relative_to"),
    *("speedup_over", "title", "file"),
)
_FILE_NAME = re.compile(r"[^/\0]{1,200}\.(svg|png|pdf)")

# For each column, the texts that it may have.
Filter = dict[str, list[str]]


@dataclass(frozen=True)
class Plot:
    """What is empty is chosen from the rows."""

    file: str
    y: str = ""
    x: str = ""
    series: list[str] = field(default_factory=list)
    panels: list[str] | None = None
    kind: str = ""
    log_x: bool | None = None
    log_y: bool = False
    where: Filter = field(default_factory=dict)
    baseline: Filter = field(default_factory=dict)
    is_speedup: bool = False
    title: str = ""

    @property
    def rows(self) -> str:
        """The kind of row that it needs."""
        named = {self.x, *self.series, *(self.panels or ()), *self.where, *self.baseline}
        return "launches" if "launch" in named else "kernels" if "kernel_name" in named else "runs"


def read_plots(definition: Definition, points: list[Point]) -> list[Plot]:
    root = definition.root
    if root.get("plot") is None:
        return [Plot(f"{root.file.stem}.svg")]
    reader = _Reader(definition, points)
    plots: dict[str, Plot] = {}
    for table in root.each("plot"):
        y = table.get("y")
        if y and not y.items():
            raise y.error("plot.y has no value. To leave it at its default, remove it")
        figures: list[Node | None] = [*table.each("y")]
        for figure in figures or [None]:
            plot = reader.plot(table, figure, taken=list(plots))
            if plots.setdefault(plot.file, plot) is not plot:
                raise table.error(f"two plots have the file {plot.file}")
    return list(plots.values())


class _Reader:
    def __init__(self, definition: Definition, points: list[Point]) -> None:
        self._stem = definition.root.file.stem
        self._figures = [*FIGURES, *definition.captures]
        self._columns = [*setting_columns(points), *PART_COLUMNS["launches"]]
        self._cells = [point.cells() for point in points]

    def plot(self, table: Node, y: Node | None, taken: list[str]) -> Plot:
        table.allow(_KEYS, misplaced=SETTINGS)
        x, kind, log_x, log_y, title, relative, speedup = map(
            table.get, ("x", "kind", "log_x", "log_y", "title", "relative_to", "speedup_over")
        )
        if relative and speedup:
            raise table.error("a plot has relative_to or speedup_over, and not both")
        if y and not y.expect(str).startswith(tuple(FAMILIES)):
            y.choice(self._figures)
        panels = [self._column(node.expect(str), node) for node in table.each("panels")]
        figure = re.sub(r"[^A-Za-z0-9_.]", "_", y.value if y else "cycles")[:64]
        return Plot(
            file=self._file(table, figure, taken),
            y=y.value if y else "",
            x=self._column(x.expect(str), x) if x else "",
            series=[self._column(node.expect(str), node) for node in table.each("series")],
            panels=panels if table.get("panels") else None,
            kind=kind.choice(("line", "bar")) if kind else "",
            log_x=log_x.expect(bool) if log_x else None,
            log_y=log_y.expect(bool) if log_y else False,
            where=self._filter(table.get("where")),
            baseline=self._filter(relative or speedup),
            is_speedup=speedup is not None,
            title=title.expect(str) if title else "",
        )

    def _file(self, table: Node, figure: str, taken: list[str]) -> str:
        is_one_of_many = len(table.each("y")) > 1
        if file := table.get("file"):
            if not _FILE_NAME.fullmatch(file.expect(str)):
                raise file.error("plot.file is a name with no folder, ending in .svg, .png or .pdf")
            stem, _, suffix = file.expect(str).rpartition(".")
            return f"{stem}-{figure}.{suffix}" if is_one_of_many else file.expect(str)
        if table.get("speedup_over"):
            figure = f"speedup-{figure}" if is_one_of_many else "speedup"
        stem = f"{self._stem}-{figure}"
        return f"{stem}-{len(taken) + 1}.svg" if f"{stem}.svg" in taken else f"{stem}.svg"

    def _column(self, typed: str, node: Node) -> str:
        if column_of(typed) not in self._columns:
            hint = suggestion(typed, self._columns)
            raise node.error(f"'{typed}' is not a setting of this sweep. {hint}")
        return column_of(typed)

    def _filter(self, table: Node | None) -> Filter:
        wanted: Filter = {}
        for typed, node in table.leaves() if table else ():
            column = self._column(typed, node)
            wanted[column] = [
                spelt(item.value if isinstance(item.value, int | float) else item.expect(str))
                for item in node.items()
            ]
            if column in PART_COLUMNS["launches"]:
                continue
            known = dict.fromkeys(spelt(cells.get(column, "")) for cells in self._cells)
            for value in wanted[column]:
                if value not in known:
                    raise node.error(f"no run has {column} = {value}. {suggestion(value, known)}")
        return wanted
