"""Digests of what runs read. Neither a file's dates nor its place count."""

import ast
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warpwise.sweep.execution import Input

MAX_FOLDER_FILES = 20_000


@dataclass(frozen=True)
class Content:
    digest: str
    files: list[Input]


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Contents:
    """Reads each file once a sweep. Its methods raise OSError."""

    def __init__(self, output: Path) -> None:
        self._output = output.resolve()
        self._known: dict[Path, Content] = {}

    def of(self, path: Path) -> Content:
        """A file, a Python script with the modules beside it that it imports, or a folder."""
        if path not in self._known:
            if path.is_dir():
                content = self.of_all(path, self._files_under(path))
            elif path.suffix == ".py":
                script = Input.read(path)
                modules = self.of_all(path.resolve().parent, _imported_by(path.resolve()))
                content = Content(
                    digest_of(script.digest, modules.digest), [script, *modules.files]
                )
            else:
                content = self._of_file(path)
            self._known[path] = content
        return self._known[path]

    def of_all(self, folder: Path, paths: list[Path]) -> Content:
        """Names count as seen from `folder`, and only the last part of those outside it."""
        files, named = [], []
        for path in paths:
            content = self._of_file(path) if path.suffix == ".py" else self.of(path)
            files += content.files
            plain = Path(os.path.normpath(path))
            name = plain.relative_to(folder) if plain.is_relative_to(folder) else plain.name
            named.append((str(name), content.digest))
        return Content(digest_of(sorted(named)), files)

    def holds_output(self, folder: Path) -> bool:
        return self._output.is_relative_to(folder.resolve())

    def _of_file(self, path: Path) -> Content:
        if path.exists() and not path.is_file():
            raise OSError(0, "it is not a regular file", str(path))
        file = Input.read(path)
        return Content(file.digest, [file])

    def _files_under(self, folder: Path) -> list[Path]:
        files: list[Path] = []
        seen = {self._output}
        for parent, folders, names in os.walk(folder, followlinks=True):
            real = Path(parent).resolve()
            if real in seen or real.name in ("__pycache__", ".git"):
                folders.clear()
                continue
            seen.add(real)
            folders.sort()
            files += [path for name in names if (path := Path(parent, name)).is_file()]
            if len(files) > MAX_FOLDER_FILES:
                raise OSError(0, f"it has over {MAX_FOLDER_FILES:,} files", str(folder))
        return files


def build_content(command: Path, contents: Contents) -> Content:
    """The parts of warpwise that take part in a run. Headers count where they are included."""
    python = Path(__file__).parents[2]
    root = python.parents[1]  # In an installation, this is apart from the command.
    modules = [
        path for path in python.rglob("*.py") if not path.is_relative_to(python / "warpwise/sweep")
    ]
    return contents.of_all(root, [command, *root.glob("lib/*.so*"), *modules])


def _imported_by(script: Path) -> list[Path]:
    found = [script]
    for module in found:
        for stem in _import_stems(module, script.parent):
            for path in (Path(f"{stem}.py"), stem / "__init__.py"):
                if path not in found and path.is_file():
                    found.append(path)
    return found[1:]


def _import_stems(module: Path, top: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(module.read_bytes())
    except (SyntaxError, ValueError):
        return  # The run will say what is wrong.
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        start, package = top, ""
        if isinstance(node, ast.ImportFrom):
            package = node.module or ""
            if 0 < node.level <= len(module.parents):
                start = module.parents[node.level - 1]
        for alias in node.names:
            parts = f"{package}.{alias.name}".strip(".").split(".")
            yield from (start.joinpath(*parts[: end + 1]) for end in range(len(parts)))
