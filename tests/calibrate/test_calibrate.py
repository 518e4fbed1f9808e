"""`warpwise calibrate`, with the simulator as the GPU."""

import re
import tomllib
from pathlib import Path

import pytest

PERTURBED = Path(__file__).with_name("perturbed.toml")

# Whole numbers come back exactly, and rates within 3%, but for these.
TOLERANCES = {"dram.turnaround": 0.15}


def flatten(table, prefix=""):
    keys = {}
    for name, value in table.items():
        if isinstance(value, dict):
            keys |= flatten(value, f"{prefix}{name}.")
        else:
            keys[prefix + name] = value
    return keys


def keys_of(warpwise, gpu):
    result = warpwise("gpus", gpu)
    assert result.status == 0, result.stderr
    return flatten(tomllib.loads(result.stdout))


def sources_in(toml):
    """Each key's tag, such as "measured"."""
    tags = re.sub(r"^(\w+) = .* # \[(\w+)\].*", r'\1 = "\2"', toml, flags=re.MULTILINE)
    return flatten(tomllib.loads(tags))


def wrong_keys(found, expected):
    wrong = {}
    for key in expected.keys() - {"name"}:
        share = TOLERANCES.get(key, 0.03 if isinstance(expected[key], float) else 0)
        if found[key] != (pytest.approx(expected[key], rel=share) if share else expected[key]):
            wrong[key] = (found[key], expected[key])
    return wrong


@pytest.mark.slow
def test_a_perturbed_gpu_is_recovered(warpwise, tmp_path, build_folder):
    found = tmp_path / "found.toml"
    words = ["--base", "h100", "--simulate", PERTURBED, "-o", found]
    result = warpwise("calibrate", *words, cwd=build_folder)
    assert result.status == 0, result.stderr
    assert "warning" not in result.stderr
    expected = keys_of(warpwise, PERTURBED)
    assert wrong_keys(keys_of(warpwise, found), expected) == {}

    toml = found.read_text()
    assert toml.startswith("# Calibrated on a simulated Perturbed GPU")
    base = keys_of(warpwise, "h100")
    measured = {key for key, source in sources_in(toml).items() if source == "measured"}
    assert {key for key in measured if expected[key] == base[key]} == {"l2.partitions"}


@pytest.mark.slow
def test_the_path_for_a_real_gpu(warpwise, build_folder):
    """Under `warpwise run`, the programs that calibrate starts directly find a GPU."""
    changes = ["--set", "l2.partitions=1", "--set", "shared.latency=50"]
    command = [warpwise.path, "calibrate", "--quick", "--base", PERTURBED]
    result = warpwise("run", "--quiet", "--gpu", PERTURBED, *changes, *command, cwd=build_folder)
    assert result.status == 0, result.stderr
    assert result.stdout.startswith("# Calibrated on the GPU Perturbed GPU")
    expected = keys_of(warpwise, PERTURBED) | {"l2.partitions": 1, "shared.latency": 50}
    assert wrong_keys(flatten(tomllib.loads(result.stdout)), expected) == {}
    assert sources_in(result.stdout)["l2.far_latency"] == "inherited"


def test_without_a_gpu_it_says_so_and_keeps_the_old_file(warpwise, tmp_path):
    (tmp_path / "gpu.toml").write_text("old")
    result = warpwise("calibrate", "-o", "gpu.toml", env={"CUDA_VISIBLE_DEVICES": "-1"})
    assert result.status == 125
    assert "there is no GPU to calibrate" in result.stderr
    assert "--simulate" in result.stderr
    assert (tmp_path / "gpu.toml").read_text() == "old"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--set sm.count=2", "--simulate"),
        ("--simulate nothing", "unknown GPU 'nothing'"),
        ("--base nothing", "unknown GPU 'nothing'"),
        ("--simulate h100 --set sm.count=0", "sm.count must be"),
        ("--simulate h100 -o no/such/folder.toml", "no/such"),
        ("h100", "calibrate --help"),
    ],
)
def test_a_mistake_is_refused_before_any_work(warpwise, words, message):
    result = warpwise("calibrate", *words.split())
    assert result.status == 125
    assert message in result.stderr
    assert "compiling" not in result.stderr
