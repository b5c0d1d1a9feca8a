"""An ImageNet classifier joined to a sentence encoder in closed form. This is not CLIP.

After ConSE (Norouzi et al. 2014). With T the (1000, 384) unit sentence embeddings of ImageNet's
class descriptions, μ their mean and C = T − μ:

    image → normalise(softmax(logits / 4) · C · (CᵀC + 10·I)⁻¹)
    text  → normalise(embedding − μ)

Nothing is trained, so the model knows only what ImageNet's labels taught its image encoder.
"""

import copy
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image
from safetensors.torch import load_file
from torch.nn.functional import normalize

from promptlib._files import PathLike
from promptlib._hub import Pinned, load_network, loading
from promptlib._runtime import Device, choose_device, full_precision, to_device
from promptlib.models.base import EncodeEndings
from promptlib.models.fast_layers import speed_up
from promptlib.models.text import check_room, check_texts, check_tokens, pad_rows

TEMPERATURE = 4.0
RIDGE = 10.0
# These two, the image sizes and the rest were picked after a look at CIFAR-10's training images.
SETTINGS_TRIED_ON_CIFAR10 = 512

TEXT_LIMIT = 256  # tokens: the encoder's own published limit
TEXT_BATCH = 256
# T is shipped so that a change to timm's descriptions cannot strand the bundled features.
DESCRIPTIONS_FILE = Path(__file__).with_name("imagenet_descriptions.safetensors")


@dataclass(frozen=True)
class Bridge:
    """An ImageNet-1k classifier, a sentence encoder, and the preprocessing that images get."""

    classifier: Pinned
    text_encoder: Pinned
    pixels: int
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


def imagenet_descriptions() -> list[str]:
    """WordNet's description of each ImageNet-1k class, in the order of the logits."""
    from timm.data import ImageNetInfo

    return list(ImageNetInfo().label_descriptions(detailed=True))


def _mean_state(encoder: Any, tokens: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """The normalised mean (n, 384) of the encoder's last states, for padded `tokens` (n, L)."""
    used = torch.arange(tokens.shape[1], device=tokens.device) < lengths[:, None]
    # Given a ready 4-d mask, transformers does not stop the GPU to inspect it.
    mask = torch.where(used, 0.0, -torch.inf)[:, None, None, :].to(encoder.dtype)
    states = encoder(tokens, attention_mask=mask).last_hidden_state
    return normalize((states.to(encoder.dtype) * used[..., None]).sum(dim=1))


class BridgedModel:
    """The `vit-b16` or `resnet50` model. The image encoder is fetched only when first needed.

    `folder` holds copies of the encoders. They must be the hub's own files, so the revision is the
    same either way, and so are the features and the certificates.
    """

    def __init__(self, name: str, parts: Bridge, folder: PathLike | None, device: Device) -> None:
        from transformers import AutoModel, AutoTokenizer

        self.folder = None if folder is None else Path(folder).expanduser().absolute()
        if self.folder and not self.folder.is_dir():
            raise ValueError(f"The bridged model {name} takes a folder, and {folder} is not one.")
        self.name, self.parts, image, text = name, parts, parts.classifier, parts.text_encoder
        self.revision = (
            f"bridge 1: {image.repository}@{image.commit[:12]} at {parts.pixels} px"
            f" + {text.repository}@{text.commit[:12]}"
        )
        self.device = choose_device(device)
        self.tuned_on = {"cifar10": SETTINGS_TRIED_ON_CIFAR10}
        with self._files_of(text, "text") as files:
            self.tokenizer = AutoTokenizer.from_pretrained(files)
            self.text_encoder = load_network(AutoModel, files)
            # Without its files, as after a broken download, transformers makes up an empty one.
            if len(self.tokenizer) != self.text_encoder.config.vocab_size:
                raise ValueError("its tokenizer's files are missing")
        self.text_encoder.to(self.device)

        descriptions = load_file(DESCRIPTIONS_FILE)["embeddings"].double()
        self.dim = descriptions.shape[1]
        mean = descriptions.mean(dim=0)
        centred = descriptions - mean
        gram = centred.T @ centred + RIDGE * torch.eye(self.dim)
        self.text_mean = mean.float().to(self.device)
        self.bridge = torch.linalg.solve(gram, centred.T).T.float().to(self.device)

    def __repr__(self) -> str:
        return f"<bridged model {self.name}, {self.dim} dimensions>"

    def words(self) -> list[str]:
        """The lower-case ASCII words among the sentence encoder's tokens, sorted."""
        return sorted(w for w in self.tokenizer.get_vocab() if w.isascii() and w.isalpha())

    def unread(self, text: str) -> list[str]:
        """The parts of `text` that are dropped or become the unknown token. Accents are not."""
        found = self.tokenizer(text, return_offsets_mapping=True, verbose=False)
        left = [" " if unicodedata.category(c) in {"Mn", "Cf"} else c for c in text]
        for token, (start, end) in zip(found["input_ids"], found["offset_mapping"], strict=True):
            if token != self.tokenizer.unk_token_id:
                left[start:end] = " " * (end - start)
        return "".join(left).split()

    @full_precision()
    def encode_text(self, texts: Sequence[str]) -> torch.Tensor:
        """normalise(embedding − μ), shape (n, 384), computed in float64 and rounded at the end.

        Processors round float32 sums differently, by about 1e-7, and among 50,000 images one may
        lie that close to a boundary. This way they all count the same errors.
        """
        return normalize(self.embed_sentences(texts) - self.text_mean, dim=1).float()

    @full_precision()
    def embed_sentences(self, texts: Sequence[str]) -> torch.Tensor:
        """The sentence encoder's own output: the normalised mean of its tokens, (n, 384)."""
        rows, encoder = self._tokenize(check_texts(texts)), self._precise_encoder
        embeddings = torch.empty(len(rows), self.dim, dtype=encoder.dtype, device=self.device)
        for start in range(0, len(rows), TEXT_BATCH):
            tokens, lengths = pad_rows(rows[start : start + TEXT_BATCH], self.device)
            embeddings[start : start + TEXT_BATCH] = _mean_state(encoder, tokens, lengths)
        return embeddings

    def ending_tokens(self, words: Sequence[str]) -> list[list[int]]:
        """Each word's tokens, followed by the end marker."""
        return [row[1:] for row in self._tokenize(list(words))]

    def encoder_after(self, prompt: str) -> EncodeEndings:
        """In float32. This encoder is not causal, so the prompt is run again with every ending."""
        prefix = to_device(self._tokenize([prompt])[0][:-1], self.device)

        def encode(endings: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
            tokens = torch.cat([prefix.expand(len(endings), -1), endings], dim=1)
            check_room(prompt, tokens.shape[1], TEXT_LIMIT)
            embeddings = _mean_state(self.text_encoder, tokens, len(prefix) + lengths)
            return normalize(embeddings - self.text_mean)

        return encode

    def _tokenize(self, texts: list[str]) -> list[list[int]]:
        rows = self.tokenizer(texts, verbose=False)["input_ids"] if texts else []
        special = set(self.tokenizer.all_special_ids) - {self.tokenizer.unk_token_id}
        for text, row in zip(texts, rows, strict=True):
            check_tokens(text, row[1:-1], special, TEXT_LIMIT - 2)  # between [CLS] and [SEP]
        return rows

    @cached_property
    def _precise_encoder(self) -> Any:
        if self.device.type == "mps":  # which has no float64
            return self.text_encoder
        return copy.deepcopy(self.text_encoder).double()

    @full_precision()
    def encode_images(self, images: Sequence[Image]) -> torch.Tensor:
        """normalise(softmax(logits / 4) · C · (CᵀC + 10·I)⁻¹), shape (n, 384)."""
        weights = torch.softmax(self.imagenet_logits(images) / TEMPERATURE, dim=1)
        return normalize(weights @ self.bridge, dim=1)

    @full_precision()
    def imagenet_logits(self, images: Sequence[Image]) -> torch.Tensor:
        """The classifier's (n, 1000) logits, after a bicubic resize and a centre crop."""
        from torchvision.transforms import InterpolationMode, functional

        size, mean, std = self.parts.pixels, self.parts.mean, self.parts.std
        resized = (
            functional.resize(x.convert("RGB"), size, InterpolationMode.BICUBIC) for x in images
        )
        pixels = torch.stack(
            [functional.to_tensor(functional.center_crop(x, size)) for x in resized]
        )
        pixels = functional.normalize(pixels, mean, std)
        # Channels last makes the ResNet's convolutions about 1.6 times faster on a CPU.
        return self._classifier(pixels.to(self.device, memory_format=torch.channels_last))

    @cached_property
    def _classifier(self) -> Callable[[torch.Tensor], torch.Tensor]:
        with self._files_of(self.parts.classifier, "image") as files:
            if self.parts.classifier.repository.startswith("timm/"):
                import timm

                network = timm.create_model(f"local-dir:{files}", pretrained=True)
                return network.eval().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            from transformers import AutoModelForImageClassification

            vit = load_network(AutoModelForImageClassification, files).to(self.device)
            speed_up(vit, self.device)
            return lambda pixels: vit(pixels).logits

    @contextmanager
    def _files_of(self, encoder: Pinned, role: str) -> Iterator[Path]:
        """The folder to load one encoder from: the hub's cache, or a checked copy."""
        root = self.folder or Path("models")
        both = self.parts.text_encoder, self.parts.classifier
        commands = "".join(f"  {one.command(root / Path(one.repository).name)}\n" for one in both)
        remedy = (
            f"To supply it from a folder, run this where there is a network,\n{commands}"
            f'and pass the folder: load_model("{self.name}", weights="{root}"), or --weights.'
        )
        with loading(f"{encoder.repository}, the {role} encoder of {self.name}", remedy):
            files = root / Path(encoder.repository).name if self.folder else encoder.download()
            if self.folder and not encoder.is_copied_in(files):
                raise ValueError(
                    f"the files in {files} are missing, or differ from that revision's"
                )
            yield files
