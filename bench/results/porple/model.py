"""How good the placer's parts are: its profile, its model and its searches."""

import math
import statistics
from collections.abc import Sequence

from accuracy.stats import rank_correlation
from accuracy.tables import Table
from results.porple.comparison import (
    Comparison,
    Comparisons,
    geometric_mean,
    least_speed_up,
    mean_speed_up,
    median_effort,
    summary_sets,
)
from results.porple.points import moves, placer_records
from results.technique import Target

# Each model's key in a `ranking`.
MODELS = {"paths": "cycles", "latency sum": "latency_sum"}


def _forecasts(comparison: Comparison, key: str) -> tuple[Sequence[float], Sequence[float]]:
    """Of the points that the first decision ranked: their forecasts, and their recorded cycles."""
    records = placer_records(comparison.variants["exhaustive"].launches)
    ranked = {
        moves(record["arrays"], point["memories"]): point[key]
        for record in [each for each in records if each["ranking"]][:1]
        for point in record["ranking"]
    }
    cycles = comparison.space.cycles
    known = [placement for placement in ranked if placement in cycles]
    return [ranked[each] for each in known], [cycles[each] for each in known]


def _correlation(comparison: Comparison, key: str) -> float:
    return rank_correlation(*_forecasts(comparison, key))


def _regret(comparison: Comparison, key: str) -> float:
    """The cycles of the model's first over the best. A tie takes the first listed, as the placer
    does, and with no ranking nothing moves."""
    forecasts, cycles = _forecasts(comparison, key)
    space = comparison.space
    chosen = cycles[forecasts.index(min(forecasts))] if forecasts else space.cycles[()]
    return chosen / space.cycles[space.best]


def _ranking_cells(members: Comparisons, key: str) -> list[str]:
    correlations = [_correlation(each, key) for each in members.values()]
    defined = [value for value in correlations if not math.isnan(value)]
    return [
        f"{statistics.fmean(defined):.2f}" if defined else "-",
        str(len(correlations) - len(defined)),
        f"{geometric_mean(members, lambda each: _regret(each, key)):.3f}",
        f"{max(_regret(each, key) for each in members.values()):.3f}",
    ]


def ranking_table(comparisons: Comparisons) -> Table:
    lines = [
        [name, model, *_ranking_cells(members, key)]
        for name, members in summary_sets(comparisons).items()
        for model, key in MODELS.items()
    ]
    header = ["Problems", "Model", "Mean rank correlation", "Not ranked"]
    header += ["Its first over best: mean", "Worst"]
    return Table("How the models rank the recorded points", header, lines, 2)


def _against_porple(comparisons: Comparisons, variant: str, title: str, keys: list[str]) -> Table:
    def medians(members: Comparisons, key: str) -> list[str]:
        return [f"{median_effort(members, name, key):,}" for name in ("porple", variant)]

    def alike(members: Comparisons) -> int:
        return sum(
            each.placements(variant) == each.placements("porple") for each in members.values()
        )

    lines = [
        [
            name,
            *(cell for key in keys for cell in medians(members, key)),
            f"{alike(members)} of {len(members)}",
            f"{mean_speed_up(members, 'porple', over=variant):.3f}",
            f"{least_speed_up(members, 'porple', over=variant)[0]:.3f}",
        ]
        for name, members in summary_sets(comparisons).items()
    ]
    costs = [cell for key in keys for cell in (f"Median {key.replace('_', ' ')}: porple", variant)]
    header = ["Problems", *costs, "Same decision", f"porple's speed over {variant}", "Least"]
    return Table(title, header, lines, 1)


def profile_table(comparisons: Comparisons) -> Table:
    title = "Active profiling against full profiling"
    return _against_porple(comparisons, "full-profile", title, ["probe_cycles", "logged_accesses"])


def greedy_table(comparisons: Comparisons) -> Table:
    title = "Branch and bound against greedy search"
    return _against_porple(comparisons, "greedy", title, ["search_nodes"])


def exact_search_target(comparisons: Comparisons) -> Target:
    def forecast(comparison: Comparison, variant: str) -> float:
        first = placer_records(comparison.variants[variant].launches)[0]
        return float(first["searched_cycles"])

    equal = sum(
        math.isclose(forecast(each, "porple"), forecast(each, "exhaustive"), rel_tol=1e-6)
        for each in comparisons.values()
    )
    claim = "Branch and bound finds the forecast that exhaustive search does"
    return Target(claim, f"{equal} of {len(comparisons)}", equal == len(comparisons))
