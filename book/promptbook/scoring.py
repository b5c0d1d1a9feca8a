"""Count the mistakes of many classifiers quickly. Certificates use `pl.certify` instead."""

from collections.abc import Sequence

import numpy as np
import torch

import promptlib as pl
from promptlib._runtime import full_precision
from promptlib.classifier import is_mistake
from promptlib.search.candidates import Candidates


@full_precision()
def text_vectors(texts: Sequence[str], model: pl.Model) -> torch.Tensor:
    """The n texts' unit vectors: (n, d), float64, on the CPU. Equal texts get equal rows.

    They are encoded as one batch, through the search's cache. So a count can differ from that of
    `pl.certify`, but only on an example within rounding of a tie.
    """
    different, rows = np.unique(texts, return_inverse=True)
    candidates = Candidates(model, different.tolist())
    return candidates.encode("", candidates.rows).cpu().double()[rows]


def wrong_answers(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Scores (m, ..., K) and labels (m,) → mistakes (m, ...), by the library's rule for ties."""
    own = np.take_along_axis(scores, labels.reshape(-1, *[1] * (scores.ndim - 1)), axis=-1)
    return is_mistake(own - scores).sum(axis=-1) > 1  # the true class always ties with itself
