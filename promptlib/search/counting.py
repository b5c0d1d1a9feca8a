"""Three ways to find the words worth choosing from, and count their training errors in float32.

Each returns rows (n,) of the vocabulary, rising so that a tie goes to the first word, and their
errors (n,). None reads a value back from the device, so a GPU never waits.
"""

from collections.abc import Callable
from functools import partial

import torch

from promptlib._runtime import half_precision
from promptlib.search.candidates import Candidates
from promptlib.search.margins import Thresholds
from promptlib.search.objective import Penalty
from promptlib.search.screen import Screen, screen_size

RECOUNTED = 192

Counts = tuple[torch.Tensor, torch.Tensor]
CountErrors = Callable[[Candidates, str, Thresholds, Penalty], Counts]


def count_all(candidates: Candidates, prompt: str, thresholds: Thresholds, _: Penalty) -> Counts:
    """Every word, as Algorithm 1 is published."""
    errors = torch.empty_like(candidates.rows)
    for rows, weights in candidates.encode_all(prompt):
        errors[rows] = thresholds.errors(weights)
    return candidates.rows, errors


def count_all_in_half_precision(
    candidates: Candidates, prompt: str, thresholds: Thresholds, penalty: Penalty
) -> Counts:
    """Every word in half precision, and then the best of them again in float32."""
    penalties = penalty.errors_per_nat * penalty.nats.exact(candidates.rows)
    with half_precision(candidates.rows.device):
        _, rough = count_all(candidates, prompt, thresholds, penalty)
    rows = (rough + penalties).argsort(stable=True)[:RECOUNTED].sort().values
    return rows, thresholds.errors(candidates.encode(prompt, rows))


def count_shortlist(
    screen: Screen, candidates: Candidates, prompt: str, thresholds: Thresholds, penalty: Penalty
) -> Counts:
    """Only the words whose estimated errors are lowest."""
    encode = partial(candidates.encode, prompt)
    penalties = penalty.errors_per_nat * penalty.nats.estimate
    size = screen_size(candidates.model).shortlist
    rows = screen.shortlist(encode, thresholds, penalties, size).sort().values
    return rows, thresholds.errors(encode(rows))


def way_to_count(device: torch.device, screened: Candidates | None) -> CountErrors:
    """The fastest of the three. `screened` is the vocabulary, if it may be screened."""
    if screened and len(screened.words) > 2 * screen_size(screened.model).shortlist:
        return partial(count_shortlist, Screen(screened))
    return count_all_in_half_precision if device.type == "cuda" else count_all
