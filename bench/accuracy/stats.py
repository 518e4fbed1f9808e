"""The statistics of the tables. What is undefined is NaN."""

import math
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def mean(values: Sequence[float]) -> float:
    return statistics.fmean(values) if values else math.nan


def ranks(values: Sequence[float]) -> list[float]:
    """Rank from 1. Equal values share the mean of their ranks."""
    ordered = sorted(values)
    return [(bisect_left(ordered, v) + 1 + bisect_right(ordered, v)) / 2 for v in values]


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float:
    """Return Spearman's coefficient."""
    try:
        return statistics.correlation(ranks(first), ranks(second))
    except statistics.StatisticsError:
        return math.nan


def cost_of_choice(simulated: Sequence[float], published: Sequence[float]) -> float:
    """Return how much slower than the fastest the predicted fastest is. A tie takes the worst."""
    if not simulated:
        return math.nan
    best = min(simulated)
    chosen = max(real for time, real in zip(simulated, published, strict=True) if time == best)
    return chosen / min(published) - 1


def knee(curve: Mapping[float, float], start: float, end: float) -> float:
    """Return where a curve first gets halfway from its value at `start` to that at `end`.

    Between points, it is taken as straight on a logarithmic x axis.
    """
    if (
        start not in curve
        or end not in curve
        or math.isclose(curve[start], curve[end], rel_tol=0.05)
    ):
        return math.nan
    halfway = (curve[start] + curve[end]) / 2
    between = sorted((x, y) for x, y in curve.items() if start <= x <= end)
    for (x0, y0), (x1, y1) in pairwise(between):
        if y0 != y1 and min(y0, y1) <= halfway <= max(y0, y1):
            return x0 * math.pow(x1 / x0, (halfway - y0) / (y1 - y0))
    return math.nan
