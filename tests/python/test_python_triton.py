"""The real Triton, with and without PyTorch's CPU build. The scripts check their own results."""

import json
import math
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
SCRIPTS = Path(__file__).parent / "scripts"


def test_kernels_take_device_arrays_and_numpy_arrays(python):
    report = python(SCRIPTS / "triton_arguments.py").report
    assert (report["findings"], report["host"]["deterministic"]) == ([], True)
    assert not any("cuInit" in warning for warning in report["warnings"])


def test_inline_assembly_stays_on_its_statements_line(python):
    script = """
        import numpy as np, triton
        from triton.tools.tensor_descriptor import TensorDescriptor

        @triton.jit
        def double(tiles):
            tiles.store([0, 0], 2 * tiles.load([0, 0]))

        double[(1,)](TensorDescriptor.from_tensor(np.ones((8, 32), np.float32), [8, 32]))
    """
    (kernel,) = python(script).report["kernels"]
    lines = {line["line"] for line in kernel["lines"] if line["file"] == "script.py"}
    assert max(lines) == 6


def test_pytorchs_cpu_build_acts_as_if_it_had_a_gpu(python):
    result = python(SCRIPTS / "torch_tensors.py", torch=True)
    assert result.stderr.count("PyTorch's own operations run on the CPU") == 1
    assert {kernel["name"] for kernel in result.report["kernels"]} == {
        "scale",
        "copy_tile",
        "fill_each",
    }


@pytest.mark.parametrize("mode", ["timing", "functional"])
def test_autotuning_launches_each_configuration_once(python, mode):
    result = python(SCRIPTS / "triton_timing.py", "--mode", mode)
    times, kernels = json.loads(result.stdout), result.report["kernels"]
    assert times["chosen"] == 1000
    # Three configurations, even though the other mode has tuned them, and three benchmarks.
    assert len(kernels) == 3 + 3 * 2
    assert times["quantiles"] == pytest.approx([times["bench"]] * 2, rel=0.01)
    assert math.isnan(times["idle"])
    if mode == "timing":
        assert times["graph"][0] < times["bench"] + 0.005
        assert 0 < times["bench"] * 1e6 - kernels[4]["duration_ns"] < 5000
        assert kernels[4]["memory"]["dram_read_bytes"] > 0
        assert kernels[-1]["memory"]["dram_read_bytes"] == 0


def test_a_fault_names_the_python_line(python):
    script = """
        import numpy as np, triton, triton.language as tl

        @triton.jit
        def stray(data):
            tl.store(data + (1 << 30), 1)

        stray[(1,)](np.zeros(4, np.int32))
    """
    result = python(script, status=1)
    (finding,) = result.report["findings"]
    assert (finding["kind"], finding["file"], finding["line"]) == ("out-of-bounds", "script.py", 5)
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in result.stderr
