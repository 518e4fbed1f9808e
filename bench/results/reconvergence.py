"""Speculative reconvergence on the programs of examples/reconvergence."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from accuracy.tables import Table
from results.lab import ROOT, Build, Run
from results.rows import Case, Row, by_workload
from results.technique import Panel, Target

FOLDER = ROOT / "examples" / "reconvergence"
GPU = FOLDER / "h100-1sm.toml"
THRESHOLDS = (1, 8, 16, 24, 28, 32)
MAIN_VARIANTS = ("baseline", "original", "hinted", "automatic", "barriers")

Variants = Mapping[str, Row]


@dataclass(frozen=True)
class Workload:
    name: str
    size: int
    tasks: str  # What the size counts.
    block: int
    divergent: bool = True
    regrouped: bool = False

    @property
    def source(self) -> Path:
        return FOLDER / f"{self.name}.cu"

    def hinted_threshold(self) -> int | None:
        found = re.search(r"^#define THRESHOLD (\d+)", self.source.read_text("utf-8"), re.MULTILINE)
        return int(found[1]) if found else None

    def case(self, variant: str) -> Case:
        """`variant` is one of MAIN_VARIANTS, or `threshold-N` for the hints with that threshold."""
        flags = ["-DWARPWISE_NO_HINTS"]
        if variant == "barriers":
            flags = ["--apply", "reconverge-barriers"]
        elif variant in ("hinted", f"threshold-{self.hinted_threshold()}"):
            flags = ["--apply", "reconverge"]
        elif variant.startswith("threshold-"):
            flags = ["--apply", "reconverge", f"-DTHRESHOLD={variant.removeprefix('threshold-')}"]
        run = Run(
            Build(self.source, (*flags, "-arch=sm_90")),
            str(GPU),
            (str(self.size), str(self.block), *([variant] if variant == "original" else [])),
            ("--apply", "reconverge") if variant == "automatic" else (),
        )
        return Case(self.name, f"{self.size} {self.tasks}", variant, run)

    def variants(self) -> list[str]:
        main = [variant for variant in MAIN_VARIANTS if variant != "original" or self.regrouped]
        return main + [f"threshold-{lanes}" for lanes in THRESHOLDS if self.divergent]


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("cross_sections", 12288, "lookups", 64, regrouped=True),
        Workload("photons", 24576, "photons", 64, regrouped=True),
        Workload("path_tracer", 36864, "paths", 64, regrouped=True),
        Workload("suffix_tree", 4096, "reads", 128),
        Workload("md5", 16384, "values", 64, regrouped=True),
        Workload("textures", 16384, "hits", 128),
        Workload("neighbours", 4096, "ions", 256),
        Workload("primes", 4096, "runs", 64),
        Workload("sparse_product", 32768, "rows", 128, divergent=False),
        Workload("gravity", 1024, "bodies", 256, divergent=False),
        Workload("option_prices", 65536, "contracts", 256, divergent=False),
    )
}


def _efficiency(row: Row) -> float:
    """Each workload has one launch. The report leaves the steering out of this figure."""
    return float(row.launches[0]["simt_efficiency"])


def _overhead(row: Row) -> int:
    return int(row.launches[0].get("reconvergence", {}).get("trial_cycles", 0))


def _threshold(row: Row) -> str:
    if row.variant in ("hinted", "barriers"):
        return str(WORKLOADS[row.workload].hinted_threshold() or "")
    if row.variant.startswith("threshold-"):
        return row.variant.removeprefix("threshold-")
    chosen = row.launches[0].get("reconvergence", {}).get("predictions", [])
    return " ".join(str(prediction["threshold"]) for prediction in chosen)


def _speed_up(variants: Variants, variant: str, over: str = "baseline") -> float:
    return variants[over].cycles / variants[variant].cycles


def _speed_ups(variants: Variants) -> list[str]:
    pairs = [
        (variant, over)
        for over in ("baseline", "original")
        for variant in ("hinted", "automatic", "barriers")
    ]
    return [f"{_speed_up(variants, *pair):.2f}x" if pair[1] in variants else "-" for pair in pairs]


def _search_cost(variants: Variants) -> list[str]:
    automatic = variants["automatic"]
    saved = variants["baseline"].cycles - automatic.cycles
    return [
        _threshold(variants["hinted"]) or "no hint",
        _threshold(automatic) or "left alone",
        f"{_overhead(automatic):,}",
        str(math.ceil(_overhead(automatic) / saved)) if saved > 0 else "-",
    ]


def _extreme(
    choose: Callable[..., tuple[float, str]],
    groups: Mapping[str, Variants],
    variant: str,
    over: str = "baseline",
) -> tuple[float, str]:
    """Return the least or the most of a speed-up, and that as text with its workload."""
    value, name = choose((_speed_up(each, variant, over), name) for name, each in groups.items())
    return value, f"{value:.3f}x, {name}"


class Reconvergence:
    title = "Speculative reconvergence"
    manual = "reconvergence"

    def cases(self) -> list[Case]:
        return [each.case(variant) for each in WORKLOADS.values() for variant in each.variants()]

    def columns(self, rows: Sequence[Row]) -> list[dict[str, object]]:
        groups = by_workload(rows)
        return [
            {
                "overhead_cycles": _overhead(row),
                "simt_efficiency": f"{_efficiency(row):.4f}",
                "threshold": _threshold(row),
                "speed_up": f"{_speed_up(groups[row.workload], row.variant):.4f}",
            }
            for row in rows
        ]

    def tables(self, rows: Sequence[Row]) -> list[Table]:
        def table(title: str, header: list[str], cells: Callable[[Variants], list[str]]) -> Table:
            lines = [[name, *cells(variants)] for name, variants in by_workload(rows).items()]
            return Table(title, ["Workload", *header], lines, 1)

        def of_each_variant(title: str, cell: Callable[[Row], str]) -> Table:
            header = [variant.capitalize() for variant in MAIN_VARIANTS]
            return table(
                title, header, lambda v: [cell(v[n]) if n in v else "-" for n in MAIN_VARIANTS]
            )

        changed = ["Hinted", "Automatic", "Barriers"]
        return [
            table(
                "Speed-up over the baseline, and over the original with one task a thread",
                [*changed, *(f"{variant} over original" for variant in changed)],
                _speed_ups,
            ),
            of_each_variant(f"Cycles on {rows[0].gpu}", lambda row: f"{row.cycles:,}"),
            of_each_variant(
                "SIMT efficiency, without steering", lambda row: f"{_efficiency(row):.0%}"
            ),
            table(
                "Thresholds, and what the automatic search costs once",
                ["Hinted and barriers", "Automatic", "Cycles of trials", "Launches to repay"],
                _search_cost,
            ),
        ]

    def targets(self, rows: Sequence[Row]) -> list[Target]:
        groups = by_workload(rows)
        divergent = {name: each for name, each in groups.items() if WORKLOADS[name].divergent}
        convergent = {name: each for name, each in groups.items() if name not in divergent}
        targets = []
        for variant in ("hinted", "automatic"):
            least, text = _extreme(min, divergent, variant)
            targets.append(
                Target(f"At least 1.1x on every divergent one, {variant}", text, least >= 1.1)
            )
            most, text = _extreme(max, divergent, variant)
            targets.append(Target(f"At least 3x on the best, {variant}", text, most >= 3))
        least, text = _extreme(min, divergent, "automatic", over="hinted")
        targets.append(Target("Automatic within 10% of hinted", text, least >= 1 / 1.1))
        least, text = min(_extreme(min, convergent, variant) for variant in ("hinted", "automatic"))
        targets.append(Target("No convergent one slowed by more than 1%", text, least >= 1 / 1.01))
        return targets

    def panels(self, rows: Sequence[Row]) -> list[Panel]:
        def series(value: Callable[[Variants, str], float]) -> dict[str, list[tuple[float, float]]]:
            return {
                name: [(lanes, value(variants, f"threshold-{lanes}")) for lanes in THRESHOLDS]
                for name, variants in by_workload(rows).items()
                if WORKLOADS[name].divergent
            }

        x_label = "threshold, lanes"
        efficiencies = series(lambda variants, variant: 100 * _efficiency(variants[variant]))
        return [
            Panel("Speed-up, simulated", x_label, "over the baseline", series(_speed_up), level=1),
            Panel("SIMT efficiency, simulated", x_label, "%, without steering", efficiencies),
        ]

    def tour(self) -> list[tuple[Case, Case]]:
        stops = ((WORKLOADS["cross_sections"], "hinted"), (WORKLOADS["textures"], "automatic"))
        return [(workload.case("baseline"), workload.case(variant)) for workload, variant in stops]

    def remark(self, before: Row, after: Row) -> str:
        return f"SIMT efficiency {_efficiency(before):.0%} to {_efficiency(after):.0%}"
