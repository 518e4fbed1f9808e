"""Fixtures for end-to-end tests: `warpwise` runs the command, `compile_cuda` builds programs."""

import hashlib
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WARPWISE_BUILD", ROOT / "build")).resolve()
# Only there to end a hang: nothing is expected to come near it.
TIMEOUT_SECONDS = 600


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    report: dict | None = None


class Warpwise:
    """The built command. It runs in the test's own folder, and caches in the build folder."""

    path = BUILD / "bin" / "warpwise"

    def __init__(self, folder):
        self.folder = folder
        self.env = {**os.environ, "XDG_CACHE_HOME": str(BUILD / "test-cache")}

    def __call__(self, *args, env=None, cwd=None, stdin="", command=None):
        """Run `warpwise ARGS...`, with `env` added to the environment."""
        done = subprocess.run(
            [str(word) for word in (command or self.path, *args)],
            env={**self.env, **{name: str(value) for name, value in (env or {}).items()}},
            cwd=cwd or self.folder,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def run(self, *args, **keywords):
        """Run `warpwise run ARGS...`, and read its JSON report if it wrote one.

        Advice takes time, so it is off unless `args` turn it on.
        """
        path = self.folder / "warpwise-report.json"
        path.unlink(missing_ok=True)
        result = self("run", "--advice", "off", "--json", path, *args, **keywords)
        if path.exists():
            result.report = json.loads(path.read_text(encoding="utf-8"))
        return result


@pytest.fixture(scope="session")
def build_folder():
    return BUILD


@pytest.fixture
def warpwise(tmp_path):
    return Warpwise(tmp_path)


def _digest(compiler, flags, source):
    """Hash what a test program depends on: the compiler, flags, source and headers beside it."""
    digest = hashlib.sha256(repr((compiler, flags, source)).encode())
    for path in [source, *sorted(source.parent.glob("*.h")), *sorted(source.parent.glob("*.cuh"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@pytest.fixture(scope="session")
def compile_cuda():
    """Return `compile_cuda(source, *flags)`, which gives the path of the program.

    `source` is a Path, or CUDA text. It is built by `warpwise nvcc`, for sm_90 unless the flags
    name an architecture, and with line information unless they hold -G or `lines` is false.
    """
    folder = BUILD / "test-programs"
    folder.mkdir(parents=True, exist_ok=True)
    command = Warpwise(folder)
    compiler = command("nvcc", "--version").stdout

    def compile_source(source, *flags, lines=True):
        if isinstance(source, str):
            path = folder / hashlib.sha256(source.encode()).hexdigest()[:16] / "program.cu"
            path.parent.mkdir(exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_text(source, encoding="utf-8")
            partial.rename(path)
            source = path
        flags = [str(flag) for flag in flags]
        if not any(flag.startswith(("-arch", "-gencode")) for flag in flags):
            flags.append("-arch=sm_90")
        if lines and "-G" not in flags:
            flags.append("-lineinfo")

        program = folder / f"{source.stem}-{_digest(compiler, flags, source.resolve())}"
        if not program.exists():
            partial = program.with_suffix(f".{os.getpid()}")
            result = command("nvcc", source.resolve(), *flags, "-o", partial)
            assert result.status == 0, result.stderr
            partial.rename(program)
        return program

    return compile_source
