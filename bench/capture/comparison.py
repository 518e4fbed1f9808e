"""Tabulates the differences between a capture and the same steps on the simulator."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass

from capture import results
from capture.files import Capture, Run
from capture.pairs import Pair, read_pairs
from harness import print_table

BOTH = ("Captured", "Simulated")
HEADERS = {
    "Not compared": ("Step or form", "Why"),
    "Error codes": ("Case", *BOTH),
    "Instruction families": ("Family", "Forms", "Cases", "Differ", "Wrong"),
    "Instruction forms": ("Form", "Rule", "Differ", "Wrong", "Most ulps", "Inputs", *BOTH),
    "Kernel times, ns": ("Run", "Kernel", "Launches", *BOTH, "Error", "Net of overhead"),
    "Techniques": (
        "Technique",
        "Run",
        "Before, ns",
        "After, ns",
        "Captured gain",
        "Simulated gain",
    ),
    "Microbenchmarks": ("Program", "Measurement", "Unit", *BOTH, "Error"),
}


def _text(words: str) -> str:
    """Keep a name from being read as Markdown."""
    return "`" + words.replace("`", "'").replace("|", "\\|") + "`"


def _percent(captured: float, simulated: float) -> str:
    return f"{simulated / captured - 1:+.1%}" if captured > 0 else "-"


@dataclass(frozen=True)
class KernelTime:
    """All launches of a kernel in a run. `net_ns` leaves out an empty kernel's time for each."""

    launches: int
    ns: float
    net_ns: float


def kernel_times(runs: list[Run]) -> dict[str, KernelTime]:
    """Return each kernel's time in the run where that is the median."""
    times: dict[str, list[KernelTime]] = defaultdict(list)
    for run in runs:
        launches: dict[str, list[float]] = defaultdict(list)
        with run.reading():
            rows = [line.split("\t") for line in run.lines]
            overhead = float({row[0]: row[1] for row in rows}["overhead_ns"])
            for row in rows:
                if row[0] == "launch":
                    launches[row[1]].append(float(row[5]))
        for name, each in launches.items():
            times[name].append(KernelTime(len(each), sum(each), sum(each) - overhead * len(each)))
    return {
        name: sorted(each, key=lambda time: time.ns)[(len(each) - 1) // 2]
        for name, each in times.items()
    }


def micro_values(runs: list[Run]) -> dict[tuple[str, str], float]:
    """Return values by measurement and unit. A run that was cut short gives those that it has."""
    values: dict[tuple[str, str], list[float]] = defaultdict(list)
    for run in runs:
        with run.reading():
            if run.lines and not run.lines[0].startswith("# warpwise-micro 1 "):
                raise ValueError("its first line is not '# warpwise-micro 1 GPU'")
            for name, parameter, value, unit in (line.split(",") for line in run.lines[2:]):
                if value:
                    values[f"{name} {parameter}".strip(), unit].append(float(value))
    return {key: statistics.median(each) for key, each in values.items()}


class Comparison:
    """`wrong` counts results that break their rule or could not be checked. Times never count."""

    def __init__(self, captured: Capture, simulated: Capture) -> None:
        self.wrong = 0
        self._rows: dict[str, list[list[str]]] = {title: [] for title in HEADERS}
        for step, runs in captured.items():
            self._add_step(step, runs, simulated.get(step, []))
        for pair in read_pairs():
            if any(step in captured for step in pair.steps):
                self._add_pair(pair, pair.times(captured), pair.times(simulated))

    def print(self) -> None:
        for title, rows in self._rows.items():
            if rows:
                print_table(title, HEADERS[title], rows)

    def _add(self, title: str, *cells: object) -> None:
        self._rows[title].append([str(cell) for cell in cells])

    def _skip(self, name: str, why: str, *, wrong: bool = False) -> None:
        self._add("Not compared", _text(name), why)
        self.wrong += wrong

    def _add_step(self, step: str, captured: list[Run], simulated: list[Run]) -> None:
        kind, _, name = step.partition("/")
        theirs = [run for run in captured if run.ok or (kind == "micro" and run.lines)]
        ours = [run for run in simulated if run.ok]
        if not theirs:
            self._skip(step, f"captured: {_text(captured[0].outcome)}")
        elif not ours:
            why = f"simulated: {_text(simulated[0].outcome)}" if simulated else "not simulated"
            self._skip(step, why, wrong=kind in ("errors", "instructions"))
        elif kind == "errors":
            self._add_errors(theirs[0].pairs(), ours[0].pairs())
        elif kind == "instructions":
            self._add_family(name, results.read_forms(theirs[0]), results.read_forms(ours[0]))
        else:
            label = _text(name) + ("" if theirs[0].checksum == ours[0].checksum else " (edited)")
            add = self._add_kernels if kind == "kernels" else self._add_micro
            add(label, theirs, ours)

    def _add_errors(self, captured: dict[str, str], simulated: dict[str, str]) -> None:
        same = 0
        for case, code in captured.items():
            if simulated.get(case) == code:
                same += 1
            else:
                self._add("Error codes", *map(_text, (case, code, simulated.get(case, "missing"))))
                self.wrong += 1
        self._add("Error codes", f"{same} of {len(captured)} cases", "same", "same")

    def _add_family(
        self, family: str, captured: dict[str, results.Form], simulated: dict[str, results.Form]
    ) -> None:
        totals = Counter({"forms": 0, "cases": 0, "differ": 0, "wrong": 0})
        for name, theirs in captured.items():
            ours = simulated.get(name)
            if ours is None or ours.inputs != theirs.inputs:
                self._skip(name, "the form is gone, or its inputs have changed", wrong=True)
                continue
            found = results.differences(theirs, ours)
            wrong = sum(not case.allowed for case in found)
            totals.update(forms=1, cases=len(ours.results), differ=len(found), wrong=wrong)
            if found:
                ulps = max((case.ulps for case in found if case.ulps is not None), default="-")
                worst = found[0]
                inputs = " ".join(map(hex, worst.inputs))
                example = (inputs, hex(worst.captured), hex(worst.simulated))
                self._add(
                    "Instruction forms", _text(name), ours.rule, len(found), wrong, ulps, *example
                )
        self._add("Instruction families", _text(family), *totals.values())
        self.wrong += totals["wrong"]

    def _add_kernels(self, label: str, captured: list[Run], simulated: list[Run]) -> None:
        simulated_times = kernel_times(simulated)
        for kernel, theirs in kernel_times(captured).items():
            ours = simulated_times.get(kernel)
            if ours is None or ours.launches != theirs.launches:
                self._skip(kernel, f"{label} launched it another number of times")
                continue
            times = (f"{theirs.ns:.0f}", f"{ours.ns:.0f}")
            errors = (_percent(theirs.ns, ours.ns), _percent(theirs.net_ns, ours.net_ns))
            self._add("Kernel times, ns", label, _text(kernel), ours.launches, *times, *errors)

    def _add_pair(
        self, pair: Pair, theirs: tuple[float, float] | None, ours: tuple[float, float] | None
    ) -> None:
        times = [f"{ns:.0f}" for ns in theirs] if theirs else ["-", "-"]
        gains = [f"{each[0] / each[1]:.2f}x" if each else "-" for each in (theirs, ours)]
        self._add("Techniques", pair.technique, _text(pair.after), *times, *gains)

    def _add_micro(self, label: str, captured: list[Run], simulated: list[Run]) -> None:
        ours = micro_values(simulated)
        for key, theirs in micro_values(captured).items():
            if key in ours:
                figures = (f"{theirs:g}", f"{ours[key]:g}", _percent(theirs, ours[key]))
                self._add("Microbenchmarks", label, *map(_text, key), *figures)
