"""SigLIP and CLIP, through transformers.

SigLIP's text encoder attends in both directions and is read at its last position. It was trained
on texts padded to a fixed length with no attention mask, so it must be given exactly that. CLIP's
is causal and is read at the end marker, so its padding changes nothing and is left off.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch
from PIL.Image import Image
from torch.nn.functional import normalize, pad

from promptlib._files import PathLike
from promptlib._hub import Pinned, download, hash_folder, load_network, loading
from promptlib._runtime import Device, choose_device, full_precision, to_device
from promptlib.models.base import EncodeEndings
from promptlib.models.fast_layers import speed_up
from promptlib.models.text import check_room, check_texts, check_tokens, pad_rows, whole_words

TEXT_BATCH = {"cpu": 16, "gpu": 512}


class TransformersModel:
    """The CLIP or SigLIP whose files are in `folder`."""

    def __init__(self, folder: Path, name: str, revision: str, device: Device = None) -> None:
        from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoTokenizer

        config = AutoConfig.from_pretrained(folder)
        if config.model_type not in ("clip", "siglip"):
            raise ValueError(f"it is a {config.model_type}, and not a CLIP or a SigLIP")
        self.name, self.revision, self.device = name, revision, choose_device(device)
        self.tokenizer = tokenizer = AutoTokenizer.from_pretrained(folder)
        if not self.words():  # without its files, transformers makes up an empty tokenizer
            raise ValueError("its tokenizer's files are missing")
        # The default backend resizes with torchvision, which differs from Pillow by a grey level.
        self.processor = AutoImageProcessor.from_pretrained(folder, backend="pil")
        self.network = load_network(AutoModel, folder).to(self.device)
        speed_up(self.network, self.device)

        *self._start, _, self._end = tokenizer(self.words()[0])["input_ids"]
        self._special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id} | {self._end}
        self._limit = config.text_config.max_position_embeddings
        self._fixed_length = self._limit if config.model_type == "siglip" else 0
        weights = sum(p.numel() for p in self.network.text_model.encoder.parameters())
        self.flops_per_text = 2 * weights * max(self._fixed_length, 8)  # 8 is a usual prompt
        self.dim = self.encode_text(["a"]).shape[1]

    def __repr__(self) -> str:
        return f"<model {self.name}, {self.dim} dimensions>"

    def words(self) -> list[str]:
        """The lower-case ASCII words that are one token, sorted."""
        return list(self._words)

    def unread(self, text: str) -> list[str]:
        """The characters that are dropped, as SigLIP drops ASCII punctuation, or are unknown."""
        unknown, without = self.tokenizer.unk_token_id, self._tokenize("aa")
        tried = {c: self._tokenize(f"a{c}a") for c in text}
        return [c for c, tokens in tried.items() if tokens == without or unknown in tokens]

    @full_precision()
    def encode_text(self, texts: Sequence[str]) -> torch.Tensor:
        """Unit rows, (n, dim). Text that does not fit is refused."""
        endings, encode = self.ending_tokens(check_texts(texts)), self.encoder_after("")
        if not endings:
            return torch.empty(0, self.dim, device=self.device)
        return encode(*pad_rows(endings, self.device))

    @full_precision()
    def encode_images(self, images: Sequence[Image]) -> torch.Tensor:
        """Unit rows, (n, dim)."""
        # One at a time and with the layout named, since a 3-pixel side could pass for the colours.
        options = {"input_data_format": "channels_last", "return_tensors": "pt"}
        pixels = [self.processor(x.convert("RGB"), **options)["pixel_values"] for x in images]
        output = self.network.get_image_features(pixel_values=torch.cat(pixels).to(self.device))
        return normalize(output.pooler_output)

    def ending_tokens(self, words: Sequence[str]) -> list[list[int]]:
        """Each word's tokens, followed by the end marker."""
        room, rows = self._limit - len(self._start) - 1, list(map(self._tokenize, words))
        for word, tokens in zip(words, rows, strict=True):
            check_tokens(word, tokens, self._special, room)
        return [[*tokens, self._end] for tokens in rows]

    def encoder_after(self, prompt: str) -> EncodeEndings:
        """No work on the prompt is reused. This only saves tokenising every candidate."""
        tokens = self._start + self.ending_tokens([prompt])[0][:-1]
        prefix = to_device(torch.tensor(tokens, dtype=torch.long), self.device)
        padding = self.tokenizer.pad_token_id

        def encode(endings: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
            width = len(prefix) + endings.shape[1]
            check_room(prompt, width, self._limit)
            used = torch.arange(endings.shape[1], device=endings.device) < lengths[:, None]
            rows = torch.cat([prefix.expand(len(endings), -1), endings.where(used, padding)], dim=1)
            rows = pad(rows, (0, max(0, self._fixed_length - width)), value=padding)
            batches = rows.split(TEXT_BATCH["cpu" if rows.is_cpu else "gpu"])
            outputs = [self.network.get_text_features(input_ids=b).pooler_output for b in batches]
            return normalize(torch.cat(outputs).float())

        return encode

    def _tokenize(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, verbose=False)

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


def load_transformers(
    name: str, known: Pinned, weights: PathLike | None, device: Device
) -> TransformersModel:
    """The model "transformers:<hub name or folder>". A copy of `known` gets that revision.

    A hub model's name gains its commit, so that the same name loads the same weights anywhere.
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
        elif known.is_copied_in(folder):
            origin = f"{known.repository}@{known.commit}"
        else:
            origin = hash_folder(folder)
        return TransformersModel(folder, name, f"transformers {origin}", device)
