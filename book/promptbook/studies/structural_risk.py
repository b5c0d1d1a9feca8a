"""The long searches of the chapter on structural risk minimisation."""

from typing import Any

from promptbook.records import recorded_search
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.models import Model, load_model
from promptlib.priors import LanguageModelPrior, UniformPrior
from promptlib.search import SearchRun
from promptlib.vocabulary import list_words

N_TRAIN = 5_000
LENGTH = 3
DELTA = 0.01
EVERY = 20  # the dictionary search keeps one word in this many
# Written before any search was run, and the only context that was tried.
CONTEXT = (
    "Subject: tulip\nCaption: tulip in a garden\n"
    "Subject: violin\nCaption: violin case\n"
    "Subject: {}\nCaption: "
)


def search(
    model: Model, train: Features, length: int, delta: float = DELTA, **settings: Any
) -> SearchRun:
    """`greedy_search` from the bare class names with seed 0, from a record if there is one."""
    if delta != DELTA:  # naming the default or leaving it out finds the same record
        settings["delta"] = delta
    return recorded_search("structural-risk", model, train, length=length, seed=0, **settings)


def record_all(model_name: str) -> None:
    """Make the chapter's five records at its default settings."""
    model = load_model(model_name)
    train, _ = load_features("cifar10", model, n_train=N_TRAIN)
    language = LanguageModelPrior(context=CONTEXT)
    search(model, train, LENGTH)
    search(model, train, LENGTH, prior=UniformPrior(model))
    search(model, train, LENGTH, vocabulary=language.likely_words)
    search(model, train, LENGTH, vocabulary=language.likely_words, prior=language)
    search(model, train, LENGTH, vocabulary=list_words("english-words")[::EVERY])
