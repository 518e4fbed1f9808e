"""The logic of delegation's table and search, on made-up figures."""

import math

import pytest

from harness import BenchError
from results.delegation.figures import locks, speed_up
from results.delegation.search import Search, descend
from results.delegation.technique import Delegation
from results.delegation.tuned import FOLDER, read_winners
from results.delegation.workloads import APPLICATIONS, all_problems
from results.lab import Outcome
from results.problem import Problem
from results.rows import Row, by_problem

TECHNIQUE = Delegation(all_problems())
LAUNCH = {"duration_ns": 1500, "memory": {"l2_sectors": 10, "dram_bytes": 64}}
CYCLES = {"locks": 36_001, "lock-free": 5_000, "delegated": 10_000, "cluster": 9_000}
BANK = Problem("bank", "high", "h100")


def rows_with(change=lambda case: None):
    return [
        Row(c.workload, c.input, c.run.gpu, c.variant, cycles, "ab", [LAUNCH] * 2)
        for c in TECHNIQUE.cases()
        for cycles in [change(c) or CYCLES[c.variant]]
    ]


def test_every_baseline_is_recorded_as_a_point_of_its_space():
    for problem in all_problems():
        winners = read_winners(FOLDER, problem.workload)
        for variant, space in APPLICATIONS[problem.workload].baselines.items():
            settings = winners[problem, variant].settings
            assert all(settings[key] in values for key, values in space.items())


def test_an_untuned_baseline_is_refused(tmp_path):
    with pytest.raises(BenchError, match="bank high h100 is not tuned as locks"):
        Delegation([BANK], tmp_path).cases()


@pytest.mark.parametrize(("gpu", "met"), [("h100", True), ("gtx1080ti", False)])
def test_the_target_is_judged_on_the_papers_gpu(gpu, met):
    rows = rows_with(lambda c: 35_999 if (c.run.gpu, c.variant) == (gpu, "locks") else None)
    assert [target.met for target in TECHNIQUE.targets(rows)] == [met]
    assert TECHNIQUE.targets([row for row in rows if row.workload != "bank"]) == []


def test_applications_weigh_the_same_however_many_inputs_they_have():
    rows = [
        Row(name, size, "gpu", variant, cycles, "ab", [])
        for name, size, taken in [("a", "1", 16), ("b", "1", 1), ("b", "2", 1)]
        for variant, cycles in [("locks", taken), ("delegated", 1)]
    ]
    assert speed_up(by_problem(rows, Problem), "delegated", locks) == pytest.approx(4)


def test_losses_and_traffic_are_reported():
    slow = ("bank", "low", "delegated")
    rows = rows_with(lambda c: 72_002 if (c.workload, c.input, c.variant) == slow else None)
    (losses,) = (each.rows for each in TECHNIQUE.tables(rows) if "loses" in each.title)
    assert [line for line in losses if line[3] == "locks"] == [
        ["bank", "low", gpu, "locks", "0.50x"] for gpu in ("gtx1080ti", "h100")
    ]
    assert ["hash_table", "high", "h100", "lock-free", "0.50x"] in losses

    first = dict(zip((row.variant for row in rows[:3]), TECHNIQUE.columns(rows), strict=False))
    assert first["delegated"] == {
        "microseconds": "3.000",
        "l2_bytes": 640,
        "dram_bytes": 128,
        "launches": 2,
        "speed_up": "3.6001",
        "over_fastest": "0.5000",
        "settings": "",
    }


def test_the_descent_steps_over_a_bump_and_returns_to_earlier_settings():
    def cost(point):
        bump = 1.5 * (point["a"] == 2)
        return 20 + abs(point["a"] - 4 - 4 * point["b"]) + bump - 5 * point["b"]

    space = {"a": (1, *range(10)), "b": (0, 1)}
    assert descend(space, lambda points: list(map(cost, points))) == {"a": 8, "b": 1}


class FakeLab:
    """512 threads that hold their locks are best. It is interrupted after `limit` runs."""

    def __init__(self, limit=math.inf, base=1000):
        self.runs, self.limit, self.base = [], limit, base

    def fingerprint(self, build):
        return "build"

    def simulate(self, runs, on_end=None):
        outcomes = {}
        for run in list(runs):
            if len(self.runs) >= self.limit:
                raise KeyboardInterrupt
            self.runs.append(run)
            given = dict(word.split("=") for word in run.arguments[2:])
            cycles = self.base + abs(int(given["threads"]) - 512) - int(given["hold"])
            outcomes[run] = Outcome("ab", {"kernels": [{"cycles": cycles}]}, "")
            if on_end:
                on_end(run, outcomes[run])
        return outcomes


def test_a_search_resumes_and_repeats_only_what_is_stale(tmp_path):
    def search(lab):
        Search(lab, tmp_path / "work", tmp_path / "tuned").run([BANK], again=False)
        return read_winners(tmp_path / "tuned", "bank")[BANK, "locks"]

    first, second, third = FakeLab(limit=6), FakeLab(), FakeLab()
    with pytest.raises(KeyboardInterrupt):
        search(first)
    winner = search(second)
    assert (winner.settings["threads"], winner.settings["hold"], winner.cycles) == (512, 1, 999)
    assert winner.points == len({*first.runs, *second.runs}) == 6 + len(second.runs)
    assert search(third) == winner
    assert len(third.runs) == 1
    assert search(FakeLab(base=1100)).cycles == 1099
