"""The recorded searches for sparse corrections, and their certificates.

Only training images and their bounds chose the settings. `CHOICES` counts every start, dictionary
and list of weights that was tried on them, and some that were not.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

import promptlib as pl
from promptbook import siglip2
from promptbook.best_templates import TEMPLATES, best_template
from promptbook.chapters.compression import corrections, words
from promptbook.chapters.compression.corrections import Triple
from promptbook.records import recorded_fit

NAMES = {"cifar10": "CIFAR-10", "cifar100": "CIFAR-100", "eurosat": "EuroSAT"}
DICTIONARIES = WORDS, FEW, MANY = "1,024 words", "1,024 directions", "16,384 directions"
NO_TEXT = "16,384 directions, from zero"
SCALES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
CHOICES = {  # beside that of the model
    "start": len(TEMPLATES) + 1,  # or zero vectors
    "dictionary": len(DICTIONARIES) + 3,  # also tried: all the words, and two other random ones
    "weights": len(SCALES) + 4,  # also tried: four lists with other ratios
    "inequality": 2,  # occam or paired
}


class Recipe(NamedTuple):
    """How to search. With `template` False, every class vector starts at zero."""

    dictionary: str
    scale: float
    rounds: int
    errors_per_nat: float
    template: bool = True


RECIPES = {
    "cifar10": {
        WORDS: Recipe(WORDS, 1 / 8, 8, 2.5),
        FEW: Recipe(FEW, 1 / 16, 8, 2.5),
        MANY: Recipe(MANY, 1 / 8, 8, 2.5),
        NO_TEXT: Recipe(MANY, 1, 16, 3.0, template=False),
    },
    "cifar100": {name: Recipe(name, 1 / 8, 4, 2.5) for name in DICTIONARIES},
    "eurosat": {
        WORDS: Recipe(WORDS, 1, 24, 1.3),
        FEW: Recipe(FEW, 1 / 2, 24, 1.3),
        MANY: Recipe(MANY, 1, 32, 1.7),
        NO_TEXT: Recipe(MANY, 1, 24, 1.3, template=False),
    },
}
SIGLIP2_RECIPES = {"cifar10": Recipe(MANY, 1 / 8, 16, 1.7)}


class Result(NamedTuple):
    """The corrected class vectors, their certificate under `occam`, and their paired bound."""

    triples: list[Triple]
    vectors: np.ndarray
    certificate: pl.Certificate
    paired: float

    @property
    def bound(self) -> float:
        """The lower of the two, as `CHOICES` allows."""
        return min(self.certificate.bound, self.paired)


@cache
def dictionary(name: str, dim: int) -> np.ndarray:
    """One of `DICTIONARIES`, as unit rows of `dim` entries. The words are always SigLIP's."""
    if name == WORDS:
        return words.word_directions()
    return corrections.random_directions({FEW: 1024, MANY: 16_384}[name], dim)


def choices(model: pl.Model) -> dict[str, int]:
    """{what the training images chose: among how many}, the model included."""
    return siglip2.model_choices(model) | CHOICES


def record(model: pl.Model, train: pl.Features) -> Result:
    """The result with the larger random dictionary, which the results chapter reports."""
    dataset = str(train.dataset)
    own = SIGLIP2_RECIPES.get(dataset) if model.name == siglip2.NAME else None
    return result(model, train, own or RECIPES[dataset][MANY])


def result(model: pl.Model, train: pl.Features, recipe: Recipe, delta: float = 0.01) -> Result:
    """Search, or load the recorded triples, and count their errors afresh."""
    if recipe.scale not in SCALES:
        raise ValueError(f"Add {recipe.scale} to SCALES, so that the KL term counts it.")
    train, entries = train.independent(), dictionary(recipe.dictionary, model.dim)
    template = best_template(model, train)
    start = recipe.template * pl.class_vectors(template, model, train.class_names).numpy()

    def search(sample: pl.Features, **_: object) -> list[Triple]:
        arrays = start.astype("f4"), sample.vectors.numpy(), sample.labels.numpy()
        options = recipe.scale, recipe.rounds, recipe.errors_per_nat
        return corrections.search(*arrays, entries.astype("f4"), *options)

    name = f"corrections-{train.dataset}"
    triples = recorded_fit(name, model, train, search, start=template, **recipe._asdict())
    return certified(start, triples, entries, recipe.scale, train, delta, choices(model))


def certified(
    start: np.ndarray,
    triples: Sequence[Triple],
    entries: np.ndarray,
    scale: float,
    sample: pl.Features,
    delta: float,
    choices: Mapping[str, int],
) -> Result:
    """Both bounds, on a `sample` without copies. Triples that the prior lacks are refused."""
    triples = [(k, entry, weight) for k, entry, weight in triples]
    options = range(len(start)), range(len(entries)), corrections.signed_weights(scale)
    known = all(x in allowed for one in triples for x, allowed in zip(one, options, strict=True))
    if not known or len(set(triples)) < len(triples):
        raise ValueError("The prior has only sets of distinct triples from its own three lists.")
    vectors = corrections.corrected(start, triples, entries)
    new, old = (pl.mistakes(one, None, sample).numpy() for one in (vectors, start))
    nats = corrections.set_nats(len(triples), math.prod(map(len, options)))
    cert = pl.certify_losses(new, [nats], delta, choices=choices)
    cells = (new & old).sum(), (new & ~old).sum(), (~new & old).sum()
    chosen = math.log(math.prod(choices.values()))
    paired = pl.bounds.paired(*cells, cert.kl, cert.m, delta, reference_kl=chosen)
    return Result(triples, vectors, cert, paired)
