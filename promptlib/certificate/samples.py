"""Finding the sample that a saved certificate was made on."""

from typing import Any

from promptlib._files import PathLike
from promptlib._workers import Job
from promptlib.certificate.claim import Claim
from promptlib.features.benchmarks import benchmark_sample, load_features
from promptlib.features.sample import Features
from promptlib.features.user_images import embed_folder
from promptlib.models import Model


def public_sample(stated: Claim, model: Model) -> Features:
    """The first m rows that are at hand of the public data set that it names."""
    train, test = load_features(stated.data["dataset"], model)
    return (test if stated.data.get("split") == "test" else train)[: stated.m]


def folder_sample(stated: Claim, model: Model, folder: PathLike, **options: Any) -> Features:
    """The images in `folder`, or their first m if those are what was certified.

    The `options` are `embed_folder`'s.
    """
    split = str(stated.data.get("split") or "train")
    if dataset := stated.data.get("dataset"):
        split, job = "test" if split == "test" else "train", Job(options.get("batch_size"))
        return benchmark_sample(str(dataset), split, stated.m, model, folder, job)
    features = embed_folder(folder, model, split=split, **options)
    first = features[: stated.m]
    return first if first.fingerprint() == stated.data.get("fingerprint") else features
