"""What is measured: each program, at each of its sizes, on each GPU."""

from collections.abc import Sequence
from dataclasses import dataclass

from results.lab import ROOT, Build, Run
from results.problem import Problem as AnyProblem

FOLDER = ROOT / "examples" / "quco"
# One binary for every GPU, with plain loads, cp.async and TMA.
FLAGS = tuple(f"-gencode=arch=compute_{target},code=sm_{target}" for target in (75, 80, 90))

# The inputs of each program, smallest first.
WORKLOADS = {
    "elementwise_one": ("300000", "1000001", "3000000"),
    "elementwise_many": ("200000", "700001", "1572864"),
    "vector_sum": ("262144", "900000", "2200001"),
    "dot": ("250000", "1000003", "2097152"),
    "matvec": ("500x1000", "1100x1500", "2048x2048"),
    "matmul": ("200x250x200", "512x256x256", "1000x300x320"),
    "matmul_reduce": ("600x501", "1024x1024", "1200x1500"),
    "stencil": ("300x1000", "768x1024", "1100x1801"),
    "layers": ("32", "100", "200"),
}
GPUS: tuple[str, ...] = ("h100", "a100", "v100")

# Added after our policy was frozen. The tables report them apart too.
LATE_WORKLOADS: dict[str, tuple[str, str, str]] = {
    "fir": ("350000", "800001", "1800000"),
    "nearest_centre": ("3000x128", "2500x400", "9000x200"),
}
LATE_GPUS: tuple[str, ...] = ("rtx4090",)


class Problem(AnyProblem):
    @property
    def build(self) -> Build:
        return Build(FOLDER / f"{self.workload}.cu", FLAGS)

    def run(self, variants: Sequence[str]) -> Run:
        """Every launch finds L2 empty."""
        return Run(self.build, self.gpu, (self.input, *variants), ("--cache-control", "all"))

    def survey(self) -> Run:
        return Run(self.build, self.gpu, (self.input, "survey"), ("--launch-count", "0"))


@dataclass(frozen=True, order=True)
class Point:
    """A configuration of one launch of a program."""

    layer: int  # From 0.
    tile: int
    slots: int
    stationary_slots: int  # 0 if stationary queues are held whole, or there are none.

    @property
    def variant(self) -> str:
        """As the programs take it."""
        return f"{self.layer}:{self.tile}/{self.slots}/{self.stationary_slots}"


def all_problems() -> list[Problem]:
    return [
        Problem(workload, size, gpu)
        for workload, sizes in (WORKLOADS | LATE_WORKLOADS).items()
        for size in sizes
        for gpu in (*GPUS, *LATE_GPUS)
    ]


def smallest_first(problem: Problem) -> int:
    return (WORKLOADS | LATE_WORKLOADS)[problem.workload].index(problem.input)
