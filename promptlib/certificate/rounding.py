"""How far an honest certificate may be from its recomputation on another machine."""

import math

import torch

from promptlib.classifier import is_mistake, margins
from promptlib.features.sample import Features

# How far float32 networks may differ between two machines.
SCORE_ROUNDING = 2e-6
NATS_ROUNDING_PER_TEXT = 1e-3
ENTRIES_ROUNDED_OTHERWISE = 8  # int8 entries of one image that is embedded again


def plausible_errors(weights: torch.Tensor, features: Features, embedded_again: bool) -> range:
    """The error counts that another machine could have found for the classifier `weights` (K, d).

    An example is in doubt if rounding could change the sign of its margin. One int8 step is 1/127
    of a row's largest entry, and moves a margin by at most that times the widest difference between
    two classes' weights. Rounding favours neither side, so n doubts move the count by under 3√n.
    """
    gaps = margins(weights, features)
    slack = torch.full_like(gaps, SCORE_ROUNDING)
    if embedded_again:
        steps = features.vectors.norm(torch.inf, dim=1) / 127
        widest = (weights.amax(dim=0) - weights.amin(dim=0)).max()
        slack += ENTRIES_ROUNDED_OTHERWISE * steps * widest
    wrong = is_mistake(gaps)
    in_doubt = (gaps.abs() <= slack) & ~is_mistake(gaps.abs())  # equal prompts tie on every machine
    drift = math.ceil(3 * math.sqrt(in_doubt.sum()))
    fewer, more = (min(drift, int((in_doubt & side).sum())) for side in (wrong, ~wrong))
    return range(int(wrong.sum()) - fewer, int(wrong.sum()) + more + 1)
