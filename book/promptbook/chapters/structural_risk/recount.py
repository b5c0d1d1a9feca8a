"""Recount a recorded search, step by step."""

from functools import cache

import numpy as np
import torch

from promptlib.classifier import is_mistake, margins
from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.priors import Prior
from promptlib.prompts import align_prompts
from promptlib.search import SearchRun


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
