"""Published figures. None of them is computed here, apart from a change of inequality."""

import math
from typing import NamedTuple

import promptlib as pl

# CIFAR-10 with CLIP: the talk's bound, m and δ, and the errors in its first author's post.
BOUND, TRAIN_ERROR, TEST_ERROR, M, DELTA = 0.059, 0.023, 0.028, 50_000, 0.01
# The KL term that they imply: `mcallester`, solved for KL.
KL = 2 * (M - 1) * (BOUND - TRAIN_ERROR) ** 2 - math.log(M / DELTA)
# CIFAR-100 with CLIP, as read off a plot in that post.
CIFAR100_BOUND = 0.25


class Earlier(NamedTuple):
    """Bounds on a network's weights, by data set. A `starred` one fits its prior on data."""

    source: str
    pretrained: bool
    starred: bool
    bounds: dict[str, float]


EARLIER = (
    Earlier("Lotfi et al. 2022", False, False, {"cifar10": 0.582, "cifar100": 0.946}),
    Earlier("Lotfi et al. 2022", True, False, {"cifar10": 0.351, "cifar100": 0.813}),
    Earlier("Dziugaite et al. 2021", False, True, {"cifar10": 0.230}),
    Earlier("Lotfi et al. 2022", False, True, {"cifar10": 0.166}),
)


def talk_bound(inequality: str) -> float:
    """What `inequality` makes of the talk's CIFAR-10 training error and KL term."""
    return pl.bounds.by_name(inequality, round(TRAIN_ERROR * M), KL, M, DELTA)


def lowest_earlier(*, starred: bool) -> dict[str, float]:
    """{data set: the lowest earlier bound of that kind, with or without pretraining}."""
    lowest: dict[str, float] = {}
    for row in EARLIER:
        if row.starred == starred:
            lowest |= {d: min(bound, lowest.get(d, 1.0)) for d, bound in row.bounds.items()}
    return lowest
