"""A smoothed count of errors, which also rewards a word for bringing a mistake closer to right.

It is the expected number of errors if each label is drawn from softmax(scores / τ), and it tends to
the true count as τ → 0.
"""

import torch

from promptlib.search.margins import Margins, Thresholds, tile_rows

LEAST_WEIGHT = 0.01  # an example with a lower weight is left out


def smoothed_thresholds(margins: Margins, k: int, temperature: float) -> Thresholds:
    """Class k's thresholds at the temperature τ.

    With Z = τ · ln Σ exp(score / τ) over the other classes, an example of class k is wrong with
    probability sigmoid((Z − its score for k) / τ). Any other example is given to k with probability
    sigmoid((its score for k − Z) / τ), and its weight is the chance that it is right without k.
    """
    totals, chances = [], []
    size = tile_rows(len(margins.weights), margins.weights.device)
    for vectors, labels in zip(
        margins.vectors.split(size), margins.labels.split(size), strict=True
    ):
        logits = vectors @ margins.weights.T / temperature
        logits[:, k] = -torch.inf
        totals.append(logits.logsumexp(dim=1))
        chances.append((logits.gather(1, labels[:, None])[:, 0] - totals[-1]).exp())
    of_k = margins.labels == k
    example_weights = torch.cat(chances).masked_fill_(of_k, 1.0)
    rows = (example_weights >= LEAST_WEIGHT).nonzero()[:, 0]
    signs = torch.where(of_k, 1.0, -1.0)[rows]
    values = signs * temperature * torch.cat(totals)[rows]
    return Thresholds(margins.vectors, rows, signs, values, example_weights[rows], temperature)


def smoothed_errors(thresholds: Thresholds, weights: torch.Tensor) -> torch.Tensor:
    """The smoothed errors (c,) for each row of `weights` (c, d), up to a constant."""
    if not thresholds.temperature:
        return thresholds.errors(weights)
    total, done = weights.new_zeros(len(weights)), 0
    for vectors, values in thresholds.tiles(len(weights)):
        wrong = (values - weights @ vectors.T).div_(thresholds.temperature).sigmoid_()
        total += wrong @ thresholds.example_weights[done : done + len(values)]
        done += len(values)
    return total
