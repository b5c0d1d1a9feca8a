"""SigLIP 2 on CIFAR: where its features are, and what choosing it adds to a KL term."""

from typing import Any

import promptlib as pl
from promptbook.files import book_folder

NAME = "siglip2-b16-bicubic"
DATASETS = ("cifar10", "cifar100")
STORE = book_folder("features")


def load_features(dataset: str, model: pl.Model, **options: Any) -> tuple[pl.Features, pl.Features]:
    """`pl.load_features` for any model, with the book's store for this one."""
    stored = model.name == NAME and dataset in DATASETS
    return pl.load_features(dataset, model, store=STORE if stored else None, **options)


def model_choices(model: pl.Model) -> dict[str, int]:
    """{what was chosen with the training images in view: among how many}.

    SigLIP was picked from nine models. SigLIP 2 was picked from those, itself and a larger SigLIP,
    and its filter for resizing from two.
    """
    return {"model": 11, "filter": 2} if model.name.startswith("siglip2") else {"model": 9}
