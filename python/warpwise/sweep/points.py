"""Lists the runs of a sweep: programs, then cases, then the cross product of the settings."""

import itertools
import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from warpwise.sweep.definition import Definition, Layer
from warpwise.sweep.messages import SweepError, say, suggestion
from warpwise.sweep.settings import (
    WORD_LISTS,
    Axes,
    Choice,
    Scalar,
    Value,
    column_of,
    filled,
    spelt,
    variables_in,
    words_of,
)

# Exclusions are applied one run at a time, so the count before them needs a limit too.
MOST_EXCLUDED = 20
_DEFAULTS: dict[str, Scalar] = {"gpu": "h100", "mode": "timing"}
_NOT_COLUMNS = ("path", "inputs", "timeout")


@dataclass(frozen=True)
class Point:
    """One run's settings."""

    program: str
    case: str
    settings: dict[str, Choice]

    def text(self, name: str) -> str:
        """Empty if it is not set."""
        choice = self.settings.get(name)
        return (spelt(choice.value) if choice else "") or str(_DEFAULTS.get(name, ""))

    def words(self, name: str) -> list[str]:
        return words_of(self.settings[name].value) if name in self.settings else []

    def table(self, table: str) -> dict[str, str]:
        """The members of `set` or `env`."""
        names = [name for name in self.settings if name.startswith(f"{table}.")]
        return {name.partition(".")[2]: self.text(name) for name in names}

    def cells(self) -> dict[str, Scalar]:
        """Its part of a row, by column."""
        cells = {"program": self.program, **({"case": self.case} if self.case else {}), **_DEFAULTS}
        for name, choice in self.settings.items():
            if name not in _NOT_COLUMNS and choice.value != "":
                cells[column_of(name)] = _cell(name, choice.value)
        return cells


@dataclass(frozen=True)
class _Grid:
    """A program in one case. The settings of a dimension advance together."""

    program: Layer
    case: str
    axes: Axes
    dimensions: list[list[str]]

    def lengths(self) -> list[int]:
        return [len(self.axes[names[0]]) for names in self.dimensions]

    def points(self) -> Iterator[Point]:
        dimension_of = {name: at for at, names in enumerate(self.dimensions) for name in names}
        for indexes in itertools.product(*map(range, self.lengths())):
            chosen = {name: each[indexes[dimension_of[name]]] for name, each in self.axes.items()}
            variables = {
                column_of(name): choice.value
                for name, choice in chosen.items()
                if name.startswith("vars.")
            }
            settings = {
                name: choice if name.startswith("vars.") else filled(choice, variables)
                for name, choice in chosen.items()
            }
            yield Point(self.program.name, self.case, settings)


def list_points(definition: Definition, max_runs: int) -> list[Point]:
    common = definition.common
    grids = [
        _grid(common, program, case)
        for program in definition.programs
        for case in program.cases or common.cases or [Layer("", {}, [], [], [])]
    ]
    _check_names(definition, grids)
    exclusions = [each for layer in (common, *definition.programs) for each in layer.exclusions]
    count = sum(math.prod(grid.lengths()) for grid in grids)
    if count > max_runs * (MOST_EXCLUDED if exclusions else 1):
        raise _too_many(definition, f"{count:,} runs{' before exclusions' * bool(exclusions)}")

    points: dict[str, Point] = {}
    unused = {node.steps: node for node, _ in exclusions}
    for grid in grids:
        rules = [*common.exclusions, *grid.program.exclusions]
        for point in grid.points():
            matches = [node for node, axes in rules if _is_excluded(point, axes)]
            for node in matches:
                unused.pop(node.steps, None)
            if not matches:
                values = [choice.value for choice in point.settings.values()]
                points.setdefault(repr((point.program, point.case, values)), point)
    for node in unused.values():
        say(f"warning: {node.place()}: this [[exclude]] matches no run")
    if len(points) > max_runs:
        raise _too_many(definition, f"{len(points):,} runs")
    if not points:
        raise definition.root.error("[[exclude]] leaves no run")
    return list(points.values())


def setting_columns(points: list[Point]) -> list[str]:
    """Words come last, since they are long and often only repeat the variables."""
    found = dict.fromkeys(column for point in points for column in point.cells())
    return sorted(found, key=lambda name: (name not in ("program", "case"), name in WORD_LISTS))


def _cell(name: str, value: Value) -> Scalar:
    if name in WORD_LISTS:
        return shlex.join(words_of(value))
    return spelt(value) if isinstance(value, tuple) else value


def _too_many(definition: Definition, amount: str) -> SweepError:
    return definition.root.error(
        f"this sweep has {amount}, which is over its limit. Narrow it, or raise max_runs "
        f"(the file's is {definition.max_runs:,})"
    )


def _grid(*layers: Layer) -> _Grid:
    """Each layer overrides those before it."""
    axes = {name: choices for layer in layers for name, choices in layer.axes.items()}
    may_be_source = spelt(axes["path"][0].value).endswith((".cu", "}"))
    if not may_be_source and "nvcc_flags" not in layers[1].axes:
        axes.pop("nvcc_flags", None)
    # A variable that this program does not use would only repeat its runs.
    used = {
        variable
        for name, choices in axes.items()
        for choice in choices
        if not name.startswith("vars.")
        for variable in variables_in(choice.value)
    }
    declared = {column_of(name): name for name in axes if name.startswith("vars.")}
    if used <= declared.keys():  # Otherwise they are needed to suggest the right name.
        for variable in declared.keys() - used:
            del axes[declared[variable]]

    dimensions = {name: [name] for name in axes}
    for node in (node for layer in layers for node in layer.zips):
        typed = [item.expect(str) for item in node.items()]
        names = [name for name in axes if name in typed or column_of(name) in typed]
        group = [each for name in names if len(axes[name]) > 1 for each in dimensions[name]]
        if len({len(axes[name]) for name in group}) > 1:
            lengths = ", ".join(f"{column_of(name)} has {len(axes[name])}" for name in group)
            raise node.error(f"zip needs lists of one length, but for {layers[1].name} {lengths}")
        for member in group:
            dimensions[member] = [name for name in axes if name in group]
    distinct = [names for name, names in dimensions.items() if names[0] == name]
    return _Grid(layers[1], layers[2].name, axes, distinct)


def _check_names(definition: Definition, grids: list[_Grid]) -> None:
    layers = [definition.common, *definition.programs]
    layers += [case for layer in layers for case in layer.cases]
    known = dict.fromkeys(name for layer in layers for name in layer.axes)
    columns = [column_of(name) for name in known]
    for grid in grids:
        next(grid.points())  # A misspelt {name} explains more than the unused variable does.
    for layer in layers:
        for item in (item for node in layer.zips for item in node.items()):
            if item.expect(str) not in known:
                item.choice(columns)
        for name, choices in layer.axes.items():
            if name.startswith("vars.") and not any(name in grid.axes for grid in grids):
                raise choices[0].node.error(
                    f'nothing uses {name}. Write "{{{column_of(name)}}}" in args or another setting'
                )
        for node, axes in layer.exclusions:
            for name in axes.keys() - {*known, *_DEFAULTS, "program", "case"}:
                raise node.error(f"no run has the setting {name}. {suggestion(name, known)}")


def _is_excluded(point: Point, rule: Axes) -> bool:
    def matches(name: str, wanted: Value) -> bool:
        if name in ("program", "case"):
            return wanted == (point.program if name == "program" else point.case)
        if name in point.settings and point.settings[name].value == wanted:
            return True
        return point.text(name) == spelt(wanted)

    return all(any(matches(name, each.value) for each in rule[name]) for name in rule)
