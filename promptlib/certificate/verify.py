"""Recompute a saved certificate from its prompts."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from promptlib import bounds
from promptlib._files import PathLike, read_record
from promptlib.certificate.card import round_up
from promptlib.certificate.certify import certify
from promptlib.certificate.fields import canonical, checksums, leaves
from promptlib.certificate.record import FORMAT_VERSION, Certificate
from promptlib.certificate.rounding import NATS_ROUNDING_A_PROMPT, plausible_errors
from promptlib.choices import choices_nats
from promptlib.classifier import prompt_weights
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.images.benchmarks import find_benchmark
from promptlib.models import Model, load_model
from promptlib.priors import Prior
from promptlib.priors.rebuild import rebuild_prior


class VerificationError(ValueError):
    """A certificate's `field` was changed, or is not what recomputing it gives."""

    def __init__(self, field: str, stated: Any = None, found: Any = None, *, why: str = "") -> None:
        why = why or (
            f"the certificate states {stated!r:.200}, but recomputing gives {found!r:.200}."
        )
        super().__init__(f"{field}: {why}")
        self.field = field


def verify(
    path: PathLike,
    features: Features | None = None,
    *,
    model: Model | None = None,
    prior: Prior | None = None,
) -> Certificate:
    """Recompute the certificate in `path`. Return it, or raise a VerificationError.

    The model, the prior and the first m rows of a public data set are loaded by the names in the
    file. Pass `features` for any other sample, `model` for local weights, and `prior` for a prior
    of your own. This checks the arithmetic. The assumptions are still assumptions.

    Machines round differently. Where that explains a difference, the certificate with the HIGHER
    bound is returned, with a warning if it reads higher than the file's. Quote what is returned.
    """
    stated = load_unedited(path)
    with _blaming("model.name"):
        model = model or load_model(stated.model["name"])
    _same("model.revision", stated.model.get("revision"), model.revision)
    features = features or _public_sample(stated, model)
    features.check_model(model)
    _check_sample(stated, features)
    with _blaming("prior"):
        prior = prior or rebuild_prior(stated.prior, model)
    _same_prior(stated.prior, prior.settings())
    options: dict[str, Any] = {"inequality": stated.inequality, "choices": stated.choices}
    with _blaming("prompts"):
        found = certify(stated.prompts, model, features, prior, stated.delta, **options)
    _same("choices", stated.choices, found.choices)
    _same("model.name", stated.model.get("name"), found.model["name"])
    _same("data.repeats", stated.data.get("repeats"), found.data["repeats"])
    _check_figures(stated, found, model, features)

    if found.bound < stated.bound:
        return replace(found, errors=stated.errors, kl=stated.kl, bound=stated.bound)
    if round_up(found.bound) != round_up(stated.bound):
        warnings.warn(
            f"The file's bound is {round_up(stated.bound)}, from {stated.errors:,} errors. This "
            f"machine finds {round_up(found.bound)}, from {found.errors:,}. Rounding can explain "
            "that, but only the higher bound is verified, and that one is returned.",
            stacklevel=2,
        )
    return found


def load_unedited(path: PathLike) -> Certificate:
    """The certificate in `path`, after the checks that need neither a model nor images."""
    stated = Certificate.load(path)
    _check_unedited(stated, read_record(path, "certificate", FORMAT_VERSION).get("checksums", {}))
    _check_arguments(stated)
    return stated


def _check_unedited(stated: Certificate, saved: Any) -> None:
    """Checksums are optional. Without them a change is still caught if it makes the claim false."""
    if not isinstance(saved, dict):
        raise VerificationError("checksums", why="they must be a JSON object.")
    now = checksums(asdict(stated))
    if saved and (changed := [path for path in saved | now if saved.get(path) != now.get(path)]):
        raise VerificationError(
            ", ".join(changed),
            why="changed since the certificate was saved, as its checksums show. The errors, the "
            "kl and the bound were computed for something else.",
        )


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
        choices_nats(stated.choices)


def _check_sample(stated: Certificate, features: Features) -> None:
    try:
        _same("m", stated.m, len(features))
        _same("data.fingerprint", stated.data.get("fingerprint"), features.fingerprint())
    except VerificationError as error:
        error.add_note("The images, their labels or the class names are not the certified ones.")
        raise
    _same("data.dataset", stated.data.get("dataset"), features.dataset)
    if features.dataset:
        _same("data.split", stated.data.get("split"), features.split)


def _same_prior(stated: dict[str, Any], found: dict[str, Any]) -> None:
    claimed, rebuilt = leaves(stated, "prior"), leaves(found, "prior")
    for path in rebuilt | claimed:
        # Weights from a folder are known by their hash, wherever the folder now is.
        revision = str(rebuilt.get(path.removesuffix("name") + "revision"))
        if not (path.endswith(".name") and revision.startswith("sha256:")):
            _same(path, claimed.get(path), rebuilt.get(path))


def _check_figures(
    stated: Certificate, found: Certificate, model: Model, features: Features
) -> None:
    if stated.errors != found.errors:
        if "vectors" in stated.data:
            embedded_again = stated.data["vectors"] != found.data["vectors"]
        else:
            embedded_again = features.dataset is None
        weights = prompt_weights(stated.prompts, model, features)
        if stated.errors not in plausible_errors(weights, features, embedded_again):
            raise VerificationError("errors", stated.errors, found.errors)
    if not abs(stated.kl - found.kl) <= NATS_ROUNDING_A_PROMPT * len(stated.prompts):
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
    train, test = load_features(stated.data["dataset"], model)
    sample = (test if stated.data.get("split") == "test" else train)[: stated.m]
    claimed = stated.m, stated.data.get("fingerprint")
    if claimed != (at_hand := (len(sample), sample.fingerprint())):
        error = VerificationError("m with data.fingerprint", claimed, at_hand)
        error.add_note(
            f"The first {len(sample):,} rows at hand were used. If the sample is another, or is "
            "larger (load_features embeds more with n_train=), pass it as features=."
        )
        raise error
    return sample
