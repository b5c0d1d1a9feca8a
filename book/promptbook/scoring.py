"""Mistakes from scores, for classifiers that are not one set of prompts."""

import numpy as np

from promptlib.classifier import is_mistake


def wrong_answers(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Scores (m, ..., K) and labels (m,) → mistakes (m, ...), by the library's rule for ties."""
    own = np.take_along_axis(scores, labels.reshape(-1, *[1] * (scores.ndim - 1)), axis=-1)
    return is_mistake(own - scores).sum(axis=-1) > 1  # the true class always ties with itself
