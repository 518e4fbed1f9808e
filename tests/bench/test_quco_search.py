"""The search's logic, on a made-up simulator."""

import json
import re

import pytest

from accuracy.files import InputError
from harness import BenchError
from results.lab import Outcome
from results.quco.search import Search, read_survey, search
from results.quco.winners import WINNERS, read_winners
from results.quco.workloads import Point, Problem, all_problems

PROBLEMS = [Problem("layers", "32", "h100"), Problem("layers", "32", "v100")]
# Each layer's fastest tile and slots, on both GPUs.
BEST = {Point(0, 64, 3, 0): 100, Point(1, 128, 2, 0): 100}


def survey():
    """Tiles of 256 do not fit, and no more than 3 slots are used."""
    for layer in (0, 1):
        yield {"layer": layer, "request": [1, layer], "table": [1]}
        for tile in (64, 128, 256):
            for slots in (1, 2, 3, 4):
                fits = {"blocks": 7, "launch": [tile, min(slots, 3)]} if tile < 256 else {}
                yield {"layer": layer, "point": [tile, slots, 0], **fits}


SURVEY = "\n".join([*map(json.dumps, survey()), "PASS"])


class FakeLab:
    def __init__(self, build="first", runs_before_interrupt=None):
        self.build = build
        self.runs_left = runs_before_interrupt
        self.simulated = []

    def fingerprint(self, build):
        return self.build

    def simulate(self, runs, on_end=None):
        if on_end is None:
            return {run: Outcome("", {}, SURVEY) for run in runs}
        for run in runs:
            if self.runs_left == 0:
                raise KeyboardInterrupt
            if self.runs_left:
                self.runs_left -= 1
            self.simulated += [(run.gpu, variant) for variant in run.arguments[1:]]
            launches = [{"cycles": self.cycles(variant)} for variant in run.arguments[1:]]
            on_end(run, Outcome("", {"kernels": launches}, ""))
        return {}

    def cycles(self, variant):
        layer, tile, slots, _ = map(int, re.split("[:/]", variant))
        best = list(BEST)[layer]
        return 100 + abs(tile - best.tile) + abs(slots - best.slots)


@pytest.fixture
def run_search(tmp_path):
    def run(lab, again=False):
        Search(lab, tmp_path, tmp_path / "winners.json").run(PROBLEMS, again)
        assert read_winners(tmp_path / "winners.json") == dict.fromkeys(PROBLEMS, BEST)
        return lab.simulated

    return run


def interrupted(run_search, runs):
    lab = FakeLab(runs_before_interrupt=runs)
    with pytest.raises(KeyboardInterrupt):
        run_search(lab)
    return lab.simulated


def test_points_that_do_not_fit_or_repeat_a_launch_are_skipped():
    space = read_survey(SURVEY)
    assert {(point.tile, point.slots) for point in space.blocks} == {
        (tile, slots) for tile in (64, 128) for slots in (1, 2, 3)
    }
    assert space.skipped == {"do not fit": 8, "repeat a launch": 4}


def test_each_point_is_simulated_once_and_each_layer_has_its_best(run_search, capsys):
    simulated = run_search(FakeLab())
    assert len(simulated) == len(set(simulated)) == 24
    assert "48 points: 16 do not fit, 8 repeat a launch, 0 are done, and 24 are left" in (
        capsys.readouterr().out
    )


def test_an_interrupted_search_goes_on_where_it_stopped(run_search, tmp_path):
    before = interrupted(run_search, runs=8)
    assert list(read_winners(tmp_path / "winners.json")) == PROBLEMS[:1]
    after = run_search(FakeLab())
    assert (len(before), len(after), len({*before, *after})) == (16, 8, 24)


def test_a_process_launches_each_layer_once(run_search):
    assert interrupted(run_search, runs=1) == [("h100", "0:64/1/0"), ("h100", "1:64/1/0")]


def test_points_of_another_build_are_simulated_again(run_search):
    interrupted(run_search, runs=1)
    assert len(run_search(FakeLab(build="second"))) == 24


def test_a_damaged_line_costs_one_point(run_search, tmp_path):
    interrupted(run_search, runs=1)
    journal = tmp_path / "points.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    assert len(run_search(FakeLab())) == 23


def test_recorded_winners_stand_until_asked_again(run_search):
    run_search(FakeLab())
    assert run_search(FakeLab(build="second")) == []
    assert len(run_search(FakeLab(build="second"), again=True)) == 24


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Expecting value"),
        ('{"schema": 2}', "the schema is 2, not 1"),
        ('{"schema": 1, "winners": [{}]}', "lacks the key 'workload'"),
    ],
)
def test_a_bad_file_of_winners_is_refused_and_kept(run_search, tmp_path, text, cause):
    (tmp_path / "winners.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        run_search(FakeLab())
    assert (tmp_path / "winners.json").read_text() == text


def test_a_filter_that_matches_nothing_is_refused(tmp_path):
    with pytest.raises(BenchError, match="matches no problem"):
        search(FakeLab(), tmp_path, re.compile("no such"), again=False)


def test_every_problem_has_a_recorded_winner():
    assert set(read_winners(WINNERS)) == set(all_problems())
