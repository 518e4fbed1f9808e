"""The logic of QuCo's table, on made-up rows."""

import csv
import io

import pytest

from harness import BenchError
from results.quco import workloads
from results.quco.tables import Quco
from results.quco.winners import write_winners
from results.quco.workloads import Point, all_problems
from results.rows import Row, as_csv

CYCLES = {"none": 900, "fixed": 1300, "paper": 1200, "quco": 1000, "best": 1000}
CONFIGURATION = {
    "tile": 512,
    "queues": [{"kind": "streaming", "slots": 3}, {"kind": "stationary", "slots": 9}],
    "firmware_bytes": 5000,
    "firmware_cycles": 400,
    "firmware_sm_cycles": 1000,
}


@pytest.fixture
def quco(tmp_path, monkeypatch):
    """Ten problems on each of two GPUs. One kernel and one GPU are late."""
    monkeypatch.setattr(workloads, "WORKLOADS", {"early": tuple("123456789")})
    monkeypatch.setattr(workloads, "LATE_WORKLOADS", {"late": ("1",)})
    monkeypatch.setattr(workloads, "GPUS", ("old",))
    monkeypatch.setattr(workloads, "LATE_GPUS", ("new",))
    best = {Point(0, 512, 3, 0): 600, Point(1, 64, 2, 2): 400}
    write_winners(tmp_path / "winners.json", dict.fromkeys(all_problems(), best))
    return Quco(tmp_path / "winners.json")


def rows_with(quco, changed):
    rows = []
    for case in quco.cases():
        labels = (case.workload, case.input, case.run.gpu, case.variant)
        launch = {} if case.variant == "none" else {"quco": CONFIGURATION}
        rows.append(Row(*labels, changed.get(" ".join(labels), CYCLES[case.variant]), "", [launch]))
    return rows


@pytest.mark.parametrize(
    ("changed", "missed"),
    [
        ({}, []),
        ({"early 1 old quco": 1099}, []),
        ({"early 1 old quco": 1101}, ["Within 10% everywhere, all"]),
        (
            {f"early {size} old quco": 1070 for size in "123"},
            ["Within 1% of the best as a mean, all"],
        ),
        ({"late 1 old quco": 1021}, ["Within 1% of the best as a mean, the late kernels"]),
        (
            {f"early {size} new quco": 1060 for size in "12"},
            ["Within 1% of the best as a mean, the late description"],
        ),
        ({"early 1 old best": 1009}, []),
        ({"early 1 old best": 1011}, ["Each best within 1% of what the search recorded"]),
    ],
)
def test_each_target_is_missed_just_past_its_limit(quco, changed, missed):
    assert [t.claim for t in quco.targets(rows_with(quco, changed)) if not t.met] == missed


def test_the_best_runs_each_layer_with_its_own_winner(quco):
    best = next(case for case in quco.cases() if case.variant == "best")
    assert best.run.arguments == ("1", "0:512/3/0", "1:64/2/2")


def test_a_problem_with_no_winner_names_the_cure(tmp_path):
    with pytest.raises(BenchError, match="run `make search-quco`"):
        Quco(tmp_path / "absent.json").cases()


def test_the_csv_has_the_firmware_and_the_choice(quco):
    rows = rows_with(quco, {})
    header, none, fixed, *_, last = csv.reader(io.StringIO(as_csv(rows, quco.columns(rows))))
    assert ",".join(header[5:]) == "overhead_cycles,tile,slots,stationary_slots,over_best,late"
    assert none[3:] == ["none", "900", "0", "", "", "", "0.9000", "0"]
    assert fixed[3:] == ["fixed", "1300", "1000", "512", "3", "9", "1.3000", "0"]
    assert last[-1] == "1"


def test_the_firmware_is_repaid_by_what_it_saves_over_the_fixed_choice(quco):
    _, firmware, cycles, choices, *_ = quco.tables(rows_with(quco, {"early 2 old fixed": 1000}))
    assert [row[-1] for row in cycles.rows[:2]] == ["4", "never"]
    assert firmware.rows[0][-2:] == ["4", "1 of 10"]
    assert choices.rows[0][2] == "512/3/9"


def test_the_plot_counts_the_problems_within_each_margin(quco):
    old, _ = quco.panels(rows_with(quco, {"early 1 old quco": 1150}))
    assert old.series["quco"][:3] == [(0, 90), (10, 90), (20, 100)]
