"""`study` is a folder with a manifest, made-up measurements and one program, probe.cu."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
COMMAND = HERE.parents[1] / "bench" / "accuracy"


class Study:
    def __init__(self, folder, warpwise):
        self.folder = folder
        self.warpwise = warpwise
        self.log = folder / "probe.log"
        self.log.touch()

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def manifest(self, text):
        self.write("manifest.toml", "version = 1\n" + text)

    def start(self, *options):
        folders = ["--hardware=.", "--binaries=.", "--kept=kept", "--out=out"]
        command = [sys.executable, COMMAND, "manifest.toml", f"--warpwise={self.warpwise}"]
        return subprocess.Popen(
            [*command, *folders, "--no-plots", "--jobs=1", *options],
            cwd=self.folder,
            env={**os.environ, "PROBE_LOG": str(self.log)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def run(self, *options, status=0):
        process = self.start(*options)
        output, _ = process.communicate()
        assert process.returncode == status, output
        assert "Traceback" not in output
        return output

    def rows(self, part):
        with (self.folder / "out" / f"{part}.csv").open(encoding="utf-8") as file:
            return {row["name"]: row for row in csv.DictReader(file)}

    def markdown(self, part):
        return (self.folder / "out" / f"{part}.md").read_text(encoding="utf-8")

    def simulated(self):
        """Return the last argument of each run of the program since the previous call."""
        runs = self.log.read_text().split()
        self.log.write_text("")
        return runs


@pytest.fixture
def study(tmp_path, build_folder, compile_cuda):
    shutil.copy(compile_cuda(HERE / "probe.cu"), tmp_path / "probe")
    return Study(tmp_path, build_folder / "bin" / "warpwise")
