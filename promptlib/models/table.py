"""Every named model: what it is, which weights it has, and how it is built."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from promptlib._files import PathLike
from promptlib._hub import TOKENIZER, WEIGHTS, Pinned
from promptlib._runtime import Device, full_precision
from promptlib.models.base import Model
from promptlib.models.transformers_model import load_bicubic, load_pinned, load_transformers

SIGLIP = Pinned(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    (*WEIGHTS, "spiece.model", "tokenizer_config.json", "preprocessor_config.json"),
    "sha256:d4e188c55d51516cef6a452b2c8be33d",
    "sha256:36741611e667eb7116804e77f876cbfa",
)
SIGLIP2 = Pinned(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    (*WEIGHTS, *TOKENIZER, "preprocessor_config.json"),
    "sha256:7ac3320f571c6a7ff9b0110952dba352",
    "sha256:13cd9e71fad336bcf7504a5af47c0a14",
)


def load_open_clip(name: str, tag: str, weights: PathLike | None, device: Device) -> Model:
    from promptlib.models.clip import load_clip  # open_clip takes seconds to import

    return load_clip(name, tag, weights, device)


class NamedModel(NamedTuple):
    description: str
    build: Callable[..., Model]  # (name, source, weights, device) → the model
    source: Pinned | str  # a hub commit, or open_clip's "architecture/tag"


DEFAULT_MODEL = "siglip-b16"
MODELS = {
    "siglip-b16": NamedModel("SigLIP ViT-B/16 (Zhai et al. 2023)", load_pinned, SIGLIP),
    "siglip2-b16": NamedModel("SigLIP 2 ViT-B/16 (Tschannen et al. 2025)", load_pinned, SIGLIP2),
    "siglip2-b16-bicubic": NamedModel(
        "SigLIP 2 ViT-B/16, resizing bicubically", load_bicubic, SIGLIP2
    ),
    # OpenAI trained with QuickGELU. Under the plain names its weights get a wrong activation.
    "clip-vit-b32": NamedModel("CLIP ViT-B/32", load_open_clip, "ViT-B-32-quickgelu/openai"),
    "clip-vit-b16": NamedModel("CLIP ViT-B/16", load_open_clip, "ViT-B-16-quickgelu/openai"),
    "clip-vit-l14": NamedModel("CLIP ViT-L/14", load_open_clip, "ViT-L-14-quickgelu/openai"),
}


@full_precision()
def load_model(
    name: str = DEFAULT_MODEL, *, weights: PathLike | None = None, device: Device = None
) -> Model:
    """Load a vision-language model. Weights that cannot be had raise `ModelUnavailable`.

    :param name: a name from the table of models; "transformers:" and then the hub name (with an
        optional "@commit") or the folder of a CLIP, a SigLIP or a fixed-resolution SigLIP 2; or any
        open_clip model as "architecture/tag" or "hf-hub:organisation/model".
    :param weights: a copy of the weights on disk. For a SigLIP and "transformers:" it is the
        model's folder. For open_clip it is a checkpoint, or the folder that holds one.
    :param device: by default the first that there is of CUDA, MPS and the CPU.

    >>> siglip = pl.load_model()
    >>> siglip.name, siglip.encode_text(["a photo of a cat"]).shape
    ('siglip-b16', torch.Size([1, 768]))
    """
    if name in MODELS:
        return MODELS[name].build(name, MODELS[name].source, weights, device)
    source = name.removeprefix("transformers:")
    on_disk = source != name and (weights or Path(source).expanduser().is_dir())  # may hold a "+"
    if name in ("resnet50", "vit-b16") or ("+" in name and not on_disk):
        raise ValueError(
            f'The model {name!r} has been retired. Use "siglip2-b16". CHANGELOG.md says how to '
            "verify a certificate that names a retired model."
        )
    if name.startswith("transformers:"):
        return load_transformers(name, (SIGLIP, SIGLIP2), weights, device)
    if _is_open_clip(name):
        return load_open_clip(name, name, weights, device)
    raise ValueError(
        f'Unknown model {name!r}. Choose from {", ".join(MODELS)}, or write "transformers:" before '
        'a hub name or folder, or name an open_clip model as "architecture/tag" or '
        '"hf-hub:organisation/model".'
    )


def _is_open_clip(name: str) -> bool:
    from open_clip import list_models

    return name.startswith("hf-hub:") or name.partition("/")[0] in list_models()
