"""The programs of examples/quco at tiny and odd sizes, through the code that measures them."""

import pytest

from harness import BenchError
from results.quco.search import Search
from results.quco.winners import read_winners
from results.quco.workloads import FOLDER, GPUS, LATE_WORKLOADS, WORKLOADS, Problem

NAMES = WORKLOADS | LATE_WORKLOADS
QUICK = "matvec"
# By how many numbers a size has. No tile divides them.
ODD_SIZES = {1: "20003", 2: "37x701", 3: "33x70x301"}


def test_every_program_is_measured():
    assert {source.stem for source in FOLDER.glob("*.cu")} - {"matvec_minimal"} == set(NAMES)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name == QUICK else pytest.mark.slow) for name in NAMES]
)
def test_one_binary_passes_with_each_transport(lab, name):
    numbers = len(NAMES[name][0].split("x"))
    for size in ("x".join("1" * numbers), "3" if name == "layers" else ODD_SIZES[numbers]):
        runs = [Problem(name, size, gpu).run(["none", "fixed", "paper", "quco"]) for gpu in GPUS]
        outcomes = lab.simulate(runs)

        assert len({outcome.checksum for outcome in outcomes.values()}) == 1
        ours = [outcomes[run].report["kernels"][-1]["quco"] for run in runs]
        assert [each["transport"] for each in ours] == ["tma", "cp.async", "loads"]
        assert {each["intensity_from"] for each in ours} == {"ptx"}


def test_a_winner_takes_the_same_cycles_alone(lab, tmp_path, capsys):
    problem = Problem(QUICK, "9x300", "v100")
    Search(lab, tmp_path, tmp_path / "winners.json").run([problem], again=False)
    assert "has 60 points" in capsys.readouterr().out

    ((point, cycles),) = read_winners(tmp_path / "winners.json")[problem].items()
    run = problem.run([point.variant])
    (launch,) = lab.simulate([run])[run].report["kernels"]
    assert (launch["cycles"], launch["quco"]["tile"]) == (cycles, point.tile)


@pytest.mark.parametrize(
    ("size", "variant", "message"),
    [
        ("100", "quco", "cannot use the argument '100'"),
        ("0x100", "quco", "cannot use the argument '0x100'"),
        ("50000x50000", "quco", "over the limit of 268435456 elements"),
        ("8x8", "512/", "cannot use the argument '512/'"),
        ("8x8", "1:quco", "there is no layer 1"),
        ("8x8", "500/2", "must be a power of two from 128 to 2048"),
        ("8x8", "2048/8", r"the queues need \d+ bytes"),
    ],
)
def test_bad_arguments_are_refused(lab, size, variant, message):
    with pytest.raises(BenchError, match=message):
        lab.simulate([Problem(QUICK, size, "v100").run([variant])])
