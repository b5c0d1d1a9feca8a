"""The prompts that the weight-space chapter sets against its Gaussian head."""

import promptlib as pl
from promptbook.records import recorded_search

MAX_WORDS = 5
ROUNDS = 4


def word_prior(model: pl.Model) -> pl.UniformPrior:
    """Each class's name, then up to MAX_WORDS of the model's words, all equally likely."""
    return pl.UniformPrior(model, max_words=MAX_WORDS)


def search(model: pl.Model, sample: pl.Features) -> pl.SearchRun:
    """A greedy search that adds a word only when that lowers the certificate."""
    name = f"weight-space-{len(sample)}"
    return recorded_search(name, model, sample, length=ROUNDS, seed=0, prior=word_prior(model))
