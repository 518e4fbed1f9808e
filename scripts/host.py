"""What this machine already has, and running programs on it."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DEPS = ROOT / ".deps"

OLDEST_GCC = 12
OLDEST_CMAKE = (3, 25)
CUDA_MAJOR = 13
USUAL_CUDA_HOME = "/usr/local/cuda"
LINES_OF_A_FAILURE = 8


class SetupError(Exception):
    """A failure with a message for the user."""


def run(
    command: Sequence[str | Path], env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> None:
    """Run a command quietly. If it fails, the error holds the end of its output."""
    done = subprocess.run(
        command,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        close_fds=False,  # An installer that outlives a killed set-up keeps holding its lock.
        check=False,
    )
    if done.returncode != 0:
        lines = done.stdout.strip().splitlines()[-LINES_OF_A_FAILURE:]
        raise SetupError("\n".join(lines) or f"{command[0]} ended with status {done.returncode}")


def version_of(command: Sequence[str | Path], pattern: str) -> tuple[int, ...]:
    """The numbers that `pattern` captures in a command's output; none if it cannot run."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False
        )
    except OSError:
        return ()
    match = re.search(pattern, done.stdout)
    return tuple(int(number) for number in match.groups()) if match else ()


def system_path() -> list[Path]:
    """The folders of PATH, less set-up's own, which the Makefile puts there."""
    folders = (Path(folder) for folder in os.get_exec_path())
    return [folder for folder in folders if not folder.is_relative_to(DEPS)]


def has_build_tools() -> bool:
    path = os.pathsep.join(map(str, system_path()))
    cmake = shutil.which("cmake", path=path)
    if not cmake or not shutil.which("ninja", path=path):
        return False
    return version_of([cmake, "--version"], r"version (\d+)\.(\d+)") >= OLDEST_CMAKE


def has_cuda() -> bool:
    """Whether cmake/Cuda.cmake will find a toolkit outside .deps."""
    if os.environ.get("WARPWISE_IGNORE_SYSTEM_CUDA"):
        return False
    homes = [home for home in (os.environ.get("CUDA_HOME"), USUAL_CUDA_HOME) if home]
    folders = system_path() + [Path(home, "bin") for home in homes]
    return any(
        version_of([folder / "nvcc", "--version"], r"release (\d+)\.") == (CUDA_MAJOR,)
        for folder in folders
    )


def check_compiler() -> None:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    advice = f"Install g++ {OLDEST_GCC} or newer, or name one: CXX=g++-{OLDEST_GCC} make"
    if not shutil.which(compiler[0]):
        raise SetupError(f"found no C++ compiler called {compiler[0]}. {advice}")
    macros = [*compiler, "-dM", "-E", "-x", "c++", os.devnull]
    gcc = version_of(macros, r"#define __GNUC__ (\d+)")
    # Every clang claims to be GCC 4.
    if gcc and gcc[0] < OLDEST_GCC and not version_of(macros, r"#define __clang_major__ (\d+)"):
        raise SetupError(f"{compiler[0]} is GCC {gcc[0]}, which is too old. {advice}")


def glibc_version() -> tuple[int, ...]:
    return version_of(["getconf", "GNU_LIBC_VERSION"], r"glibc (\d+)\.(\d+)")
