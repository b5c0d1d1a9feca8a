"""SigLIP, SigLIP 2 and CLIP, through transformers.

SigLIP's text encoder attends in both directions and is read at its last position. It was trained
on lower-case texts, padded to a fixed length with no attention mask, so it must be given exactly
that. CLIP's is causal and is read at the end marker, so its padding is left off.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image, Resampling
from torch.nn.functional import normalize

from promptlib._files import PathLike
from promptlib._hub import Pinned, download, hash_folder, load_network, loading, public_name
from promptlib._runtime import Device, choose_device, full_precision, to_device
from promptlib.models.base import choose_ranking_dtype, is_slow
from promptlib.models.fast_layers import cast_for_ranking, speed_up
from promptlib.models.text import check_texts, check_tokens, whole_words

TEXT_BATCH = {"cpu": 16, "gpu": 512}
BICUBIC = " bicubic"  # ends the revision of a model whose own filter was replaced


class TransformersModel:
    """The CLIP, SigLIP or fixed-resolution SigLIP 2 whose files are in `folder`."""

    def __init__(self, folder: Path, name: str, revision: str, device: Device = None) -> None:
        from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoTokenizer

        config = AutoConfig.from_pretrained(folder)
        if config.model_type == "siglip2":  # those of a fixed resolution have the type "siglip"
            raise ValueError(
                "it is a NaFlex SigLIP 2, which is not supported. Use one of a fixed resolution, "
                'such as "siglip2-b16"'
            )
        if config.model_type not in ("clip", "siglip"):
            raise ValueError(f"it is a {config.model_type}, and not a CLIP or a SigLIP")
        self.name, self.revision, self.device = name, revision, choose_device(device)
        self.tokenizer = tokenizer = AutoTokenizer.from_pretrained(folder)
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # transformers made up an empty one
            raise ValueError("its tokenizer's files are missing")
        # The default backend resizes with torchvision, which differs from Pillow by a grey level.
        self.processor = AutoImageProcessor.from_pretrained(folder, backend="pil")
        self.network = load_network(AutoModel, folder).to(self.device)
        speed_up(self.network, self.device)

        self._is_siglip = config.model_type == "siglip"
        self._limit = config.text_config.max_position_embeddings
        *self._start, self._end = tokenizer("")["input_ids"]
        self._special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id} | {self._end}
        weights = sum(p.numel() for p in self.network.text_model.encoder.parameters())
        self.flops_per_text = 2 * weights * (self._limit if self._is_siglip else 8)  # 8 is usual
        self.ranking_dtype = choose_ranking_dtype(self.device, is_slow(self))
        self.dim = self.encode_text(["a"]).shape[1]

    def __repr__(self) -> str:
        return f"<model {self.name}, {self.dim} dimensions>"

    @property
    def text_revision(self) -> str:
        """The revision without the images' filter, which no text's vector depends on."""
        return self.revision.removesuffix(BICUBIC)

    def words(self) -> list[str]:
        """The lower-case ASCII words that are one token after a space, sorted."""
        return list(self._words)

    def unread(self, text: str) -> list[str]:
        """The characters that are dropped, as SigLIP drops ASCII punctuation, or are unknown."""
        unknown, without = self.tokenizer.unk_token_id, self._tokenize("aa")
        tried = {c: self._tokenize(f"a{c}a") for c in text}
        return [c for c, tokens in tried.items() if tokens == without or unknown in tokens]

    @full_precision()
    def encode_text(self, texts: Sequence[str]) -> torch.Tensor:
        """Unit rows, (n, dim). Text that does not fit is refused."""
        return self._encode(self.network, texts)

    @full_precision()
    def rank_text(self, texts: Sequence[str]) -> torch.Tensor:
        """`encode_text` with its matrix products in `ranking_dtype`. The rows are float32."""
        if self.ranking_dtype == torch.float32:
            return self.encode_text(texts)
        with torch.autocast(self.device.type, self.ranking_dtype):
            return self._encode(self._ranking_network, texts)

    @full_precision()
    def encode_images(self, images: Sequence[Image]) -> torch.Tensor:
        """Unit rows, (n, dim)."""
        # One at a time and with the layout named, since a 3-pixel side could pass for the colours.
        options = {"input_data_format": "channels_last", "return_tensors": "pt"}
        pixels = [self.processor(x.convert("RGB"), **options)["pixel_values"] for x in images]
        output = self.network.get_image_features(pixel_values=torch.cat(pixels).to(self.device))
        return normalize(output.pooler_output)

    def _encode(self, network: Any, texts: Sequence[str]) -> torch.Tensor:
        rows = [self._row(text) for text in check_texts(texts)]
        if not rows:
            return torch.empty(0, self.dim, device=self.device)
        width = self._limit if self._is_siglip else max(map(len, rows))
        padding = [self.tokenizer.pad_token_id]
        tokens = to_device([row + padding * (width - len(row)) for row in rows], self.device)
        batches = tokens.split(TEXT_BATCH["cpu" if tokens.is_cpu else "gpu"])
        outputs = [network.get_text_features(input_ids=batch).pooler_output for batch in batches]
        return normalize(torch.cat(outputs).float())

    def _row(self, text: str) -> list[int]:
        """The text's tokens between its markers, checked to fit."""
        tokens = self._tokenize(text)
        check_tokens(text, tokens, self._special, self._limit - len(self._start) - 1)
        return [*self._start, *tokens, self._end]

    def _tokenize(self, text: str) -> list[int]:
        text = text.lower() if self._is_siglip else text  # SigLIP 2's tokenizer does not do it
        return self.tokenizer.encode(text, add_special_tokens=False, verbose=False)

    @cached_property
    def _ranking_network(self) -> Any:
        return cast_for_ranking(self.network, self.ranking_dtype)

    @cached_property
    def _words(self) -> list[str]:
        return whole_words(self.tokenizer.get_vocab(), self._tokenize)


def load_pinned(
    name: str, pinned: Pinned, weights: PathLike | None, device: Device
) -> TransformersModel:
    """A model of the table. A copy on disk must be exact, so that it has the same revision."""
    remedy = (
        "To supply it from a folder, run this where there is a network,\n"
        f'  {pinned.command(name)}\nand pass the folder: weights="{name}", or --weights.'
    )
    with loading(name, remedy):
        folder = pinned.download() if weights is None else Path(weights).expanduser()
        if weights is not None and not pinned.is_copied_in(folder):
            raise ValueError(f"the files in {folder} are missing, or differ from that revision's")
        revision = f"transformers {pinned.repository}@{pinned.commit}"
        return TransformersModel(folder, name, revision, device)


def load_bicubic(
    name: str, pinned: Pinned, weights: PathLike | None, device: Device
) -> TransformersModel:
    """The same, but resizing bicubically, which blurs a small image less than a bilinear filter."""
    model = load_pinned(name, pinned, weights, device)
    model.processor.resample = Resampling.BICUBIC
    model.revision += BICUBIC
    return model


def load_transformers(
    name: str, known: Iterable[Pinned], weights: PathLike | None, device: Device
) -> TransformersModel:
    """The model "transformers:<hub name or folder>". A copy of a `known` one gets its revision.

    A hub model's name gains its commit, so that the same name loads the same weights anywhere.
    A folder's name loses whatever lies above the working folder.
    """
    source = name.removeprefix("transformers:")
    folder = Path(weights or source).expanduser()
    with loading(name, "Check the hub name or the folder. A copy on disk goes in weights=."):
        if weights is None and not folder.is_dir():
            repository, _, commit = source.partition("@")
            needed = "tokenizer_config.json", "preprocessor_config.json"
            folder = download(repository, commit or None, needed)
            origin = f"{repository}@{folder.name}"
            name = f"transformers:{origin}"
        else:
            copied = (f"{p.repository}@{p.commit}" for p in known if p.is_copied_in(folder))
            origin = next(copied, None) or hash_folder(folder)
            name = f"transformers:{public_name(source)}"
        return TransformersModel(folder, name, f"transformers {origin}", device)
