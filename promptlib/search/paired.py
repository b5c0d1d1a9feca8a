"""The paired bound as the objective of a search.

That bound rises more for a new mistake than for one that the reference makes too. Words are
therefore ranked by a linear approximation, in which the two kinds of mistake have different costs.
"""

import math

import torch

from promptlib import bounds
from promptlib.priors import Prior
from promptlib.search.candidates import Candidates
from promptlib.search.counting import CountErrors, Counts
from promptlib.search.margins import Margins, Thresholds
from promptlib.search.objective import BoundObjective, Penalty

NEW_MISTAKE = 100  # its cost. Costs are whole numbers, so that sums of them are exact.
FINALISTS = 16  # words in a step of greedy search whose bound is computed exactly


class PairedObjective(BoundObjective):
    """`bounds.paired` for the prompts that `margins` describes, now and after each `set_class`.

    `reference_wrong` is (m,) booleans: which examples the reference gets wrong.
    """

    def __init__(
        self,
        prior: Prior,
        prompts: dict[str, str],
        delta: float,
        choice_nats: float,
        margins: Margins,
        reference_wrong: torch.Tensor,
    ) -> None:
        self.margins, self.reference_wrong = margins, reference_wrong.to(margins.own.device)
        self.reference_errors = int(reference_wrong.sum())
        self._finalists: list[int] = []  # for each, how many of its mistakes are new
        self._recount()
        super().__init__(prior, prompts, len(reference_wrong), delta, bounds.PAIRED, choice_nats)

    def bound(self, errors: int, extra_nats: float = 0.0) -> float:
        """The bound of the present prompts. A total of `errors` does not decide it."""
        return self._paired(self.both, self.only_new, extra_nats)

    def errors_per_nat(self, errors: int) -> float:
        return self._costs()[1]

    def weigh(self, thresholds: Thresholds) -> Thresholds:
        costs = torch.where(self.reference_wrong, self._costs()[0], NEW_MISTAKE)
        return thresholds.with_costs(costs.int())

    def count_finalists(
        self,
        count_errors: CountErrors,
        candidates: Candidates,
        prompt: str,
        thresholds: Thresholds,
        penalty: Penalty,
    ) -> Counts:
        """Rank words with `count_errors` and the costs, then count both kinds for the best few."""
        rows, costs = count_errors(candidates, prompt, self.weigh(thresholds), penalty)
        ranking = (costs + penalty.errors_per_nat * penalty.nats.exact(rows)).argsort(stable=True)
        rows = rows[ranking[:FINALISTS]].sort().values
        weights = candidates.encode(prompt, rows)
        only_new = thresholds.with_costs((~self.reference_wrong).int())
        self._finalists = only_new.errors(weights).tolist()
        return rows, thresholds.errors(weights)

    def choose(self, name: str, counts: torch.Tensor, nats: torch.Tensor, now: int) -> int | None:
        """The best of the words that `count_finalists` has just returned."""
        finalists = zip(counts.tolist(), self._finalists, nats.tolist(), strict=True)
        found = [
            self._paired(errors - only_new, only_new, after - self.nats[name])
            for errors, only_new, after in finalists
        ]
        return found.index(min(found)) if min(found) < self.bound(now) else None

    def set_class(self, name: str, prompt: str) -> None:
        super().set_class(name, prompt)
        self._recount()

    def _recount(self) -> None:
        wrong = self.margins.mistakes()
        self.both = int((wrong & self.reference_wrong).sum())
        self.only_new = int(wrong.sum()) - self.both

    def _paired(self, both: int, only_new: int, extra_nats: float = 0.0) -> float:
        kl = self.kl + extra_nats if math.isfinite(extra_nats) else math.inf
        counts = both, only_new, self.reference_errors - both
        kl = max(kl, self.choice_nats)  # a word's nats are in float32
        return bounds.paired(*counts, kl, self.m, self.delta, reference_kl=self.choice_nats)

    def _costs(self) -> tuple[int, float]:
        """The costs of a shared mistake and of a nat, from how much each raises the bound."""
        right = self.m - self.reference_errors
        # Near 1 the bound is flat in all directions.
        both, only_new = min(self.both, self.m // 2), min(self.only_new, right // 2)
        here = self._paired(both, only_new)
        per_new = self._paired(both, min(only_new + 1, right)) - here
        if per_new < 1e-12:  # the bound is 1, or the reference is always wrong
            return NEW_MISTAKE, NEW_MISTAKE
        per_shared = here - self._paired(both - 1, only_new) if both else per_new
        per_nat = self._paired(both, only_new, 1.0) - here
        shared = min(max(round(NEW_MISTAKE * per_shared / per_new), 1), NEW_MISTAKE)
        return shared, NEW_MISTAKE * max(per_nat / per_new, 1e-6)
