"""Gives each run a key, from the content of all that it reads, and refuses mistakes."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from warpwise.sweep.content import Content, Contents, build_content, digest_of
from warpwise.sweep.definition import Definition, matching, path_from
from warpwise.sweep.execution import RECORD_VERSION, REPORT, Input, Job
from warpwise.sweep.machines import Machine, Machines, blaming
from warpwise.sweep.messages import say
from warpwise.sweep.points import Point
from warpwise.sweep.pools import in_parallel
from warpwise.sweep.programs import Program, Programs, Request
from warpwise.sweep.store import Store

# The simulated runtime reads these. A run gets the sweep's, whatever its worker has.
_CUDA_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING")
_QUICK_CHECKS = 200


@dataclass
class Data:
    """A run's arguments, and the files that it is given."""

    arguments: list[str] = field(default_factory=list)
    links: dict[str, Path] = field(default_factory=dict)
    stdin: Path | None = None
    contents: list[Content] = field(default_factory=list)
    identity: list[object] = field(default_factory=list)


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
        self.programs = Programs(command, self._folder, output, self._contents)

    def plan(self, points: list[Point]) -> list[Run]:
        machines = [self._machines.find(point) for point in points]
        _refuse_unread_keys(points, machines)
        data = [self._data_of(point) for point in points]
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
            self._machines.check(run.point, run.machine, self._definition.threads)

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
            run.data.links,
            run.data.stdin,
            run.timeout,
            inputs,
        )

    def _data_of(self, point: Point) -> Data:
        data = Data()
        for word in point.words("args"):
            with blaming(point.settings["args"].node):
                self._add_argument(word, data)
        for pattern in point.words("inputs"):
            with blaming(point.settings["inputs"].node):
                for name in matching(self._folder, pattern):
                    digest = self._add_file(name, data)
                    data.identity.append(("input", name if _is_inside(name) else "", digest))
        if name := point.text("stdin"):
            data.stdin = path_from(self._folder, name)
            with blaming(point.settings["stdin"].node):
                data.contents.append(self._contents.of(data.stdin))
            data.identity.append(("stdin", data.contents[-1].digest))
        return data

    def _add_argument(self, word: str, data: Data) -> None:
        """It may be a file, alone or after an equals sign."""
        for name in (word, word.partition("=")[2]):
            if name and self._names_data(name):
                start = word.removesuffix(name)
                # A folder's name or a suffix may choose what the program does.
                path = path_from(self._folder, name)
                kind = path.name if path.is_dir() else path.suffix
                data.identity.append((start, kind, self._add_file(name, data)))
                data.arguments.append(word if _is_inside(name) else f"{start}{path}")
                return
        data.identity.append(word)
        data.arguments.append(word)

    def _names_data(self, name: str) -> bool:
        path = path_from(self._folder, name)
        with contextlib.suppress(OSError):  # Such as a word that is too long for a name.
            if path.is_dir():
                return not (Path(name).is_absolute() or self._contents.holds_output(path))
            return path.is_file()
        return False

    def _add_file(self, name: str, data: Data) -> str:
        path = path_from(self._folder, name)
        data.contents.append(self._contents.of(path))
        if _is_inside(name):
            data.links[name] = path
        return data.contents[-1].digest


def _is_inside(name: str) -> bool:
    """Whether a link in the run's working folder can stand for the path."""
    return not name.startswith(("/", "~/")) and ".." not in Path(name).parts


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
