"""Installations and packages of the existing build. Nothing of warpwise is compiled again."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# What could lead an installation back to the checkout, or to a toolkit.
INHERITED = ("PYTHONPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "CUDA_HOME", "WARPWISE_NVCC")


@pytest.fixture(scope="session")
def nvcc_folder(build_folder):
    return (build_folder / "lib/nvcc/built-with.txt").read_text().splitlines()[0]


@pytest.fixture(scope="session")
def shell(tmp_path_factory, nvcc_folder):
    """Return `shell(*words)`, which runs a command as a user with nvcc on PATH, and checks it."""
    folder = tmp_path_factory.mktemp("user")
    usual = {name: value for name, value in os.environ.items() if name not in INHERITED}
    usual.pop("WARPWISE_IGNORE_SYSTEM_CUDA", None)
    usual |= {"XDG_CACHE_HOME": folder / "cache", "PATH": f"{nvcc_folder}:{usual['PATH']}"}

    def run(*words, env=None, cwd=folder, status=0):
        done = subprocess.run(
            [str(word) for word in words],
            env={name: str(value) for name, value in (usual | (env or {})).items()},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    return run


@pytest.fixture(scope="session")
def dist(shell, build_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    shell(sys.executable, ROOT / "scripts/package.py", "--build", build_folder, "--out", out)
    return out
