"""`greedy_search`: choose Algorithm 1's parts, record its steps, and resume from a record."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from promptlib import bounds
from promptlib._files import PathLike
from promptlib._provenance import provenance
from promptlib._runtime import full_precision
from promptlib.choices import choice_nats
from promptlib.classifier import mistakes
from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.priors import Prior
from promptlib.prompts import Prompts, align_ensembles, align_prompts
from promptlib.search.algorithm1 import algorithm_1, random_turns
from promptlib.search.candidates import Candidates
from promptlib.search.counting import way_to_count
from promptlib.search.margins import Margins
from promptlib.search.objective import BoundObjective, Objective
from promptlib.search.paired import PairedObjective
from promptlib.search.run import SearchRun, Step, check_same_settings, search_settings
from promptlib.vocabulary import NextWords, list_words


@full_precision()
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
    inequality: str | None = None,
    reference: Prompts | None = None,
    resume: SearchRun | None = None,
    checkpoint: PathLike | None = None,
    progress: bool = True,
) -> SearchRun:
    """Append `length` words to each class's prompt, to minimise the training errors.

    A step appends the word that gives the fewest errors, the first in the vocabulary among equals.
    An interrupt returns the finished steps with a warning, and `run.finished` is then False.

    :param model: the model that made the features.
    :param train: the training sample.
    :param length: the number of rounds, in each of which every class takes one step.
    :param seed: each round's order is the next `numpy.random.default_rng(seed).permutation`.
    :param start: the prompts to begin from, as a dict or a template. By default, the class names.
    :param vocabulary: "model", "english-words", a list of words, or a function of (prompt,
        class name) such as `LanguageModelPrior.likely_words`.
    :param screen: estimate each word's errors, and count exactly only for a shortlist. With False
        every word is counted, which is Algorithm 1. (CUDA counts in half precision, then recounts
        the best few.) A function's words are never screened.
    :param prior: minimise the bound under this prior instead, and append a word only if it lowers
        that. This is structural risk minimisation.
    :param delta: that bound's δ.
    :param inequality: that bound's name, as for `certify`.
    :param reference: minimise the paired bound with this reference, as `certify` takes it. Words
        are ranked by a linear approximation of that bound, and the best 16 by the bound itself.
    :param resume: an interrupted or shorter run with the same settings, to go on from.
    :param checkpoint: a file in which the run is saved after each step. If it exists, the search
        goes on from it, so the same call resumes after a kill.
    :param progress: show a progress bar.

    >>> run = pl.greedy_search(model, train, length=1, vocabulary=["small", "red"])
    >>> len(run.history), run.prompts["cat"] in ("cat small", "cat red")
    (10, True)
    """
    if not isinstance(length, int | np.integer) or length < 0:
        raise ValueError(f"length must be a whole number of words, at least 0, not {length!r}.")
    inequality = bounds.named_inequality(inequality, reference is not None)
    if reference is not None and not prior:
        raise ValueError("A reference is for minimising the paired bound, which needs prior= too.")
    train.check_model(model)
    words = vocabulary if callable(vocabulary) else list_words(vocabulary, model)
    settings = search_settings(model, train, vocabulary, words, seed)
    settings |= {"length": int(length), "screen": bool(screen), "objective": None}
    run = SearchRun(align_prompts(start, train.class_names), settings, provenance(model.device))
    if prior:
        bound = {"inequality": inequality, "delta": float(delta), "prior": prior.settings()}
        if reference is not None:
            bound["reference"] = align_ensembles(reference, train.class_names)
        settings["objective"] = bound
    total = int(length) * len(run.start)
    saved = None
    if checkpoint and Path(checkpoint).expanduser().exists():
        saved = SearchRun.load(checkpoint)
    for earlier in filter(None, [resume, saved]):
        comparable = earlier.settings | {"length": int(length), "start": earlier.start}
        check_same_settings(comparable, settings | {"start": run.start})
        run.history = max(run.history, earlier.history[:total], key=len)
    if run.finished:
        return run

    done = len(run.history)
    bar = tqdm(total=total, initial=done, desc="Searching", unit="step", disable=not progress)
    try:
        with bar:
            for step in _remaining_steps(run, model, train, words, prior):
                run.history.append(step)
                if checkpoint:
                    run.save(checkpoint)
                bar.set_postfix_str(f"train error {step.errors / len(train):.4f}", refresh=False)
                bar.update()
    except KeyboardInterrupt:
        warnings.warn(
            f"Interrupted after {len(run.history)} of {total} steps. "
            "To go on, pass the returned run as resume=.",
            stacklevel=3,
        )
    except ValueError as error:
        if run.history:
            error.run = run  # type: ignore[attr-defined]
            error.add_note(f"The {len(run.history)} finished steps are in this error's `run`.")
        raise
    return run


def _remaining_steps(
    run: SearchRun,
    model: Model,
    train: Features,
    words: list[str] | NextWords,
    prior: Prior | None,
) -> Iterator[Step]:
    turns = random_turns(len(run.start), run.settings["length"], run.settings["seed"])
    margins = Margins(run.start, model, train)
    errors = margins.errors()
    # Replaying the steps, where scoring afresh would round otherwise, makes a resumed run exact.
    for number, (step, (_, k)) in enumerate(zip(run.history, turns, strict=False), 1):
        margins.remove_class(k)
        margins.set_class(k, run.prompts_after(number)[step.class_name])
        errors = step.errors

    objective = _objective(run, model, train, prior, margins)
    fixed = None if callable(words) else Candidates(model, words)

    def vocabulary(prompt: str, name: str) -> Candidates:
        return fixed or Candidates(model, list_words(words(prompt, name)))  # type: ignore[operator]

    count_errors = way_to_count(model.device, fixed if run.settings["screen"] else None)
    if isinstance(objective, PairedObjective):
        count_errors = partial(objective.count_finalists, count_errors)
    return algorithm_1(run.prompts, turns, vocabulary, count_errors, objective, margins, errors)


def _objective(
    run: SearchRun, model: Model, train: Features, prior: Prior | None, margins: Margins
) -> Objective:
    if not prior:
        return Objective()
    bound, nats = run.settings["objective"], choice_nats(model, train)
    delta, inequality = bound["delta"], bound["inequality"]
    if inequality != bounds.PAIRED:
        return BoundObjective(prior, run.prompts, len(train), delta, inequality, nats)
    wrong = mistakes(bound["reference"], model, train)
    return PairedObjective(prior, run.prompts, delta, nats, margins, wrong)
