"""What a certificate claims, and the bounds that follow from the same counts."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from promptlib import bounds


class ClassBounds(NamedTuple):
    by_class: dict[str, float]
    balanced: float


class PairedCounts(NamedTuple):
    """How many examples both classifiers get wrong, and how many only one of them does."""

    both: int
    only_new: int
    only_reference: int


@dataclass(frozen=True, repr=False)
class Claim:
    prompts: dict[str, Any]  # for each class a text, or a list of texts
    errors: int
    m: int
    kl: float  # nats: −ln P(prompts), plus ln N for each choice
    delta: float
    inequality: str
    bound: float  # at most 1
    choices: dict[str, int]  # {what was chosen after seeing the sample: among how many}
    prior: dict[str, Any]
    model: dict[str, Any]  # its name and revision, and a combined model's weight
    data: dict[str, Any]
    by_class: dict[str, tuple[int, int]] = field(default_factory=dict)  # (errors, examples)
    # Only for the paired bound: the reference's "prompts", its "errors", and how many of those
    # examples "both" get wrong.
    reference: dict[str, Any] | None = None

    @property
    def train_error(self) -> float:
        """The share of the m examples that are misclassified."""
        return self.errors / self.m

    @property
    def vacuous(self) -> bool:
        """Whether the bound is no better than guessing among the K classes, which errs 1 − 1/K."""
        return self.bound >= 1 - 1 / len(self.prompts)

    def class_bounds(self) -> ClassBounds:
        """Bounds on each class's true error and on their mean, the balanced error.

        All K + 1 hold together with probability 1 − δ. That is a statement of its own: together
        with `bound` they hold with probability 1 − 2δ. Class k gets `occam` on its mₖ examples at
        δ / 2K. With q the mean of the classes' error rates, the balanced error is at most the
        largest p with kl(q‖p) ≤ (KL + ln(2/δ)) / (K · min mₖ), and at most the bounds' mean.

        >>> by_class, balanced = pl.certify_fixed("{}", model, train).class_bounds()
        >>> min(by_class.values()) < balanced < max(by_class.values())
        True
        """
        if not self.by_class:
            raise ValueError("This file has no counts by class. Use the result of verify(path).")
        classes = len(self.by_class)
        level = self.delta / (2 * classes)
        each = {
            name: bounds.occam(errors, self.kl, m, level) if m else 1.0
            for name, (errors, m) in self.by_class.items()
        }
        balanced = sum(each.values()) / classes
        if smallest := min(m for _, m in self.by_class.values()):
            q = sum(errors / m for errors, m in self.by_class.values()) / classes
            budget = (self.kl + math.log(2 / self.delta)) / (classes * smallest)
            balanced = min(balanced, bounds.kl_inverse(q, budget))
        return ClassBounds(each, balanced)


def paired_counts(claim: Claim) -> PairedCounts:
    assert claim.reference is not None
    both = claim.reference["both"]
    return PairedCounts(both, claim.errors - both, claim.reference["errors"] - both)


def implied_bound(claim: Claim) -> float:
    """The bound that follows from the claim's other fields."""
    sample = claim.kl, claim.m, claim.delta
    if claim.reference is None:
        return min(1.0, bounds.by_name(claim.inequality, claim.errors, *sample))
    # Any of the choices may have changed the reference, so its own bound adds them all.
    nats = math.fsum(map(math.log, claim.choices.values()))
    return bounds.paired(*paired_counts(claim), *sample, reference_kl=min(nats, claim.kl))
