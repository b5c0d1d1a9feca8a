"""From prompts and a sample to a certificate."""

import hashlib
import re
import warnings
from collections.abc import Mapping

import torch

from promptlib import bounds
from promptlib.certificate.record import Certificate
from promptlib.choices import choices_nats, required_choices
from promptlib.classifier import TIE, margins, prompt_weights
from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.priors import Prior
from promptlib.prompts import Prompts, align_prompts


def certify(
    prompts: Prompts,
    model: Model,
    train: Features,
    prior: Prior,
    delta: float = 0.01,
    *,
    inequality: str = "occam",
    choices: Mapping[str, int] | None = None,
) -> Certificate:
    """Bound the true error of `prompts`, however they were found, with confidence 1 − `delta`.

    The errors are counted afresh from the strings, and a tie is an error. The price is

        KL = −ln P(prompts) + Σ ln N,

    with one N for each entry of `choices`. If you looked at the sample to pick this prior among
    three, pass `choices={"prior": 3}`, and likewise for models and inequalities. A model that was
    tuned on this data set is paid for without asking.
    """
    prompts = align_prompts(prompts, train.class_names)
    if empty := [name for name, text in prompts.items() if _is_blank(text)]:
        raise ValueError(f"The prompts for {empty} are empty.")
    if unfilled := [name for name, text in prompts.items() if re.search(r"\{\w*\}", text)]:
        warnings.warn(
            f"The prompts for {unfilled} hold braces, which are read as they stand. Only {{}} "
            "becomes the class name, and only in a template or a file.",
            stacklevel=2,
        )
    weights = prompt_weights(prompts, model, train)
    _warn_of_twins(weights, train.class_names)
    errors = int((margins(weights, train) <= TIE).sum())

    paid = dict(choices or {})
    choices_nats(paid)
    for name, options in required_choices(model, train).items():
        paid[name] = max(options, paid.get(name, 1))
    kl = prior.nats(prompts) + choices_nats(paid)

    repeats = train.repeats()
    # The public data sets keep their official sizes. The card states their few repeats.
    if repeats > (len(train) / 1000 if train.dataset else 0):
        warnings.warn(
            f"{repeats:,} of the {len(train):,} examples repeat another. Copies are not "
            "independent examples, and a certificate that counts them claims too much.",
            stacklevel=2,
        )
    return Certificate(
        prompts=prompts,
        errors=errors,
        m=len(train),
        kl=kl,
        delta=float(delta),
        inequality=inequality,
        bound=min(1.0, bounds.by_name(inequality, errors, kl, len(train), delta)),
        choices=paid,
        prior={**prior.settings(), "description": prior.describe()},
        model={"name": model.name, "revision": model.revision},
        data={
            "dataset": train.dataset,
            "split": train.split,
            "fingerprint": train.fingerprint(),
            "repeats": repeats,
            "vectors": _hash_vectors(train),
        },
    )


def _is_blank(text: str) -> bool:
    """Pasted text may hold characters that nobody can see, such as a zero-width space."""
    return all(character.isspace() or not character.isprintable() for character in text)


def _hash_vectors(features: Features) -> str:
    """Tells these very features, in any order, from the same images embedded again."""
    rows = sorted(hashlib.sha256(row.tobytes()).digest() for row in features.vectors.numpy())
    return hashlib.sha256(b"".join(rows)).hexdigest()[:32]


def _warn_of_twins(weights: torch.Tensor, class_names: list[str]) -> None:
    groups: dict[bytes, list[str]] = {}
    for name, row in zip(class_names, weights.numpy(), strict=True):
        groups.setdefault(row.tobytes(), []).append(name)
    if twins := " and for ".join(str(names) for names in groups.values() if len(names) > 1):
        warnings.warn(
            f"The prompts for {twins} encode alike, so they always tie, and a tie is an error.",
            stacklevel=3,
        )
