"""Lower a certificate by editing its prompts: add, replace and delete words, with a beam."""

import warnings
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from tqdm.auto import tqdm

from promptlib._runtime import full_precision
from promptlib.choices import choices_nats, required_choices
from promptlib.classifier import prompt_weights
from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.priors import Prior
from promptlib.priors.uniform import words_after
from promptlib.prompts import Prompts, align_prompts
from promptlib.search.candidates import Candidates
from promptlib.search.objective import BoundObjective
from promptlib.search.scoreboard import Contest, Scoreboard
from promptlib.search.screen import Screen
from promptlib.search.smoothing import smoothed_errors, soft_contest
from promptlib.vocabulary import list_words

SHORTLIST = 64
PRICED = 8  # of the shortlist; a language model takes long over each


class Draft(NamedTuple):
    """One class's words after its start. Drafts sort by cost, in errors: errors + the price."""

    cost: float
    words: tuple[str, ...]


def refine_prompts(
    prompts: Prompts,
    model: Model,
    train: Features,
    prior: Prior,
    *,
    start: Prompts | None = None,
    rounds: int = 4,
    smoothing: float = 0.2,
    edits: bool = True,
    beam: int = 0,
    vocabulary: str | Iterable[str] = "model",
    delta: float = 0.01,
    seed: int = 0,
    progress: bool = True,
) -> dict[str, str]:
    """The prompts with the lowest `occam` bound among those that a local search visits.

    Each of `prompts` is its class's start followed by words. In each round, every class takes a
    turn: it tries adding a word, and keeps the change only if that pays for itself.

    :param start: what is never edited. By default the prior's own start, or else the class names.
    :param smoothing: judge by smoothed errors at first. The temperature begins at this share of
        the margins' standard deviation, and falls to 0 for the last round.
    :param edits: also try deleting each word, and replacing one.
    :param beam: try a second word after each of this many best first words.

    An interrupt returns the best prompts so far, with a warning. Pass them in to go on.
    """
    if min(rounds, smoothing, beam) < 0:
        raise ValueError("rounds, smoothing and beam must be at least 0.")
    names = train.class_names
    best = current = align_prompts(prompts, names)
    start = align_prompts(getattr(prior, "start", "{}") if start is None else start, names)
    owed = choices_nats(required_choices(model, train))
    objective = BoundObjective(prior, current, len(train), delta, "occam", owed)
    generator = np.random.default_rng(seed)
    bar = tqdm(total=rounds * len(names), desc="Refining", unit="turn", disable=not progress)
    try:
        with bar, full_precision():
            board = Scoreboard(train, prompt_weights(best, model, train).float().to(model.device))
            editor = Editor(model, prior, list_words(vocabulary, model), start)
            lowest = objective.bound(int(board.errors()))
            for temperature in np.linspace(0, smoothing, rounds)[::-1]:
                for k in generator.permutation(len(names)).tolist():
                    name, rate = names[k], objective.errors_a_nat(int(board.errors()))
                    softness = temperature * float((board.own - board.rival).std())
                    contest = board.withdraw(k)
                    if softness > 0:
                        contest = soft_contest(board, k, softness)
                    turn = Turn(editor, name, contest, rate)
                    text = turn.best_edit(current[name], edits, beam, generator)
                    board.enter(k, model.encode_text([text])[0])
                    objective.nats[name] = prior.prompt_nats(text, name)
                    current = {**current, name: text}
                    if (bound := objective.bound(int(board.errors()))) < lowest:
                        best, lowest = current, bound
                    bar.set_postfix_str(f"bound {lowest:.4f}", refresh=False)
                    bar.update()
    except KeyboardInterrupt:
        warnings.warn("Interrupted. These are the best prompts so far.", stacklevel=2)
    except ValueError as error:  # a prompt outgrew the encoder, say
        error.prompts = best  # type: ignore[attr-defined]
        error.add_note("The best prompts so far are in this error's `prompts`.")
        raise
    return best


class Editor:
    """What all turns share."""

    def __init__(self, model: Model, prior: Prior, words: list[str], start: dict[str, str]) -> None:
        self.model, self.prior, self.words, self.start = model, prior, words, start
        self.screen = Screen(Candidates(model, words)) if len(words) > 2 * SHORTLIST else None
        self.quote = prior.quote_words(words, model.device)


class Turn:
    """One class's search while the others stand still. A nat is worth `rate` errors."""

    def __init__(self, editor: Editor, class_name: str, contest: Contest, rate: float) -> None:
        self.editor, self.name, self.contest, self.rate = editor, class_name, contest, rate
        self.sorts = getattr(editor.prior, "alphabetical", False)

    def best_edit(self, text: str, edits: bool, beam: int, generator: np.random.Generator) -> str:
        """The cheapest prompt within reach of `text`, which may be `text` itself."""
        words = tuple(words_after(self.editor.start, text, self.name, frozenset(text.split(" "))))
        drafts = self._judge([words])
        grown = self._grow(words, len(words))
        if edits and words:
            shorter = [words[:i] + words[i + 1 :] for i in range(len(words))]
            place = int(generator.integers(len(words)))
            drafts += self._judge(shorter)
            grown += [draft for draft in self._grow(shorter[place], place) if draft.words != words]
        for draft in sorted(grown)[:beam]:
            drafts += self._grow(draft.words, len(draft.words))
        return self._text(min(drafts + grown).words)

    def _grow(self, words: tuple[str, ...], place: int) -> list[Draft]:
        """The best few drafts with one more word, at `place` or in its alphabetical place."""
        editor = self.editor

        def spell(rows: torch.Tensor) -> list[tuple[str, ...]]:
            longer = ((*words[:place], editor.words[r], *words[place:]) for r in rows.tolist())
            return [tuple(sorted(draft)) if self.sorts else draft for draft in longer]

        before = self._text(() if self.sorts else words[:place])
        tolls = self.rate * editor.quote(before, self.name).guess
        rows = torch.arange(len(tolls), device=tolls.device)
        if editor.screen:
            encode = lambda some: self._encode(spell(some))  # noqa: E731
            rows = editor.screen.shortlist(encode, self.contest, tolls, SHORTLIST)
        errors = self._errors(spell(rows))
        order = (errors + tolls[rows]).argsort(stable=True)[:PRICED]
        return self._price(spell(rows[order]), errors[order])

    def _judge(self, drafts: list[tuple[str, ...]]) -> list[Draft]:
        return self._price(drafts, self._errors(drafts))

    def _price(self, drafts: list[tuple[str, ...]], errors: torch.Tensor) -> list[Draft]:
        def nats(words: tuple[str, ...]) -> float:
            text = self._text(words)  # certify refuses an empty prompt
            return self.editor.prior.nats_or_infinity(text, self.name) if text else np.inf

        pairs = zip(drafts, errors.tolist(), strict=True)
        return [Draft(count + self.rate * nats(words), words) for words, count in pairs]

    def _errors(self, drafts: list[tuple[str, ...]]) -> torch.Tensor:
        soft = partial(smoothed_errors, self.contest)
        return (soft if self.contest.softness else self.contest.errors)(self._encode(drafts))

    def _encode(self, drafts: list[tuple[str, ...]]) -> torch.Tensor:
        model, texts = self.editor.model, [self._text(words) for words in drafts]
        # As endings of an empty prompt, they take the model's fast path.
        return Candidates(model, texts).encode("", torch.arange(len(texts), device=model.device))

    def _text(self, words: tuple[str, ...]) -> str:
        return " ".join(filter(None, [self.editor.start[self.name], *words]))
