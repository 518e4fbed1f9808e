"""What is measured: four programs of each kind, with one input each, on each GPU."""

from results.lab import ROOT, Build, Run
from results.porple.workloads import FLAGS
from results.problem import Problem

# Sources under examples/, with their arguments. They were chosen by kind and size, and fixed
# before any ran under a second scheduler.
SUITE = {
    "compute-bound": {
        "wps/bilateral": "512 256",
        "wps/coulomb": "256 64",
        "wps/mixture": "64000 12",
        "reconvergence/option_prices": "196608 256",
    },
    "memory-bound": {
        "porple/kmeans": "49152 5 24",
        "porple/spmv_vector": "banded 8192 8192 96",
        "porple/transpose": "1024 1000",
        "porple/triad": "1572864",
    },
    "barrier-heavy": {
        "wps/bitonic_sort": "360",
        "wps/fft": "1200",
        "wps/prefix_sum": "600",
        "wps/seam": "100000",
    },
    "irregular": {
        "porple/bfs": "grid 36",
        "porple/md": "shuffled 36",
        "reconvergence/path_tracer": "20480 128 original",
        "porple/spmv_scalar": "power-law 49152 262144 8",
    },
    "large code": {
        "wps/gabor": "320 200",
        "wps/median": "320 200",
        "wps/sha256": "40960",
        "wps/sha3": "24576",
    },
}
GPUS = ("gtx480", "h100")


def _name(source: str) -> str:
    return source.partition("/")[2]


SOURCES = {_name(source): source for sources in SUITE.values() for source in sources}
KINDS = {_name(source): kind for kind, sources in SUITE.items() for source in sources}
# The second and the fourth of each kind by name. Do not run them while choosing parameters.
HELD_OUT = {name for sources in SUITE.values() for name in sorted(map(_name, sources))[1::2]}


def all_problems() -> list[Problem]:
    return [
        Problem(_name(source), arguments, gpu)
        for gpu in GPUS
        for sources in SUITE.values()
        for source, arguments in sources.items()
    ]


def is_held_out(problem: Problem) -> bool:
    return problem.workload in HELD_OUT


def run_of(problem: Problem, *options: str) -> Run:
    build = Build(ROOT / "examples" / f"{SOURCES[problem.workload]}.cu", FLAGS)
    return Run(build, problem.gpu, tuple(problem.input.split()), options)
