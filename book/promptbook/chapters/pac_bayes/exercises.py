"""Checkers for the chapter on PAC-Bayes."""

import math

import numpy as np
from scipy.special import rel_entr
from scipy.stats import binom

import promptlib as pl
from promptbook.checker import Exercise

sample_size = Exercise(
    solution=math.ceil(math.log(10**6 / 0.01) / (2 * 0.05**2)),
    mistakes={
        "That is enough for one hypothesis. Each of the million gets only δ/N.": 922,
        "You used logarithms to base 10. The bound needs natural ones.": 1600,
        "The denominator under the root is 2m, not m.": 7369,
        "Square the gap when you solve for m.": 184.5,
    },
    nudge="Set sqrt((ln N + ln(1/δ)) / 2m) equal to 0.05 and solve for m.",
)

_ONE_FAILS = float(binom.cdf(37, 100, 0.5))

winner_fails = Exercise(
    solution=1 - (1 - _ONE_FAILS) ** 100,
    mistakes={
        "That is the chance for one guesser. The winner fails if any of them does.": _ONE_FAILS,
        "That is the union bound, which counts overlaps twice. Use independence.": 100 * _ONE_FAILS,
        "That is the chance that nobody fails.": (1 - _ONE_FAILS) ** 100,
        "With 38 errors the bound is just above 0.5, so it still holds.": (
            1 - float(binom.sf(38, 100, 0.5)) ** 100
        ),
    },
    nudge="Find the most errors at which the bound is below 0.5, then use binom.cdf.",
)

kl_divergence = Exercise(
    solution=lambda q, p: rel_entr(q, p).sum(),
    mistakes={
        "That is KL(P‖Q). The average is taken under Q.": lambda q, p: rel_entr(p, q).sum(),
        "That is in bits. Use natural logarithms.": lambda q, p: rel_entr(q, p).sum() / math.log(2),
        "That is the cross-entropy. The ratio Q/P belongs inside the logarithm.": (
            lambda q, p: -(q * np.log(p)).sum()
        ),
    },
    nudge="Sum Q ln(Q/P) over the hypotheses with Q > 0 only, since 0 · ln 0 gives NaN in NumPy.",
    cases=[
        (np.array([0.7, 0.2, 0.1]), np.array([0.2, 0.3, 0.5])),
        (np.array([0.0, 1.0, 0.0]), np.array([0.5, 0.125, 0.375])),
        (np.array([0.5, 0.5, 0.0, 0.0]), np.full(4, 0.25)),
    ],
)

no_errors = Exercise(
    solution=1 - (0.01 * math.exp(-20)) ** (1 / 1000),
    mistakes={
        "You left out the 20 nats.": 1 - 0.01 ** (1 / 1000),
        "You left out δ.": 1 - math.exp(-20 / 1000),
        "That is the first-order approximation. Solve the equation exactly.": (
            (20 + math.log(100)) / 1000
        ),
        "That is mcallester. The binomial tail gives far less.": (
            pl.bounds.mcallester(0, 20, 1000, 0.01)
        ),
    },
    nudge="With no errors the binomial CDF is (1 − p)^m. Set it equal to δ·e^(−KL).",
)
