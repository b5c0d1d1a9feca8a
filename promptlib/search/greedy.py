"""The talk's Algorithm 1: grow each class's prompt by the best word, one class at a time."""

import hashlib
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from promptlib._provenance import provenance
from promptlib._runtime import full_precision
from promptlib.choices import choices_nats, required_choices
from promptlib.classifier import prompt_weights
from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.priors import Prior
from promptlib.prompts import Prompts, align_prompts
from promptlib.search.objective import BoundObjective
from promptlib.search.run import SearchRun, Step
from promptlib.search.scoreboard import Scoreboard
from promptlib.search.step import Stepper
from promptlib.vocabulary import NextWords, list_words


def greedy_search(
    model: Model,
    train: Features,
    length: int = 3,
    seed: int = 0,
    *,
    start: Prompts = "{}",
    vocabulary: str | Iterable[str] | NextWords = "model",
    screen: bool = True,
    prior: Prior | None = None,
    delta: float = 0.01,
    inequality: str = "occam",
    resume: SearchRun | None = None,
    progress: bool = True,
) -> SearchRun:
    """Append `length` words to each class's prompt, to minimise the training errors.

    Each round visits the classes in the next `numpy.random.default_rng(seed).permutation`. A visit
    appends the word that gives the fewest errors, the first in the vocabulary among equals.

    :param start: the prompts to begin from, as a dict or a template. By default, the class names.
    :param vocabulary: "model", "english-words", a list of words, or a function of (prompt,
        class name) such as `LanguageModelPrior.likely_words`.
    :param screen: guess each word's errors, and count exactly only for a shortlist. With False
        every word is counted, which is Algorithm 1. (CUDA counts in half precision, then recounts
        the best few.) A function's words are never screened.
    :param prior: minimise the bound (`inequality` at `delta`) instead, and append a word only if it
        lowers that. This is structural risk minimisation.
    :param resume: an interrupted or shorter run with the same settings, to go on from.

    An interrupt returns the finished steps with a warning, and `run.finished` is then False.
    """
    if not isinstance(length, int | np.integer) or length < 0:
        raise ValueError(f"length must be a whole number of words, at least 0, not {length!r}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"seed must be a whole number, at least 0, not {seed!r}.")
    names = train.class_names
    words = vocabulary if callable(vocabulary) else list_words(vocabulary, model)
    settings = {
        "model": model.name,
        "model_revision": model.revision,
        "dataset": train.dataset,
        "m": len(train),
        "fingerprint": train.fingerprint(),
        "length": int(length),
        "seed": int(seed),
        "vocabulary": _describe(vocabulary, words),
        "screen": screen,
        "objective": None,
    }
    if prior:
        settings["objective"] = dict(inequality=inequality, delta=delta, prior=prior.settings())
    run = SearchRun(align_prompts(start, names), settings, provenance(model.device))
    if resume is not None:
        run.history = _steps_to_keep(resume, run)

    train.check_model(model)
    if run.finished:
        return run

    turns = list(_turns(len(names), length, seed))
    prompts = run.prompts
    bar = tqdm(
        total=len(turns),
        initial=len(run.history),
        desc="Searching",
        unit="step",
        disable=not progress,
    )
    try:
        with bar, full_precision():
            weights = prompt_weights(prompts, model, train).float().to(model.device)
            objective = None
            if prior:
                owed = choices_nats(required_choices(model, train))
                objective = BoundObjective(prior, prompts, len(train), delta, inequality, owed)
            stepper = Stepper(model, Scoreboard(train, weights), words, screen, objective)
            for round_number, k in turns[len(run.history) :]:
                word, errors = stepper.step(k, names[k], run.prompts[names[k]])
                priced = (objective.kl, objective.bound(errors)) if objective else ()
                run.history.append(Step(round_number, names[k], word, errors, *priced))
                bar.set_postfix_str(f"train error {errors / len(train):.4f}", refresh=False)
                bar.update()
    except KeyboardInterrupt:
        warnings.warn(
            f"Interrupted after {len(run.history)} of {len(turns)} steps. "
            "To go on, pass the returned run as resume=.",
            stacklevel=2,
        )
    except ValueError as error:
        if run.history:
            error.run = run  # type: ignore[attr-defined]
            error.add_note(f"The {len(run.history)} finished steps are in this error's `run`.")
        raise
    return run


def _turns(classes: int, length: int, seed: int) -> Iterator[tuple[int, int]]:
    generator = np.random.default_rng(seed)
    for round_number in range(1, length + 1):
        for k in generator.permutation(classes).tolist():
            yield round_number, k


def _describe(vocabulary: Any, words: list[str] | NextWords) -> dict[str, Any]:
    if callable(words):
        function = getattr(words, "func", words)  # see through functools.partial
        return {"name": getattr(function, "__qualname__", type(function).__name__)}
    return {
        "name": vocabulary if isinstance(vocabulary, str) else "list",
        "size": len(words),
        "sha256": hashlib.sha256(" ".join(words).encode()).hexdigest(),
    }


def _steps_to_keep(earlier: SearchRun, run: SearchRun) -> list[Step]:
    differing = [
        k for k, v in run.settings.items() if k != "length" and earlier.settings.get(k) != v
    ]
    if differing or earlier.start != run.start:
        raise ValueError(f"Cannot resume a run with another {', '.join(differing or ['start'])}.")
    return earlier.history[: run.settings["length"] * len(run.start)]
