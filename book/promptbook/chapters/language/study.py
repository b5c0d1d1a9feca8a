"""The parts of a bridged model, which the chapter puts together again."""

import torch
from safetensors.torch import load_file

import promptlib as pl
from promptlib.models.bridged import DESCRIPTIONS_FILE, BridgedModel, imagenet_descriptions


def is_bridged(model: pl.Model) -> bool:
    """Whether `model` joins an ImageNet classifier to a sentence encoder."""
    return isinstance(model, BridgedModel)


def description_embeddings() -> torch.Tensor:
    """The sentence encoder's embedding of each ImageNet class: (1000, 384), float64."""
    return load_file(DESCRIPTIONS_FILE)["embeddings"].double()


def imagenet_names() -> list[str]:
    """The first name of each ImageNet class, in the order of the embeddings."""
    return [text.split(":")[0].split(",")[0] for text in imagenet_descriptions()]
