"""The real numba-cuda and cuda-python."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
SCRIPTS = Path(__file__).parent / "scripts"


def test_linked_code_runs_and_keeps_its_lines(python):
    kernels = python(SCRIPTS / "linked_code.py").report["kernels"]
    files = [{line["file"] for line in kernel["lines"]} for kernel in kernels]
    assert len(files) == 8
    assert all({"caller.cu", "callee.cu"} <= each for each in files[:5])
    assert all("linked_code.py" in each for each in files[5:])


def test_numba_runs_a_kernel_from_its_cache_and_knows_the_versions(python, tmp_path):
    (tmp_path / "cached.py").write_text(
        "import numpy as np\n"
        "from numba import cuda\n"
        "@cuda.jit(cache=True)\n"
        "def fill(data):\n"
        "    data[cuda.grid(1)] = 7\n"
        "data = cuda.device_array(2, np.int32)\n"
        "fill[1, 2](data)\n"
        "print(data.copy_to_host(), len(fill.stats.cache_hits))\n"
        "print(cuda.runtime.get_version(), cuda.driver.get_version())\n"
    )
    for hits in 0, 1:
        result = python(tmp_path / "cached.py", "--mode", "functional")
        assert result.stdout == f"[7 7] {hits}\n(13, 0) (13, 0)\n"
        assert 5 in [line["line"] for line in result.report["kernels"][0]["lines"]]


def test_the_static_runtime_of_the_bindings_is_explained(python):
    script = """
        from cuda.bindings import runtime
        print(runtime.cudaRuntimeGetVersion()[1], runtime.cudaMalloc(4)[0] != 0)
    """
    result = python(script)
    assert result.stdout == "13000 True\n"
    assert "Use cuda.bindings.driver or cuda.core" in result.stderr
