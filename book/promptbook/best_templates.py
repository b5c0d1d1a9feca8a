"""The templates that the best prompts and the sparse corrections start from."""

import promptlib as pl
from promptbook import siglip2

TEMPLATES = (
    "{}",
    "{} {}",
    "{} {} {}",
    "a photo of a {}",
    "a small blurry picture of a {}",
    "{} seen from above",
    "{}, a kind of {}",
    "image",
)
WITH_SIGLIP = {
    "cifar10": "a photo of a {}",
    "cifar100": "a small blurry picture of a {}",
    "eurosat": "{} seen from above",
}
WITH_SIGLIP2 = WITH_SIGLIP | {"cifar100": "a photo of a {}"}


def best_template(model: pl.Model, train: pl.Features) -> str:
    """The member of `TEMPLATES` that the training images chose. Any other model gets SigLIP's."""
    template = (WITH_SIGLIP2 if model.name == siglip2.NAME else WITH_SIGLIP)[str(train.dataset)]
    if template not in TEMPLATES:
        raise ValueError(f"Add {template!r} to TEMPLATES, so that the KL term counts it.")
    return template
