"""A weighted average of priors, whose KL term is nearly that of the best of them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.special import logsumexp

from promptlib.priors.base import NatsAfter, NotAProbability, Prior, WordNats


class MixturePrior(Prior):
    """For each class, draw one of `priors` by its weight, and then a prompt from it.

        P(text) = Σᵢ wᵢ · Pᵢ(text)

    So −ln P(text) is at most −ln Pᵢ(text) + ln(1/wᵢ), for every i.

    :param priors: the Pᵢ. If they agree on `start` or `alphabetical`, the mixture has that too.
    :param weights: the wᵢ, equal by default, and scaled to sum to 1. Fix them in advance.

    >>> parts = [pl.UniformPrior(["a"], start=s, max_words=0) for s in ("{}", "a photo of a {}")]
    >>> round(pl.MixturePrior(parts).nats({"cat": "cat"}), 2)
    0.69
    """

    def __init__(self, priors: Sequence[Prior], weights: Sequence[float] | None = None) -> None:
        self.priors = list(priors)
        if not self.priors or not all(isinstance(prior, Prior) for prior in self.priors):
            raise ValueError(f"A mixture takes a list of one or more priors, not {priors!r}.")
        self.weights = [1.0] * len(self.priors) if weights is None else list(map(float, weights))
        total = sum(self.weights)
        if len(self.weights) != len(self.priors) or not (
            min(self.weights) > 0 and total < math.inf
        ):
            raise ValueError(f"Give one positive, finite weight for each prior, not {weights!r}.")
        self._weight_nats = [math.log(total) - math.log(weight) for weight in self.weights]
        self.alphabetical = all(prior.alphabetical for prior in self.priors)
        if all(prior.start == self.priors[0].start for prior in self.priors):
            self.start = self.priors[0].start

    def prompt_nats(self, text: str, class_name: str) -> float:
        """−ln Σᵢ wᵢ · Pᵢ(text)."""
        terms, refusals = [], []
        for prior, weight_nats in zip(self.priors, self._weight_nats, strict=True):
            try:
                terms.append(weight_nats + prior.class_nats(text, class_name))
            except NotAProbability:
                raise
            except ValueError as error:
                refusals.append(str(error))
        if not terms:
            raise ValueError(f"No prior in the mixture has this prompt. {' '.join(refusals)}")
        with np.errstate(all="ignore"):
            return max(0.0, -float(logsumexp([-nats for nats in terms])))  # 0 can round below 0

    def word_nats(self, words: Sequence[str], device: torch.device) -> NatsAfter:
        """The same average, of the parts' values."""
        parts = [prior.word_nats(words, device) for prior in self.priors]
        weight_nats = torch.tensor(self._weight_nats, device=device)[:, None]
        impossible = torch.full((len(words),), math.inf, device=device)

        def mix(terms: list[torch.Tensor]) -> torch.Tensor:
            return -(-weight_nats - torch.stack(terms)).logsumexp(dim=0)

        def ask(part: NatsAfter, prompt: str, class_name: str) -> WordNats:
            try:
                return part(prompt, class_name)
            except NotAProbability:
                raise
            except ValueError:
                return WordNats.known(impossible)

        def after(prompt: str, class_name: str) -> WordNats:
            answers = [ask(part, prompt, class_name) for part in parts]
            estimate = mix([part.estimate for part in answers])
            return WordNats(estimate, lambda rows: mix([part.exact(rows) for part in answers]))

        return after

    def describe(self) -> str:
        pairs = zip(self.priors, self._weight_nats, strict=True)
        parts = (f"{math.exp(-nats):.3g} × ({prior.describe()})" for prior, nats in pairs)
        return f"a mixture of {' and '.join(parts)}"

    def settings(self) -> dict[str, Any]:
        parts = [prior.settings() for prior in self.priors]
        return {"kind": "mixture", "priors": parts, "weights": self.weights}
