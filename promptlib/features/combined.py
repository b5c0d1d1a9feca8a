"""A combined model's features are its parts' features side by side. None are stored twice."""

import copy
from collections.abc import Sequence

import numpy as np

from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.models.combined import CombinedModel, join_images


def join_features(model: Model, parts: Sequence[Features]) -> Features:
    """The features of `model`, from those of each of its `parts_of` on the same images."""
    if not isinstance(model, CombinedModel):
        return parts[0]
    first, second = parts
    if not np.array_equal(first.ids, second.ids) or first.fingerprint() != second.fingerprint():
        raise ValueError(
            f"The two parts of {model.name} have features of different images or labels. Embed "
            "both from the same copy of the data set."
        )
    joined = copy.copy(first)
    joined.vectors = join_images(first.vectors, second.vectors)
    joined.model_revision = model.image_revision
    return joined
