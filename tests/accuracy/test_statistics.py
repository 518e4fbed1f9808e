"""The statistics and the sampling, against values worked by hand."""

import math
import random

import pytest

from accuracy.stats import cost_of_choice, knee, rank_correlation, ranks
from accuracy.sweeps import draw


def test_ties_share_their_mean_rank():
    assert ranks([30, 10, 20, 20, 5]) == [5, 2, 3.5, 3.5, 1]


def test_rank_correlation_without_ties_follows_the_textbook_formula():
    generator = random.Random(1)
    for size in (2, 3, 10, 60):
        order = generator.sample(range(size), size)
        squares = sum((place - rank) ** 2 for place, rank in enumerate(order))
        assert rank_correlation(range(size), [math.exp(rank) for rank in order]) == pytest.approx(
            1 - 6 * squares / (size * (size**2 - 1))
        )


def test_rank_correlation_with_ties():
    # The ranks are 1, 2.5, 2.5, 4 and 1, 2, 3, 4: a covariance of 4.5, and variances of 4.5 and 5.
    assert rank_correlation([1, 7, 7, 9], [1, 2, 3, 4]) == pytest.approx(math.sqrt(0.9))


@pytest.mark.parametrize("values", [[], [1], [2, 2, 2]])
def test_rank_correlation_needs_some_variation(values):
    assert math.isnan(rank_correlation(values, range(len(values))))


def test_the_choice_is_costed_by_published_times_and_a_tie_takes_the_worst():
    assert cost_of_choice([3, 1, 2], [10, 12, 40]) == pytest.approx(0.2)
    assert cost_of_choice([1, 1, 2], [10, 15, 40]) == pytest.approx(0.5)


def test_a_knee_is_halfway_between_the_plateaus():
    rising = {1: 30, 16: 30, 64: 230, 256: 230, 1024: 630}
    assert knee(rising, 1, 256) == pytest.approx(32)
    assert knee(rising, 64, 1024) == pytest.approx(512)
    assert knee({1: 900, 4: 700, 64: 100}, 1, 64) == pytest.approx(4 * 16 ** (1 / 3))
    assert math.isnan(knee(rising, 1, 16))


def test_a_sample_depends_on_its_seed_alone():
    variants = [str(number) for number in range(100)]
    # From: for n in $(seq 0 99); do echo $(printf 1:$n | sha256sum) $n; done | sort | head -3
    assert draw(variants, 1, 3) == draw(reversed(variants), 1, 3) == ["72", "30", "71"]
    assert draw(variants, 2, 3) != draw(variants, 1, 3)
