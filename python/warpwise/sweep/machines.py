"""The simulated machine of a run: its description, plug-ins, firmware and options."""

import contextlib
import shutil
import tempfile
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warpwise.sweep.content import Content, Contents, digest_of
from warpwise.sweep.definition import path_from
from warpwise.sweep.document import Node
from warpwise.sweep.messages import SweepError
from warpwise.sweep.points import Point
from warpwise.sweep.programs import ask
from warpwise.sweep.settings import OPTIONS

# The keys that choose a plug-in, and the table that holds its parameters.
_PLUGIN_KEYS = {"sm.scheduler": "scheduler", "l1.policy": "policy", "l2.policy": "policy"}
_NOT_IN_OPTIONS = (*OPTIONS, "set", "nvcc_flags", "threads")


@dataclass(frozen=True)
class Machine:
    content: Content
    gpu: str
    description: str
    """The whole text, if it came from a file."""
    options: tuple[str, ...]
    """All but --gpu."""
    target: str
    unread: list[str]
    """Keys for plug-ins that this run does not have."""


@contextlib.contextmanager
def blaming(node: Node) -> Iterator[None]:
    try:
        yield
    except SweepError as error:
        raise node.error(str(error)) from None
    except OSError as error:
        raise node.error(f"cannot read {error.filename}: {error.strerror}") from None


class Machines:
    def __init__(self, command: Path, root: Node, folder: Path, contents: Contents) -> None:
        self._command = command
        self._root = root
        self._folder = folder
        self._contents = contents
        listing = ask(command, "gpus", folder=folder)
        self._built_in = [line.split()[0] for line in listing.splitlines()]
        self._descriptions: dict[str, tuple[str, dict[str, Any]]] = {}

    def find(self, point: Point) -> Machine:
        gpu = point.text("gpu")
        is_built_in = gpu.lower() in self._built_in
        with blaming(self._node(point, "gpu")):
            if not is_built_in and path_from(self._folder, gpu).exists():
                gpu = str(path_from(self._folder, gpu))
            text, described = self._describe(gpu)

        given = point.table("set").items()
        overrides = {key: value for key, value in given if value or key not in _PLUGIN_KEYS}
        if scheduler := point.text("scheduler"):
            overrides["sm.scheduler"] = scheduler
        keys = described | {key: _parsed(value) for key, value in overrides.items()}
        files = []
        for key in _PLUGIN_KEYS:
            name = str(keys[key])
            keys[key] = name.lower()
            if name.endswith(".so") or "/" in name:
                library = path_from(self._folder, name)
                # The setting `scheduler` has the name of that table.
                with blaming(self._node(point, _PLUGIN_KEYS[key], f"set.{key}", "gpu")):
                    content = self._contents.of(library)
                files += content.files
                keys[key] = f"{content.digest}/{library.name}"
                if key in overrides:
                    overrides[key] = str(library)
        unread = _unread_keys(keys)

        options = _plain_options(point)
        identity: list[object] = [*options, {k: v for k, v in keys.items() if k not in unread}]
        if firmware := point.text("firmware"):
            with blaming(point.settings["firmware"].node):
                content = self._contents.of(path_from(self._folder, firmware))
            files += content.files
            identity.append(content.digest)
            options += ["--firmware", str(path_from(self._folder, firmware))]
        for key, value in overrides.items():
            options += [] if key in unread else ["--set", f"{key}={value}"]
        return Machine(
            Content(digest_of(identity), files),
            gpu,
            "" if is_built_in else text,
            tuple(options),
            str(keys["compute.target"]),
            [key for key in overrides if key in unread],
        )

    def check(self, point: Point, machine: Machine, threads: int, folders: list[str]) -> None:
        """Have warpwise judge the options, and load the plug-ins, for a program that only exits."""
        words = ["--quiet", "--threads", str(threads), "--gpu", machine.gpu, *machine.options]
        with tempfile.TemporaryDirectory(prefix="warpwise-") as empty:
            for name in folders:
                Path(empty, name).mkdir(parents=True, exist_ok=True)
            try:
                ask(self._command, "run", *words, shutil.which("true") or "", folder=Path(empty))
            except SweepError as error:
                named = [name for name in point.settings if _option_of(name) in str(error)]
                if "sm.scheduler" in str(error):
                    named.append("scheduler")
                if "firmware" in str(error):
                    named.append("firmware")
                node = self._node(point, *named, "options")
                raise node.error(f"{error}\n  in a run with {' '.join(words[3:])}") from None

    def _node(self, point: Point, *names: str) -> Node:
        """Where the first of these settings is given."""
        given = [name for name in names if name in point.settings and point.text(name)]
        return point.settings[given[0]].node if given else self._root

    def _describe(self, gpu: str) -> tuple[str, dict[str, Any]]:
        if gpu not in self._descriptions:
            # A built-in description is printed whole only if a key is set.
            name = ("--set", f"name={gpu.lower()}") if gpu.lower() in self._built_in else ()
            text = ask(self._command, "gpus", *name, "--", gpu, folder=self._folder)
            leaves = Node(tomllib.loads(text), Path(gpu), text).leaves()
            self._descriptions[gpu] = text, {key: _plain(leaf.value) for key, leaf in leaves}
        return self._descriptions[gpu]


def _option_of(setting: str) -> str:
    if setting.startswith("set."):
        return f"--set {setting.removeprefix('set.')}="
    return f"--{setting.replace('_', '-')}"


def _plain_options(point: Point) -> list[str]:
    """Those that name no file."""
    options = []
    for name in OPTIONS:
        value = point.text(name)
        if value and name not in ("gpu", "scheduler", "firmware"):
            is_default = (name, value) in (("apply", "none"), ("mode", "timing"))
            options += [] if is_default else [_option_of(name), value]
    for word in point.words("options"):
        name = word.partition("=")[0].removeprefix("--").replace("-", "_")
        if word.startswith("--") and name in (*_NOT_IN_OPTIONS, "json", ""):
            cure = f"Use the key {name}" if name in _NOT_IN_OPTIONS else "The sweep gives it"
            raise point.settings["options"].node.error(f"options cannot hold {word}. {cure}")
    return options + point.words("options")


def _plain(value: Any) -> Any:
    """So that 1980 and 1980.0 are one setting."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _parsed(text: str) -> Any:
    """As --set reads it."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except ValueError:
        return text
    return _plain(value) if isinstance(value, int | float | str) else text


def _unread_keys(keys: dict[str, Any]) -> set[str]:
    tables = tuple(
        f"{table}.{Path(keys[key]).name.removesuffix('.so').removeprefix(prefix)}.".lower()
        for key, table in _PLUGIN_KEYS.items()
        for prefix in ("", "lib")
    )
    parameters = (key for key in keys if key.startswith(("scheduler.", "policy.")))
    return {key for key in parameters if not key.lower().startswith(tables)}
