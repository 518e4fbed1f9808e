"""The search and the tables of data placement, on a made-up simulator."""

import csv
import io
import json
from dataclasses import replace

import pytest

from accuracy.files import InputError
from harness import BenchError
from results.lab import Outcome
from results.porple.points import POINTS, read_spaces
from results.porple.search import Search
from results.porple.technique import Porple
from results.porple.workloads import HELD_OUT, PAIRS, all_problems
from results.problem import Problem
from results.rows import as_csv, measure

SHUFFLED = Problem("md", "shuffled 32", "k20c")
SORTED = Problem("md", "sorted 32", "k20c")  # Held out.
ON_H100 = Problem("md", "shuffled 32", "h100")
PROBLEMS = [SHUFFLED, SORTED, ON_H100]

MEMORIES = ["global", "shared", "constant"]
# By problem, what each array costs in each memory. Both do not fit in shared memory together.
COSTS = {
    SHUFFLED: ([6000, 1000, 9000], [4000, 3000, 5000]),
    SORTED: ([6000, 8000, 1000], [4000, 3000, 5000]),
    ON_H100: ([1000, 3000, 9000], [1000, 3000, 5000]),
}
COPY = 500  # For constant memory.
BEST = {SHUFFLED: ["shared", "global"], SORTED: ["constant", "shared"], ON_H100: ["global"] * 2}
EFFORT = {"builds": 2, "probe_cycles": 700, "logged_accesses": 40, "search_nodes": 9}


class FakeLab:
    """Its placer finds the best, but where `chosen` says otherwise. Its rules move nothing."""

    def __init__(self, chosen=None, runs_left=None, build="first", slower=None, wrong=None):
        self.chosen = BEST | (chosen or {})
        self.runs_left, self.build, self.slower, self.wrong = runs_left, build, slower, wrong
        self.searched = []

    def fingerprint(self, build):
        return self.build

    def simulate(self, runs, on_end=None):
        outcomes = {run: self.outcome(run) for run in runs}
        for run, outcome in outcomes.items() if on_end else ():
            if len(self.searched) == self.runs_left:
                raise KeyboardInterrupt
            self.searched.append(run)
            on_end(run, outcome)
        return outcomes

    def cycles(self, problem, memories):
        costs = zip(COSTS[problem], memories, strict=True)
        return sum(each[MEMORIES.index(m)] + 200 * (m == self.slower) for each, m in costs)

    def memories(self, problem, options):
        if "--place" in options:
            orders = dict(order.split("=") for order in options[1].split(","))
            memories = [orders.get(name, "global") for name in ("arg0", "arg1")]
            return ["shared", "global"] if memories == ["shared"] * 2 else memories
        return self.chosen[problem] if options and "rules" not in options else ["global"] * 2

    def ranking(self, problem):
        """The paths are exact, and the sum of latencies has it all backwards."""
        for memories in ([a, b] for a in MEMORIES for b in MEMORIES if {a, b} != {"shared"}):
            cycles = self.cycles(problem, memories) + COPY * ("constant" in memories)
            yield {"memories": [*memories, "global"], "cycles": cycles, "latency_sum": -cycles}

    def outcome(self, run):
        problem = Problem(run.build.source.stem, " ".join(run.arguments), run.gpu)
        memories = self.memories(problem, run.options)
        cycles = self.cycles(problem, memories)
        launch = {"cycles": cycles, "duration_ns": 2 * cycles}
        arrays = [
            {"name": f"arg{n}", "from": "global", "to": to, "legal": dict.fromkeys(legal, 0)}
            for n, (to, legal) in enumerate(
                [*((m, MEMORIES) for m in memories), ("global", ["global"])]
            )
        ]
        if run.options:
            launch["placement"] = {
                "arrays": arrays,
                "copy_cycles": COPY * ("constant" in memories),
                "searched_cycles": cycles,
                "effort": EFFORT,
                "ranking": list(self.ranking(problem)) if "exhaustive" in run.options else [],
            }
        checksum = "bad" if self.wrong in memories else "ab"
        return Outcome(checksum, {"gpu": run.gpu, "kernels": [launch]}, "")


@pytest.fixture
def search(tmp_path):
    def run(again=False, **lab):
        fake = FakeLab(**lab)
        Search(fake, tmp_path, tmp_path / "points.json").run(PROBLEMS, again)
        return fake.searched

    return run


@pytest.fixture
def results(search, tmp_path):
    search()
    technique = Porple(PROBLEMS, tmp_path / "points.json")
    return lambda **lab: (technique, measure(FakeLab(**lab), technique.cases()))


def table(technique, rows, title):
    (found,) = (each for each in technique.tables(rows) if each.title.startswith(title))
    return found.rows


def test_every_point_is_recorded_with_its_copies(search, tmp_path, capsys):
    assert len(search()) == 27
    assert "The space has 27 points, and 27 are left" in capsys.readouterr().out
    record = json.loads((tmp_path / "points.json").read_text())["spaces"][-1]
    assert record["memories"] == {f"arg{n}": ["global", "constant", "shared"] for n in (0, 1)}
    assert record["cycles"] == [10000, 11500, 9000, 5500, 6500, 4500, 12000, 13500, 0]
    best = read_spaces(tmp_path / "points.json")[SORTED].best
    assert best == (("arg0", "constant"), ("arg1", "shared"))


@pytest.mark.parametrize(("build", "left"), [("first", 15), ("second", 18)])
def test_a_search_resumes_with_the_points_of_the_same_build(search, build, left):
    with pytest.raises(KeyboardInterrupt):
        search(runs_left=12)
    assert len(search(build=build)) == left


def test_a_record_stands_until_it_is_stale(search):
    search()
    assert search(build="second") == []
    assert len(search(again=True)) == 27
    assert len(search(slower="constant")) == 27


def test_a_point_with_other_results_ends_the_search(search):
    with pytest.raises(BenchError, match="other results with arg1=shared"):
        search(wrong="shared")


def test_a_damaged_record_is_refused_and_kept(search, tmp_path):
    search()
    damaged = (tmp_path / "points.json").read_text().replace("[10000, ", "[")
    (tmp_path / "points.json").write_text(damaged)
    with pytest.raises(InputError, match="must have the 9 points"):
        search()
    assert (tmp_path / "points.json").read_text() == damaged


def test_results_need_the_search(tmp_path):
    with pytest.raises(BenchError, match="run `make search-porple`"):
        Porple(PROBLEMS, tmp_path / "points.json").cases()


@pytest.mark.parametrize(
    ("lab", "missed"),
    [
        ({}, []),
        ({"slower": "shared"}, ["Each placement within 1%"]),
        (
            {"chosen": {ON_H100: ["global", "shared"]}},
            ["95% of the best's", "None over 2% slower", "changes with the GPU"],
        ),
        (
            {"chosen": {SORTED: ["global", "shared"]}},
            ["mean, all", "old GPUs, all", "mean, held out", "old GPUs, held out", "the input"],
        ),
    ],
)
def test_each_target_can_be_missed(results, lab, missed):
    technique, rows = results(**lab)
    claims = [target.claim for target in technique.targets(rows) if not target.met]
    assert len(claims) == len(missed)
    assert all(part in claim for part, claim in zip(missed, claims, strict=True))


@pytest.mark.parametrize(
    ("variant", "is_current"), [("rules", True), ("original", False), ("porple", False)]
)
def test_only_runs_that_the_search_made_are_held_to_its_record(results, variant, is_current):
    """The rules move nothing, but have gaps between allocations, which that point had not."""
    technique, rows = results()
    rows = [
        replace(row, cycles=row.cycles * 2)
        if (row.workload, row.input, row.gpu, row.variant) == (*SORTED, variant)
        else row
        for row in rows
    ]
    (target,) = (each for each in technique.targets(rows) if "search recorded" in each.claim)
    assert target.met == is_current


def test_the_csv_charges_the_host_at_the_gpus_clock(results):
    technique, rows = results()
    lines = list(csv.reader(io.StringIO(as_csv(rows, technique.columns(rows)))))
    by_variant = {line[3]: line[4:] for line in lines if tuple(line[:3]) == SORTED}
    assert by_variant["original"] == ["10000", "0", "as written", "1.0000", "", "1"]
    # Two builds and 49 us at 500 MHz, and the probe. Each launch saves 5,500 cycles.
    assert by_variant["porple"] == [
        "4500",
        "50025200",
        "arg0=constant,arg1=shared",
        "2.2222",
        "9096",
        "1",
    ]


def test_a_change_is_measured_by_the_best_compromise(results):
    ((problem, *bests, legal, followed, compromise, _),) = table(
        *results(), "Where the best changes with the input"
    )
    assert problem == "md k20c"
    assert bests == ["shuffled 32: arg0=shared", "sorted 32: arg0=constant,arg1=shared"]
    assert (legal, followed, compromise) == ("yes", "yes", "2.000")


def test_both_models_are_ranked_against_the_record(results):
    held_out = [row[1:] for row in table(*results(), "How the models") if row[0] == "held out"]
    assert held_out == [
        ["paths", "1.00", "0", "1.000", "1.000"],
        ["latency sum", "-1.00", "0", "3.000", "3.000"],
    ]


def test_the_plot_has_each_gpu_in_the_order_of_gain(results):
    technique, rows = results()
    k20c, h100 = technique.panels(rows)
    assert k20c.series["porple"] == [(1, 2), (2, 10000 / 4500)]
    assert h100.series["rules"] == [(1, 1)]


def test_a_third_of_the_inputs_is_held_out():
    assert (len(PAIRS), len(HELD_OUT)) == (18, 6)
    assert SORTED[:2] in HELD_OUT


def test_every_problem_has_its_points():
    assert set(read_spaces(POINTS)) == set(all_problems())
