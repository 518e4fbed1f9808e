"""Tensor cores, as programs use them."""

import pytest


def test_a_gemm_is_right_and_counted(run, program, mode):
    result = run(program("tensor_cores"))
    assert (result.stdout, result.status) == ("0 wrong\n", 0)
    (launch,) = result.report["kernels"]
    assert launch["tensor_operations"] == 2 * 64**3
    assert launch["tensor_instructions"] == 64**3 // (16 * 8 * 16)
    assert sum(line.get("tensor_operations", 0) for line in launch["lines"]) == 2 * 64**3
    if mode == "timing":
        assert launch["tensor_utilisation"] == pytest.approx(1 - launch["units"]["tensor"]["idle"])
        assert 0 < launch["tensor_utilisation"] < 0.62


@pytest.mark.parametrize("technique", ["reconverge", "placement"])
def test_a_technique_changes_no_result(warpwise, program, technique):
    result = warpwise.run("--apply", technique, program("tensor_cores"))
    assert (result.stdout, result.status) == ("0 wrong\n", 0)
    assert "524,288 operations" in result.stderr
