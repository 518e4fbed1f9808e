"""What `warpwise run` does to a Python that has no GPU package."""

import os
import subprocess
import sys

import pytest

MODULES = "import sys; print(*sorted(sys.modules))"


def test_the_package_needs_no_installation_and_nothing_else_is_imported(warpwise):
    plain = subprocess.run([sys.executable, "-c", MODULES], capture_output=True, check=True)
    simulated = warpwise("run", sys.executable, "-c", MODULES)
    added = set(simulated.stdout.split()) - set(plain.stdout.decode().split())
    assert added - {"sitecustomize"} == {"warpwise", "warpwise._hooks"}


def test_the_users_own_sitecustomize_and_path_still_count(warpwise, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "sitecustomize.py").write_text("print('own'); NAME = 'mine'")
    script = "import sitecustomize; print(sitecustomize.NAME); import warpwise.report"
    result = warpwise("run", sys.executable, "-c", script, env={"PYTHONPATH": tmp_path / "own"})
    assert (result.status, result.stdout) == (0, "own\nmine\n")


def test_an_error_in_the_users_sitecustomize_is_shown(warpwise, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import absent_module")
    result = warpwise("run", sys.executable, "-c", "", env={"PYTHONPATH": tmp_path})
    assert "No module named 'absent_module'" in result.stderr


def test_a_hooked_module_that_is_absent_fails_as_usual(warpwise):
    script = "import importlib.util as u; print(u.find_spec('torch')); import triton.testing"
    result = warpwise("run", sys.executable, "-c", script)
    assert result.stdout == "None\n"
    assert "ModuleNotFoundError: No module named 'triton'" in result.stderr


@pytest.fixture
def cuda_build_of_torch(tmp_path):
    (tmp_path / "torch" / "lib").mkdir(parents=True)
    (tmp_path / "torch" / "lib" / "libtorch_cuda.so").touch()
    (tmp_path / "torch" / "__init__.py").write_text("print('loaded')")


def test_the_cuda_build_of_pytorch_is_refused_with_the_cure(warpwise, cuda_build_of_torch):
    result = warpwise("run", sys.executable, "-c", "import torch")
    assert result.stdout == ""
    assert "ImportError: this is PyTorch's CUDA build" in result.stderr
    assert "Install PyTorch's CPU build" in result.stderr


def test_nothing_is_adapted_outside_the_command(cuda_build_of_torch, tmp_path, build_folder):
    done = subprocess.run(
        [sys.executable, "-c", "import warpwise; warpwise.attach(); import torch"],
        env={**os.environ, "PYTHONPATH": str(build_folder / "lib" / "python")},
        cwd=tmp_path,
        capture_output=True,
        check=True,
    )
    assert done.stdout == b"loaded\n"


@pytest.mark.parametrize("needs", ["libc.so.6", "libcudart.so.13"])
def test_cupy_is_explained_if_it_has_the_static_runtime(warpwise, tmp_path, needs):
    for name, content in ("cupy/__init__.py", ""), ("cupy_backends/cuda/api/runtime.so", needs):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(content)
    result = warpwise("run", sys.executable, "-c", "import cupy")
    explained = "warning: this CuPy has NVIDIA's static CUDA runtime linked in" in result.stderr
    assert (result.status, explained) == (0, needs == "libc.so.6")
