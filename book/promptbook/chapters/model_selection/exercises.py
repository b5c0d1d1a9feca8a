"""Checkers for the chapter on model selection."""

from math import log

import promptlib as pl
from promptbook.checker import Exercise

_ONE_CLASS = log(4) + 2 * log(32)

candidate_kl = Exercise(
    solution=10 * _ONE_CLASS + log(4) + log(2),
    mistakes={
        "The template and the backbone were chosen too, and each costs ln N.": 10 * _ONE_CLASS,
        "One template and one backbone serve all classes, so pay for them once.": (
            10 * (_ONE_CLASS + log(4) + log(2))
        ),
        "That pays for one class's words. There are ten classes.": _ONE_CLASS + log(4) + log(2),
        "From 0 to 3 words is four possible lengths, not three.": (
            10 * (log(3) + 2 * log(32)) + log(4) + log(2)
        ),
        "The choice of backbone is missing: add ln 2.": 10 * _ONE_CLASS + log(4),
    },
    nudge="Each class pays for a length and two words. Then add ln N for each shared choice.",
)

rank_and_regret = Exercise(
    solution=(0.9, 0.06),
    mistakes={
        "Regret compares two test errors. You compared a bound with a test error.": (0.9, 0.04),
        "The rule picks the lowest bound, and that is not the lowest test error.": (0.9, 0.0),
        "Swapping two neighbours moves both of them, so Σd² is 2.": (0.95, 0.06),
        "Give the rank correlation first and the regret second.": (0.06, 0.9),
    },
    nudge="Rank each row from 1 to 5 for ρ. For the regret, see which candidate the bound picks.",
)


def _errors_to_save(k: int, kl: float, extra: float, m: int) -> int:
    target = pl.bounds.occam(k, kl, m, 0.01)
    return next(s for s in range(k + 1) if pl.bounds.occam(k - s, kl + extra, m, 0.01) < target)


break_even = Exercise(
    solution=_errors_to_save,
    mistakes={
        "That is how many errors may remain. Return how many must go.": (
            lambda k, kl, extra, m: k - _errors_to_save(k, kl, extra, m)
        ),
        "One short: with that saving the new bound is still the higher.": (
            lambda k, kl, extra, m: _errors_to_save(k, kl, extra, m) - 1
        ),
        "The longer prompts cost kl + extra, and you charged them extra alone.": (
            lambda k, kl, extra, m: _errors_to_save(k, kl, extra - kl, m)
        ),
    },
    nudge="Try savings of 0, 1, 2, … until occam(k − saved, kl + extra, m, 0.01) is the lower.",
    cases=[(100, 20.0, 35.0, 400), (250, 20.0, 35.0, 1000), (60, 5.0, 10.0, 2000)],
)
