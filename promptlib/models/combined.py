"""Two models that read the same prompts, and whose scores are added: s₁ + w·s₂.

With unit image vectors u₁, u₂ and unit text vectors t₁, t₂ from the two parts,

    image → (u₁, u₂) / √2
    text  → (t₁, w·t₂) / √(1 + w²)

The dot product is (s₁ + w·s₂) / √(2 + 2w²), and a common factor changes no prediction. The weight
is on the side of the texts, so the same features serve for every weight.
"""

import math
from collections.abc import Sequence

import torch
from PIL.Image import Image

from promptlib.models.base import Model, SkipsText

WEIGHTS = tuple(2.0**-n for n in range(8))
DEFAULT_WEIGHT = 2.0**-3  # picked on training images, which the ln 8 of every certificate covers


class CombinedModel:
    """A model with the scores s₁ + w·s₂ of its two `parts`, where w is its `weight`."""

    WEIGHTS = WEIGHTS

    def __init__(self, first: Model, second: Model, weight: float = DEFAULT_WEIGHT) -> None:
        if weight not in WEIGHTS:
            raise ValueError(
                f"The weight must be one of {WEIGHTS}, not {weight!r}. A certificate allows only "
                "for a choice from that list."
            )
        self.parts, self.weight = (first, second), float(weight)
        self.name = f"{first.name}+{second.name}"
        self.image_revision = f"combined 1: ({first.revision}) and ({second.revision})"
        self.revision = f"{self.image_revision} with the weight {self.weight}"
        self.dim, self.device = first.dim + second.dim, first.device
        self.flops_per_text = sum(getattr(part, "flops_per_text", 0) for part in self.parts)
        one, other = (getattr(part, "tuned_on", None) or {} for part in self.parts)
        self.tuned_on = {name: one.get(name, 1) * other.get(name, 1) for name in one | other}

    def __repr__(self) -> str:
        return f"<combined model {self.name}, weight {self.weight}, {self.dim} dimensions>"

    def with_weight(self, weight: float) -> "CombinedModel":
        """The same parts with another of the `WEIGHTS`. It takes the same features."""
        return CombinedModel(*self.parts, weight)

    def words(self) -> list[str]:
        """The words that are one token for both parts, sorted."""
        first, second = self.parts
        return sorted(set(first.words()) & set(second.words()))

    def unread(self, text: str) -> list[str]:
        """The parts of `text` that either model drops."""
        skipping = (part for part in self.parts if isinstance(part, SkipsText))
        return list(dict.fromkeys(piece for part in skipping for piece in part.unread(text)))

    def encode_text(self, texts: Sequence[str]) -> torch.Tensor:
        """Unit rows, (n, dim)."""
        return self.join_texts(*(torch.as_tensor(part.encode_text(texts)) for part in self.parts))

    def encode_images(self, images: Sequence[Image]) -> torch.Tensor:
        """Unit rows, (n, dim)."""
        return join_images(*(torch.as_tensor(part.encode_images(images)) for part in self.parts))

    def join_texts(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        """Unit text vectors (…, dim) from those of the two parts."""
        return torch.cat([first, self.weight * second], dim=-1) / math.hypot(1, self.weight)


def join_images(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Unit image vectors (n, d₁ + d₂) from those of the two parts."""
    return torch.cat([first, second], dim=1).div_(math.sqrt(2))


def parts_of(model: Model) -> tuple[Model, ...]:
    """The models whose features are stored: a combined model's parts, or else the model itself."""
    return model.parts if isinstance(model, CombinedModel) else (model,)
