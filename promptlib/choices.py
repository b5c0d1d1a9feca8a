"""Choices made after a look at the sample. Picking the best of N costs ln N nats."""

import math
from collections.abc import Mapping
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from promptlib.features.benchmarks import BUNDLED
from promptlib.features.sample import Features
from promptlib.models import Model

MODEL_SETTINGS = "model settings"
CIFAR10_CLASSES = set("airplane automobile bird cat deer dog frog horse ship truck".split())


def choice_nats(model: Model, features: Features) -> float:
    """Σ ln N."""
    return choices_nats(required_choices(model, features))


def required_choices(model: Model, features: Features) -> dict[str, int]:
    """What the model's makers chose by looking at this data set, which every certificate pays.

    Features from a folder or from arrays carry no data set's name, so CIFAR-10 is also recognised
    by its ten classes or by any of its training images. Paying when in doubt is always valid.
    """
    options = model.tuned_on.get("cifar10")
    if options and (
        features.dataset == "cifar10"
        or {name.lower() for name in features.class_names} == CIFAR10_CLASSES
        or (features.dataset is None and np.isin(features.ids, _cifar10_ids()).any())
    ):
        return {MODEL_SETTINGS: options}
    return {}


def choices_nats(choices: Mapping[str, int]) -> float:
    """Σ ln N over {what was chosen: N, the number of options}."""
    for name, options in choices.items():
        if type(options) is not int or options < 1:
            raise ValueError(f"choices[{name!r}] must be a count of options, not {options!r}.")
    return math.fsum(map(math.log, choices.values()))


@cache
def _cifar10_ids() -> np.ndarray:
    return load_file(BUNDLED / "cifar10" / "resnet50" / "train.safetensors")["ids"]
