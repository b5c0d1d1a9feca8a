"""A prior that draws each word independently, and can ignore the words' order."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from promptlib._runtime import to_device
from promptlib.models import Model
from promptlib.priors.base import NatsAfter, Prior, WordNats
from promptlib.priors.language_model import LanguageModelPrior
from promptlib.priors.uniform import UniformPrior, describe_start, words_after
from promptlib.prompts import Prompts

CONTEXTS_KEPT = 16  # each holds a number for every word


class BagOfWordsPrior(Prior):
    """Draw n ~ Poisson(`mean_words`), then n independent words from p, to follow `start`.

        −ln P(prompt) = λ − n ln λ + ln n! − Σ ln p(word | class),    λ = mean_words

    Fix every argument before you see the sample.

    :param vocabulary: as for `UniformPrior`. By default p is uniform on it.
    :param start: as for `UniformPrior`.
    :param mean_words: λ, the mean number of words that are added.
    :param language: give half of p's weight to the one-token words that this language model
        expects right after its context, which may name the class. An apt word is then likely, and
        −ln p is never more than ln|V| + ln 2.
    :param alphabetical: sort the drawn words, so that only sorted prompts exist. Each collects the
        probability of all n! / Π (repeats of a word)! orders, which saves about ln n! nats.

    >>> prior = pl.BagOfWordsPrior(["big", "red"], mean_words=1, alphabetical=True)
    >>> round(prior.nats({"cat": "cat big red"}), 2)  # 1 + 2 ln 2
    2.39
    """

    def __init__(
        self,
        vocabulary: Model | str | Iterable[str],
        *,
        start: Prompts = "{}",
        mean_words: float = 4.0,
        language: LanguageModelPrior | None = None,
        alphabetical: bool = False,
    ) -> None:
        if not 0 < mean_words < math.inf:
            raise ValueError(f"mean_words must be positive and finite, not {mean_words!r}.")
        self._uniform = UniformPrior(vocabulary, start=start)
        self.words, self.start = self._uniform.words, self._uniform.start
        self.mean_words, self.language = float(mean_words), language
        self.alphabetical = bool(alphabetical)
        self._rows = {word: row for row, word in enumerate(sorted(self.words))}
        self._nats_by_context = lru_cache(CONTEXTS_KEPT)(self._nats_of_words)

    def prompt_nats(self, text: str, class_name: str) -> float:
        """The formula above."""
        added = words_after(self.start, text, class_name, self.words)
        if self.alphabetical and added != sorted(added):
            raise ValueError(f"This prior only has words in alphabetical order, unlike {text!r}.")
        runs = Counter(added).values() if self.alphabetical else [len(added)]
        length = self.mean_words - len(added) * math.log(self.mean_words)
        words = self._vocabulary_nats(class_name)[[self._rows[word] for word in added]]
        return length + math.fsum(math.lgamma(n + 1) for n in runs) + math.fsum(words)

    def word_nats(self, words: Sequence[str], device: torch.device) -> NatsAfter:
        """A further word adds its own −ln p, and ln(the count that it raises) − ln λ."""
        rows = np.array([self._rows.get(word, -1) for word in words])

        def after(prompt: str, class_name: str) -> WordNats:
            nats = np.full(len(words), self.nats_or_infinity(prompt, class_name))
            if nats[0] < math.inf:
                added = words_after(self.start, prompt, class_name, self.words)
                nats += self._vocabulary_nats(class_name)[rows] - math.log(self.mean_words)
                nats[rows < 0] = math.inf
                if not self.alphabetical:
                    nats += math.log(len(added) + 1)
                elif added:
                    nats[rows < self._rows[added[-1]]] = math.inf
                    nats[rows == self._rows[added[-1]]] += math.log(added.count(added[-1]) + 1)
            return WordNats.known(to_device(nats.astype(np.float32), device))

        return after

    def describe(self) -> str:
        after = f" after {describe_start(self.start)}" if self.start else ""
        order = ", in alphabetical order" if self.alphabetical else ""
        source = f"half uniform and half {self.language.describe()}" if self.language else "uniform"
        return (
            f"on average {self.mean_words:g} of {len(self.words):,} words{after}{order}; {source}"
        )

    def settings(self) -> dict[str, Any]:
        shared = {k: v for k, v in self._uniform.settings().items() if k != "max_words"}
        return shared | {
            "kind": "bag of words",
            "mean_words": self.mean_words,
            "language": self.language.settings() if self.language else None,
            "alphabetical": self.alphabetical,
        }

    def _vocabulary_nats(self, class_name: str) -> np.ndarray:
        """−ln p(word | class) for the sorted vocabulary. Classes with one context share it."""
        context = self.language.context if self.language else ""
        return self._nats_by_context(class_name if "{}" in context else "")

    def _nats_of_words(self, class_name: str) -> np.ndarray:
        chances = np.full(len(self._rows), 1 / len(self._rows))
        if self.language:
            expected = self.language.first_word_chances(class_name)
            apt = np.array([expected.get(word, 0.0) for word in self._rows])
            if apt.any():
                chances = (chances + apt / apt.sum()) / 2
        return -np.log(chances)
