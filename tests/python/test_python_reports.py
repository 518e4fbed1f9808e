"""Running programs from Python, and reading their reports."""

import dataclasses
import json
import sys

import pytest

import warpwise as package
from warpwise.report import parse_report

PROGRAM = r"""
#include <cstdio>
#include <cstdlib>
__global__ void scale(const float* in, float* out, long step) {
  out[threadIdx.x * step] = 2 * in[threadIdx.x];
}
int main(int, char** words) {
  float *in, *out;
  cudaMalloc(&in, 1024);
  cudaMalloc(&out, 1024);
  scale<<<3, 64>>>(in, out, atol(words[1]));
  printf("%s %c\n", words[2], getchar());
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 7;
}
"""

# The keys that the first release promised, and no others.
SMALLEST = {
    "schema": 1,
    "gpu": "h100",
    "mode": "functional",
    "scheduler": "gto",
    "kernels": [
        {
            "name": "k()",
            "grid": [8, 2, 1],
            "block": [32, 1, 1],
            "registers": 16,
            "shared_bytes": 0,
            "warp_instructions": 10,
            "thread_instructions": 320,
            "simt_efficiency": 1,
            "memory": {"global_requests": 4},
            "lines": [{"file": "k.cu", "line": 3, "warp_instructions": 10}],
        }
    ],
    "findings": [
        {
            "kind": "race",
            "kernel": "k()",
            "file": "k.cu",
            "line": 3,
            "message": "é",
            "other": {"file": "k.cu", "line": 9},
        }
    ],
    "host": {
        "seconds": 0.5,
        "kernel_cpu_seconds": 0.1,
        "peak_rss_bytes": 9,
        "threads": 2,
        "deterministic": True,
    },
}


def assert_holds(record, data):
    """Every value of the JSON is in the record, under the same name."""
    if dataclasses.is_dataclass(record):
        for key, value in data.items():
            name = "from_" if key == "from" else key
            assert_holds(record.extra[key] if key in record.extra else getattr(record, name), value)
    elif isinstance(data, dict):
        assert record.keys() == data.keys()
        for key, value in data.items():
            assert_holds(record[key], value)
    elif isinstance(data, list):
        for ours, theirs in zip(record, data, strict=True):
            assert_holds(ours, theirs)
    else:
        assert record == data


def changed(**kernel):
    return json.dumps({**SMALLEST, "kernels": [{**SMALLEST["kernels"][0], **kernel}]})


@pytest.fixture
def run(warpwise, compile_cuda):
    program = compile_cuda(PROGRAM)
    return lambda *words, **keywords: package.run(
        program, *words, command=warpwise.path, env=warpwise.env, **keywords
    )


@pytest.mark.parametrize(
    "options", [[], ["--mode", "functional"], ["--apply", "placement,reconverge"]], ids=str
)
def test_a_record_holds_the_whole_report(warpwise, compile_cuda, options):
    data = warpwise.run(*options, compile_cuda(PROGRAM), 1, "x").report
    report = package.read_report(warpwise.folder / "warpwise-report.json")
    assert_holds(report, data)
    (kernel,) = report.kernels
    assert (kernel.grid, kernel.block) == ((3, 1, 1), (64, 1, 1))
    assert (kernel.cycles is None) == ("functional" in options)
    assert (kernel.placement is not None) == ("--apply" in options)


def test_the_oldest_report_is_read_and_unknown_keys_are_kept():
    report = parse_report(changed(novelty={"a": [1]}))
    assert_holds(report, SMALLEST)
    assert report.kernels[0].extra == {"novelty": {"a": [1]}}
    assert (report.exit_status, report.kernels[0].stalls, report.extra) == (None, {}, {})
    assert report.findings[0].other.line == 9


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_saved_by_an_editor_is_the_same(tmp_path, encoding):
    text = json.dumps(SMALLEST, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "saved.json").write_bytes(text.encode(encoding))
    assert package.read_report(tmp_path / "saved.json") == parse_report(json.dumps(SMALLEST))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is not JSON: Expecting value: line 1"),
        ("[" * 100_000, "is not JSON"),
        ("[1]", "has no schema number"),
        ('{"schema": 2}', "has schema 2, and this package reads up to 1"),
        ('{"schema": 1}', "report has no key 'gpu'"),
        (changed(cycles="9"), r'kernels\[0\].cycles is "9", and must be a whole number'),
        (changed(registers=True), "registers is true, and must be a whole number"),
        (changed(grid=[1, 2]), "grid has 2 items, and must have 3"),
        (changed(stalls={"wait": None}), "stalls.wait is null"),
        (changed(lines=[3]), r"lines\[0\] is 3, and must be an object"),
    ],
    ids=range(10),
)
def test_a_bad_report_is_named_with_the_place(tmp_path, content, message):
    (tmp_path / "bad.json").write_text(content)
    with pytest.raises(package.ReportError, match=f"bad.json.*{message}"):
        package.read_report(tmp_path / "bad.json")


def test_a_missing_report_is_named(tmp_path):
    with pytest.raises(package.ReportError, match="cannot read .*absent.json: No such file"):
        package.read_report(tmp_path / "absent.json")


def test_run_passes_options_arguments_and_input(run):
    done = run(1, "--json $HOME", settings={"sm.count": 16}, mode="functional", input="z")
    assert (done.exit_status, done.stdout, done.stderr) == (0, "--json $HOME z\n", "")
    assert (done.report.sm_count, done.report.mode) == (16, "functional")
    assert done.report.kernels[0].memory.global_requests == 3 * 2 * 2


def test_a_failure_raises_and_keeps_the_report(run):
    with pytest.raises(package.RunError, match="ended with status 7") as caught:
        run(1 << 30, "x")
    (finding,) = caught.value.run.report.findings
    assert (finding.kind, finding.line) == ("out-of-bounds", 5)
    assert run(1 << 30, "x", check=False).report.findings == [finding]


def test_a_run_that_cannot_start_says_why(run):
    with pytest.raises(package.RunError, match="h1000") as caught:
        run(gpu="h1000")
    assert caught.value.run is None
    with pytest.raises(package.RunError, match="nowhere is not a command"):
        package.run(sys.executable, command="nowhere")
