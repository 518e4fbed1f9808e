"""Several devices, and the rules of the runtime's reference."""

from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def several(compile_cuda):
    return compile_cuda(HERE / "several_devices.cu")


@pytest.fixture(scope="session")
def reference(compile_cuda):
    return compile_cuda(HERE / "reference.cu")


@pytest.mark.parametrize("mode", ["timing", "functional"])
def test_two_devices_follow_cudas_rules(warpwise, several, mode):
    result = warpwise.run("--devices", 2, "--mode", mode, several)
    assert (result.status, result.stdout) == (0, ""), result.stderr
    assert [kernel["device"] for kernel in result.report["kernels"][:3]] == [0, 1, 1]


@pytest.mark.parametrize(
    ("visible", "numbers"),
    [
        (None, [0, 1, 2]),
        ("2,0", [2, 0]),
        (" 1, 2,", [1, 2]),
        ("0,2,-1,1", [0, 2]),
        ("1,3,0", [1]),
        ("GPU-79,GPU-7861", [2, 1]),
        ("GPU-7", []),
        ("1,1", []),
        ("", []),
    ],
)
def test_the_environment_chooses_the_devices(warpwise, several, visible, numbers):
    env = {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
    result = warpwise.run("--devices", 3, "--mode", "functional", several, "list", env=env)
    head = f"cudaSuccess {len(numbers)}" if numbers else "cudaErrorNoDevice 0"
    assert result.stdout == head + "".join(f" {n + 1}:{0x77 + n:x}" for n in numbers)
    assert [kernel["device"] for kernel in result.report["kernels"]] == numbers
    assert ("CUDA_VISIBLE_DEVICES" in result.stderr) == (not numbers)


@pytest.mark.parametrize("count", [0, 17])
def test_the_number_of_devices_has_limits(warpwise, count):
    result = warpwise.run("--devices", count, "true")
    assert result.status == 125
    assert "--devices" in result.stderr
    assert "16" in result.stderr


def test_a_fault_on_a_peers_pool_names_the_call_for_pools(warpwise, compile_cuda):
    program = compile_cuda("""
        __global__ void add(int* word) { ++*word; }
        int main() {
          int* word;
          cudaSetDevice(1);
          cudaMallocAsync(&word, 4, 0);
          cudaDeviceSynchronize();
          cudaSetDevice(0);
          add<<<1, 1>>>(word);
          cudaDeviceSynchronize();
        }""")
    assert "cudaMemPoolSetAccess" in warpwise.run("--devices", 2, program).stderr


def test_calls_follow_the_reference(warpwise, reference):
    result = warpwise.run(reference)
    assert (result.status, result.stdout) == (0, "printed\n"), result.stderr
    assert "cudaSetDevice failed" in (warpwise.folder / "log.txt").read_text()


@pytest.mark.parametrize(
    ("gpu", "answers"), [("h100", "2 215 0"), ("gtx1080ti", "0 1 0"), ("gtx480", "2 1 215")]
)
def test_limits_depend_on_the_gpus_age(warpwise, reference, gpu, answers):
    assert warpwise.run("--gpu", gpu, reference, "describe").stdout == answers
