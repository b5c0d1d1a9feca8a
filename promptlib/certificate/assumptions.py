"""What a certificate rests on and the library cannot check, in words."""

from collections.abc import Iterator
from typing import Any

from promptlib.certificate.claim import Claim
from promptlib.choices import MODEL_SETTINGS
from promptlib.priors.fixed import FIXED

LIBRARY_PRIORS = "uniform,bag of words,language model,mixture,ensemble,template".split(",")
NAMES_SHOWN = 20


def assumptions(cert: Claim) -> list[str]:
    """Those that are particular to this certificate come first."""
    repeats = cert.data.get("repeats")
    return [
        *dict.fromkeys(_about_the_prior(cert)),
        *_about_the_reference(cert),
        *_about_the_sample(cert),
        *_about_the_model(cert),
        "The examples were drawn independently from one distribution, and none was kept or removed "
        "for its label or its error."
        + (f" But {repeats:,} of them repeat another, and m counts those too." if repeats else ""),
        "The encoders, and the prior's language model if it has one, never saw these examples.",
        "The class names, the prior, the model and the inequality were fixed before the examples "
        "were seen, apart from any choice whose ln N is in the KL.",
        "Error is measured under this sample's own class proportions and labels, noise included. "
        "Nothing is promised for images from another distribution.",
    ]


def starting_texts(cert: Claim) -> list[tuple[str, str]]:
    """(class name, text) for every start that the prior gives class by class."""
    starts = (part.get("start") for part in _parts(cert.prior))
    return [(name, text) for s in starts if isinstance(s, dict) for name, text in s.items()]


def _about_the_prior(cert: Claim) -> Iterator[str]:
    unseen = "without a look at these examples or at any result on them"
    for part in _parts(cert.prior):
        if part.get("kind") == FIXED:
            options = cert.choices.get("prompts")
            what = (
                f"All {options:,} candidates were written" if options else "The prompts were chosen"
            )
            yield f"{what} {unseen}. Otherwise the bound is void."
        elif part.get("kind") not in LIBRARY_PRIORS:
            yield "The prior is not one of the library's. Its probabilities sum to at most 1."
        if isinstance(start := part.get("start"), dict):
            yield f"The starting texts, listed below, were written {unseen}. They add no KL."
        elif start not in (None, "", "{}"):
            yield f"The starting text “{start}” was written {unseen}. It adds no KL."
        if part.get("context"):
            yield f"The context “{part['context']}” was written {unseen}. It adds no KL."
        if isinstance(words := part.get("vocabulary"), list):
            yield f"The prior's list of {len(words):,} word(s) was drawn up {unseen}."


def _about_the_reference(cert: Claim) -> Iterator[str]:
    if cert.reference:
        yield (
            "The reference prompts were fixed without a look at these examples or at any result on "
            "them, apart from any choice whose ln N is in the KL. Otherwise the bound is void."
        )


def _about_the_sample(cert: Claim) -> Iterator[str]:
    if cert.data.get("subset"):
        yield (
            "The examples are a subset of a larger sample. The bound holds for that sample's "
            "distribution only if they were picked without regard to images, labels or errors."
        )
    if absent := [name for name, (_, examples) in cert.by_class.items() if not examples]:
        more = f" and {len(absent) - NAMES_SHOWN:,} more" if len(absent) > NAMES_SHOWN else ""
        yield (
            f"There are no examples of {', '.join(absent[:NAMES_SHOWN])}{more}. Nothing is "
            "promised for an absent class."
        )
    if cert.data.get("relabelled"):
        yield (
            "The labels or class names were replaced. The bound is for the new ones, and only if "
            "they were set without a look at the prompts' results."
        )
    if cert.data.get("parts"):
        yield "The examples are one part of a random split, whose seed was fixed in advance."
    if left_out := cert.data.get("left_out"):
        yield (
            f"{left_out} image(s) were left out as copies or as unreadable. The bound is for "
            "distinct, readable images, and not for how often each one recurs."
        )
    if cert.data.get("source_checked") is False:
        yield (
            "The source of these features is unchecked: they were supplied as arrays. They are "
            f"taken to be the vectors of {cert.model.get('name')}."
        )


def _about_the_model(cert: Claim) -> Iterator[str]:
    if settings := cert.choices.get(MODEL_SETTINGS):
        yield f"The model was picked among at most {settings:,} settings. That is an estimate."


def _parts(settings: Any) -> Iterator[dict[str, Any]]:
    """A prior's settings, and those of every prior inside it."""
    if isinstance(settings, dict):
        yield settings
        inner = settings.get("priors")
        for part in settings.get("prior"), settings.get("language"):
            yield from _parts(part)
        for part in inner if isinstance(inner, list) else ():
            yield from _parts(part)
