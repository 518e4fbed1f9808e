"""Each example checks itself against NumPy, and its profile must point into its own file."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "python"


@pytest.mark.parametrize(
    ("example", "statement"),
    [
        ("triton_add", "tl.store(total + index"),
        ("triton_softmax", "powers = tl.exp(row"),
        ("triton_matmul", "total = tl.dot(left"),
        ("triton_attention", "mixed = tl.dot(weights"),
        ("numba_histogram", "cuda.atomic.add(own,"),
        ("driver_saxpy", "y[index] = a * x[index]"),
        ("core_sum", "own += values[i]"),
    ],
)
def test_an_example_passes_and_is_profiled_by_line(python, example, statement):
    script = EXAMPLES / f"{example}.py"
    result = python(script)
    assert "PASS" in result.stdout
    assert "warpwise: warning" not in result.stderr

    kernel = result.report["kernels"][-1]
    assert kernel["cycles"] > 0
    assert kernel["registers_from"] == "cubin"
    source = script.read_text().splitlines()
    ran = [source[each["line"] - 1] for each in kernel["lines"] if each["path"] == str(script)]
    assert any(statement in text for text in ran)
    # What the packages inline counts at the line that called it.
    assert {each["file"] for each in kernel["lines"]} == {script.name}
    if example == "triton_add":  # do_bench left neither input in L2.
        assert kernel["memory"]["dram_read_bytes"] >= 2 * 4 * 100_003
