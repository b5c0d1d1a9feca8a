"""The searches for the tightest certificates, one technique at a time.

Every prior here comes from the family below, and each certificate includes ln N for the family's N
priors. Only training images and their bounds steer these searches.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import promptlib as pl
from promptbook.records import recorded_refinement, recorded_search
from promptlib.images.benchmarks import BENCHMARKS

DELTA = 0.01
TEMPLATES = (
    "{}",
    "{} {}",
    "{} {} {}",
    "a photo of a {}",
    "a small blurry picture of a {}",
    "{} seen from above",
    "{}, a kind of {}",
    "image",
)
MEAN_WORDS = (1, 2, 4, 8, 16)
CONTEXT = (
    "Words for a picture of a violin: wooden, strings, brown, instrument\n"
    "Words for a picture of a {}:"
)
# After each template: the uniform prior, and a bag of words for each mean, with and without the
# language model, sorted or not.
CHOICES = {"template": len(TEMPLATES), "prior": 1 + len(MEAN_WORDS) * 2 * 2}


class Problem(NamedTuple):
    """How many rounds each kind of search gets on a data set."""

    rounds: int  # from the start
    pilot_rounds: int  # for each template
    edit_rounds: int
    beam_rounds: int


PROBLEMS = {
    "cifar10": Problem(rounds=6, pilot_rounds=2, edit_rounds=8, beam_rounds=4),
    "cifar100": Problem(rounds=3, pilot_rounds=0, edit_rounds=2, beam_rounds=1),
    "eurosat": Problem(rounds=8, pilot_rounds=2, edit_rounds=8, beam_rounds=3),
}


class Stage(NamedTuple):
    """What one more technique gave. One that does not lower the bound is not `kept`."""

    technique: str
    certificate: pl.Certificate
    kept: bool


class Recipe(NamedTuple):
    """A prior of the family, and the smoothing to search with."""

    template: str = "{}"
    smoothing: float = 0.0
    mean_words: int | None = None  # None for the uniform prior, and else a sorted bag of words
    knows_task: bool = False

    def prior(self, model: pl.Model) -> pl.Prior:
        if self.mean_words is None:
            return pl.UniformPrior(model, start=self.template)
        return pl.BagOfWordsPrior(
            model,
            start=self.template,
            mean_words=self.mean_words,
            language=_language_model() if self.knows_task else None,
            alphabetical=True,
        )


def stages(model: pl.Model, train: pl.Features) -> Iterator[Stage]:
    """From plain greedy search to our best. Each stage builds on the techniques that were kept."""
    problem, name = PROBLEMS[str(train.dataset)], f"results-{train.dataset}"

    prior_of = cache(lambda recipe: recipe.prior(model))  # a new prior is slow with 100 classes

    def search(recipe: Recipe, prompts: Any = None, **settings: Any) -> pl.Certificate:
        prior, start = prior_of(recipe), recipe.template
        settings = {"rounds": problem.rounds, "edits": False, "start": start} | settings
        settings["smoothing"] = recipe.smoothing / (2 if prompts else 1)
        found = recorded_refinement(name, model, train, prompts or start, prior, **settings)
        return pl.certify(found, model, train, prior, DELTA, choices=CHOICES)

    recipe = Recipe()
    greedy = recorded_search(name, model, train, length=3).prompts
    best = pl.certify(greedy, model, train, recipe.prior(model), DELTA, choices=CHOICES)
    yield Stage("greedy search, 3 words", best, True)

    def attempt(technique: str, tried: Recipe, prompts: Any = None, **settings: Any) -> Stage:
        nonlocal recipe, best
        certificate = search(tried, prompts, **settings)
        if kept := certificate.bound < best.bound:
            recipe, best = tried, certificate
        return Stage(technique, certificate, kept)

    yield attempt("words that pay", recipe)
    yield attempt("smoothed error", recipe._replace(smoothing=0.3))
    # Until a pilot adds words, a template without the class name gives every class the same prompt.
    others = [text for text in TEMPLATES[1:] if problem.pilot_rounds or "{}" in text]
    template = min(
        others,
        key=lambda text: search(recipe._replace(template=text), rounds=problem.pilot_rounds).bound,
    )
    yield attempt("a shared template", recipe._replace(template=template))
    mean = _nearest_mean(best, recipe.template)
    yield attempt("alphabetical order", recipe._replace(mean_words=mean))
    yield attempt("a prior that knows the class", recipe._replace(mean_words=mean, knows_task=True))
    for technique, rounds, beam in (
        ("replacing and deleting", problem.edit_rounds, 0),
        ("a beam", problem.beam_rounds, 3),
    ):
        yield attempt(
            technique, recipe, best.prompts, rounds=rounds, edits=True, beam=beam, seed=beam
        )


def tightest(found: list[Stage]) -> pl.Certificate:
    return min((stage.certificate for stage in found), key=lambda certificate: certificate.bound)


def load_problem(dataset: str, model_name: str) -> tuple[pl.Model, pl.Features, pl.Features]:
    """The model, and all the training and test images."""
    model = pl.load_model(model_name)
    whole = BENCHMARKS[dataset]  # a cache may hold only part of a split, so ask for every row
    train, test = pl.load_features(
        dataset, model, n_train=whole.train_size, n_test=whole.test_size, progress=False
    )
    return model, train, test


def _nearest_mean(certificate: pl.Certificate, template: str) -> int:
    added = [
        len(text.split()) - len(template.replace("{}", name).split())
        for name, text in certificate.prompts.items()
    ]
    return min(MEAN_WORDS, key=lambda mean: abs(mean - sum(added) / len(added)))


@cache
def _language_model() -> pl.LanguageModelPrior:
    return pl.LanguageModelPrior(context=CONTEXT)
