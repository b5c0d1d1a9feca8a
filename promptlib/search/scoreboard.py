"""Count training errors when one class's prompt changes and the others stay."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from promptlib.features.sample import Features

TIE = 1e-6  # equal scores can differ by this much after float32 arithmetic


def tile_rows(columns: int, device: torch.device) -> int:
    """How many rows of a score matrix to hold at once: 4 MB on a CPU, 256 MB on a GPU."""
    return max(1, (2**20 if device.type == "cpu" else 2**26) // max(1, columns))


@dataclass(frozen=True)
class Contest:
    """With class k's weights w free, an example x is right exactly when sign · x · w > bar.

    An example of class k must beat its best rival. Any other must keep its own score above k's,
    which is the same test with both sides negated.

    With a `softness` τ, it instead loses stake · sigmoid((bar − sign · x · w) / τ).
    """

    all_vectors: torch.Tensor  # (m, d), shared with the sample and never copied whole
    rows: torch.Tensor  # (n,), the examples that can flip; the others are wrong whatever w is
    signs: torch.Tensor  # (n,)
    bars: torch.Tensor  # (n,), ∞ for a hopeless example that was left among the rows
    stakes: torch.Tensor  # (n,), all 1 unless the contest is soft
    softness: float = 0.0

    def at(self, places: torch.Tensor | slice) -> tuple[torch.Tensor, torch.Tensor]:
        """The signed vectors and the bars at some of the n places."""
        vectors = self.all_vectors.index_select(0, self.rows[places])
        return vectors.mul_(self.signs[places, None]), self.bars[places]

    def tiles(self, columns: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """`at` for all places, in pieces that are small enough to score `columns` candidates."""
        size = tile_rows(max(columns, self.all_vectors.shape[1]), self.rows.device)
        return (self.at(slice(i, i + size)) for i in range(0, max(1, len(self.rows)), size))

    def errors(self, weights: torch.Tensor) -> torch.Tensor:
        """The training errors for each row of `weights` (c, d), as (c,) integers."""
        counts = self.rows.new_full((len(weights),), len(self.all_vectors) - len(self.rows))
        for vectors, bars in self.tiles(len(weights)):
            wrong = (vectors @ weights.T).le_(bars[:, None])
            counts += wrong.sum(dim=0, dtype=torch.float32).long()
        return counts


class Scoreboard:
    """Each example's own score and best rival score: 3m numbers, never the whole m × K table."""

    def __init__(self, features: Features, weights: torch.Tensor) -> None:
        self.weights = weights.clone()
        self.vectors = features.vectors.to(weights.device)
        self.labels = features.labels.to(weights.device)
        self.own = weights.new_empty(len(features))
        self.rival = weights.new_empty(len(features))
        self.rival_class = torch.empty_like(self.labels)
        self._rescore(torch.arange(len(features), device=weights.device))

    def errors(self) -> torch.Tensor:
        return (self.own <= self.rival + TIE).sum()

    def withdraw(self, k: int) -> Contest:
        """Take class k out of the race, and return what its next weights are up against."""
        self._rescore(_rows_where(self.rival_class == k), without=k)
        of_k = self.labels == k
        can_flip = of_k | (self.own > self.rival + TIE)
        bars = torch.where(of_k, self.rival, torch.where(can_flip, -self.own, torch.inf)) + TIE
        rows = _rows_where(can_flip)
        signs = torch.where(of_k, 1.0, -1.0)[rows]
        return Contest(self.vectors, rows, signs, bars[rows], torch.ones_like(signs))

    def enter(self, k: int, weights: torch.Tensor) -> None:
        """Put the withdrawn class k back, with these weights (d,)."""
        self.weights[k] = weights
        scores, of_k = self.vectors @ weights, self.labels == k
        self.own = torch.where(of_k, scores, self.own)
        overtakes = ~of_k & (scores > self.rival)
        self.rival = torch.where(overtakes, scores, self.rival)
        self.rival_class.masked_fill_(overtakes, k)

    def _rescore(self, rows: torch.Tensor, without: int | None = None) -> None:
        for tile in rows.split(tile_rows(max(self.weights.shape), rows.device)):
            scores, labels = self.vectors[tile] @ self.weights.T, self.labels[tile, None]
            self.own[tile] = scores.gather(1, labels)[:, 0]
            scores.scatter_(1, labels, -torch.inf)
            if without is not None:
                scores[:, without].fill_(-torch.inf)
            self.rival[tile], self.rival_class[tile] = scores.max(dim=1)


def _rows_where(mask: torch.Tensor) -> torch.Tensor:
    """The rows in `mask`. On a GPU, all rows: the extra work costs less than stopping to count."""
    return mask.nonzero()[:, 0] if mask.is_cpu else torch.arange(len(mask), device=mask.device)
