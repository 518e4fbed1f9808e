"""What is measured: each program, with each of its inputs, on each GPU."""

from results.lab import ROOT, Build, Run
from results.problem import Problem

FOLDER = ROOT / "examples" / "porple"
FLAGS = tuple(f"-gencode=arch=compute_{target},code=sm_{target}" for target in (75, 90))

# Each input is the program's arguments. All were fixed before any placement was tried on them.
WORKLOADS = {
    "bfs": ("grid 28", "power-law 28"),
    "cfd": ("shuffled 32", "sorted 32"),
    "convolution": ("512 256",),
    "kmeans": ("24576 5 24",),
    "matmul": ("160 160 128",),
    "md": ("shuffled 32", "sorted 32"),
    "particle_filter": ("even 1000", "peaked 1000"),
    "spmv_scalar": ("banded 26624 26624 8", "power-law 20480 262144 8", "random 20480 2048 8"),
    "spmv_vector": ("power-law 1024 262144 256", "random 1280 2048 256"),
    "transpose": ("800 720",),
    "triad": ("786432",),
}
PAIRS = sorted((workload, each) for workload, inputs in WORKLOADS.items() for each in inputs)
# Every third. They are there to judge the model, so do not look at them while changing it.
HELD_OUT = PAIRS[2::3]

OLD_GPUS = ("k20c", "gtx480")
GPUS = (*OLD_GPUS, "gtx1080ti", "h100")

Placement = tuple[tuple[str, str], ...]  # Each array that moves, and its memory.


def all_problems() -> list[Problem]:
    return [Problem(*pair, gpu) for gpu in GPUS for pair in PAIRS]


def is_held_out(problem: Problem) -> bool:
    return (problem.workload, problem.input) in HELD_OUT


def build_of(problem: Problem) -> Build:
    return Build(FOLDER / f"{problem.workload}.cu", FLAGS)


def run_of(problem: Problem, *options: str) -> Run:
    return Run(build_of(problem), problem.gpu, tuple(problem.input.split()), options)


def with_placer(problem: Problem, policy: str) -> Run:
    return run_of(problem, "--apply", "placement", "--placer", policy)


def orders(placement: Placement) -> str:
    """As `--place` takes them."""
    return ",".join(f"{array}={memory}" for array, memory in placement)


def with_placement(problem: Problem, placement: Placement) -> Run:
    return run_of(problem, "--place", orders(placement)) if placement else run_of(problem)
