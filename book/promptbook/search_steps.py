"""Look inside a search: recount a record step by step, and set a screen beside the truth."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import torch

from promptlib._runtime import full_precision
from promptlib.classifier import is_mistake, margins
from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.priors import Prior
from promptlib.prompts import Prompts, align_prompts
from promptlib.search import SearchRun
from promptlib.search.candidates import Candidates
from promptlib.search.margins import Margins
from promptlib.search.screen import LAST_STAGE_EXAMPLES, FittedScreen, Screen


def recount(
    run: SearchRun, model: Model, sample: Features, prior: Prior
) -> tuple[np.ndarray, np.ndarray]:
    """The errors and −ln P(prompts) at the start and after each step, both (steps + 1,).

    They come from the strings, as in `certify`, but each string is encoded and scored once.
    The nats leave out any ln N for choices.
    """
    sample.check_model(model)
    encode = cache(lambda text: model.encode_text([text]).cpu().double())
    nats_of = cache(prior.prompt_nats)
    errors, nats = [], []
    for steps in range(len(run.history) + 1):
        prompts = align_prompts(run.prompts_after(steps), sample.class_names)
        weights = torch.cat([encode(text) for text in prompts.values()])
        errors.append(int(is_mistake(margins(weights, sample)).sum()))
        nats.append(sum(nats_of(text, name) for name, text in prompts.items()))
    return np.array(errors), np.array(nats)


def guess_and_count(
    prompts: Prompts, model: Model, sample: Features, class_name: str, words: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """For each word appended to one class's prompt: the screen's guess, and the exact errors.

    Both are (V,). A guess is only meant to be right up to a constant.
    """
    prompt = align_prompts(prompts, sample.class_names)[class_name]
    with full_precision():
        thresholds = Margins(prompts, model, sample).remove_class(
            sample.class_names.index(class_name)
        )
        candidates = Candidates(model, words)
        encode = partial(candidates.encode, prompt)
        rows = candidates.rows
        guesses = FittedScreen(Screen(candidates), encode, thresholds).errors(
            rows, LAST_STAGE_EXAMPLES
        )
        counts = thresholds.errors(encode(rows))
    return guesses.cpu().numpy(), counts.cpu().numpy()
