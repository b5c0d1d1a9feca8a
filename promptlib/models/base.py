"""What the rest of the library needs from a vision-language model."""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import torch
from PIL.Image import Image


class Model(Protocol):
    """Two frozen encoders into one space, where a dot product scores a prompt for an image.

    Any object with these members is a model. It may also have `tuned_on`, a dict {data set: N}
    that says its settings were picked among N after a look at that data set. Certificates on that
    data set then add ln N.
    """

    name: str
    """What certificates call it."""
    revision: str
    """Identifies the weights and preprocessing. Features belong to one revision."""
    dim: int
    """How many entries a vector has."""
    device: torch.device
    """Where the encoders run."""

    def encode_text(self, texts: Sequence[str]) -> torch.Tensor:
        """Unit rows, (n, dim), float32, on `device`, for n `texts`. None is ever cut short."""
        ...

    def encode_images(self, images: Sequence[Image]) -> torch.Tensor:
        """Unit rows, (n, dim), float32, on `device`, for n RGB `images` of Pillow."""
        ...

    def words(self) -> list[str]:
        """The whole lower-case words that are a single token for the text encoder."""
        ...


EncodeEndings = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""(padded endings (n, L), their lengths (n,)) → unit rows (n, dim), all on the model's device."""


@runtime_checkable
class AppendsTokens(Protocol):
    """An optional short cut for search: encode one prompt with many endings, given as tokens."""

    def ending_tokens(self, words: Sequence[str]) -> list[list[int]]:
        """Each word's tokens, followed by the end marker."""
        ...

    def encoder_after(self, prompt: str) -> EncodeEndings:
        """What `encode_text` would give for the prompt, a space and each word."""
        ...


@runtime_checkable
class SkipsText(Protocol):
    """A model whose tokenizer cannot spell every string. CLIP's can."""

    def unread(self, text: str) -> list[str]:
        """The parts of `text` that are dropped or become the unknown token."""
        ...


def is_slow(model: Model) -> bool:
    """Whether encoding a text takes so long (0.05 s on a core) that a search should ration it.

    That goes by the optional member `flops_per_text`. SigLIP needs 11 billion operations, and CLIP
    with a cached prefix 0.15 billion.
    """
    return getattr(model, "flops_per_text", 0) > 4e9
