"""A sweep's switch for the read-only path: does the placer pick the side that was really faster?"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from accuracy.manifest import Entry
from accuracy.part import Report
from accuracy.points import USES, Outcome, Point, Result, RunError, succeeded
from accuracy.published import Published
from accuracy.stats import grouped
from accuracy.sweeps import Sweep, draw
from accuracy.tables import Table

LEAST_DIFFERENCE = 1.1  # Between the two published times, for a configuration to count.
LEAST_SAVING = 0.03  # Of the forecast, for the placer to move an array.
OPTIONS = ("--apply", "placement", "--max-waves", "1")


@dataclass(frozen=True)
class ForecastSpeedUp:
    """Of the read-only path over global memory. It is 1 on a GPU that has no such path."""

    array: str

    def __call__(self, outcome: Outcome) -> float:
        record = outcome.placement or {}
        array = {each["name"]: each for each in record.get("arrays", [])}.get(self.array, {})
        forecasts = array.get("legal", {})
        if not (array.get("read_only") and forecasts.get("global")):
            why = array.get("note") or record.get("left_alone") or "there is no such array"
            raise RunError(f"the placer made no forecast for {self.array}: {why}")
        return float(forecasts["global"] / (forecasts.get("read_only") or forecasts["global"]))


def _speed_ups_that_count(sweep: Sweep, gpu: Entry, parameter: str) -> dict[str, float]:
    """By the variant that has the switch off."""
    speed_ups = {}
    for off, row in sweep.rows.items():
        on = sweep.variant(row.cells | {parameter: "1"})
        if row.cells[parameter] == "0" and on in sweep.rows:
            speed_ups[off] = sweep.microseconds(gpu, off) / sweep.microseconds(gpu, on)
    return {
        off: ratio for off, ratio in speed_ups.items() if max(ratio, 1 / ratio) > LEAST_DIFFERENCE
    }


def _sample(variants: Collection[str], built: set[str], seed: int, size: int) -> list[str]:
    """Those of the sweep's own samples come first. They were drawn blind too."""
    return sorted(draw(variants, seed, len(variants)), key=lambda each: each not in built)[:size]


def _side(read_only: bool) -> str:
    return "read_only" if read_only else "global"


def _picks_read_only(result: Result) -> bool:
    return 1 / result.simulated <= 1 - LEAST_SAVING


def _score(hits: int, count: int) -> str:
    return f"{hits:,} of {count:,} ({hits / count:.0%})" if count else "-"


def _best_guess(speed_ups: Collection[float]) -> str:
    faster = sum(ratio > 1 for ratio in speed_ups)
    slower = len(speed_ups) - faster
    return f"{_side(faster > slower)}: {_score(max(faster, slower), len(speed_ups))}"


def _hit_rates(results: Sequence[Result], whole: Mapping[str, float]) -> list[str]:
    good = succeeded(results)
    hits = sum(_picks_read_only(result) == (result.point.published > 1) for result in good)
    return [
        str(len(results) - len(good)),
        str(sum(map(_picks_read_only, good))),
        _score(hits, len(good)),
        _best_guess([result.point.published for result in good]) if good else "-",
        _best_guess(whole.values()),
    ]


def _details(name: str, gpu: str, results: Sequence[Result]) -> Table:
    rows = [
        [
            each.point.label,
            *(_side(each.point.published > 1), _side(_picks_read_only(each))),
            *(f"{each.point.published:.3f}", f"{each.simulated:.3f}"),
        ]
        for each in sorted(succeeded(results), key=lambda each: each.point.published)
    ]
    header = ["Variant", "Faster", "Picked", "Published", "Forecast"]
    return Table(f"{name} on {gpu}: the speed-up of the read-only path", header, rows, 3)


class Switches:
    table = "sweep"

    def __init__(self) -> None:
        self._whole: dict[tuple[str, str], Mapping[str, float]] = {}  # By sweep and GPU.

    def read(self, entry: Entry, published: Published) -> list[Point]:
        sweep = Sweep(entry, published)
        if not sweep.has_switch:
            return []
        switch = entry.table("switch")
        parameter, use = switch.choice("parameter", sweep.parameters), switch.choice("use", USES)
        seed, size = switch.integer("seed"), switch.integer("size", 1)
        reading = ForecastSpeedUp(switch.text("array"))
        built, points = {point.label for point in sweep.points}, []
        for gpu in sweep.gpus:
            speed_ups = _speed_ups_that_count(sweep, gpu, parameter)
            for variant in _sample(speed_ups, built, seed, size):
                point = sweep.point(gpu, variant, use)
                runs = ((1.0, replace(point.runs[0][1], options=OPTIONS)),)
                ratio = speed_ups[variant]
                points.append(replace(point, published=ratio, unit="x", runs=runs, reading=reading))
                self._whole[sweep.name, point.gpu] = speed_ups
        return points

    def report(self, results: Sequence[Result]) -> Report:
        samples = grouped(results, lambda result: (result.point.group, result.point.gpu))
        header = ["Sweep", "GPU", "Failed", "Picks of read_only", "Placer right"]
        header += ["Best constant guess, sample", "Best constant guess, whole table"]
        rows = [[*key, *_hit_rates(some, self._whole[key])] for key, some in samples.items()]
        summary = Table("The read-only switch, where its sides differ by over 10%", header, rows, 2)
        return Report([summary], [_details(*key, some) for key, some in samples.items()])
