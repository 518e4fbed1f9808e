"""`warpwise run` as a function."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from warpwise.errors import WarpwiseError
from warpwise.report import Report, read_report

Word = str | os.PathLike[str]


@dataclass(frozen=True)
class Run:
    report: Report
    exit_status: int
    stdout: str
    stderr: str
    """The program's, and warpwise's warnings and errors."""


class RunError(WarpwiseError):
    """The run failed. `run` is None if the program never started."""

    def __init__(self, message: str, run: Run | None = None) -> None:
        super().__init__(message)
        self.run = run


def run(
    program: Word,
    *arguments: Word | int | float,
    gpu: Word | None = None,
    mode: str | None = None,
    settings: Mapping[str, object] | None = None,
    options: Sequence[Word | int] = (),
    input: str = "",
    cwd: Word | None = None,
    env: Mapping[str, str] | None = None,
    check: bool = True,
    command: Word | None = None,
) -> Run:
    """Simulate a program or a FILE.cu, and return its report and what it printed.

    `settings` are keys of the GPU's description, as for --set, and `options` are any others of
    `warpwise run`. `env` is added to the environment. If `check` is true, an exit status other
    than 0 raises RunError. `command` is the path of warpwise.
    """
    if isinstance(options, str):
        raise TypeError(f"options must be a list of words, such as {options.split()}")
    words: list[object] = [_find_command(command), "run", "--quiet", *options]
    for option, value in (("--gpu", gpu), ("--mode", mode)):
        words += [] if value is None else [option, value]
    for key, setting in (settings or {}).items():
        words += ["--set", f"{key}={str(setting).lower() if type(setting) is bool else setting}"]

    with tempfile.TemporaryDirectory(prefix="warpwise-") as folder:
        path = Path(folder, "report.json")
        done = subprocess.run(
            [_text(word) for word in (*words, "--json", path, "--", program, *arguments)],
            input=input,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if not path.exists():
            raise RunError(f"could not run {_text(program)}:\n{done.stderr.strip()}")
        result = Run(read_report(path), done.returncode, done.stdout, done.stderr)
    if check and result.exit_status != 0:
        ending = f"{_text(program)} ended with status {result.exit_status}"
        raise RunError(f"{ending}\n{result.stderr}".strip(), result)
    return result


def _text(word: object) -> str:
    return os.fsdecode(word) if isinstance(word, os.PathLike) else str(word)


def _find_command(named: Word | None) -> Path:
    """That which came with this package, or else the one on PATH."""
    above = Path(__file__).resolve().parent.parent
    prefixes = (
        "../..",  # A build's lib/python.
        "../build",  # The checkout's python.
        "../../..",  # An environment's lib/python3.N/site-packages.
        "../../../..",  # An installation's lib/warpwise/lib/python.
    )
    usual: list[Word] = [*(above / prefix / "bin/warpwise" for prefix in prefixes), "warpwise"]
    for candidate in usual if named is None else (named,):
        if found := shutil.which(candidate):
            return Path(found).absolute()
    if named is not None:
        raise RunError(f"{_text(named)} is not a command that can be run")
    raise RunError("warpwise is not on PATH. Add its bin folder there, or pass command=PATH")
