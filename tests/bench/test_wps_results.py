"""The logic of WPSaS's tables, on made-up rows."""

import csv
import io
from collections import Counter

import pytest

from results.command import _parse_options, _technique
from results.rows import Row, as_csv
from results.wps.figures import figures_of
from results.wps.technique import Wps
from results.wps.workloads import HELD_OUT, KINDS, SUITE, all_problems

TECHNIQUE = Wps(all_problems())
CYCLES = {"lrr": 11_001, "gto": 10_001, "two-level": 10_500, "wpsas": 10_000, "no-feedback": 11_001}


def launch(cycles=1, instructions=1, wps=0.5, conflicts=1.0, idle=0.25):
    return {
        "cycles": cycles,
        "warp_instructions": instructions,
        "ipc": instructions / cycles,
        "wps": wps,
        "conflict_cycles_per_instruction": conflicts,
        "under_utilisation": idle,
    }


def rows_with(cycles=(), technique=TECHNIQUE, **of_wpsas):
    """Every target is just met. `cycles` changes a variant's, or a (workload, gpu, variant)'s."""
    taken, rows = {**CYCLES, **dict(cycles)}, []
    for case in technique.cases():
        gpu = case.run.gpu
        own = taken.get((case.workload, gpu, case.variant), taken[case.variant])
        figures = {"conflicts": 0.9, "idle": 0.2, **of_wpsas} if case.variant == "wpsas" else {}
        launches = [launch(own, 5000, **figures)]
        rows.append(Row(case.workload, case.input, gpu, case.variant, own, "ab", launches))
    return rows


def missed(rows):
    return {target.claim for target in TECHNIQUE.targets(rows) if not target.met}


def everywhere(*claims, gpus=("gtx480",)):
    return {f"{g}, {half}: {c}" for g in gpus for half in ("held out", "all") for c in claims}


def test_each_half_has_two_of_each_kind():
    assert len(KINDS) == 20
    assert Counter(KINDS[name] for name in HELD_OUT) == dict.fromkeys(SUITE, 2)


@pytest.mark.parametrize(
    ("cycles", "expected"),
    [
        ({}, set()),
        ({"lrr": 10_999}, everywhere("10% above lrr")),
        ({"gto": 10_000}, everywhere("Ahead of gto", "No feedback, no gain over gto")),
        ({"no-feedback": 10_733}, set()),
        ({"no-feedback": 10_732}, everywhere("No feedback, no gain over lrr")),
        ({("fft", "h100", "two-level"): 9_701}, set()),
        (
            {("fft", "h100", "two-level"): 9_699},
            everywhere("None over 3% behind its best baseline", gpus=["h100"]),
        ),
        ({("gabor", "h100", "lrr"): 9_699}, {"h100, all: None over 3% behind its best baseline"}),
    ],
)
def test_each_target_of_speed_is_missed_just_past_its_limit(cycles, expected):
    assert missed(rows_with(cycles)) == expected


def test_conflicts_and_under_utilisation_must_fall():
    both = ("gtx480", "h100")
    assert missed(rows_with(conflicts=1)) == everywhere("Fewer conflicts than lrr", gpus=both)
    assert missed(rows_with(idle=0.25)) == everywhere("Less under-utilisation than lrr", gpus=both)
    assert missed(rows_with(conflicts=0)) == set()


def test_launches_count_by_their_cycles_or_their_instructions():
    launches = [launch(100, 30, wps=1, conflicts=4, idle=0), launch(300, 10, 0, 0, idle=0.8)]
    figures = figures_of(Row("bfs", "", "h100", "lrr", 400, "ab", launches))
    assert figures == pytest.approx((0.1, 0.75, 3, 0.6))


def test_the_halves_and_the_kinds_have_their_own_means():
    rows = rows_with({"lrr": 10_000, ("fft", "gtx480", "lrr"): 160_000})
    fermi, hopper, means, *_ = TECHNIQUE.tables(rows)
    wpsas = {line[0]: line[fermi.header.index("wpsas")] for line in fermi.rows}
    assert {name: ratio for name, ratio in wpsas.items() if ratio != "1.000x"} == {
        "held out": "1.320x",
        "all": "1.149x",
        "barrier-heavy": "2.000x",
        "fft*": "16.000x",
    }
    assert {line[hopper.header.index("wpsas")] for line in hopper.rows} == {"1.000x"}
    assert means.rows[3] == ["", "wpsas", "0.500", "0.500", "0.900", "20.0%"]


def test_the_csv_has_the_figures_of_each_run():
    rows = rows_with()
    lines = csv.DictReader(io.StringIO(as_csv(rows, TECHNIQUE.columns(rows))))
    line = next(each for each in lines if (each["workload"], each["variant"]) == ("fft", "wpsas"))
    assert list(line.values())[4:] == [
        *("10000", "0", "0.5000", "0.5000", "0.9000", "0.2000", "1.1001", "barrier-heavy", "1")
    ]


def test_the_plot_names_each_kernel():
    panels = TECHNIQUE.panels(rows_with({("fft", "h100", "gto"): 22_002}))
    speed_ups = panels[len(panels) // 2]
    assert speed_ups.title == "h100, simulated"
    assert dict(speed_ups.series["gto"])[speed_ups.x_names.index("fft*")] == pytest.approx(0.5)


def test_the_held_out_half_can_be_left_out():
    tuning = _technique(_parse_options(["wps", "--no-held-out", "--no-plot"]))
    assert {case.workload for case in tuning.cases()} == KINDS.keys() - HELD_OUT
    claims = [target.claim for target in tuning.targets(rows_with(technique=tuning))]
    assert len(claims) == 10
    assert all(", tuning: " in claim for claim in claims)


def test_the_tour_stays_in_the_tuning_half():
    ((before, after),) = TECHNIQUE.tour()
    assert (before.variant, after.variant) == ("lrr", "wpsas")
    assert after.workload not in HELD_OUT
