"""Fixtures that make and compare captures, with the simulator in place of a GPU."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

BENCH = Path(__file__).resolve().parents[2] / "bench"


def run(build_folder, *command):
    env = {**os.environ, "XDG_CACHE_HOME": str(build_folder / "test-cache")}
    words = [str(word) for word in command]
    return subprocess.run(words, env=env, capture_output=True, text=True, check=False)


@pytest.fixture(scope="session")
def capture(build_folder):
    """Return a function that runs bench/capture/run against the simulator."""
    warpwise = build_folder / "bin" / "warpwise"
    options = [
        f"--runner={shlex.quote(str(warpwise))} run --quiet --threads 1",
        f"--nvcc={warpwise}-nvcc",
        f"--warpwise-nvcc={warpwise}-nvcc",
        "--small",
        "--time-limit=3600",
        "--step-limit=600",
    ]
    return lambda *args: run(build_folder, BENCH / "capture" / "run", *options, *args)


@pytest.fixture(scope="session")
def compare(build_folder):
    """Return a function that runs bench/compare_capture.py."""
    command = [sys.executable, BENCH / "compare_capture.py"]
    return lambda *args: run(
        build_folder, *command, "--warpwise", build_folder / "bin/warpwise", *args
    )
