"""What a program is made from, and how it is started. CUDA source is compiled once."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from warpwise.sweep.content import Content, Contents, digest_of
from warpwise.sweep.definition import path_from
from warpwise.sweep.execution import one_line, supervise, was_killed, without_places
from warpwise.sweep.messages import SweepError
from warpwise.sweep.pools import ATTEMPTS
from warpwise.sweep.store import write_by_rename

_FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "LIBRARY_PATH")
# The folders of the toolkit and the system, and the process ids in nvcc's temporary names.
_HOST_DETAILS = re.compile(r"""(?<![^\s"'`(])~?/(?:[^\s/:"']+/)+|tmpxft_[0-9a-f_]+-\d+_""")
_LIST_PACKAGES = (
    "import os, sys; print(sys.version, sorted(name for folder in sys.path if os.path.isdir(folder)"
    " for name in os.listdir(folder) if name.endswith('.dist-info')))"
)


@dataclass(frozen=True)
class Request:
    path: str
    nvcc_flags: tuple[str, ...] = ()
    target: str = ""
    python: str = ""


@dataclass(frozen=True)
class Program:
    content: Content
    start: list[str]
    """The words before its arguments."""
    nvcc_arguments: list[str] | None = None


def ask(*command: str | Path, folder: Path) -> str:
    """What a command prints. If it fails, its message becomes a SweepError."""
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode != 0:
        message = done.stderr.decode(errors="replace").rpartition("warpwise: error: ")[2].strip()
        raise SweepError(message or f"{command[0]} ended with status {done.returncode}")
    return os.fsdecode(done.stdout)


class Programs:
    def __init__(
        self, command: Path, folder: Path, output: Path, contents: Contents, places: dict[str, str]
    ) -> None:
        self._command = command
        self._folder = folder
        self._binaries = output / "programs"
        self._contents = contents
        self._places = places

    def find(self, request: Request) -> Program:
        """Raises SweepError or OSError."""
        path = path_from(self._folder, request.path)
        if request.path.endswith(".cu"):
            return self._source(path, request)
        if request.nvcc_flags:
            raise SweepError(f"nvcc_flags is for a FILE.cu, and {request.path} is not one")
        if request.path.endswith(".py"):
            script = self._contents.of(path)
            python = self._executable(request.python or "python3")
            packages = ask(python, "-c", _LIST_PACKAGES, folder=Path("/"))
            content = Content(digest_of(script.digest, packages), script.files)
            return Program(content, [str(python), str(path)])
        path = self._executable(request.path)
        content = self._contents.of(path)
        # One file may be many programs, by the name that starts it.
        name = path.name if path.is_symlink() else ""
        return Program(Content(digest_of(content.digest, name), content.files), [str(path)])

    def compile(self, program: Program, scratch: Path) -> str:
        """Returns the error, or nothing."""
        binary = Path(program.start[0])
        with tempfile.TemporaryDirectory(prefix="warpwise-") as temporary:
            made, log = Path(temporary, "program"), Path(temporary, "log")
            words = [*(program.nvcc_arguments or ()), "-lcuda_if_needed", "-o", str(made)]
            for _ in range(ATTEMPTS):
                with log.open("wb") as output:
                    status = supervise(
                        [self._command, "nvcc", *words],
                        scratch,
                        None,
                        cwd=self._folder,
                        env={**os.environ, "TMPDIR": temporary},
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=output,
                    )
                if not was_killed(status or 0):
                    break
            write_by_rename(binary.with_name("nvcc.log"), log.read_bytes())
            if status != 0 or not os.access(made, os.X_OK):
                lines = log.read_text(errors="replace").splitlines()
                errors = [line for line in lines if "error" in line or "undefined" in line]
                reason = " ".join(errors or lines) or "nvcc made no program"
                reason = without_places(reason, self._places | {temporary: "."})
                return one_line(f"cannot compile: {_HOST_DETAILS.sub('', reason)}")
            for each in program.content.files:
                if each.has_changed():
                    return f"{each.path} changed during the sweep. Run the sweep again"
            write_by_rename(binary, made.read_bytes(), executable=True)
        return ""

    def _executable(self, typed: str) -> Path:
        path = path_from(self._folder, typed)
        if not path.is_file() and "/" not in typed and (found := shutil.which(typed)):
            return Path(found).absolute()
        if not path.is_file():
            raise SweepError(f"there is no program {path}{', nor on PATH' * ('/' not in typed)}")
        if not os.access(path, os.X_OK):
            raise SweepError(
                f"{path} is not executable. A program needs `chmod +x`, and source must be named "
                "FILE.cu or FILE.py"
            )
        return path

    def _source(self, path: Path, request: Request) -> Program:
        question = ("sweep", "--describe-source", request.target, str(path), *request.nvcc_flags)
        recipe, _, listing = ask(self._command, *question, folder=self._folder).rpartition("\n\n")
        arguments = recipe.split("\n")
        source = Path(arguments[0])
        others = [self._folder / name for name in listing.split("\n") if name != arguments[0]]
        own = self._contents.of(source)
        # With no list of its headers, nothing says that an earlier run is still right.
        included = Content(os.urandom(8).hex(), [])
        if listing:
            included = self._contents.of_all(source.parent, others)
        digest = digest_of(
            own.digest,
            included.digest,
            [word.replace(f"{self._folder}/", "") for word in arguments[1:]],
            [os.environ.get(name, "") for name in _FLAG_VARIABLES],
            ask(self._command, "nvcc", "--version", folder=self._folder),
            self._contents.of(self._command).digest,
        )
        binary = self._binaries / digest[:20] / source.stem
        return Program(Content(digest, [*own.files, *included.files]), [str(binary)], arguments)
