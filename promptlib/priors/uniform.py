"""The prior that knows nothing about language: every word is equally likely."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch

from promptlib.models import Model
from promptlib.priors.base import NatsAfter, Prior, WordNats
from promptlib.prompts import Prompts, align_prompts, as_seen, fill
from promptlib.vocabulary import append_word, unfiltered_words


class UniformPrior(Prior):
    """Draw a length n from 0 to `max_words`, then n words, all uniformly, to follow `start`.

        −ln P(prompt) = ln(max_words + 1) + n · ln|V|

    Fix all three arguments before you see the sample. Do not pass a list that the sample helped
    prune, or a start that it helped write.

    :param vocabulary: the words V: a model (for its own words), "english-words" or a list.
    :param start: how every prompt begins: a template in which "{}" is the class name, or
        {class name: text}.
    :param max_words: the most words after the start.

    >>> round(pl.UniformPrior(model).nats({"cat": "cat fluffy"}), 1)  # ln 16 + ln|V|
    12.8
    """

    def __init__(
        self, vocabulary: Model | str | Iterable[str], *, start: Prompts = "{}", max_words: int = 15
    ) -> None:
        if not isinstance(max_words, int) or max_words < 0:
            raise ValueError(f"max_words must be a whole number, at least 0, not {max_words!r}.")
        self._source: str | list[str]
        if isinstance(vocabulary, Iterable):
            words = unfiltered_words(vocabulary)
            self._source = vocabulary if isinstance(vocabulary, str) else sorted(words)
        else:
            words, self._source = unfiltered_words("model", vocabulary), "model"
        self.words = frozenset(words)
        self.start = start if isinstance(start, str) else align_prompts(start, _keys(start))
        self.max_words = max_words

    def prompt_nats(self, text: str, class_name: str) -> float:
        """ln(max_words + 1) + n · ln|V| for the n words after the start."""
        added = words_after(self.start, text, class_name, self.words)
        if len(added) > self.max_words:
            raise ValueError(f"The prompt {text!r} adds over max_words = {self.max_words} words.")
        return math.log(self.max_words + 1) + len(added) * math.log(len(self.words))

    def word_nats(self, words: Sequence[str], device: torch.device) -> NatsAfter:
        """All words that the prior has are equally likely, so one stands for all."""
        impossible = torch.tensor([0.0 if w in self.words else math.inf for w in words]).to(device)
        any_word = min(self.words)

        def after(prompt: str, class_name: str) -> WordNats:
            nats = self.nats_or_infinity(append_word(prompt, any_word), class_name)
            return WordNats.known(impossible + nats)

        return after

    def describe(self) -> str:
        start = describe_start(self.start)
        if not self.max_words:
            return f"all its weight on {start}"
        after = f" after {start}" if self.start else ""
        return f"uniform, up to {self.max_words} of {len(self.words):,} words{after}"

    def settings(self) -> dict[str, Any]:
        return {
            "kind": "uniform",
            "vocabulary": self._source,
            "vocabulary_sha256": hashlib.sha256(" ".join(sorted(self.words)).encode()).hexdigest(),
            "start": self.start,
            "max_words": self.max_words,
        }


def words_after(start: Prompts, text: str, class_name: str, known: frozenset[str]) -> list[str]:
    """The words that follow the class's start in `text`. Any other text is a ValueError."""
    first = _start_of(start, class_name)
    lead = f"{first} " if first else ""
    if text != first and not text.startswith(lead):
        raise ValueError(f"This prior only has prompts that begin {first!r}, not {text!r}.")
    added = [] if text == first else text.removeprefix(lead).split(" ")
    if unknown := [word for word in added if word not in known]:
        raise ValueError(f"The prompt {text!r} holds {unknown}, outside the prior's vocabulary.")
    return added


def describe_start(start: Prompts) -> str:
    return f"“{start}”" if isinstance(start, str) else "each class's own starting prompt"


def _keys(start: Prompts) -> list[str]:
    if not isinstance(start, Mapping):
        raise TypeError(f"start must be one template or {{class name: text}}, not {start!r}.")
    return list(start)


def _start_of(start: Any, class_name: str) -> str:
    if isinstance(start, str):
        return fill(start, class_name)
    if class_name in start:
        return start[class_name]
    for name in sorted(start):
        if as_seen(name) == as_seen(class_name):
            return start[name]
    raise ValueError(f"This prior has no start for the class {class_name!r}.")
