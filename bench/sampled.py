#!/usr/bin/env python3
"""Judge sampled mode: its cycles against timing mode's, and its cost against functional mode's.

The method was tuned on the first list of programs. The second was fixed beforehand, and held out.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import BENCH, BenchError, describe_host, positive, print_table, run

CASES = "bench/sampled_cases.cu"
PROGRAMS = {
    "tuning": [
        "bench/programs/saxpy.cu 12582912",
        "bench/programs/stencil.cu 1024",
        "bench/programs/bfs.cu 262144",
        "bench/programs/radix_sort.cu 65536",
        f"{CASES} transpose",
        f"{CASES} reduce_warp",
        f"{CASES} spmv",
        f"{CASES} mandelbrot",
        f"{CASES} bfs_level",
        f"{CASES} gemm_blocked",
        f"{CASES} triad",
        f"{CASES} scan_block",
        f"{CASES} stencil_2d",
        "examples/porple/md.cu shuffled 40",
        "examples/wps/fft.cu 4096",
        "examples/reconvergence/cross_sections.cu 8192",
    ],
    "held-out": [
        "bench/programs/sgemm.cu 416",
        "bench/programs/montecarlo.cu 65536",
        "bench/programs/tensor_gemm.cu 1024",
        "bench/programs/locks.cu 16384",
        f"{CASES} histogram",
        f"{CASES} binary_search",
        f"{CASES} collatz",
        f"{CASES} convolve",
        f"{CASES} stencil_3d",
        f"{CASES} gemm_naive",
        f"{CASES} triangular",
        f"{CASES} permute_axes",
        f"{CASES} normalise",
        "examples/porple/kmeans.cu 131072",
        "examples/wps/bitonic_sort.cu 1024",
        "examples/reconvergence/path_tracer.cu",
    ],
}


@dataclass(frozen=True)
class Run:
    """One program in one mode."""

    kernels: list[dict[str, Any]]
    cpu_seconds: float
    output: str

    @property
    def cycles(self) -> int:
        return sum(kernel["cycles"] for kernel in self.kernels)


@dataclass(frozen=True)
class Verdict:
    """One program in all three."""

    name: str
    timing: Run
    functional: Run
    sampled: Run

    @property
    def error(self) -> float:
        return self.sampled.cycles / self.timing.cycles - 1

    @property
    def estimate(self) -> float:
        """The error that the summary states for the whole run."""
        stated = sum(k["sampling"]["error"] * k["cycles"] for k in self.sampled.kernels)
        return float(stated / self.sampled.cycles)

    @property
    def covered(self) -> bool:
        return abs(self.timing.cycles / self.sampled.cycles - 1) <= self.estimate

    @property
    def cost(self) -> float:
        return self.sampled.cpu_seconds / self.functional.cpu_seconds

    @property
    def methods(self) -> Counter[str]:
        return Counter(kernel["sampling"]["method"] for kernel in self.sampled.kernels)

    @property
    def estimated(self) -> bool:
        return set(self.methods) != {"full"}

    def launches(self, method: str) -> list[tuple[float, bool]]:
        """The error of each launch of that method, and whether its estimate covers that."""
        return [
            (
                abs(ours["cycles"] / true["cycles"] - 1),
                abs(true["cycles"] / ours["cycles"] - 1) <= ours["sampling"]["error"],
            )
            for ours, true in zip(self.sampled.kernels, self.timing.kernels, strict=True)
            if ours["sampling"]["method"] == method
        ]


def simulate(args: argparse.Namespace, program: str, mode: str, report: Path) -> Run:
    path, *words = program.split()
    options = ["--quiet", "--threads", 1, "--gpu", args.gpu, "--mode", mode, "--json", report]
    done = run([args.warpwise, "run", *options, BENCH.parent / path, *words], must_pass=False)
    return read(report, done.output)


def read(report: Path, output: str = "") -> Run:
    content = json.loads(report.read_text(encoding="utf-8"))
    return Run(content["kernels"], content["host"]["kernel_cpu_seconds"], output)


def judge(args: argparse.Namespace, program: str, scratch: Path) -> Verdict:
    name = Path(program.removeprefix(f"{CASES} ")).name.replace(".cu", "")
    kept = (args.references or scratch) / f"{args.gpu} {name}.json".replace("/", " ")
    timing = read(kept) if kept.exists() else simulate(args, program, "timing", kept)
    pairs = [
        [simulate(args, program, mode, scratch / "run.json") for mode in ("functional", "sampled")]
        for _ in range(args.repeats)
    ]
    # The host's speed drifts, so only runs that are back to back compare.
    pairs.sort(key=lambda pair: pair[1].cpu_seconds / pair[0].cpu_seconds)
    functional, sampled = pairs[len(pairs) // 2]
    if sampled.output != functional.output:
        raise BenchError(f"{name} prints something else in sampled mode:\n{sampled.output}")
    return Verdict(name, timing, functional, sampled)


def print_programs(title: str, verdicts: Sequence[Verdict]) -> None:
    header = ["Program", "Launches", "Timing mode's cycles", "Error", "Estimate", "Cost"]
    rows = [
        [
            verdict.name,
            ", ".join(f"{count} {method}" for method, count in sorted(verdict.methods.items())),
            f"{verdict.timing.cycles:,}",
            f"{verdict.error:+.1%}",
            f"{verdict.estimate:.1%}",
            f"{verdict.cost:.2f}",
        ]
        for verdict in verdicts
    ]
    print_table(title, header, rows)


def print_means(verdicts: Sequence[Verdict]) -> None:
    """Programs that are wholly timed would flatter the error, and are no measure of the cost."""
    chosen = [verdict for verdict in verdicts if verdict.estimated]
    if not chosen:
        return
    errors = [abs(verdict.error) for verdict in chosen]
    cost = statistics.geometric_mean(verdict.cost for verdict in chosen)
    saving = statistics.geometric_mean(v.timing.cpu_seconds / v.sampled.cpu_seconds for v in chosen)
    print(
        f"\n{len(chosen)} programs not wholly timed: mean error {statistics.mean(errors):.1%}, "
        f"worst {max(errors):.1%}; {sum(verdict.covered for verdict in chosen)} within the "
        f"estimate.\nCost: {cost:.2f} times functional mode's, and 1/{saving:.1f} of timing mode's."
    )
    if large := [verdict.cost for verdict in chosen if "full" not in verdict.methods]:
        print(f"Of the {len(large)} with only large grids: {statistics.geometric_mean(large):.2f}.")
    for method in ("sample", "repeat", "scaled", "full"):
        if launches := [each for verdict in verdicts for each in verdict.launches(method)]:
            print(
                f"Launches by '{method}': {len(launches)}, mean error "
                f"{statistics.mean(error for error, _ in launches):.1%}, "
                f"{sum(covered for _, covered in launches)} within the estimate."
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpwise", default=BENCH.parent / "build/bin/warpwise", metavar="PATH")
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--lists", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--only", default="", metavar="TEXT", help="programs that contain it")
    parser.add_argument("--repeats", type=positive, default=1, help="the median cost counts")
    parser.add_argument(
        "--references", type=Path, metavar="FOLDER", help="keep timing mode's reports there"
    )
    args = parser.parse_args()
    if args.references:
        args.references.mkdir(parents=True, exist_ok=True)
    print(describe_host(1), "Cycles are simulated. Cost is CPU time over functional mode's.")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            both: list[Verdict] = []
            for title in args.lists:
                chosen = [program for program in PROGRAMS[title] if args.only in program]
                verdicts = [judge(args, program, Path(scratch)) for program in chosen]
                print_programs(title.capitalize(), verdicts)
                print_means(verdicts)
                both += verdicts
            if len(args.lists) > 1:
                print("\n### Both lists")
                print_means(both)
    except BenchError as error:
        print(f"sampled.py: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
