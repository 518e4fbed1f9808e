"""`warpwise diff`."""

import json

import pytest

SOURCE = """
#include <cstdlib>
__global__ void spin(float* x, int n) { for (int i = 0; i < n; ++i) *x = *x * 0.5f + 1; }
int main(int, char** words) {
  float* x;
  cudaMalloc(&x, 4);
  spin<<<1, 1>>>(x, 10);
  spin<<<1, 1>>>(x, atoi(words[1]));
  return cudaDeviceSynchronize();
}
"""


def report(*launches, **keys):
    """Each launch is a name and its cycles, or the whole entry."""
    kernels = [x if isinstance(x, dict) else {"name": x[0], "cycles": x[1]} for x in launches]
    return json.dumps({"schema": 1, "gpu": "h100", "kernels": kernels, **keys}, indent=1)


@pytest.fixture
def diff(warpwise, tmp_path):
    def compare(old, new, *options):
        for name, content in [("old.json", old), ("new.json", new)]:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return warpwise("diff", "old.json", "new.json", *options)

    return compare


@pytest.mark.parametrize("mode", ["timing", "functional"])
def test_real_reports_have_no_noise_and_show_a_slower_launch(warpwise, compile_cuda, mode):
    for name, rounds, threads in [("a", 100, 1), ("b", 100, 2), ("c", 1000, 1)]:
        options = ["--quiet", "--mode", mode, "--threads", threads, "--json", name]
        assert warpwise("run", *options, compile_cuda(SOURCE), rounds).status == 0
    assert warpwise("diff", "a", "b").status == 0
    assert warpwise("diff", "c", "a").status == 0
    result = warpwise("diff", "a", "c", "--fail-above", "3%")
    assert result.status == 1
    assert "SLOWER: 1 launch. The worst is launch 2" in result.stdout


@pytest.mark.parametrize(
    ("cycles", "limit", "status"),
    [(1030, "3%", 0), (1031, "3%", 1), (1031, "3", 1), (1001, "0.1 %", 0), (1001, "0%", 1)],
)
def test_the_limit_is_exact(diff, cycles, limit, status):
    assert diff(report(("k", 1000)), report(("k", cycles)), "--fail-above", limit).status == status


def test_launches_are_matched_by_name_and_occurrence(diff):
    old = report(("a", 10), ("b", 500), ("a", 90))
    assert diff(old, report(("b", 500), ("a", 10), ("c", 7), ("a", 90), ("a", 1))).status == 0
    assert "launch 1: 10 to 90 cycles" in diff(old, report(("a", 90), ("b", 500), ("a", 10))).stdout
    for new in [report(("a", 10), ("a", 90)), report(("a", 10), ("b", 500))]:
        result = diff(old, new, "--fail-above", "1000%")
        assert result.status == 1
        assert "MISSING: 1 launch" in result.stdout


@pytest.mark.parametrize(
    ("launch", "keys", "words"),
    [
        ({"cycles": 5, "status": "out-of-bounds"}, {}, "UNFINISHED"),
        ({"cycles": 90, "placement": {"copy_cycles": 20}}, {}, "100 to 110 cycles"),
        ({"cycles": 100, "duration_ns": 100}, {"clock_mhz": 1000}, "50 to 100 ns"),
    ],
)
def test_a_loss_cannot_hide_behind_fewer_cycles(diff, launch, keys, words):
    old = report({"name": "k", "cycles": 100, "duration_ns": 50}, clock_mhz=2000)
    result = diff(old, report({"name": "k", **launch}, **{"clock_mhz": 2000, **keys}))
    assert result.status == 1
    assert words in result.stdout


def test_a_report_as_an_editor_saves_it_is_the_same(diff):
    old = report(("k\x1b[2J", 100))
    result = diff(old, "\ufeff" + old.replace("\n", "\r\n") + "\r\n")
    assert result.status == 0
    assert "k\\x1b[2J" in result.stdout


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ("", "new.json: it is empty"),
        (report(("k", 1))[:-9], "new.json: it is not JSON: parse error at line"),
        (report(("k", 1)).encode("utf-16"), "UTF-16"),
        ("[" * 100000, "deeper than 32"),
        ("[]", "it must be an object"),
        (report(("k", "many")), "kernels[0].cycles must be a number"),
        (report(schema=2), "schema 2"),
        (report(kind="plan"), "it is a plan"),
        (report({"name": "k", "warp_instructions": 1}), "timed in old.json but not in new.json"),
    ],
    ids=range(9),
)
def test_a_bad_report_is_explained(diff, new, words):
    result = diff(report(("k", 1)), new)
    assert (result.status, result.stdout) == (125, "")
    assert words in result.stderr


@pytest.mark.parametrize("limit", ["-1%", "nan", "3,5%", "%", "3%%"])
def test_a_bad_limit_is_explained(diff, limit):
    result = diff(report(), report(), f"--fail-above={limit}")
    assert result.status == 125
    assert "--fail-above is a percentage" in result.stderr
