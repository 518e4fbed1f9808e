"""What a sweep's file says, checked for its form."""

import glob
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from warpwise.sweep.document import Node, read_document
from warpwise.sweep.settings import SETTINGS, Axes, Choice, read_axes

VERSION = 1
DEFAULT_MAX_RUNS = 10_000
ROW_KINDS = ("runs", "kernels", "launches")
_TOP_KEYS = (
    *("version", "program", "output", "rows", "jobs", "threads", "max_runs", "capture", "plot"),
    *("dask", "slurm"),
)
_GROUPS = ("zip", "case", "exclude")


@dataclass(frozen=True)
class Layer:
    """The settings of the whole file, of a program or of a case."""

    name: str
    axes: Axes
    zips: list[Node]
    cases: list["Layer"]
    exclusions: list[tuple[Node, Axes]]


@dataclass(frozen=True)
class Definition:
    root: Node
    folder: Path
    """Relative paths start here."""
    common: Layer
    programs: list[Layer]
    output: Path
    rows: str
    jobs: int | None
    threads: int
    max_runs: int
    captures: dict[str, re.Pattern[str]]


def read_definition(path: Path) -> Definition:
    root = read_document(path)
    _check_version(root)
    folder = path.absolute().parent.resolve()
    common = _layer(root, "", (*_TOP_KEYS, *_GROUPS))
    programs = [each for node in root.each("program") for each in _programs(node, folder)]
    if not programs:
        raise root.error('there is no program. Add [[program]], and below it path = "FILE.cu"')
    _refuse_twins(programs, root.require("program"))
    if root.get("dask") and root.get("slurm"):
        raise root.require("slurm").error("[dask] and [slurm] are two places to run. Keep one")

    output, rows, jobs, threads, limit, captures = map(
        root.get, ("output", "rows", "jobs", "threads", "max_runs", "capture")
    )
    return Definition(
        root=root,
        folder=folder,
        common=common,
        programs=programs,
        output=path_from(folder, output.expect(str) if output else "sweep-results"),
        rows=rows.choice(ROW_KINDS) if rows else "runs",
        jobs=jobs.count() if jobs else None,
        threads=threads.count() if threads else 1,
        max_runs=limit.count() if limit else DEFAULT_MAX_RUNS,
        captures={name: _pattern(node) for name, node in (captures.members() if captures else ())},
    )


def path_from(folder: Path, typed: str) -> Path:
    return Path.home() / typed[2:] if typed.startswith("~/") else folder / typed


def matching(folder: Path, typed: str) -> list[str]:
    """The paths that a pattern such as *.cu stands for, in order. A plain path is itself."""
    if not re.search(r"[*?[]", typed) or path_from(folder, typed).exists():
        return [typed]
    pattern = str(path_from(Path(), typed))
    return sorted(glob.glob(pattern, root_dir=folder, recursive=True)) or [typed]  # noqa: PTH207


def _check_version(root: Node) -> None:
    version = root.get("version")
    if version is None:
        raise root.error(f"a sweep's file must begin with `version = {VERSION}`")
    if version.count() > VERSION:
        raise version.error(
            f"this warpwise reads version {VERSION}, and not {version.value}. Use a newer warpwise"
        )


def _layer(table: Node, name: str, others: tuple[str, ...]) -> Layer:
    axes = read_axes(table, others, misplaced=_TOP_KEYS)
    cases = []
    for number, case in enumerate(table.each("case"), 1):
        label = case.get("name")
        cases.append(_layer(case, label.expect(str) if label else str(number), ("name", "zip")))
    if cases:
        _refuse_twins(cases, table.require("case"))
    zips = table.each("zip")
    if zips and isinstance(zips[0].value, str):
        zips = [table.require("zip")]
    return Layer(name, axes, zips, cases, [_exclusion(node) for node in table.each("exclude")])


def _exclusion(table: Node) -> tuple[Node, Axes]:
    axes = read_axes(table, ("program", "case"), misplaced=_TOP_KEYS)
    for key in ("program", "case"):
        if names := table.each(key):
            axes[key] = [Choice(name.expect(str), name) for name in names]
    if not axes:
        raise table.error("this [[exclude]] names no setting, so it would drop every run")
    return table, axes


def _programs(node: Node, folder: Path) -> list[Layer]:
    if isinstance(node.value, str):
        layer, paths = Layer("", {}, [], [], []), [node]
    else:
        name = node.get("name")
        layer = _layer(node, name.expect(str) if name else "", ("name", "path", *_GROUPS))
        paths = node.require("path").items()
    found = [(path, each) for each in paths for path in matching(folder, each.expect(str))]
    if layer.name and len(found) > 1:
        raise node.error(f"the name '{layer.name}' is for one program, and path gives {len(found)}")
    return [
        Layer(
            layer.name or Path(path).stem,
            {"path": [Choice(path, origin)], **layer.axes},
            layer.zips,
            layer.cases,
            layer.exclusions,
        )
        for path, origin in found
    ]


def _refuse_twins(layers: list[Layer], node: Node) -> None:
    for name, count in Counter(layer.name for layer in layers).items():
        if count > 1:
            raise node.error(f"{count} of {node.name} are called '{name}'. Give each its own name")


def _pattern(node: Node) -> re.Pattern[str]:
    if node.steps[-1] in (*SETTINGS, *_TOP_KEYS):
        raise node.error(f"'{node.steps[-1]}' is a setting. Move it above [capture], or rename it")
    try:
        pattern = re.compile(node.expect(str), re.MULTILINE)
    except (re.error, OverflowError) as error:
        raise node.error(f"{node.name} is not a regular expression: {error}") from None
    if pattern.groups != 1:
        raise node.error(f"{node.name} needs one group in parentheses, as in 'time: (\\S+)'")
    return pattern
