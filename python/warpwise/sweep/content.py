"""Digests of what runs read. Neither a file's dates nor its place count."""

import ast
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warpwise.sweep.inputs import Input, Tree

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
        self._trees: dict[Path, Tree] = {}

    def of(self, path: Path) -> Content:
        """A file, a Python script with the modules beside it that it imports, or a folder."""
        if path not in self._known:
            if path.is_dir():
                paths, folders = self._walk(path)
                content = self.of_all(path, paths)
                files = {str(each.path.relative_to(path)): each for each in content.files}
                tree = Tree(files, folders)
            elif path.suffix == ".py":
                script, top = Input.read(path), path.resolve().parent
                modules = self.of_all(top, _imported_by(path.resolve()))
                content = Content(
                    digest_of(script.digest, modules.digest), [script, *modules.files]
                )
                beside = [each for each in modules.files if each.path.is_relative_to(top)]
                files = {f"../{each.path.relative_to(top)}": each for each in beside}
                tree = Tree({".": script, **files}, [])
            else:
                content = self._of_file(path)
                tree = Tree({".": content.files[0]}, [])
            self._trees[path], self._known[path] = tree, content
        return self._known[path]

    def tree_of(self, path: Path) -> Tree:
        """The files that `of` counts."""
        self.of(path)
        return self._trees[path]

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

    def _walk(self, folder: Path) -> tuple[list[Path], list[str]]:
        """Its files, and the names of its folders. Links are followed, unless they lead back."""
        files: list[Path] = []
        reals: dict[Path, Path] = {}
        for parent, folders, names in os.walk(folder, followlinks=True):
            here = Path(parent)
            real = here.resolve()
            is_loop = any(reals.get(above) == real for above in here.parents)
            if is_loop or real == self._output or real.name in ("__pycache__", ".git"):
                folders.clear()
                continue
            reals[here] = real
            folders.sort()
            files += [path for name in names if (path := here / name).is_file()]
            if max(len(files), len(reals)) > MAX_FOLDER_FILES:
                raise OSError(0, f"it has over {MAX_FOLDER_FILES:,} files", str(folder))
        return files, [str(each.relative_to(folder)) for each in reals]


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
