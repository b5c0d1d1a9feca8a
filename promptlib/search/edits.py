"""One class's turn in a refinement: the best prompt within an added, replaced or deleted word."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch

from promptlib.models import Model
from promptlib.priors import Prior
from promptlib.priors.uniform import words_after
from promptlib.search.candidates import Candidates
from promptlib.search.margins import Thresholds
from promptlib.search.screen import Screen, screen_size
from promptlib.search.smoothing import smoothed_errors

EXACT_NATS_FOR = 8  # words of the shortlist; a language model takes long over each

Words = tuple[str, ...]  # one class's words after its start


class Edit(NamedTuple):
    """Edits sort by `objective`, which is errors + errors per nat · (−ln P)."""

    objective: float
    words: Words


class EditSpace:
    """The prompts that a refinement can reach: each class's start, followed by any of `words`."""

    def __init__(self, model: Model, prior: Prior, words: list[str], start: dict[str, str]) -> None:
        self.model, self.prior, self.words, self.start = model, prior, words, start
        self.shortlist = screen_size(model).edit_shortlist
        self.screen = Screen(Candidates(model, words)) if len(words) > 2 * self.shortlist else None
        self.nats_after = prior.word_nats(words, model.device)

    def split(self, text: str, name: str) -> Words:
        return tuple(words_after(self.start, text, name, frozenset(text.split(" "))))

    def join(self, words: Words, name: str) -> str:
        ordered = sorted(words) if self.prior.alphabetical else words
        return " ".join(filter(None, [self.start[name], *ordered]))


@dataclass
class Turn:
    """The search for one class's prompt while the others stay."""

    space: EditSpace
    name: str
    thresholds: Thresholds
    errors_per_nat: float

    def best_edit(self, words: Words, replace_at: int | None, beam: int) -> str:
        """The best prompt near `words`, which may be themselves. `replace_at` None only adds."""
        edits, longer = self._evaluate([words]), self._insertions(words, len(words))
        if replace_at is not None:
            shorter = [words[:i] + words[i + 1 :] for i in range(len(words))]
            edits += self._evaluate(shorter)
            replaced = self._insertions(shorter[replace_at], replace_at)
            longer += [edit for edit in replaced if edit.words != words]
        for edit in sorted(longer)[:beam]:
            edits += self._insertions(edit.words, len(edit.words))
        return self.space.join(min(edits + longer).words, self.name)

    def _insertions(self, words: Words, place: int) -> list[Edit]:
        """The best few edits with one more word, at `place` or in its alphabetical place."""
        space, sorts = self.space, self.space.prior.alphabetical

        def spell(rows: torch.Tensor) -> list[Words]:
            longer = ((*words[:place], space.words[r], *words[place:]) for r in rows.tolist())
            return [tuple(sorted(option)) if sorts else option for option in longer]

        def encode(rows: torch.Tensor) -> torch.Tensor:
            return self._encode(spell(rows))

        before = space.join(() if sorts else words[:place], self.name)
        penalties = self.errors_per_nat * space.nats_after(before, self.name).estimate
        rows = torch.arange(len(penalties), device=penalties.device)
        if space.screen:
            rows = space.screen.shortlist(encode, self.thresholds, penalties, space.shortlist)
        errors = smoothed_errors(self.thresholds, encode(rows))
        order = (errors + penalties[rows]).argsort(stable=True)[:EXACT_NATS_FOR]
        return self._evaluate(spell(rows[order]), errors[order])

    def _evaluate(self, options: list[Words], errors: torch.Tensor | None = None) -> list[Edit]:
        if errors is None:
            errors = smoothed_errors(self.thresholds, self._encode(options))
        edits = []
        for words, count in zip(options, errors.tolist(), strict=True):
            text = self.space.join(words, self.name)  # certify refuses an empty prompt
            nats = self.space.prior.nats_or_infinity(text, self.name) if text else math.inf
            edits.append(Edit(count + self.errors_per_nat * nats, words))
        return edits

    def _encode(self, options: list[Words]) -> torch.Tensor:
        # As endings of an empty prompt, they take the model's fast path.
        texts = Candidates(self.space.model, [self.space.join(w, self.name) for w in options])
        return texts.encode("", texts.rows)
