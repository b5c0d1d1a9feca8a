"""Certify that one set of prompts errs less than another."""

from collections.abc import Mapping
from dataclasses import dataclass

from promptlib import bounds
from promptlib._display import printable, round_up
from promptlib.certificate.assumptions import assumptions
from promptlib.certificate.card import confidence
from promptlib.certificate.certify import certify
from promptlib.certificate.claim import paired_counts
from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.priors import Prior
from promptlib.prompts import Prompts


@dataclass(frozen=True, repr=False)
class Comparison:
    """The claim that L(prompts) − L(reference) is at most `upper`, and what it rests on."""

    upper: float
    both: int
    only_new: int
    only_reference: int
    m: int
    kl: float
    delta: float
    assumptions: list[str]

    def __repr__(self) -> str:
        verdict = "shows" if self.upper < 0 else "does not show"
        lines = [
            f"True error minus the reference's: at most {round_up(self.upper)}, with "
            f"{confidence(self.delta)} confidence",
            f"This {verdict} that the prompts err less than the reference.",
            f"  Errors: {self.only_new:,} of the prompts alone, {self.only_reference:,} of the "
            f"reference alone, and {self.both:,} of both",
            f"  Examples, m: {self.m:,}",
            f"  KL: {self.kl:.1f} nats",
            "Assumptions",
            *(f"  - {text}" for text in self.assumptions),
        ]
        return "\n".join(map(printable, lines))


def compare(
    prompts: Prompts,
    reference: Prompts,
    model: Model,
    train: Features,
    prior: Prior,
    delta: float = 0.01,
    *,
    choices: Mapping[str, int] | None = None,
) -> Comparison:
    """Bound L(prompts) − L(reference), the difference of true errors, with confidence 1 − `delta`.

    The result's `upper` is the bound. If it is negative, the prompts are certified to err less. It
    is the formula of `bounds.paired` at γ = 1, without γB and with ε = (KL + ln(2√m/δ)) / m. The
    result also has `both`, `only_new`, `only_reference`, `m`, `kl`, `delta` and `assumptions`.
    This is a statement of its own: it and a certificate hold together with probability 1 − 2δ.

    :param prompts: as for `certify`. They may have been fitted to the sample.
    :param reference: prompts that were fixed before the sample was seen.
    :param model: the model that made the features.
    :param train: the sample.
    :param prior: P over `prompts`, fixed before the sample was seen.
    :param delta: the probability that the bound fails.
    :param choices: as for `certify`. If you picked the reference among N, pass {"reference": N}.

    >>> same = pl.compare("{}", "{}", model, train, pl.UniformPrior(model))
    >>> same.only_new, 0 < same.upper < 0.002
    (0, True)
    """
    if reference is None:
        raise TypeError('compare needs a reference, such as "a photo of a {}".')
    cert = certify(prompts, model, train, prior, delta, choices=choices, reference=reference)
    figures = *paired_counts(cert), cert.m, cert.kl, cert.delta
    upper = bounds.paired_difference(*paired_counts(cert), cert.kl, cert.m, cert.delta)
    return Comparison(upper, *figures, assumptions(cert))
