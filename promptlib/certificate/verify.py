"""Recompute a saved certificate from its prompts."""

import math
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from promptlib import bounds
from promptlib._display import round_up
from promptlib._files import PathLike, read_record
from promptlib._hub import ModelUnavailable, hash_folder
from promptlib._runtime import full_precision
from promptlib.certificate.certify import certify
from promptlib.certificate.fields import canonical, checksums, leaves
from promptlib.certificate.record import FORMAT_VERSION, Certificate
from promptlib.certificate.rounding import NATS_ROUNDING_PER_TEXT, plausible_errors
from promptlib.certificate.samples import folder_sample, public_sample
from promptlib.choices import check_counts
from promptlib.classifier import prompt_weights
from promptlib.features.sample import Features
from promptlib.images.benchmarks import find_benchmark
from promptlib.models import Model, load_model
from promptlib.priors import Prior
from promptlib.priors.fixed import FixedPrior
from promptlib.priors.rebuild import rebuild_prior
from promptlib.prompts import texts_of


class VerificationError(ValueError):
    """A certificate's `field` was changed, or is not what recomputing it gives."""

    def __init__(self, field: str, stated: Any = None, found: Any = None, *, why: str = "") -> None:
        why = why or (
            f"the certificate states {stated!r:.200}, but recomputing gives {found!r:.200}."
        )
        super().__init__(f"{field}: {why}")
        self.field = field


@full_precision()
def verify(
    path: PathLike,
    features: Features | PathLike | None = None,
    *,
    model: Model | None = None,
    prior: Prior | None = None,
) -> Certificate:
    """Recompute the certificate in `path`. Return it, or raise a VerificationError.

    This checks the arithmetic. It cannot tell whether the assumptions on the card are true, so
    read them: a prior that was written after the search verifies, and its bound is false.

    Machines round differently. Where that explains a difference, the certificate with the HIGHER
    bound is returned, with a warning if it reads higher than the file's. Quote what is returned.

    :param path: a file that `Certificate.save` wrote.
    :param features: the sample, or the folder of its images. By default, the first m rows of the
        public data set that the file names.
    :param model: by default it is loaded by name. Pass a model of your own, or local weights.
    :param prior: by default it is rebuilt from its settings. Pass a prior of your own.

    >>> cert = pl.certify("{}", model, train, pl.UniformPrior(model))
    >>> cert.save("cert.json")
    >>> pl.verify("cert.json") == cert
    True
    """
    stated = load_unedited(path)
    model = model or _named_model(stated)
    _same("model.revision", stated.model.get("revision"), model.revision)
    if isinstance(features, str | os.PathLike):
        features = folder_sample(stated, model, features)
    elif features is None:
        features = _public_sample(stated, model)
    elif not isinstance(features, Features):
        raise TypeError(f"features must be Features or a folder, not {type(features).__name__}.")
    features.check_model(model)
    _check_sample(stated, features)
    with _blaming("prior"):
        fixed = stated.prior.get("kind") == "fixed"
        prior = prior or (
            FixedPrior(stated.prompts) if fixed else rebuild_prior(stated.prior, model)
        )
    _same_prior(stated.prior, prior.settings())
    options: dict[str, Any] = {"inequality": stated.inequality, "choices": stated.choices}
    with _blaming("prompts"):
        found = certify(stated.prompts, model, features, prior, stated.delta, **options)
    _check_figures(stated, found, model, features)

    # The same rows may come from a folder that has forgotten how they were picked.
    caveats = {key: True for key in ("subset", "relabelled") if stated.data.get(key)}
    by_class = {n: max(pair, stated.by_class.get(n, pair)) for n, pair in found.by_class.items()}
    found = replace(found, data=found.data | caveats, by_class=by_class)
    if found.bound < stated.bound:
        return replace(found, errors=stated.errors, kl=stated.kl, bound=stated.bound)
    if round_up(found.bound) != round_up(stated.bound):
        why = "Rounding" if found.choices == stated.choices else "The model's ln N, which it lacks,"
        warnings.warn(
            f"The file's bound is {round_up(stated.bound)}, from {stated.errors:,} errors. This "
            f"machine finds {round_up(found.bound)}, from {found.errors:,}. {why} can explain "
            "that, but only the higher bound is verified, and that one is returned.",
            stacklevel=3,
        )
    return found


def load_unedited(path: PathLike) -> Certificate:
    """The certificate in `path`, after the checks that need neither a model nor images."""
    stated = Certificate.load(path)
    saved = read_record(path, "certificate", FORMAT_VERSION).get("checksums", {})
    if not isinstance(saved, dict):
        raise VerificationError("checksums", why="they must be a JSON object.")
    now = checksums(asdict(stated))
    if not saved:
        warnings.warn(
            f"{path} has no checksums, so an edit to its prior or its other inputs would go "
            "unnoticed. Read the assumptions with care.",
            stacklevel=2,
        )
    elif changed := [field for field in saved | now if saved.get(field) != now.get(field)]:
        raise VerificationError(
            ", ".join(changed),
            why="changed since the certificate was saved, as its checksums show. The errors, the "
            "kl and the bound were computed for something else.",
        )
    _check_arguments(stated)
    return stated


def _named_model(stated: Certificate) -> Model:
    remedy = "If the model is your own or is on disk, load it and pass it as model=."
    try:
        return load_model(str(stated.model.get("name")))
    except ModelUnavailable as error:
        raise ModelUnavailable(f"{error}\n{remedy}") from error
    except ValueError as error:
        raise VerificationError("model.name", why=f"{remedy} {error}") from error


def _check_arguments(stated: Certificate) -> None:
    for field, valid, wanted in [
        ("m", stated.m >= 1, "at least 1"),
        ("delta", 0 < stated.delta < 1, "between 0 and 1"),
        ("inequality", stated.inequality in bounds.INEQUALITIES, f"in {bounds.INEQUALITIES}"),
        ("kl", 0 <= stated.kl < 1e300, "finite and at least 0"),
        ("bound", 0 <= stated.bound <= 1, "from 0 to 1"),
    ]:
        if not valid:
            raise VerificationError(field, why=f"{getattr(stated, field)!r} is not {wanted}.")
    with _blaming("choices"):
        check_counts(stated.choices, "choices")


def _check_sample(stated: Certificate, features: Features) -> None:
    try:
        _same("m", stated.m, len(features))
        _same("data.fingerprint", stated.data.get("fingerprint"), features.fingerprint())
    except VerificationError as error:
        error.add_note("The images, their labels or the class names are not the certified ones.")
        raise
    _same("data.dataset", stated.data.get("dataset"), features.dataset)
    if features.dataset:
        _same("data.split", stated.data.get("split"), features.split_name)
    if stated.data.get("repeats") != features.repeats():  # version 1 counted only equal ids
        _same(
            "data.repeats", stated.data.get("repeats"), len(features) - len(np.unique(features.ids))
        )


def _same_prior(stated: dict[str, Any], found: dict[str, Any]) -> None:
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
        _same(path, was, now)


def _is_loose_revision(revision: Any, name: str) -> bool:
    """Version 1 recorded a branch as it was named, and hashed only a folder's weights."""
    if os.path.isdir(name):
        return revision == hash_folder(name, settings=())
    return isinstance(revision, str) and not re.match("sha256:|[0-9a-f]{40}$", revision)


def _check_figures(
    stated: Certificate, found: Certificate, model: Model, features: Features
) -> None:
    if stated.errors != found.errors or stated.by_class not in ({}, found.by_class):
        if "vectors" in stated.data:
            embedded_again = stated.data["vectors"] != found.data["vectors"]
        else:
            embedded_again = features.dataset is None
        weights = prompt_weights(stated.prompts, model, features)
        if stated.errors not in plausible_errors(weights, features, embedded_again):
            raise VerificationError("errors", stated.errors, found.errors)
        for name in found.by_class | stated.by_class if stated.by_class else ():
            was, now = stated.by_class.get(name), found.by_class.get(name)
            if was != now and was and now and was[1] == now[1] > 0:
                rows = features[features.labels == features.class_names.index(name)]
                if was[0] in plausible_errors(weights, rows, embedded_again):
                    continue
            _same(f"by_class.{name}", was, now)
    # Version 1 could leave out a tuned model's ln N. The certificate that is returned has it.
    lacking = sum(map(math.log, found.choices.values())) - sum(
        map(math.log, stated.choices.values())
    )
    texts = sum(len(texts_of(prompt)) for prompt in found.prompts.values())
    if not abs(stated.kl + lacking - found.kl) <= NATS_ROUNDING_PER_TEXT * texts:
        raise VerificationError("kl", stated.kl, found.kl)
    bound = min(
        1.0, bounds.by_name(stated.inequality, stated.errors, stated.kl, stated.m, stated.delta)
    )
    if not abs(stated.bound - bound) <= 1e-9:
        raise VerificationError("bound (for its delta and inequality)", stated.bound, bound)


def _same(field: str, stated: Any, found: Any) -> None:
    # Dicts are equal in any order. For the rest, Python alone would let true pass for 1.
    if stated != found if isinstance(found, dict) else canonical(stated) != canonical(found):
        raise VerificationError(field, stated, found)


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    """Name `field` if its value cannot be used at all."""
    try:
        yield
    except KeyError as error:
        raise VerificationError(field, why=f"{error} is missing.") from error
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise VerificationError(field, why=str(error)) from error


def _public_sample(stated: Certificate, model: Model) -> Features:
    if stated.data.get("dataset") is None:
        raise ValueError(
            "This certificate is for your own data. Pass it as features=, or on the command line "
            "as --images FOLDER."
        )
    with _blaming("data.dataset"):
        find_benchmark(stated.data["dataset"])
    sample = public_sample(stated, model)
    claimed = stated.m, stated.data.get("fingerprint")
    if claimed != (at_hand := (len(sample), sample.fingerprint())):
        error = VerificationError("m with data.fingerprint", claimed, at_hand)
        error.add_note(
            f"The first {len(sample):,} rows at hand were used. If the sample is another, or is "
            "larger (load_features embeds more with n_train=), pass it as features=."
        )
        raise error
    return sample
