"""Captures made on the simulator, and comparisons with copies of them that have been corrupted."""

import math
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from capture.files import describe, read_capture
from capture.pairs import read_pairs
from capture.results import read_forms

ROOT = Path(__file__).resolve().parents[2]
MEASURED = sorted(path.parent for path in (ROOT / "measurements").rglob("machine.txt"))
FEW_STEPS = "^(errors/|instructions/(integer|approximate)|kernels/stencil|micro/device)"


@pytest.fixture(scope="module")
def original(capture, tmp_path_factory):
    folder = tmp_path_factory.mktemp("capture")
    result = capture("--only", FEW_STEPS, "--repeats=2", folder)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture
def corrupt(original, tmp_path):
    """Return a function that replaces matches in a file of a copy, and returns the copy."""
    copy = shutil.copytree(original, tmp_path / "copy")

    def replace(file, pattern, replacement):
        text, count = re.subn(pattern, replacement, (copy / file).read_text(), flags=re.MULTILINE)
        assert count > 0
        (copy / file).write_text(text)
        return copy

    return replace


def forms_of(folder, family):
    return read_forms(read_capture(folder)[f"instructions/{family}"][0])


def with_results(corrupt, folder, family, name, change):
    """Rewrite a family with no compression, and with `change(inputs, result)` for one form."""
    copy = folder
    for other, form in forms_of(folder, family).items():
        cases = zip(form.inputs, form.results, strict=True)
        column = "".join(f":{change(x, y) if other == name else y:x}" for x, y in cases)
        line = rf"^(form\t{re.escape(other)}(\t[^\t]*){{3}})\t.*"
        copy = corrupt("instructions.txt", line, rf"\1\t0\t{column}")
    return copy


def row(result, label):
    (line,) = (line for line in result.stdout.splitlines() if line.startswith(f"| `{label}` |"))
    return [cell.strip(" `") for cell in line.strip("|").split("|")][1:]


def test_results_are_those_of_their_inputs(original):
    integer = forms_of(original, "integer")
    for name, rule in {
        "mul.hi.u64": lambda a, b: a * b >> 64,
        "sub.u16": lambda a, b: (a - b) % 2**16,
        "rem.u32": lambda a, b: a % b if b else 2**32 - 1,
        "addc.cc.u32 carry": lambda a, b, carry: (a + b + carry) >> 32,
        "subc.u64": lambda a, b, borrow: (a - b - borrow) % 2**64,
        "madc.lo.u32": lambda a, b, c, carry: (a * b + c + carry) % 2**32,
    }.items():
        assert integer[name].results == [rule(*case) for case in integer[name].inputs], name
    assert {(1, 0), (2**31, 2**32 - 1)} <= set(integer["div.s32"].inputs)

    sine = forms_of(original, "approximate")["sin.approx.f32"]
    assert len(set(sine.inputs)) > 200
    for (angle,), result in zip(sine.inputs, sine.results, strict=True):
        x, y = struct.unpack("ff", struct.pack("II", angle, result))
        assert y == pytest.approx(math.sin(x), abs=1e-6)


def test_every_launch_is_timed_as_the_simulator_times_it(original, warpwise):
    report = warpwise.run(ROOT / "bench/programs/stencil.cu", 128).report
    runs = read_capture(original)["kernels/stencil 128"]
    assert len(runs) == 2
    clock, overhead, *launches = (line.split("\t") for line in runs[0].lines)
    assert float(clock[1]) == pytest.approx(report["clock_mhz"], rel=0.01)
    for launch, kernel in zip(launches, report["kernels"], strict=True):
        shapes = ["x".join(map(str, kernel[key])) for key in ("grid", "block")]
        assert launch[1:5] == [kernel["name"], *shapes, "0"]
        assert kernel["duration_ns"] * 0.9 < int(launch[5])
        assert int(launch[5]) - int(overhead[1]) < kernel["duration_ns"] * 1.1


def test_a_capture_agrees_with_itself_and_says_that_it_was_simulated(original, compare):
    result = compare(original, original)
    assert result.returncode == 0, result.stderr
    assert "Captured: NVIDIA H100 80GB HBM3, run under warpwise." in result.stdout
    assert row(result, "integer")[2:] == ["0", "0"]
    assert row(result, "stencil 128")[-2:] == ["+0.0%", "+0.0%"]
    assert "Not compared" not in result.stdout


def test_a_wrong_error_code_is_found_by_simulating(corrupt, compare):
    copy = corrupt("errors.txt", r"^(empty grid\t).*", r"\1cudaErrorUnknown")
    result = compare(copy, "--only", "errors")
    assert result.returncode == 1, result.stderr
    assert row(result, "empty grid") == ["cudaErrorUnknown", "cudaErrorInvalidConfiguration"]


def test_one_wrong_bit_is_traced_to_its_form_and_inputs(original, corrupt, compare):
    copy = with_results(corrupt, original, "integer", "div.u32", lambda x, y: y ^ (x == (3, 0)))
    result = compare(copy, original)
    assert result.returncode == 1
    assert row(result, "div.u32") == ["exact", "1", "1", "-", "0x3 0x0", "0xfffffffe", "0xffffffff"]
    assert result.stdout.endswith("Wrong results: 1\n")


@pytest.mark.parametrize(
    ("form", "source", "step", "status", "ulps"),
    [
        ("ex2.approx.f32", 0, -4, 0, "4"),
        ("ex2.approx.f32", 0, 5, 1, "5"),
        ("ex2.approx.f32", 0, 0x4040_0000, 1, "-"),  # From 1 to a NaN.
        ("ex2.approx.f16x2", 0x3BFF_0000, 4 << 16, 1, "4"),
        ("lg2.approx.f32", 0x3F80_0000, 0x3400_0000, 0, str(0x3400_0000)),  # From 0 to 2^-23.
        ("lg2.approx.f32", 0x3F80_0000, 0x3600_0000, 1, str(0x3600_0000)),
        ("cos.approx.f32 anywhere", 0, 1000, 0, "1000"),
    ],
)
def test_approximations_may_differ_within_their_bounds(
    original, corrupt, compare, form, source, step, status, ulps
):
    copy = with_results(
        corrupt, original, "approximate", form, lambda x, y: y + step * (x == (source,))
    )
    result = compare(copy, original, "--only=approximate")
    assert (result.returncode, row(result, form)[3]) == (status, ulps)


def test_times_differ_in_percent_and_never_fail(original, corrupt, compare):
    corrupt("kernels.txt", r"^(launch.*\t)(\d+)$", lambda line: f"{line[1]}{2 * int(line[2])}")
    copy = corrupt("micro.txt", r"^sm.count,,132", "sm.count,,120")
    result = compare(copy, original)
    assert result.returncode == 0
    assert row(result, "stencil 128")[-2] == "-50.0%"
    assert re.search(r"`sm.count` .* 120 \| 132 \| \+10.0%", result.stdout)


def test_a_pair_gains_by_the_median_of_its_last_launches(compare, tmp_path):
    def capture_with(name, before, *afters):
        pair = next(pair for pair in read_pairs() if pair.technique == "placement")
        runs = [(pair.steps[0], before), *((pair.steps[1], ns) for ns in afters)]
        launch = "launch\tk\t1x1x1\t32x1x1\t0\t"
        sections = (f"@ {s}\tok\t1\t7\noverhead_ns\t5\n{launch}9\n{launch}{ns}\n" for s, ns in runs)
        (tmp_path / name).mkdir()
        (tmp_path / name / "machine.txt").write_text("warpwise-capture 1\n")
        (tmp_path / name / "kernels.txt").write_text("warpwise-capture 1\n" + "".join(sections))
        return tmp_path / name

    result = compare(capture_with("real", 900, 200, 5000, 300), capture_with("ours", 800, 400))
    assert re.search(r"\| placement \| .* \| 900 \| 300 \| 3.00x \| 2.00x \|", result.stdout)


def test_every_pair_is_of_runs_that_the_capture_makes():
    rows = (ROOT / "bench/capture/programs.txt").read_text()
    names = {"".join(row) for row in re.findall(r"^\w+ \S*/(\w+)\.cu(.*)", rows, re.MULTILINE)}
    for pair in read_pairs():
        assert {pair.before, pair.after} <= names


def test_results_that_the_simulator_lacks_count_as_wrong(original, corrupt, compare):
    copy = corrupt("instructions.txt", r"^(@ instructions/integer\t)ok", r"\1timed out")
    assert compare(original, copy).returncode == 1
    result = compare(copy, original)
    assert result.returncode == 0
    assert row(result, "instructions/integer") == ["captured: `timed out"]
    assert compare(copy, original, "--only=integer").returncode == 2


def test_a_byte_order_mark_and_crlf_change_nothing(original, corrupt, compare):
    corrupt("instructions.txt", r"\A", "\ufeff")
    copy = corrupt("instructions.txt", r"\n", "\r\n")
    assert compare(copy, original).stdout == compare(original, original).stdout


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "message"),
    [
        ("errors.txt", "capture 1", "capture 2", "first line is 'warpwise-capture 1'"),
        ("errors.txt", r"^@ (\S+)\t", r"@ \1 ", "errors.txt:2: expected '@ STEP'"),
        ("instructions.txt", r"^(form\tdiv.u32\t.*)", r"\1?", "integer is damaged: cannot decode"),
        ("instructions.txt", r"^(form\tdiv.u32\t.*)", r"\1:0", "div.u32 needs"),
        ("kernels.txt", r"^overhead.*", "", "kernels.txt:2: kernels/stencil 128 is damaged"),
    ],
)
def test_damage_is_named(original, corrupt, compare, file, pattern, replacement, message):
    result = compare(corrupt(file, pattern, replacement), original)
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.slow
def test_launches_are_seen_however_they_are_made(capture, tmp_path):
    source = tmp_path / "ways.cu"
    source.write_text("""
        extern "C" __global__ void f() {}
        int main() {
          f<<<1, 2048>>>();
          if (cudaGetLastError() == cudaSuccess) return 1;
          cudaLaunchKernel(f, 2, 32, nullptr);
          cudaLaunchCooperativeKernel(f, 4, 64, nullptr);
          cudaDeviceReset();
          cudaLaunchConfig_t config{3, 32, 64};
          cudaStreamCreate(&config.stream);
          return cudaLaunchKernelEx(&config, f);
        }""")
    (tmp_path / "list").write_text(f"small {source}")
    result = capture("--programs", tmp_path / "list", "--only=ways", "--repeats=1", tmp_path)
    assert result.returncode == 0, result.stderr
    launches = read_capture(tmp_path)["kernels/ways"][0].lines[2:]
    assert [line.split("\t")[1:5] for line in launches] == [
        ["f", "2x1x1", "32x1x1", "0"],
        ["f", "4x1x1", "64x1x1", "0"],
        ["f", "3x1x1", "32x1x1", "64"],
    ]


@pytest.mark.slow
def test_the_whole_capture_runs(capture, compare, tmp_path):
    result = capture("--repeats=1", tmp_path)
    assert result.returncode == 0, result.stderr
    steps = {step.split()[0] for step in read_capture(tmp_path)}
    for kind, folder in [
        ("kernels", "examples"),
        ("kernels", "bench/programs"),
        ("micro", "bench/micro"),
    ]:
        assert {f"{kind}/{source.stem}" for source in (ROOT / folder).glob("*.cu")} <= steps
    families = subprocess.check_output([ROOT / "bench/capture/instructions/generate"], text=True)
    assert sum(len(forms_of(tmp_path, family)) for family in families.split()) > 1400
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 1_000_000
    tables = compare(tmp_path, tmp_path).stdout
    assert "Not compared" not in tables
    gains = dict(re.findall(r"^\| ([a-z ]+) \| `.* \| ([\d.]+)x \|$", tables, re.MULTILINE))
    assert set(gains) == {"tile queues", "placement", "delegation", "reconvergence"}
    assert min(float(gains["placement"]), float(gains["reconvergence"])) > 1.2


@pytest.mark.slow
@pytest.mark.parametrize("folder", MEASURED, ids=lambda folder: folder.name)
def test_the_simulator_gives_the_results_of_a_real_gpu(folder, compare):
    assert describe(read_capture(folder)).endswith(", measured")
    result = compare(folder, "--only", "^(instructions|errors)/")
    assert result.returncode == 0, result.stdout + result.stderr
