"""The prior for prompts that were chosen before the sample was seen: a point mass on them."""

import math
from collections.abc import Mapping
from typing import Any

from promptlib.priors.base import Prior
from promptlib.prompts import texts_of

FIXED = "point mass, fixed in advance"


class FixedPrior(Prior):
    """P(`prompts`) = 1, so their KL term is 0."""

    def __init__(self, prompts: Mapping[str, Any]) -> None:
        self.prompts = prompts

    def class_nats(self, prompt: Any, class_name: str) -> float:
        return 0.0 if texts_of(prompt) == texts_of(self.prompts[class_name]) else math.inf

    def prompt_nats(self, text: str, class_name: str) -> float:
        return self.class_nats(text, class_name)

    def describe(self) -> str:
        return "all its weight on prompts that were fixed in advance"

    def settings(self) -> dict[str, Any]:
        return {"kind": FIXED}
