"""Gives each run a key, from the content of all that it reads, and refuses mistakes."""

import os
from dataclasses import dataclass
from pathlib import Path

from warpwise.sweep.content import Contents, build_content, digest_of
from warpwise.sweep.data import Data, DataFinder
from warpwise.sweep.definition import Definition
from warpwise.sweep.execution import RECORD_VERSION, REPORT, Job
from warpwise.sweep.inputs import Input
from warpwise.sweep.machines import Machine, Machines, blaming
from warpwise.sweep.messages import say
from warpwise.sweep.points import Point
from warpwise.sweep.pools import in_parallel
from warpwise.sweep.programs import Program, Programs, Request
from warpwise.sweep.store import Store

# The simulated runtime reads these. A run gets the sweep's, whatever its worker has.
_CUDA_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING")
_QUICK_CHECKS = 200


@dataclass(frozen=True)
class Run:
    point: Point
    key: str
    machine: Machine
    program: Program
    data: Data
    env: dict[str, str | None]
    timeout: float | None


class Planner:
    def __init__(self, definition: Definition, command: Path, output: Path, cores: int) -> None:
        self._definition = definition
        self._folder = definition.folder
        self._command = command
        self._cores = cores
        self._contents = Contents(output)
        self._build = build_content(command, self._contents)
        self._machines = Machines(command, definition.root, self._folder, self._contents)
        self._data = DataFinder(self._folder, self._contents)
        self.places = _places(self._folder, output)
        self.programs = Programs(command, self._folder, output, self._contents, self.places)

    def plan(self, points: list[Point]) -> list[Run]:
        machines = [self._machines.find(point) for point in points]
        _refuse_unread_keys(points, machines)
        data = [self._data.find(point) for point in points]
        requests = [_request(*pair) for pair in zip(points, machines, strict=True)]
        askers = dict(zip(requests, points, strict=True))

        def find(request: Request) -> Program:
            with blaming(askers[request].settings["path"].node):
                return self.programs.find(request)

        programs = dict(zip(askers, in_parallel(find, askers, self._cores), strict=True))
        runs = []
        for point, machine, request, given in zip(points, machines, requests, data, strict=True):
            program = programs[request]
            env = {name: os.environ.get(name) for name in _CUDA_VARIABLES} | point.table("env")
            digests = [each.digest for each in (self._build, machine.content, program.content)]
            key = digest_of(RECORD_VERSION, digests, given.identity, env)[:20]
            runs.append(Run(point, key, machine, program, given, env, _timeout(point)))
        return runs

    def check(self, runs: list[Run]) -> None:
        def check_one(run: Run) -> None:
            self._machines.check(run.point, run.machine, self._definition.threads, run.data.folders)

        distinct = {(run.machine.gpu, run.machine.options): run for run in runs}
        if len(distinct) > _QUICK_CHECKS:
            say(f"checking {len(distinct):,} sets of options")
        in_parallel(check_one, distinct.values(), self._cores)

    def job(self, run: Run, store: Store) -> Job:
        machine = run.machine
        # A copy of the whole description, so that no edit can reach a run that has its key.
        gpu = str(store.keep_description(machine.description)) if machine.description else None
        command = [
            *(str(self._command), "run", "--quiet", "--json", f"../{REPORT}"),
            *("--threads", str(self._definition.threads), "--gpu", gpu or machine.gpu),
            *(*machine.options, "--", *run.program.start, *run.data.arguments),
        ]
        contents = [self._build, machine.content, *run.data.contents]
        if run.program.nvcc_arguments is None:
            contents.append(run.program.content)
        inputs: list[Input] = [file for content in contents for file in content.files]
        return Job(
            store.folder_of(run.key),
            store.scratch,
            command,
            run.env,
            run.data.trees,
            run.data.folders,
            run.data.stdin,
            run.timeout,
            inputs,
            self.places,
        )


def _places(folder: Path, output: Path) -> dict[str, str]:
    """The host's folders that a message may name, and what stands for each in the table."""
    named = [(output, "OUTPUT"), (folder, ".")]
    if home := os.environ.get("HOME"):
        named.insert(0, (Path(home), "~"))
    return {str(each): name for path, name in named for each in (path, path.resolve())}


def _request(point: Point, machine: Machine) -> Request:
    path = point.text("path")
    target = machine.target if path.endswith(".cu") else ""
    python = point.text("python") if path.endswith(".py") else ""
    return Request(path, tuple(point.words("nvcc_flags")), target, python)


def _timeout(point: Point) -> float | None:
    choice = point.settings.get("timeout")
    if choice is None:
        return None
    if isinstance(choice.value, str | bool | tuple) or not choice.value > 0:
        raise choice.node.error(f"timeout takes seconds above 0, not {choice.value!r}")
    return choice.value


def _refuse_unread_keys(points: list[Point], machines: list[Machine]) -> None:
    pairs = list(zip(points, machines, strict=True))
    read = {key for point, each in pairs for key in point.table("set") if key not in each.unread}
    for point, machine in pairs:
        for key in machine.unread:
            if key not in read:
                raise point.settings[f"set.{key}"].node.error(
                    f"{key} has no effect: no run has a plug-in that reads "
                    f"[{key.rpartition('.')[0]}]"
                )
