"""Compares the operations that warpwise issues with the machine code that ptxas makes.

For each kernel it takes the largest innermost loop, or the whole body if there is no loop, and
counts both sides by class. It needs nvcc and nvdisasm, and no GPU.
"""

from __future__ import annotations

import argparse
import csv
import io
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import listings
from harness import BENCH, BenchError
from listings import CLASSES, Listing

TOLERANCE = 0.1
LEAST_LIKENESS = 1 / 3  # The share of PTX lines that two loops need in common to be a pair.
PAYLOAD = ("fp32", "fp64", "fp16", "shared", "global", "local")  # Unrolling copies all of these.
HOW_TO_GET = {
    "nvdisasm": "Install it with `micromamba create -p FOLDER -c conda-forge cuda-nvdisasm`",
    "nvcc": "`make setup` installs it in .deps/cuda if the system has none",
    "warpwise": "Build it with `make`",
}


@dataclass(frozen=True)
class Comparison:
    """The counts of one region, both for as much work as one trip of the machine's loop does."""

    kernel: str
    region: str  # "loop" or "body".
    our_trips: float
    ours: dict[str, float]
    machine: dict[str, float]

    @property
    def error(self) -> float:
        return sum(self.ours.values()) / sum(self.machine.values()) - 1

    @property
    def mix_error(self) -> float:
        """The share of operations that would have to change class for the two mixes to agree."""
        ours, machine = sum(self.ours.values()), sum(self.machine.values())
        return sum(abs(self.ours[c] / ours - self.machine[c] / machine) for c in CLASSES) / 2


def by_class(listing: Listing, region: Iterable[int], scale: float = 1) -> dict[str, float]:
    total = sum((listing[index].counts for index in region), Counter[str]())
    return {name: total[name] * scale for name in CLASSES}


def by_line(
    listing: Listing, region: Iterable[int], classes: Sequence[str] = CLASSES
) -> Counter[int]:
    lines = Counter[int]()
    for index in region:
        lines[listing[index].ptx_line] += sum(listing[index].counts[name] for name in classes)
    return +lines


def trips_for_one(ours: Counter[int], machine: Counter[int]) -> float | None:
    """How many of our trips do the work of one of the machine's, whose unrolling may differ.

    Most PTX lines give one operation a copy, so the median over lines is the ratio of copies.
    """
    ratios = [machine[line] / ours[line] for line in ours.keys() & machine.keys()]
    if not ratios:
        return None
    ratio = statistics.median_low(ratios)
    return round(ratio) if ratio >= 1 else 1 / round(1 / ratio)


def likeness(first: Counter[int], second: Counter[int]) -> float:
    return len(first.keys() & second.keys()) / len(first.keys() | second.keys())


def compare(name: str, ours: Listing, machine: Listing) -> Comparison | None:
    """Nothing if the hot loop has no counterpart, as when one side unrolls it completely."""
    our_loops = {loop: by_line(ours, loop) for loop in listings.loops(ours)}
    if not our_loops:
        if listings.loops(machine):
            return None
        our_body, body = listings.reachable(ours), listings.reachable(machine)
        return Comparison(name, "body", 1, by_class(ours, our_body), by_class(machine, body))

    hot = max(listings.innermost(list(our_loops)), key=lambda loop: our_loops[loop].total())

    def is_counterpart(loop: frozenset[int]) -> bool:
        lines = by_line(machine, loop)
        rivals = [likeness(lines, our_loops[outer]) for outer in our_loops if outer > hot]
        return likeness(lines, our_loops[hot]) > max([LEAST_LIKENESS, *rivals])

    alike = listings.innermost([loop for loop in listings.loops(machine) if is_counterpart(loop)])
    if not alike:
        return None
    loop = max(alike, key=len)  # The others only finish the trips that it leaves over.
    trips = (
        trips_for_one(by_line(ours, hot, PAYLOAD), by_line(machine, loop, PAYLOAD))
        or trips_for_one(our_loops[hot], by_line(machine, loop))
        or 1
    )
    return Comparison(name, "loop", trips, by_class(ours, hot, trips), by_class(machine, loop))


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        raise BenchError(f"{' '.join(words)} failed:\n{done.stderr.strip()}")
    return done.stdout


def short_name(mangled: str) -> str:
    found = re.match(r"_Z(\d+)(.*)", mangled)
    return found[2][: int(found[1])] if found else mangled[:40]


def compare_file(path: Path, args: argparse.Namespace) -> dict[str, Comparison | None]:
    with tempfile.TemporaryDirectory() as folder:
        ptx, lowered, cubin = (Path(folder, name) for name in ("k.ptx", "k.json", "k.cubin"))
        gpu = ["--gpu", args.gpu, *(f"--set={setting}" for setting in args.set)]
        if path.suffix == ".cu":
            description = output_of(args.warpwise, "gpus", *gpu[1:])
            target = re.findall(r'^target = "(\w+)"', description, re.MULTILINE)[0]
            output_of(args.nvcc, "-ptx", f"-arch={target}", path.resolve(), "-o", ptx)
        else:
            ptx = path.resolve()
        output_of(args.warpwise, "lower", *gpu, "--kernel", args.kernel, "--json", lowered, ptx)
        architecture, ours = listings.read_lowered(lowered.read_text())
        ptxas = Path(args.nvcc).resolve().with_name("ptxas")
        output_of(ptxas, f"-arch=sm_{architecture}", "-lineinfo", ptx, "-o", cubin)
        machine = listings.read_machine_code(output_of(args.nvdisasm, "-c", "-gp", cubin))
    return {
        f"{path.stem}:{name}": compare(f"{path.stem}:{short_name(name)}", code, machine[name])
        for name, code in ours.items()
    }


def markdown(results: dict[str, Comparison | None]) -> str:
    rows = [result for result in results.values() if result]
    lines = [
        "| Kernel | Region | ptxas | warpwise | Error | Mix error | Classes that differ |",
        "|---|---|--:|--:|--:|--:|---|",
    ]
    for row in rows:
        gaps = {name: row.ours[name] - row.machine[name] for name in CLASSES}
        kernel = re.sub(r"[|`\n]", "_", row.kernel)
        lines.append(
            f"| `{kernel}` | {row.region} | {sum(row.machine.values()):g} "
            f"| {sum(row.ours.values()):g} | {row.error:+.1%} | {row.mix_error:.0%} "
            f"| {', '.join(f'{name} {gap:+g}' for name, gap in gaps.items() if gap)} |"
        )
    lines.append("")
    for region, title in (("loop", "Hot loops"), ("body", "Kernels with no loop")):
        if part := [row for row in rows if row.region == region]:
            errors = [abs(row.error) for row in part]
            lines.append(
                f"- {title}: {sum(round(error, 9) <= TOLERANCE for error in errors)} of "
                f"{len(part)} within {TOLERANCE:.0%}; mean error {statistics.mean(errors):.1%}, "
                f"worst {max(errors):.1%}; mean mix error "
                f"{statistics.mean(row.mix_error for row in part):.1%}."
            )
    if unpaired := [name for name, result in results.items() if not result]:
        lines.append(f"- The loops do not pair in: `{'`, `'.join(unpaired)}`.")
    return "\n".join(lines) + "\n"


def csv_text(rows: Iterable[Comparison]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    sides = [f"{side}_{name}" for side in ("ptxas", "warpwise") for name in CLASSES]
    writer.writerow(["kernel", "region", "warpwise_trips", "error", "mix_error", *sides])
    for row in rows:
        figures = [row.our_trips, row.error, row.mix_error]
        figures += [*row.machine.values(), *row.ours.values()]
        kernel = re.sub(r"^[=+@-]", "_", row.kernel)  # A spreadsheet would take it for a formula.
        writer.writerow([kernel, row.region, *(f"{figure:.6g}" for figure in figures)])
    return text.getvalue()


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=".cu or .ptx (default: bench/kernels)")
    parser.add_argument("--gpu", default="h100", help="the GPU whose target to compile for")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--kernel", default="", metavar="REGEX", help="only matching kernels")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write every count there")
    parser.add_argument("--warpwise", default=str(BENCH.parent / "build/bin/warpwise"))
    parser.add_argument("--nvcc", default="nvcc", help="ptxas must lie beside it")
    parser.add_argument("--nvdisasm", default="nvdisasm")
    args = parser.parse_args(words)
    for tool, advice in HOW_TO_GET.items():
        name = getattr(args, tool)
        found = shutil.which(name) or shutil.which(BENCH.parent / ".deps/cuda/bin" / name)
        if not found:
            parser.error(f"cannot find {name}. {advice}, and give its path with --{tool}")
        setattr(args, tool, found)
    return args


def main(words: Sequence[str]) -> int:
    args = parse_arguments(words)
    results: dict[str, Comparison | None] = {}
    try:
        for path in args.files or sorted((BENCH / "kernels").glob("*.cu")):
            results |= compare_file(path, args)
        print(markdown(results), end="")
        if args.csv:
            partial = args.csv.with_name(args.csv.name + ".partial")
            partial.write_text(csv_text(result for result in results.values() if result))
            partial.replace(args.csv)
    except (BenchError, OSError) as error:
        print(f"machine_code.py: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
