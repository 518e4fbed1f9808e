"""Compare the first advice on each kernel of bench/advice with what its real fix gives."""

from __future__ import annotations

import argparse
import json
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import BENCH, BenchError, print_table, run

FOLDER = BENCH / "advice"
TOLERANCE = 0.25


@dataclass(frozen=True)
class Finding:
    """A cause, at a line."""

    cause: str
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.cause}, {self.file}:{self.line}"


@dataclass(frozen=True)
class Verdict:
    """How the first advice on one case fared."""

    planted: Finding
    first: Finding | None
    predicted: float
    real: float

    @property
    def error(self) -> float:
        """Return how far the predicted speed-up is from the real one, as a share of that."""
        return self.predicted / self.real - 1

    @property
    def passed(self) -> bool:
        """Return whether the cause, the line and the gain are all right."""
        return self.first == self.planted and abs(self.error) <= TOLERANCE


def planted() -> dict[str, Finding]:
    """Return each case's weakness, from the comments in the sources."""
    found = {}
    for path in sorted(FOLDER.glob("*.cuh")):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if mark := re.search(r"// planted ([a-z, ]+): ([a-z-]+)$", line):
                for name in mark[1].split(", "):
                    found[name] = Finding(mark[2], path.name, number)
    return found


def simulate(command: list[object], program: Path, *words: str) -> tuple[dict[str, Any], str]:
    """Return the one launch of a case, and what the case printed."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        output = run([*command, "--json", report, program, *words], must_pass=False).output
        [launch] = json.loads(report.read_text(encoding="utf-8"))["kernels"]
        return launch, output


def judge(command: list[object], program: Path, name: str) -> Verdict:
    """Run a case with its weakness and with its fix. `command` is `warpwise run` and options."""
    weak, expected = simulate([*command, "--quiet", "--advice", "on"], program, name, "weak")
    fixed, output = simulate([*command, "--quiet"], program, name, "fixed")
    if output != expected or not output.startswith("cudaSuccess"):
        raise BenchError(f"the fix of {name} prints {output!r}, and not {expected!r}")
    real = weak["cycles"] / fixed["cycles"]
    if not weak.get("advice"):
        return Verdict(planted()[name], None, 1, real)
    tip = weak["advice"][0]
    first = Finding(tip["cause"], tip["file"], tip["line"])
    return Verdict(planted()[name], first, tip["speedup"], real)


def row(name: str, verdict: Verdict) -> list[str]:
    """Return a case's cells."""
    return [
        name,
        verdict.planted.cause,
        "yes" if verdict.first == verdict.planted else f"no: {verdict.first or 'none'}",
        f"{verdict.predicted:.2f}x",
        f"{verdict.real:.2f}x",
        f"{verdict.error:+.0%}",
        "" if verdict.passed else "miss",
    ]


def main() -> int:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpwise", default=str(BENCH.parent / "build" / "bin" / "warpwise"))
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--threads", default="1")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(planted()):
        parser.error(f"there is no case {min(unknown)}. There are {', '.join(planted())}")
    command = [options.warpwise, "run", "--gpu", options.gpu, "--threads", options.threads]
    try:
        verdicts = {
            name: judge(command, FOLDER / "planted.cu", name) for name in options.cases or planted()
        }
    except BenchError as error:
        print(error, file=sys.stderr)
        return 1
    header = ["Case", "Planted", "Named first, at its line", "Predicted", "Real fix", "Error", ""]
    print_table(f"Simulated {options.gpu}", header, [row(*each) for each in verdicts.items()])
    print(f"\n{sum(each.passed for each in verdicts.values())} of {len(verdicts)} are right.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
