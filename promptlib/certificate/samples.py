"""Finding the sample that a saved certificate was made on."""

import warnings
from typing import Any

from promptlib._files import PathLike
from promptlib._workers import Job
from promptlib.certificate.claim import Claim
from promptlib.features.benchmarks import benchmark_sample, load_features
from promptlib.features.sample import Features
from promptlib.features.user_images import embed_folder
from promptlib.models import Model


def public_sample(stated: Claim, model: Model) -> Features:
    """The certified rows, as far as they are at hand, of the public data set that it names."""
    train, test = load_features(stated.data["dataset"], model)
    return _certified_rows(stated, test if stated.data.get("split") == "test" else train)


def folder_sample(stated: Claim, model: Model, folder: PathLike, **options: Any) -> Features:
    """The images in `folder`, or the part of them that was certified.

    The `options` are `embed_folder`'s.
    """
    split = str(stated.data.get("split") or "train")
    m = parts[0]["of"] if (parts := stated.data.get("parts")) else stated.m
    if dataset := stated.data.get("dataset"):
        split, job = "test" if split == "test" else "train", Job(options.get("batch_size"))
        return _certified_rows(stated, benchmark_sample(str(dataset), split, m, model, folder, job))
    features = embed_folder(folder, model, split=split, **options)
    first = _certified_rows(stated, features)
    if first.fingerprint() != stated.data.get("fingerprint"):
        return features
    if m < len(features):
        message = f"The certificate is for the first {m:,} of {len(features):,} images."
        warnings.warn(message, stacklevel=2)
    return first


def _certified_rows(stated: Claim, features: Features) -> Features:
    """Repeat any random splits, and take the first m rows."""
    for call in stated.data.get("parts") or ():
        features = features[: call["of"]].split(call["share"], call["seed"])[call["part"]]
    return features[: stated.m]
