"""The arithmetic and the checks of speed.py, threads.py and scaling.py, on made-up reports."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pytest

import scaling
import speed
import threads
from harness import MB, BenchError, Report, source
from workloads import WORKLOADS

REPORT = Report(1000, 1.0, 10 * MB, 1.0, {"kernels": [{"cycles": 7}]})
SAXPY = WORKLOADS["saxpy"]


@dataclass(frozen=True)
class Scripted:
    """Stands in for warpwise: `answer(threads, size)` gives each report."""

    answer: Callable[[int, int], Report]
    threads: int = 1

    def report(self, mode, name, size, *options):
        return self.answer(self.threads, size)


def rows(capsys):
    """The printed table's rows, by their first cell."""
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    assert len({len(row) for row in cells}) == 1
    return {row[0]: row[1:] for row in cells}


def taking(*seconds):
    left = iter(seconds)
    return Scripted(lambda *_: replace(REPORT, kernel_cpu_seconds=next(left)))


class Peer:
    def seconds(self, name, size):
        return {"saxpy": 200.0, "sgemm": 800.0}[name]


def test_the_mean_against_the_peer_leaves_out_what_it_cannot_run(capsys):
    results = [
        speed.measure([taking(seconds)], Peer(), "timing", WORKLOADS[name], 1)
        for name, seconds in [("saxpy", 1.0), ("locks", 50.0), ("sgemm", 1.0)]
    ]
    speed.print_results("timing", results)
    table = rows(capsys)
    assert table["Geometric mean"][-3:] == ["1,000,000.0", "400,000,000.0", "400.0x"]
    assert table["locks 32768"] == ["1,000", "50", "", "50,000,000.0", "", ""]


def test_a_baseline_is_compared_best_with_best_on_every_program(capsys):
    results = [
        speed.measure([taking(3.0, 1.0), taking(2.0, 9.0)], None, "timing", SAXPY, 2),
        speed.measure([taking(1.0), taking(8.0)], None, "timing", WORKLOADS["locks"], 1),
    ]
    speed.print_gains("timing", results)
    table = rows(capsys)
    assert table["saxpy 524288"] == ["2", "1", "2.00x"]
    assert table["Geometric mean"][-1] == "4.00x"


def test_threads_are_compared_with_one_and_with_independent_runs():
    # Alone, threaded, then two side by side.
    walls = iter([6.0, 5.0, 8.0, 8.0, 7.0, 4.0, 7.5, 7.5])
    command = Scripted(lambda *_: replace(REPORT, wall_seconds=next(walls)), threads=2)
    result = threads.measure(command, "saxpy", 1, repeats=2)
    assert (result.speed_up, result.ceiling) == pytest.approx((1.5, 1.6))


def test_the_programs_own_code_is_taken_from_both_sides():
    def answer(count, size):
        return replace(REPORT, kernel_cpu_seconds=8.0, wall_seconds=2.0 + 8.0 / count)

    result = threads.measure(Scripted(answer, threads=2), "saxpy", 1, repeats=1)
    assert (result.speed_up, result.simulation_speed_up) == pytest.approx((10 / 6, 2.0))


def test_a_report_that_depends_on_the_threads_fails_and_says_where():
    def answer(count, size):
        return replace(REPORT, simulated={"kernels": [{"name": "k", "cycles": 6 + count}]})

    with pytest.raises(BenchError, match="--threads 2 .* /kernels/0/cycles is 7 or 8"):
        threads.measure(Scripted(answer, threads=2), "saxpy", 1, repeats=1)
    assert threads.first_difference({"a": [1]}, {"a": [1, None]}) == "/a/1 is in only one"


@pytest.mark.parametrize(
    ("name", "power"), [("saxpy", 1), ("stencil", 2), ("sgemm", 3), ("tensor_gemm", 3)]
)
def test_the_larger_size_has_ten_times_the_work(name, power):
    workload = WORKLOADS[name]
    for sms in (16, 132):
        smaller = workload.filling_size(sms)
        larger = workload.scaled(smaller, 10)
        assert 10 <= (larger / smaller) ** power < 11.5
        assert smaller % workload.size_step == larger % workload.size_step == 0


def test_every_workload_has_a_program():
    assert all(source(name).is_file() for name in WORKLOADS)


def saxpy_on_one_sm(occupancy, threads_per_element=1):
    def answer(count, size):
        grid = [int(size * threads_per_element) // 256, 1, 1]
        kernel = {"grid": grid, "block": [16, 16, 1], "theoretical_occupancy": occupancy}
        simulated = {"sm_count": 1, "kernels": [kernel]}
        return Report(size, (size / 131072) ** 2, 20 * size + 9 * MB, 1.0, simulated)

    return scaling.measure(Scripted(answer), "timing", SAXPY, sms=1, repeats=1)


def test_growth_is_set_against_instructions_and_the_programs_own_memory(capsys):
    result = saxpy_on_one_sm(occupancy=0.5)
    scaling.print_time("timing", [result])
    assert rows(capsys)[result.label] == ["128.0", "1 to 100", "100.0x", "10.0x", "10.00"]
    scaling.print_memory("timing", [result])
    assert rows(capsys)[result.label] == ["2.6 to 26.2", "9.0 to 9.0", "3.0x", "10.0x"]


def test_a_size_that_leaves_the_gpu_part_empty_is_refused():
    with pytest.raises(BenchError, match="saxpy 131072 fills only 50%"):
        saxpy_on_one_sm(occupancy=1.0, threads_per_element=1 / 128)
