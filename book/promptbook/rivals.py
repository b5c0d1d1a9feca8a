"""Other ways to certify a classifier on the same features, sample and δ as the prompts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from promptbook.gaussian_head import certify_head, train_head
from promptlib import bounds
from promptlib.choices import choices_nats, required_choices
from promptlib.classifier import prompt_weights
from promptlib.features.sample import Features
from promptlib.models import Model

PARTS = 5  # a holdout bound keeps one of this many parts back
BETAS = (2.5, 4.0)  # either side of the weight-space chapter's best

ErrorRate = Callable[[Features], float]
"""A fixed classifier, known by its error on whatever examples it is given."""


class Rival(NamedTuple):
    """`bound` rests on `counted` examples. The test error only measures."""

    counted: int
    bound: float
    test_error: float


def split(train: Features) -> tuple[Features, Features]:
    """(to learn from, held out). The rows must be in random order, as `load_features` gives."""
    cut = len(train) - len(train) // PARTS
    return train[:cut], train[cut:]


def holdout(
    learn: Callable[[Features], ErrorRate],
    model: Model,
    train: Features,
    test: Features,
    delta: float,
) -> Rival:
    """Learn from most of `train`, and bound the result by the binomial tail on the rest.

    The classifier is fixed before the held-out examples are seen, so it costs no nats. A model
    that was tuned on this data set may have seen them, and still pays for that.
    """
    seen, held_out = split(train)
    error_on = learn(seen)
    errors = round(error_on(held_out) * len(held_out))
    owed = choices_nats(required_choices(model, train))
    return Rival(len(held_out), bounds.occam(errors, owed, len(held_out), delta), error_on(test))


def gaussian(
    model: Model, train: Features, test: Features, delta: float, betas: Sequence[float] = BETAS
) -> Rival:
    """A Gaussian head centred on the class names, with the β whose bound is lowest.

    The winner is certified again with new random numbers, since its first ones helped to pick it.
    """
    centre = prompt_weights("{}", model, train)
    owed = choices_nats(required_choices(model, train))
    head = min(
        (train_head(centre, train, beta, seed=0) for beta in betas),
        key=lambda h: certify_head(h, train, delta, choice_nats=owed, seed=1, trials=10**5).bound,
    )
    bound = certify_head(head, train, delta, choice_nats=owed, seed=2).bound
    return Rival(len(train), bound, head.sampled_error(test, repeats=20, seed=3))
