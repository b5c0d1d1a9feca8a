"""What the rest of the library needs from a vision-language model."""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import torch
from PIL.Image import Image


class Model(Protocol):
    """Two frozen encoders into one space, where a dot product scores a prompt for an image.

    Any object with these members is a model. Four more are optional, and only speed up a search:

    - `flops_per_text`, the number of operations that encoding one text takes.
    - `ranking_dtype`, the type in which candidates may be ranked. It is float32 if absent.
    - `rank_text(texts)`, which is `encode_text` computed in `ranking_dtype`, and also returns
      float32 unit rows. A search ranks candidates with it, and counts errors with `encode_text`.
    - `text_revision`, which identifies the text encoder alone. Models that agree in it share their
      stored vectors of words. It is `revision` if absent.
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
        """The whole lower-case words that are a single token for the encoder, after a space."""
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


def choose_ranking_dtype(device: torch.device, slow: bool = False) -> torch.dtype:
    """float16 on CUDA, bfloat16 for a `slow` model on a CPU that has it natively, else float32."""
    if device.type == "cuda":
        return torch.float16
    # Elsewhere bfloat16 is emulated, and slower than float32. The test for it is private to torch.
    has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return torch.bfloat16 if slow and device.type == "cpu" and has_bfloat16() else torch.float32
