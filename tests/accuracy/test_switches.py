"""The read-only switch of a sweep, on made-up times and forecasts."""

import pytest

from accuracy.manifest import read_manifest
from accuracy.points import Outcome, predict
from accuracy.published import Published
from accuracy.sweeps import Sweeps
from accuracy.switches import Switches

MANIFEST = """
version = 1
[[sweep]]
name = "s"
file = "sweep.csv"
unit = "ms"
parameters = ["size", "ldg"]
sample = [{{ use = "open", seed = 1, size = 6 }}]
switch = {{ parameter = "ldg", array = "arg1", use = "sealed", seed = 3, size = {size} }}
program = "p/{{variant}}"
data = [{{ gpu = "k20c", column = "time" }}]
"""
# With the switch on, by size. With it off, each takes 100. Size 7 was not measured with it on.
TIMES = {1: 50, 2: 60, 3: 90, 4: 92, 5: 109, 6: 111}


@pytest.fixture
def read(tmp_path):
    rows = [f"{size},0,100" for size in range(1, 8)] + [f"{s},1,{t}" for s, t in TIMES.items()]
    (tmp_path / "sweep.csv").write_text("\n".join(["size,ldg,time", *rows]))

    def points_of(part, size):
        (tmp_path / "manifest.toml").write_text(MANIFEST.format(size=size))
        manifest = read_manifest(tmp_path / "manifest.toml")
        points = part.read(manifest.tables("sweep")[0], Published(tmp_path))
        manifest.refuse_unknown_keys()
        return points

    return points_of


def result_of(point, legal, **array):
    record = {"arrays": [{"name": "arg1", "read_only": True, "legal": legal, **array}]}
    return predict(point, {point.runs[0][1]: Outcome(1, 1, 0, 1, "", 0, record)})


def test_only_configurations_that_differ_count_and_the_plain_side_runs(read):
    points = {point.label: point for point in read(Switches(), 10)}
    assert sorted(points) == ["1-0", "2-0", "3-0", "6-0"]
    run = points["1-0"].runs[0][1]
    assert (points["1-0"].published, run.program) == (2, "p/1-0")
    assert run.options == ("--apply", "placement", "--max-waves", "1")


def test_the_sample_takes_the_sweeps_own_variants_first(read):
    own = {point.label for point in read(Sweeps(), 1)} & {"1-0", "2-0", "3-0", "6-0"}
    assert 0 < len(own) < 4
    assert {point.label for point in read(Switches(), len(own))} == own


def test_hits_are_set_beside_the_best_constant_guess(read):
    part = Switches()
    points = {point.label: point for point in read(part, 10)}
    results = [
        result_of(points["1-0"], {"global": 1000, "read_only": 969}),
        result_of(points["2-0"], {"global": 1000, "read_only": 971, "texture": 500}),
        result_of(points["3-0"], {"global": 1000}, read_only=False, note="it may alias arg0"),
        result_of(points["6-0"], {"global": 1000}),
    ]
    assert results[2].failure == "the placer made no forecast for arg1: it may alias arg0"
    (row,) = part.report(results).summaries[0].rows
    assert row[2:] == [
        "1",
        "1",
        "2 of 3 (67%)",
        "read_only: 2 of 3 (67%)",
        "read_only: 3 of 4 (75%)",
    ]
