"""What WPSaS is meant to reach. These were fixed before its parameters were chosen."""

from results.problem import split_by
from results.technique import Target
from results.wps.figures import (
    NO_FEEDBACK,
    Problems,
    halves,
    least_against_baselines,
    mean_figures,
    speed_up,
)

FERMI = "gtx480"
PAPER_SPEED_UP = 1.1
LEAST_OF_BEST = 0.97
MOST_GAIN_LEFT = 0.25


def _gains(problems: Problems) -> list[Target]:
    over_lrr, over_gto = (speed_up(problems, "wpsas", over) for over in ("lrr", "gto"))
    return [
        Target("10% above lrr", f"{over_lrr:.3f}x", over_lrr >= PAPER_SPEED_UP),
        Target("Ahead of gto", f"{over_gto:.3f}x", over_gto > 1),
        *(_feedback_gives_the_gain(problems, over) for over in ("lrr", "gto")),
    ]


def _feedback_gives_the_gain(problems: Problems, over: str) -> Target:
    on, off = (speed_up(problems, variant, over) for variant in ("wpsas", NO_FEEDBACK))
    return Target(
        f"No feedback, no gain over {over}",
        f"{on:.3f}x with, {off:.3f}x without",
        on > 1 and off - 1 <= MOST_GAIN_LEFT * (on - 1),
    )


def _on_every_gpu(problems: Problems) -> list[Target]:
    least, where = least_against_baselines(problems)
    lrr, wpsas = (mean_figures(problems, variant) for variant in ("lrr", "wpsas"))
    before, after = (each.conflict_cycles_per_instruction for each in (lrr, wpsas))
    return [
        Target(
            "None over 3% behind its best baseline",
            f"{least:.3f}x, {where}",
            least >= LEAST_OF_BEST,
        ),
        Target("Fewer conflicts than lrr", f"{before:.3f} to {after:.3f}", after < before),
        Target(
            "Less under-utilisation than lrr",
            f"{lrr.under_utilisation:.1%} to {wpsas.under_utilisation:.1%}",
            wpsas.under_utilisation < lrr.under_utilisation,
        ),
    ]


def targets(problems: Problems) -> list[Target]:
    """The tuning half is judged apart only when it is all that ran."""
    sets = halves(problems)
    if "all" in sets:
        del sets["tuning"]
    return [
        Target(f"{gpu}, {name}: {target.claim}", target.figure, target.met)
        for name, members in sets.items()
        for gpu, each in split_by(members, "gpu").items()
        for target in [*(_gains(each) if gpu == FERMI else []), *_on_every_gpu(each)]
    ]
