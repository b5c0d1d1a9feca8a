"""Lower a certificate by editing its prompts: add, replace and delete words, with a beam."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from promptlib._display import round_up
from promptlib._files import PathLike, read_record, write_record
from promptlib._runtime import full_precision
from promptlib.choices import choice_nats
from promptlib.classifier import mistakes
from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.priors import Prior
from promptlib.prompts import Prompts, align_ensembles, align_prompts
from promptlib.search.edits import EditSpace, Turn
from promptlib.search.margins import Margins
from promptlib.search.objective import BoundObjective
from promptlib.search.paired import PairedObjective
from promptlib.search.run import check_same_settings, search_settings
from promptlib.search.smoothing import smoothed_thresholds
from promptlib.vocabulary import list_words

CHECKPOINT = "refinement checkpoint"


@full_precision()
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
    reference: Prompts | None = None,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    progress: bool = True,
) -> dict[str, str]:
    """The prompts with the lowest bound among those that a local search visits.

    In each round every class takes a turn: it tries adding a word, and keeps the change only if
    the errors that it saves outweigh the nats that it adds. An interrupt returns the best prompts
    so far, with a warning.

    :param prompts: each class's start, followed by any words. An alphabetical prior sorts those.
    :param model: the model that made the features.
    :param train: the training sample.
    :param prior: the prior of the bound.
    :param start: what is never edited. By default the prior's own start, or else the class names.
    :param rounds: how many turns each class takes.
    :param smoothing: judge by smoothed errors at first. The temperature begins at this share of
        the margins' standard deviation, and falls to 0 for the last round.
    :param edits: also try deleting each word, and replacing one.
    :param beam: try a second word after each of this many best first words.
    :param vocabulary: "model", "english-words" or a list of words.
    :param delta: δ, the probability that the bound fails.
    :param reference: minimise the paired bound with this reference, as `certify` takes it. Without
        one, the bound is `occam`.
    :param seed: decides the order of the turns, and which word to try replacing.
    :param checkpoint: a file that is saved after each turn. The same call resumes from it.
    :param progress: show a progress bar.

    >>> prior = pl.BagOfWordsPrior(model, mean_words=2, alphabetical=True)
    >>> few = pl.list_words("model", model)[::500]
    >>> prompts = pl.refine_prompts("{}", model, train, prior, rounds=1, vocabulary=few)
    >>> pl.certify(prompts, model, train, prior).bound < pl.certify("{}", model, train, prior).bound
    True
    """
    if min(rounds, smoothing, beam) < 0:
        raise ValueError("rounds, smoothing and beam must be at least 0.")
    train.check_model(model)
    names, words = train.class_names, list_words(vocabulary, model)
    start = align_prompts(prior.start if start is None else start, names)
    space = EditSpace(model, prior, words, start)
    given = align_prompts(prompts, names)
    best = current = {name: space.join(space.split(given[name], name), name) for name in names}
    settings = search_settings(model, train, vocabulary, words, seed) | {
        "prompts": current,
        "start": start,
        "prior": prior.settings(),
        "rounds": int(rounds),
        "smoothing": float(smoothing),
        "edits": bool(edits),
        "beam": int(beam),
        "delta": float(delta),
    }
    if reference is not None:
        settings["reference"] = align_ensembles(reference, names)
    texts = _finished_turns(checkpoint, settings)

    nats = choice_nats(model, train)
    objective = BoundObjective(prior, best, len(train), delta, "occam", nats)
    generator = np.random.default_rng(seed)
    shares = np.linspace(0, smoothing, rounds)[::-1]
    turns = ((share, k) for share in shares for k in generator.permutation(len(names)).tolist())
    bar = tqdm(turns, "Refining", rounds * len(names), unit="turn", disable=not progress)
    try:
        margins = Margins(current, model, train)
        if reference is not None:
            wrong = mistakes(reference, model, train)
            objective = PairedObjective(prior, best, delta, nats, margins, wrong)
        lowest = objective.bound(margins.errors())
        for number, (share, k) in enumerate(bar):
            name, errors_per_nat = names[k], objective.errors_per_nat(margins.errors())
            added = space.split(current[name], name)
            replace_at = int(generator.integers(len(added))) if edits and added else None
            temperature = share * float((margins.own - margins.other).std())
            thresholds = margins.remove_class(k)
            if number == len(texts):  # earlier turns are replayed from the checkpoint
                if temperature > 0:
                    thresholds = smoothed_thresholds(margins, k, temperature)
                turn = Turn(space, name, objective.weigh(thresholds), errors_per_nat)
                texts.append(turn.best_edit(added, replace_at, beam))
                if checkpoint:
                    write_record(checkpoint, CHECKPOINT, 1, {"settings": settings, "turns": texts})
            current = {**current, name: texts[number]}
            margins.set_class(k, current[name])
            objective.set_class(name, current[name])
            if (bound := objective.bound(margins.errors())) < lowest:
                best, lowest = current, bound
            bar.set_postfix_str(f"bound {round_up(lowest)}", refresh=False)
    except KeyboardInterrupt:
        warnings.warn("Interrupted. These are the best prompts so far.", stacklevel=3)
    except ValueError as error:  # a prompt outgrew the encoder, say
        error.prompts = best  # type: ignore[attr-defined]
        error.add_note("The best prompts so far are in this error's `prompts`.")
        raise
    finally:
        bar.close()
    return best


def _finished_turns(checkpoint: PathLike | None, settings: dict[str, Any]) -> list[str]:
    if not (checkpoint and Path(checkpoint).expanduser().exists()):
        return []
    record = read_record(checkpoint, CHECKPOINT, 1)
    check_same_settings(record["settings"], {"reference": None} | settings)
    return record["turns"]
