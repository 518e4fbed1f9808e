"""The accuracy command: read the manifests, simulate what is not yet kept, and report."""

import argparse
import importlib.util
import re
import shlex
import signal
import sys
from collections.abc import Mapping, Sequence

from accuracy.batch import run_all
from accuracy.curves import Curves
from accuracy.figures import Figures
from accuracy.files import InputError, write_text
from accuracy.kernels import Kernels
from accuracy.manifest import read_manifest
from accuracy.options import parse_options
from accuracy.part import Part
from accuracy.points import Point, Result, predict
from accuracy.published import Published
from accuracy.simulator import Settings, Simulator
from accuracy.sweeps import Sweeps
from accuracy.switches import Switches
from accuracy.tables import Table, as_csv, failures

RUNS_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def _read_points(options: argparse.Namespace, parts: Mapping[str, Part]) -> dict[str, list[Point]]:
    published = Published(options.hardware)
    points: dict[str, list[Point]] = {name: [] for name in parts}
    places: dict[tuple[str, str, str], str] = {}
    for manifest in map(read_manifest, options.manifests):
        for name, part in parts.items():
            if not manifest.has(part.table) or name not in (options.part or parts):
                continue
            for entry in manifest.tables(part.table):
                for point in part.read(entry, published):
                    key = (name, point.name, point.gpu)
                    if key in places:
                        entry.fail(f"{point.name} on {point.gpu} is also in {places[key]}")
                    places[key] = entry.place
                    points[name].append(point)
        manifest.refuse_unknown_keys()
    return points


def _select(options: argparse.Namespace, points: dict[str, list[Point]]) -> dict[str, list[Point]]:
    gpus = sorted({point.gpu for some in points.values() for point in some})
    for gpu in options.gpu or ():
        if gpu not in gpus:
            raise InputError(f"--gpu {gpu}: the points are on {', '.join(gpus) or 'no GPU'}")

    def wanted(point: Point) -> bool:
        return (
            (options.unseal or point.use != "sealed")
            and point.gpu in (options.gpu or gpus)
            and point.use in (options.use or [point.use])
            and bool(options.only.search(point.name))
        )

    selected = {name: kept for name, some in points.items() if (kept := [*filter(wanted, some)])}
    if not selected:
        hint = "" if options.unseal else "; sealed points need --unseal"
        raise InputError(f"no point is selected{hint}")
    return selected


def _list_runs(points: Sequence[Point]) -> None:
    for point in points:
        for _, run in point.runs:
            print(point.name, point.gpu, point.use, run.program, shlex.join(run.args), sep="\t")


def _report(options: argparse.Namespace, name: str, part: Part, results: Sequence[Result]) -> None:
    report, failed = part.report(results), failures(results)
    tables = [table for table in (*report.summaries, failed, *report.details) if table.rows]
    if options.set:
        tables.insert(0, Table("Overrides", ["--set"], [[setting] for setting in options.set], 1))
    write_text(options.out / f"{name}.md", "\n".join(table.markdown() for table in tables))
    write_text(options.out / f"{name}.csv", as_csv(results))
    for table in (*(report.details if options.details else ()), *report.summaries, failed):
        if table.rows:
            print(table.text())
    if not options.no_plots:
        from accuracy.plots import draw

        for plot, panels in report.plots.items():
            if panels:
                write_text(options.out / (re.sub(r"[^\w-]", "_", plot) + ".svg"), draw(panels))


def _compare(options: argparse.Namespace, parts: Mapping[str, Part]) -> int:
    selected = _select(options, _read_points(options, parts))
    points = [point for some in selected.values() for point in some]
    if options.list:
        _list_runs(points)
        return 0
    if not options.no_plots and importlib.util.find_spec("matplotlib") is None:
        raise InputError("plots need matplotlib; use `make accuracy`, or pass --no-plots")
    options.out.mkdir(parents=True, exist_ok=True)
    settings = Settings(
        options.warpwise,
        options.binaries,
        options.kept,
        options.set,
        options.threads,
        options.timeout,
    )
    runs = [run for point in points for _, run in point.runs]
    outcomes = run_all(Simulator(settings), runs, options.jobs)
    status = 0
    for name, some in selected.items():
        results = [predict(point, outcomes) for point in some]
        _report(options, name, parts[name], results)
        if any(result.failure for result in results):
            status = RUNS_FAILED
    print(f"accuracy: the results are in {options.out}", file=sys.stderr)
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    parts: dict[str, Part] = {
        "figures": Figures(),
        "curves": Curves(),
        "kernels": Kernels(),
        "sweeps": Sweeps(),
        "placement": Switches(),
    }
    options = parse_options(list(parts), arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        return _compare(options, parts)
    except (InputError, OSError) as error:
        print(f"accuracy: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("accuracy: interrupted; run it again to resume", file=sys.stderr)
        return INTERRUPTED
