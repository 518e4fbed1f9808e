"""One invocation of a sweep: does the runs that are not stored, and writes the table and plots."""

import argparse
import contextlib
import json
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from warpwise.sweep.charts import chart_of
from warpwise.sweep.cluster import Cluster, cluster_pool
from warpwise.sweep.definition import Definition
from warpwise.sweep.environments import how_to_install, python_with
from warpwise.sweep.execution import Record, discard, read_record
from warpwise.sweep.interruptions import uninterrupted
from warpwise.sweep.machines import blaming
from warpwise.sweep.messages import SweepError, counted, printable, say
from warpwise.sweep.planning import Planner, Run
from warpwise.sweep.plots import read_plots
from warpwise.sweep.points import list_points
from warpwise.sweep.pools import Pool, in_parallel, local_pool, run_jobs
from warpwise.sweep.progress import Progress, labels_of
from warpwise.sweep.store import Store, write_by_rename
from warpwise.sweep.table import Table, check_columns

# So that a long sweep can be watched.
_TABLE_SECONDS = 30
_MOST_EXAMPLES = 3


class Session:
    """Making one refuses the sweep's mistakes, and writes nothing."""

    def __init__(
        self, definition: Definition, options: argparse.Namespace, command: Path, cores: int
    ) -> None:
        self._definition = definition
        self._options = options
        self._command = command
        self._cores = cores
        self._jobs: int | None = options.jobs or definition.jobs
        output = options.output.absolute() if options.output else definition.output
        self._store = Store(output, definition.root.file.stem)
        self.csv = self._store.csv
        given = None if options.output else definition.root.get("output")
        with blaming(given) if given else contextlib.nullcontext():
            self._store.check()

        points = list_points(definition, options.max_runs or definition.max_runs)
        check_columns(definition, points)
        self._plots = read_plots(definition, points)
        self._planner = Planner(definition, command, output, self._local_jobs(cores))
        self._runs = self._planner.plan(points)
        self._planner.check([run for run in self._runs if self._stored(run) is None])
        kinds = {definition.rows, *(plot.rows for plot in self._plots)}
        self._table = Table(definition, self._runs, kinds, self._planner.places)

    def list_runs(self) -> None:
        missing = self._read_stored()
        for run, label in zip(self._runs, labels_of(self._runs), strict=True):
            record = self._table.records.get(run.key)
            state = "to do" if record is None else "failed" if record.error else "done"
            print(f"{state:<7}{printable(label)}")
        print(self._summary(missing))

    def run(self, cluster: Cluster | None) -> bool:
        """Whether every run succeeded."""
        with self._store.opened():
            missing = self._read_stored()
            self._note(self._summary(missing))
            try:
                self._write_table()
                self._do(self._compile(missing), cluster)
                self._write_table()
            except BaseException:
                self._write_table()
                raise
        drawn = self._draw()
        states = Counter(bool(self._table.records[run.key].error) for run in self._runs)
        self._note(f"wrote {', '.join(map(str, [self.csv, *drawn]))}")
        self._warn()
        if states[True]:
            say(
                f"{states[True]:,} of {counted(len(self._runs), 'run')} failed. The column "
                f"`error` of {self.csv} says why, and --retry does them again"
            )
        return not states[True]

    def _warn(self) -> None:
        """An `ok` in the table must not hide that a run measured nothing."""
        table = self._table
        labelled = list(zip(labels_of(self._runs), (run.key for run in self._runs), strict=True))
        empty = [(label, key) for label, key in labelled if table.is_empty(key)]
        others = [
            (label, key)
            for label, key in labelled
            if table.warning_of(key) and not table.is_empty(key)
        ]
        for runs, what in ((empty, "ran no kernel"), (others, "had warnings")):
            if not runs:
                continue
            # One run for each message, so that a common one does not hide the rest.
            examples: dict[str, str] = {}
            for label, key in runs:
                examples.setdefault(table.warning_of(key) or "it launched none", label)
            lines = [f"\n  {label}: {text}" for text, label in examples.items()][:_MOST_EXAMPLES]
            say(
                f"warning: {len(runs):,} of {counted(len(self._runs), 'run')} ended as `ok` but "
                f"{what}. See the column `warnings`. For example:{''.join(lines)}"
            )

    def _local_jobs(self, default: int) -> int:
        """A count that is meant for a cluster is too many to compile with here."""
        return min(self._jobs or default, default)

    def _note(self, message: str) -> None:
        if not self._options.quiet:
            say(message)

    def _stored(self, run: Run) -> Record | None:
        record = read_record(self._store.folder_of(run.key))
        if record is None or not record.settled or (record.error and self._options.retry):
            return None
        has_longer = record.timeout and (run.timeout is None or run.timeout > record.timeout)
        return None if has_longer else record

    def _read_stored(self) -> list[Run]:
        """Returns those still to do. Runs with one key are done once, with the longest timeout."""
        distinct: dict[str, Run] = {}
        for run in self._runs:
            twin = distinct.setdefault(run.key, run)
            if twin.timeout is not None and (run.timeout is None or run.timeout > twin.timeout):
                distinct[run.key] = run
        missing = []
        for key, run in distinct.items():
            record = self._stored(run)
            if record is None or not self._table.add(key, record, self._store.folder_of(key)):
                missing.append(run)
        return missing

    def _summary(self, missing: list[Run]) -> str:
        stored = sum(run.key in self._table.records for run in self._runs)
        twins = len(self._runs) - stored - len(missing)
        summary = f"{counted(len(self._runs), 'run')}: {stored:,} stored, {len(missing):,} to do"
        return summary + (f", {twins:,} the same as another" if twins else "")

    def _compile(self, runs: list[Run]) -> list[Run]:
        """Returns the runs whose program is ready."""
        sources = {
            run.program.start[0]: run
            for run in runs
            if run.program.nvcc_arguments and not Path(run.program.start[0]).exists()
        }

        def compile_for(run: Run) -> str:
            self._note(f"compiling {' '.join(run.program.nvcc_arguments or ())}")
            if error := self._planner.programs.compile(run.program, self._store.scratch):
                say(f"{run.point.program}: {error}")
            return error

        jobs = self._local_jobs(self._cores)
        results = in_parallel(compile_for, sources.values(), jobs, self._store.stop_runs)
        errors = dict(zip(sources, results, strict=True))
        for run in runs:
            if error := errors.get(run.program.start[0]):
                self._table.add(run.key, Record(error), Path(run.program.start[0]).parent)
        return [run for run in runs if not errors.get(run.program.start[0])]

    def _pool(self, cluster: Cluster | None, runs: int) -> contextlib.AbstractContextManager[Pool]:
        if cluster:
            return cluster_pool(cluster, self._definition, self._store, runs, self._jobs)
        default = max(self._cores // self._definition.threads, 1)
        return local_pool(self._jobs or default, self._store)

    def _do(self, runs: list[Run], cluster: Cluster | None) -> None:
        if not runs:
            return
        jobs = [self._planner.job(run, self._store) for run in runs]
        labels = dict(zip((run.key for run in self._runs), labels_of(self._runs), strict=True))
        with self._pool(cluster, len(jobs)) as pool:
            for job in jobs:
                if job.folder.exists():
                    discard(job.folder, job.scratch)
            progress = Progress(len(jobs), self._options.quiet)
            written = time.monotonic()
            for job, record in run_jobs(pool, jobs, self._store):
                key = job.folder.name
                if not self._table.add(key, record, job.folder):
                    self._table.add(key, Record("its report cannot be read"), job.folder)
                if time.monotonic() - written > _TABLE_SECONDS:
                    self._write_table()
                    written = time.monotonic()
                progress.ended(
                    labels[key], self._table.records[key].error, self._table.warning_of(key)
                )

    def _write_table(self) -> None:
        with uninterrupted():
            write_by_rename(self.csv, self._table.csv(self._definition.rows))

    def _draw(self) -> list[Path]:
        """A plot that cannot be drawn costs only itself, and leaves no older one to mislead."""
        charts = []
        for plot in self._plots:
            try:
                charts.append(
                    chart_of(plot, list(self._table.rows(plot.rows)), self._table.settings)
                )
            except SweepError as error:
                say(f"warning: {plot.file} is not drawn: {error}")
        python = python_with(["matplotlib"], "plots", self._command)
        if charts and python is None:
            cure = how_to_install("plots", self._command)
            say(f"warning: the plots need matplotlib. {cure}, and then the sweep again")
        drawn = []
        with tempfile.TemporaryDirectory(prefix="warpwise-") as folder:
            if charts and python:
                done = subprocess.run(
                    [python, "-P", Path(__file__).with_name("drawing.py")],
                    input=json.dumps(charts).encode(),
                    cwd=folder,
                    capture_output=True,
                    check=False,
                )
                for line in done.stdout.decode(errors="replace").splitlines():
                    say(f"warning: {line}")
                if done.returncode != 0:
                    reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                    say(f"warning: {python} could not draw the plots: {reason}")
            for plot in self._plots:
                made, path = Path(folder, plot.file), self._store.folder / plot.file
                if made.exists():
                    write_by_rename(path, made.read_bytes())
                    drawn.append(path)
                else:
                    path.unlink(missing_ok=True)
        return drawn
