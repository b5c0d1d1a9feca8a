"""Our rows of the paper's tables: plain greedy search and a written template, certified its way.

The counts take minutes of the text encoder, so they are recorded. The bounds are computed afresh.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import promptlib as pl
from promptbook import paper
from promptbook.chapters.results.probe import PENALTIES, tuned_probe
from promptbook.chapters.results.study import DELTA
from promptbook.chapters.structural_risk.study import CONTEXT, at_each_length
from promptbook.recorded_counts import recorded_counts
from promptbook.records import recorded_search
from promptbook.siglip2 import model_choices

LENGTH = 3  # the most words that the search on the whole sample appends to a class name
PER_CLASS = 20  # in the paper's small sample
TEMPLATE = "a photo of a {}"
CONTEXTS = ("", CONTEXT)  # what the language model reads first: nothing, or the class name


class Counts(NamedTuple):
    """What the table needs to know of some prompts. `kl` includes ln N for `choices`."""

    prompts: dict[str, str]
    errors: int
    m: int
    kl: float
    test_error: float
    n_models: int  # how many encoders this one was chosen from

    def columns(self) -> paper.Published:
        """The paper's four columns. Uniform convergence is over each of the candidate models."""
        q = self.errors / self.m
        log_size = paper.log_size(len(self.prompts)) + math.log(self.n_models)
        uniform = pl.bounds.finite_class(q, log_size, self.m, DELTA)
        return paper.Published(
            q, self.test_error, paper.inequality(q, self.kl, self.m, DELTA), uniform
        )


def choices(model: pl.Model) -> dict[str, int]:
    """What the training images chose: the model and the context."""
    return model_choices(model) | {"prior": len(CONTEXTS)}


def greedy(model: pl.Model, train: pl.Features, test: pl.Features, length: int = LENGTH) -> Counts:
    """Plain greedy search, stopped at the best of 1 to `length` words per class."""
    run = recorded_search(f"results-{train.dataset}", model, train, length=length)
    return lowest(at_each_length(run)[1:], model, train, test)


def written(model: pl.Model, train: pl.Features, test: pl.Features) -> Counts:
    """`TEMPLATE`, described word by word like any other prompts."""
    return lowest([pl.fill_prompts(TEMPLATE, train.class_names)], model, train, test)


def small_sample(train: pl.Features) -> pl.Features:
    """The first `PER_CLASS` examples of each class, in the order of `train`."""
    labels = train.labels.numpy()
    firsts = [np.flatnonzero(labels == c)[:PER_CLASS] for c in range(len(train.class_names))]
    return train[np.sort(np.concatenate(firsts))]


def probe_errors(model: pl.Model, train: pl.Features, test: pl.Features) -> tuple[float, float]:
    """The (training, test) errors of a logistic probe, whose penalty is chosen within `train`."""

    def count() -> list[float]:
        probe = tuned_probe(train)
        return [probe.errors(part) / len(part) for part in (train, test)]

    on_train, on_test = recorded_counts(
        "paper-probe", model, train, [PENALTIES, test.fingerprint()], count
    )
    return on_train, on_test


def lowest(
    options: Sequence[Mapping[str, str]], model: pl.Model, train: pl.Features, test: pl.Features
) -> Counts:
    """The option and context with the lowest bound, by the paper's inequality.

    A prior covers all the options, so only the choice of context adds to the KL term.
    """
    counted = choices(model)

    def count() -> list[Any]:
        language = pl.LanguageModelPrior()
        priors = [language.with_context(context) for context in CONTEXTS]
        population = f"{train.dataset}, with equally likely classes"
        certificates = (
            pl.certify(prompts, model, train, prior, DELTA, choices=counted, population=population)
            for prompts in options
            for prior in priors
        )
        best = min(certificates, key=paper.bound)
        prompts = {name: str(text) for name, text in best.prompts.items()}
        check_in_papers_class(prompts)
        on_test = pl.error_rate(prompts, model, test)
        return [prompts, int(best.errors), best.m, best.kl, on_test]

    inputs = [options, CONTEXTS, counted, test.fingerprint()]
    prompts, errors, m, kl, on_test = recorded_counts("paper-table", model, train, inputs, count)
    return Counts(prompts, errors, m, kl, on_test, math.prod(model_choices(model).values()))


def check_in_papers_class(prompts: Mapping[str, str]) -> None:
    """Raise unless every prompt is a row of at most `paper.TOKENS` CLIP tokens.

    The tokens are only a code for the texts, so they serve for any model. The end token pads them.
    """
    import open_clip  # slow to import, and a record makes it needless

    tokenizer = open_clip.get_tokenizer("ViT-B-32")
    for text in prompts.values():
        tokens = tokenizer.encode(text)
        if len(tokens) > paper.TOKENS or tokenizer.decode(tokens).strip() != text:
            raise ValueError(f"{text!r} is not a row of at most {paper.TOKENS} CLIP tokens.")
