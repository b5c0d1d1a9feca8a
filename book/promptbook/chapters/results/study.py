"""The recipe for the book's lowest certificates for prompts.

Every template, prior and inequality here comes from a list, and each certificate includes ln N for
the N combinations of `CHOICES` and of the models. Only training images and their bounds steer the
searches.
"""

import math
from typing import Any, NamedTuple

import promptlib as pl
from promptbook import paper
from promptbook.best_templates import TEMPLATES, best_template
from promptbook.chapters.compression import study as compression
from promptbook.chapters.results.probe import certify_probe
from promptbook.recorded_counts import recorded_counts
from promptbook.records import best_file, recorded_refinement
from promptbook.siglip2 import model_choices

DELTA = 0.01
NAMES = {"cifar10": "CIFAR-10", "cifar100": "CIFAR-100", "eurosat": "EuroSAT"}
INEQUALITIES = ("occam", "paired")
MEAN_WORDS = (1, 2, 4, 8, 16)
CONTEXT = (
    "Words for a picture of a violin: wooden, strings, brown, instrument\n"
    "Words for a picture of a {}:"
)
CHOICES = {
    "template": len(TEMPLATES),
    # After each template: the uniform prior, and a bag of words for each mean, with and without the
    # language model, sorted or not.
    "prior": 1 + len(MEAN_WORDS) * 2 * 2,
    "inequality": len(INEQUALITIES),
}


class Settings(NamedTuple):
    """How to search a data set. Training images may choose these, and test images may not."""

    smoothing: float  # as for `refine_prompts`
    rounds: int  # for a search that only adds words
    edit_rounds: int
    beam_rounds: int
    paired_rounds: int


SETTINGS = {
    "cifar10": Settings(0.0, 3, edit_rounds=1, beam_rounds=1, paired_rounds=2),
    "cifar100": Settings(0.0, 3, edit_rounds=2, beam_rounds=1, paired_rounds=2),
    "eurosat": Settings(0.3, 8, edit_rounds=4, beam_rounds=1, paired_rounds=1),
}


class Result(NamedTuple):
    """The certificate of a search's prompts, and the prior that it uses."""

    certificate: pl.Certificate
    prior: pl.Prior


class Entry(NamedTuple):
    """A classifier's error on the examples that its bound counts, its test error, and the bound."""

    counted_error: float
    test_error: float
    bound: float
    by_the_paper: float = math.nan  # the bound under the paper's inequality, for prompts


def record(model: pl.Model, train: pl.Features) -> pl.Certificate:
    """The lowest certificate of `searches`, from its file if that is for this model."""
    path = best_file(str(train.dataset), model.name)
    if path.exists() and (stored := pl.Certificate.load(path)).model["revision"] == model.revision:
        return stored
    return tightest(searches(model, train, pl.LanguageModelPrior())).certificate


def with_rivals(
    best: pl.Certificate, model: pl.Model, train: pl.Features, test: pl.Features
) -> dict[str, Entry]:
    """The template alone, the prompts of `best`, sparse corrections, and a probe with a holdout.

    The template has no word to describe, so its KL term is only ln N for the model and template.
    """
    template = best_template(model, train)
    choices = model_choices(model) | {"template": CHOICES["template"]}

    def count() -> list[Any]:
        fixed = pl.certify_fixed(template, model, train, DELTA, choices=choices)
        on_test = [pl.error_rate(prompts, model, test) for prompts in (template, best.prompts)]
        return [fixed.errors, fixed.kl, fixed.m, *on_test]

    inputs = [template, choices, best.prompts, test.fingerprint()]
    errors, kl, m, before, after = recorded_counts("results", model, train, inputs, count)
    probe, missed, held_out, bound = certify_probe(model, train, DELTA, model_choices(model))
    fixed = pl.bounds.occam(errors, kl, m, DELTA), paper.inequality(errors / m, kl, m, DELTA)
    sparse = compression.record(model, train)
    on_test = pl.error_rate(sparse.vectors, None, test)
    return {
        "template": Entry(errors / m, before, *fixed),
        "searched prompts": Entry(best.train_error, after, best.bound, paper.bound(best)),
        "sparse corrections": Entry(sparse.certificate.train_error, on_test, sparse.bound),
        "probe*": Entry(missed / held_out, probe.errors(test) / len(test), bound),
    }


def searches(
    model: pl.Model, train: pl.Features, language: pl.LanguageModelPrior
) -> dict[str, Result]:
    """Five searches that minimise the bound.

    The first finds how many words a class needs. The next two grow sorted prompts of about that
    length, without and with the language model. The last two edit the better of those.
    """
    template, language = best_template(model, train), language.with_context(CONTEXT)
    found = {"uniform": _grown(model, train, pl.UniformPrior(model))}
    mean = nearest_mean(found["uniform"].certificate)
    for key, words_from in {"sorted": None, "language": language}.items():
        prior = pl.BagOfWordsPrior(
            model, start=template, mean_words=mean, language=words_from, alphabetical=True
        )
        found[key] = _grown(model, train, prior)
    better = tightest({key: found[key] for key in ("sorted", "language")})
    return found | _revisions(better, model, train)


def tightest(found: dict[str, Result]) -> Result:
    """The result with the lowest bound."""
    return min(found.values(), key=lambda result: result.certificate.bound)


def nearest_mean(certificate: pl.Certificate) -> int:
    """The member of MEAN_WORDS nearest to the mean number of words after the class names."""
    prompts = certificate.prompts
    added = sum(len(str(text).split()) - len(name.split()) for name, text in prompts.items())
    return min(MEAN_WORDS, key=lambda mean: abs(mean - added / len(prompts)))


def standard_error(error: float, n: int) -> float:
    """sqrt(e(1 − e) / n), for an error rate e that was measured on n fresh examples."""
    return math.sqrt(error * (1 - error) / n)


def reference_for(template: str) -> str:
    """The paired bound's reference. The template decides it, so it is no further choice."""
    return template if "{}" in template else "{}"


def _grown(model: pl.Model, train: pl.Features, prior: pl.Prior) -> Result:
    """Only add words, to the prior's start."""
    settings = SETTINGS[str(train.dataset)]
    options = {"rounds": settings.rounds, "smoothing": settings.smoothing, "start": prior.start}
    name = f"results-{train.dataset}"
    grown = recorded_refinement(name, model, train, prior.start, prior, edits=False, **options)
    return _certified(grown, model, train, prior)


def _revisions(result: Result, model: pl.Model, train: pl.Features) -> dict[str, Result]:
    """Edit the prompts to lower `occam`, and then to lower the paired bound.

    The paired search comes last because it can stall at its own reference: there the two never
    disagree, and the first disagreements raise the bound the most.
    """
    settings, reference = SETTINGS[str(train.dataset)], reference_for(best_template(model, train))
    prior, name = result.prior, f"results-{train.dataset}"

    def revise(prompts: Any, **options: Any) -> dict[str, str]:
        options |= {"smoothing": settings.smoothing / 2, "edits": True, "start": prior.start}
        return recorded_refinement(name, model, train, prompts, prior, **options)

    edited = revise(result.certificate.prompts, rounds=settings.edit_rounds, beam=0, seed=0)
    revised = revise(edited, rounds=settings.beam_rounds, beam=3, seed=3)
    paired = revise(revised, rounds=settings.paired_rounds, reference=reference)
    return {
        "revised": _certified(revised, model, train, prior),
        "paired": _certified(paired, model, train, prior, reference),
    }


def _certified(
    prompts: Any, model: pl.Model, train: pl.Features, prior: pl.Prior, reference: str | None = None
) -> Result:
    choices = model_choices(model) | CHOICES
    cert = pl.certify(prompts, model, train, prior, DELTA, choices=choices, reference=reference)
    return Result(cert, prior)
