"""Every named model: what it is, which weights it has, and how it is built."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from promptlib._files import PathLike
from promptlib._hub import TOKENIZER, WEIGHTS, ModelUnavailable, Pinned
from promptlib._runtime import Device, full_precision
from promptlib.models.base import Model
from promptlib.models.bridged import Bridge, BridgedModel
from promptlib.models.combined import CombinedModel
from promptlib.models.transformers_model import load_pinned, load_transformers

SIGLIP = Pinned(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    (*WEIGHTS, "spiece.model", "tokenizer_config.json", "preprocessor_config.json"),
    "sha256:d4e188c55d51516cef6a452b2c8be33d",
    "sha256:36741611e667eb7116804e77f876cbfa",
)
MINILM = Pinned(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    WEIGHTS + TOKENIZER,
    "sha256:e2f536845fd3b8578cca97975d5ab3e2",
    "sha256:79b74a7cc66c30a9c13cdb742a77f585",
)
VIT = Pinned(
    "google/vit-base-patch16-224",
    "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3",
    WEIGHTS,
    "sha256:398670bb097acb4a5df34580241a87ba",
)
RESNET = Pinned(
    "timm/resnet50.a1_in1k",
    "767268603ca0cb0bfe326fa87277f19c419566ef",
    WEIGHTS,
    "sha256:6b4912dae7b6f6923b99012c6f33e43d",
)


def load_open_clip(name: str, tag: str, weights: PathLike | None, device: Device) -> Model:
    from promptlib.models.clip import load_clip  # open_clip takes seconds to import

    return load_clip(name, tag, weights, device)


class NamedModel(NamedTuple):
    description: str
    build: Callable[..., Model]  # (name, source, weights, device) → the model
    source: Pinned | Bridge | str  # hub commits, or open_clip's "architecture/tag"


DEFAULT_MODEL = "siglip-b16"
MODELS = {
    "siglip-b16": NamedModel("SigLIP ViT-B/16 (Zhai et al. 2023)", load_pinned, SIGLIP),
    "vit-b16": NamedModel(
        "An ImageNet ViT-B/16, bridged to a sentence encoder",
        BridgedModel,
        Bridge(VIT, MINILM, pixels=224, mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5)),
    ),
    "resnet50": NamedModel(
        "An ImageNet ResNet-50, bridged to a sentence encoder",
        BridgedModel,
        Bridge(RESNET, MINILM, pixels=160, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)),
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
        optional "@commit") or the folder of any CLIP or SigLIP of transformers; or any open_clip
        model as "architecture/tag" or "hf-hub:organisation/model". Two such names with a "+"
        between them are a combined model.
    :param weights: a copy of the weights on disk. For SigLIP and "transformers:" it is the model's
        folder. For open_clip it is a checkpoint, or the folder that holds one. For a bridged model
        it is a folder that holds both encoders' folders, such as `all-MiniLM-L6-v2/`. For a
        combined model it is a folder that holds either part's copy, or both, under the part's name.
    :param device: by default the first that there is of CUDA, MPS and the CPU.

    >>> siglip = pl.load_model()
    >>> siglip.name, siglip.encode_text(["a photo of a cat"]).shape
    ('siglip-b16', torch.Size([1, 768]))
    """
    if name in MODELS:
        return MODELS[name].build(name, MODELS[name].source, weights, device)
    if len(names := _part_names(name)) > 1:
        return _load_combined(names, weights, device)
    if name.startswith("transformers:"):
        return load_transformers(name, SIGLIP, weights, device)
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


def _part_names(name: str) -> list[str]:
    """Split a name at each "+". In a folder's name, a "+" stays unless a model's name follows."""
    first, *pieces = name.split("+")
    names = [first]
    for piece in pieces:
        if names[-1].startswith("transformers:") and not (
            piece in MODELS or piece.startswith("transformers:") or _is_open_clip(piece)
        ):
            names[-1] += f"+{piece}"
        else:
            names.append(piece)
    return names


def _load_combined(names: list[str], weights: PathLike | None, device: Device) -> Model:
    if len(names) != 2:
        raise ValueError(
            f'A combined model has two parts, as in "siglip-b16+vit-b16", not {names}.'
        )
    copies = {name: Path(weights, name).expanduser() for name in names} if weights else {}
    copies = {name: path for name, path in copies.items() if path.exists()}
    if weights and not copies:
        raise ValueError(f"{weights} must hold a copy named {names[0]} or {names[1]}, or both.")
    try:
        first, second = (load_model(n, weights=copies.get(n), device=device) for n in names)
    except ModelUnavailable as error:
        error.add_note("For a combined model, name that copy after its part, and pass its parent.")
        raise
    return CombinedModel(first, second)
