"""Prompts as a linear classifier: one string a class, and the highest dot product wins."""

import warnings
from typing import Any

import torch

from promptlib.features.sample import ROWS_AT_ONCE, Features
from promptlib.models import Model
from promptlib.models.base import SkipsText
from promptlib.prompts import Prompts, align_prompts, naming_class

TIE = 1e-12  # equal scores can differ by this much after a float64 matrix product


def prompt_weights(prompts: Prompts, model: Model, features: Features) -> torch.Tensor:
    """The classifier's (K, d) weights, in float64 on the CPU."""
    features.check_model(model)
    rows, unread = [], {}
    # One at a time: in a batch, rounding depends on the neighbours and could split a true tie.
    for name, text in align_prompts(prompts, features.class_names).items():
        with naming_class(name):
            rows.append(model.encode_text([text]))
        if isinstance(model, SkipsText) and (pieces := model.unread(text)):
            unread[name] = pieces
    if unread:
        warnings.warn(
            f"{model.name} has no tokens for these parts of the prompts, so their meaning is "
            f"lost: {unread}. Reword them, best in English.",
            stacklevel=2,
        )
    weights = torch.cat(rows).cpu().double()
    if not weights.isfinite().all():
        raise ValueError(f"The model {model.name} encoded a prompt as NaN or infinity.")
    return weights


def margins(weights: torch.Tensor, features: Features) -> torch.Tensor:
    """For each example, its own class's score minus the best other score: (m,), float64."""
    parts = []
    chunks = features.vectors.split(ROWS_AT_ONCE), features.labels[:, None].split(ROWS_AT_ONCE)
    for vectors, labels in zip(*chunks, strict=True):
        scores = vectors.double() @ weights.T
        rivals = scores.scatter(1, labels, -torch.inf).amax(dim=1)
        parts.append(scores.gather(1, labels)[:, 0] - rivals)
    joined = torch.cat(parts)
    if joined.isnan().any():
        raise ValueError("The features hold NaN, so errors cannot be counted.")
    return joined


def is_mistake(margin: Any, tolerance: float = TIE) -> Any:
    """Whether each margin, in an array or a tensor, counts as an error. A tie does."""
    return margin <= tolerance


def scores(prompts: Prompts, model: Model, features: Features) -> torch.Tensor:
    """The (m, K) scores."""
    return features.vectors.double() @ prompt_weights(prompts, model, features).T


def predict(prompts: Prompts, model: Model, features: Features) -> torch.Tensor:
    """The (m,) classes."""
    return scores(prompts, model, features).argmax(dim=1)


def mistakes(prompts: Prompts, model: Model, features: Features) -> torch.Tensor:
    """Which examples the prompts get wrong, as (m,) booleans. A tie is a mistake."""
    return is_mistake(margins(prompt_weights(prompts, model, features), features))


def error_rate(prompts: Prompts, model: Model, features: Features) -> float:
    """The share of `features` that the prompts get wrong. A tie is an error."""
    return int(mistakes(prompts, model, features).sum()) / len(features)
