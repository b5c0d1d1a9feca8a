"""Compare a saved certificate with its recomputation, and name the field that differs."""

import math
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from promptlib import bounds
from promptlib._hub import hash_folder
from promptlib.certificate.claim import implied_bound
from promptlib.certificate.fields import canonical, leaves
from promptlib.certificate.record import Certificate
from promptlib.certificate.rounding import NATS_ROUNDING_PER_TEXT, plausible_errors
from promptlib.choices import MODEL_SETTINGS, check_counts
from promptlib.classifier import prompt_weights
from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.prompts import texts_of


class VerificationError(ValueError):
    """A certificate's `field` was changed, or is not what recomputing it gives."""

    def __init__(self, field: str, stated: Any = None, found: Any = None, *, why: str = "") -> None:
        why = why or (
            f"the certificate states {stated!r:.200}, but recomputing gives {found!r:.200}."
        )
        super().__init__(f"{field}: {why}")
        self.field = field


def check_arguments(stated: Certificate) -> None:
    inequalities = (bounds.PAIRED,) if stated.reference else bounds.INEQUALITIES
    if stated.inequality == bounds.PAIRED and not stated.reference:
        raise VerificationError("reference", why="it is missing, and the paired bound needs one.")
    for field, valid, wanted in [
        ("m", stated.m >= 1, "at least 1"),
        ("delta", 0 < stated.delta < 1, "between 0 and 1"),
        ("inequality", stated.inequality in inequalities, f"in {inequalities}"),
        ("kl", 0 <= stated.kl < 1e300, "finite and at least 0"),
        ("bound", 0 <= stated.bound <= 1, "from 0 to 1"),
    ]:
        if not valid:
            raise VerificationError(field, why=f"{getattr(stated, field)!r} is not {wanted}.")
    with blaming("choices"):
        check_counts(stated.choices, "choices")


def check_sample(stated: Certificate, features: Features) -> None:
    try:
        check_same("m", stated.m, len(features))
        check_same("data.fingerprint", stated.data.get("fingerprint"), features.fingerprint())
    except VerificationError as error:
        error.add_note("The images, their labels or the class names are not the certified ones.")
        raise
    check_same("data.dataset", stated.data.get("dataset"), features.dataset)
    if features.dataset:
        check_same("data.split", stated.data.get("split"), features.split_name)
    if stated.data.get("repeats") != features.repeats():  # version 1 counted only equal ids
        equal_ids = len(features) - len(np.unique(features.ids))
        check_same("data.repeats", stated.data.get("repeats"), equal_ids)


def check_prior(stated: dict[str, Any], found: dict[str, Any]) -> None:
    claimed, rebuilt = leaves(stated, "prior"), leaves(found, "prior")
    for path in rebuilt | claimed:
        was, now = claimed.get(path), rebuilt.get(path)
        model = path.rpartition(".")[0]
        name, revision = rebuilt.get(f"{model}.name"), str(rebuilt.get(f"{model}.revision"))
        if path.endswith(".name") and revision.startswith("sha256:"):
            continue  # a folder is known by its hash, wherever it now is
        if path.endswith(".revision") and was != now and _is_loose_revision(was, str(name)):
            warnings.warn(
                f"The revision {was!r} does not cover all of {name}'s files. The KL is recomputed "
                "with the files that are there now.",
                stacklevel=4,
            )
            continue
        check_same(path, was, now)


def _is_loose_revision(revision: Any, name: str) -> bool:
    """Version 1 recorded a branch as it was named, and hashed only a folder's weights."""
    if os.path.isdir(name):
        return revision == hash_folder(name, settings=())
    return isinstance(revision, str) and not re.match("sha256:|[0-9a-f]{40}$", revision)


def check_figures(
    stated: Certificate, found: Certificate, model: Model, features: Features
) -> None:
    if "vectors" in stated.data:
        embedded_again = stated.data["vectors"] != found.data["vectors"]
    else:
        embedded_again = features.dataset is None
    if stated.errors != found.errors or stated.by_class not in ({}, found.by_class):
        weights = prompt_weights(stated.prompts, model, features)
        if stated.errors not in plausible_errors(weights, features, embedded_again):
            raise VerificationError("errors", stated.errors, found.errors)
        for name in found.by_class | stated.by_class if stated.by_class else ():
            was, now = stated.by_class.get(name), found.by_class.get(name)
            if was != now and was and now and was[1] == now[1] > 0:
                rows = features[features.labels == features.class_names.index(name)]
                if was[0] in plausible_errors(weights, rows, embedded_again):
                    continue
            check_same(f"by_class.{name}", was, now)
    if stated.reference and found.reference and stated.reference != found.reference:
        new, reference = (
            plausible_errors(prompt_weights(prompts, model, features), features, embedded_again)
            for prompts in (stated.prompts, stated.reference["prompts"])
        )
        _check_reference(stated.reference, found.reference, new, reference)
    # Version 1 could leave out a tuned model's ln N. The certificate that is returned has it.
    lacking = math.log(found.choices.get(MODEL_SETTINGS, 1) / stated.choices.get(MODEL_SETTINGS, 1))
    texts = sum(len(texts_of(prompt)) for prompt in found.prompts.values())
    if not abs(stated.kl + lacking - found.kl) <= NATS_ROUNDING_PER_TEXT * texts:
        raise VerificationError("kl", stated.kl, found.kl)
    with blaming("reference"):  # its counts may contradict the prompts'
        bound = implied_bound(stated)
    if not abs(stated.bound - bound) <= 1e-9:
        raise VerificationError("bound (for its delta and inequality)", stated.bound, bound)


def _check_reference(
    stated: dict[str, Any], found: dict[str, Any], new: range, reference: range
) -> None:
    """`new` and `reference` are the error counts that another machine could have found."""
    if stated["errors"] not in reference:
        raise VerificationError("reference.errors", stated["errors"], found["errors"])
    if abs(stated["both"] - found["both"]) > (len(new) - 1) + (len(reference) - 1):
        raise VerificationError("reference.both", stated["both"], found["both"])


def check_same(field: str, stated: Any, found: Any) -> None:
    # Dicts are equal in any order. For the rest, Python alone would let true pass for 1.
    if stated != found if isinstance(found, dict) else canonical(stated) != canonical(found):
        raise VerificationError(field, stated, found)


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Name `field` if its value cannot be used at all."""
    try:
        yield
    except KeyError as error:
        raise VerificationError(field, why=f"{error} is missing.") from error
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise VerificationError(field, why=str(error)) from error
