"""What a search minimises: the training errors, or the bound (structural risk minimisation)."""

import math
from typing import NamedTuple

import numpy as np
import torch

from promptlib import bounds
from promptlib.priors.base import NatsAfter, Prior, WordNats
from promptlib.search.candidates import Candidates
from promptlib.search.margins import Thresholds


class Penalty(NamedTuple):
    """For ranking words, the bound is linear in errors + `errors_per_nat` · nats."""

    nats: WordNats
    errors_per_nat: float


class Objective:
    """The training errors. A word is always appended."""

    def penalty(self, candidates: Candidates, prompt: str, name: str, errors: int) -> Penalty:
        """What each word adds to its errors in a ranking, when the prompts now make `errors`."""
        return Penalty(WordNats.known(torch.zeros_like(candidates.rows, dtype=torch.float32)), 0.0)

    def choose(self, name: str, counts: torch.Tensor, nats: torch.Tensor, now: int) -> int | None:
        """The best of n prompts for one class, or None to keep its present one.

        Each has its errors in `counts` and its −ln P in `nats`. The present one makes `now` errors.
        """
        return int(counts.cpu().numpy().argmin())

    def set_class(self, name: str, prompt: str) -> None:
        """Take note of a class's new prompt."""

    def kl_and_bound(self, errors: int) -> tuple[float, float] | tuple[None, None]:
        return None, None


class BoundObjective(Objective):
    """The bound under a prior. `choice_nats` is the Σ ln N that the certificate will add."""

    def __init__(
        self,
        prior: Prior,
        prompts: dict[str, str],
        m: int,
        delta: float,
        inequality: str,
        choice_nats: float,
    ) -> None:
        self.prior, self.m, self.delta, self.inequality = prior, m, delta, inequality
        self.choice_nats = choice_nats
        self.nats = {name: prior.class_nats(text, name) for name, text in prompts.items()}
        self._prepared: tuple[Candidates, NatsAfter] | None = None
        self.bound(0)  # refuses a bad δ or inequality before the search begins

    @property
    def kl(self) -> float:
        return self.choice_nats + math.fsum(self.nats.values())

    def bound(self, errors: int, extra_nats: float = 0.0) -> float:
        kl = max(self.kl + extra_nats, 0.0)
        return bounds.by_name(self.inequality, errors, kl, self.m, self.delta)

    def errors_per_nat(self, errors: int) -> float:
        """How many errors raise the bound as much as one nat does, from this many `errors`."""
        errors = min(errors, self.m // 2)  # near 1 the bound is flat in both directions
        per_nat = self.bound(errors, 1.0) - self.bound(errors)
        per_error = max(self.bound(errors + 1) - self.bound(errors), 1e-12)
        return max(per_nat / per_error, 1e-6)

    def weigh(self, thresholds: Thresholds) -> Thresholds:
        """Thresholds that count errors as `errors_per_nat` does. Here all mistakes count alike."""
        return thresholds

    def penalty(self, candidates: Candidates, prompt: str, name: str, errors: int) -> Penalty:
        if not self._prepared or self._prepared[0] is not candidates:
            device = candidates.rows.device
            self._prepared = candidates, self.prior.word_nats(candidates.words, device)
        return Penalty(self._prepared[1](prompt, name), self.errors_per_nat(errors))

    def choose(self, name: str, counts: torch.Tensor, nats: torch.Tensor, now: int) -> int | None:
        errors, extra = counts.cpu().numpy(), nats.cpu().double().numpy() - self.nats[name]
        best, lowest, least_extra = None, self.bound(now), math.inf
        # The bound grows with errors and with KL, so a word beaten on both needs no evaluation.
        for row in np.lexsort((extra, errors)).tolist():
            if extra[row] < least_extra:
                least_extra = extra[row]
                if (bound := self.bound(int(errors[row]), least_extra)) < lowest:
                    best, lowest = row, bound
        return best

    def set_class(self, name: str, prompt: str) -> None:
        self.nats[name] = self.prior.class_nats(prompt, name)

    def kl_and_bound(self, errors: int) -> tuple[float, float]:
        return self.kl, self.bound(errors)
