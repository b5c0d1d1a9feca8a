"""What a certificate rests on and the library cannot check, in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from promptlib import bounds
from promptlib.priors.base import parts_of

if TYPE_CHECKING:
    from promptlib.certificate.record import Certificate

# The kinds of prior that are no `Prior`: a point mass, and two for the columns of a table.
FIXED, LISTED, NATS_BY_COLUMN = "point mass, fixed in advance", "listed", "nats by column"
LIBRARY_PRIORS = "uniform,bag of words,language model,mixture,ensemble,template".split(",")
NAMES_SHOWN = 20
UNSEEN = "without a look at these examples or at any result on them"
APART_FROM_CHOICES = "apart from any choice whose ln N is in the KL"
INDEPENDENT = (
    "The examples were drawn independently, from one distribution or in fixed numbers from each "
    "class, and none was kept or removed for its label or its error."
)


def assumptions(cert: Certificate) -> list[str]:
    """Those that are particular to this certificate come first."""
    about_the_rest = _about_a_table if cert.posterior else _about_images
    return [*dict.fromkeys(_about_the_prior(cert)), *about_the_rest(cert)]


def _about_the_prior(cert: Certificate) -> Iterator[str]:
    # The names of the choices are free text, so any of them may be the choice of a given text.
    unseen = f"{UNSEEN}, {APART_FROM_CHOICES}" if cert.choices else UNSEEN
    no_kl = "no further KL" if cert.choices else "no KL"
    for part in parts_of(cert.prior):
        kind = part.get("kind")
        if kind in (FIXED, LISTED):
            count = cert.posterior["candidates"] if cert.posterior else cert.choices.get("prompts")
            what = "The probe was fitted" if cert.probe else "The prompts were chosen"
            if count:
                what = f"All {count:,} candidates were" if count > 1 else "The candidate was"
                what += " written"
            yield f"{what} {UNSEEN if count else unseen}. Otherwise the bound is void."
        elif kind == NATS_BY_COLUMN:
            yield (
                f"The nats come from a prior that was fixed {unseen}. Its probabilities sum to at "
                "most 1 over every candidate that could have been tried, and not only over these."
            )
        elif kind not in LIBRARY_PRIORS:
            yield "The prior is not one of the library's. Its probabilities sum to at most 1."
        if isinstance(start := part.get("start"), dict):
            yield f"The starting texts, listed below, were written {unseen}. They add {no_kl}."
        elif start not in (None, "", "{}"):
            yield f"The starting text “{start}” was written {unseen}. It adds {no_kl}."
        if part.get("context"):
            yield f"The context “{part['context']}” was written {unseen}. It adds {no_kl}."
        if isinstance(words := part.get("vocabulary"), list):
            yield f"The prior's list of {len(words):,} word(s) was drawn up {unseen}."
    if cert.reference:
        yield (
            f"The reference prompts were fixed {UNSEEN}, {APART_FROM_CHOICES}. Otherwise the "
            "bound is void."
        )


def _about_a_table(cert: Certificate) -> Iterator[str]:
    yield f"Each row is one example, and no example has two rows. {INDEPENDENT}"
    yield (
        "Each column holds the losses of the candidate that it names. A random answer was drawn "
        "once, and not again until it was right."
    )
    if cert.inequality in bounds.FOR_COUNTS:
        yield "The loss can only be 0 or 1, on any example."
    if cert.inequality == bounds.VOTE:
        yield "Each example has one right answer, and the vote counts equivalent answers as one."
    yield "The models that gave these results, and any that the prior uses, never saw the examples."
    yield (
        "The loss, the prior, the kind of posterior and the inequality were fixed before the "
        f"examples were seen, {APART_FROM_CHOICES}."
    )
    yield "Nothing is promised for another distribution of examples, or for a changed model."


def _about_images(cert: Certificate) -> Iterator[str]:
    data = cert.data
    if cert.population:
        yield (
            f"The examples are a random sample of “{cert.population}”. That was defined without "
            "regard to the classifier's results, and the bound is for that population alone."
        )
    if data.get("relabelled"):
        yield "The labels or class names were replaced, and the bound is for the new ones."
    if absent := [name for name, (_, examples) in cert.by_class.items() if not examples]:
        more = f" and {len(absent) - NAMES_SHOWN:,} more" if len(absent) > NAMES_SHOWN else ""
        yield (
            f"There are no examples of {', '.join(absent[:NAMES_SHOWN])}{more}. Nothing is "
            "promised for an absent class."
        )
    if removed := sum(call.get("without", 0) for call in data.get("parts") or ()):
        yield f"{removed:,} example(s) were left out because another sample holds them too."
    if any("seed" in call for call in data.get("parts") or ()):
        yield "The examples are one part of a random split, whose seed was fixed in advance."
    uncounted = data.get("rows", cert.m) - cert.m
    if left_out := (data.get("left_out") or 0) + uncounted:
        yield (
            f"{left_out:,} image(s) were left out as copies or as unreadable. The bound is for "
            "distinct, readable images, and not for how often each one recurs."
        )
    if data.get("repeats") and not uncounted:
        yield (
            f"No example repeats another. That is false: m counts {data['repeats']:,} repeat(s). "
            "Use the corrected bound that verify returns."
        )
    if data.get("source_checked") is False:
        yield (
            "The source of these features is unchecked: they were supplied as arrays. They are "
            f"taken to be the vectors of {cert.model.get('name')}."
        )
    yield INDEPENDENT
    yield "The encoders, and the prior's language model if it has one, never saw these examples."
    yield (
        "The class names, the prior, the model and the inequality were fixed before the examples "
        f"were seen, {APART_FROM_CHOICES}."
    )
    yield (
        "Error is measured under this sample's own class proportions and labels, noise included. "
        "Nothing is promised for images from another distribution."
    )
