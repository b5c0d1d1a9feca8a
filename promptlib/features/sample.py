"""A labelled sample of image features."""

import copy
import hashlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from promptlib.models import Model

ROWS_AT_ONCE = 8192


class Features:
    """m labelled images, as an image encoder sees them.

    `vectors` (m, d) may be a NumPy array or a tensor of any number type. They are kept as float32
    unit rows on the CPU, since only a row's direction decides its class. `labels` (m,) are indices
    into `class_names`. Index with a slice, positions or a mask for a subset: `train[:1000]`.

    The keywords say where the rows came from, and the loaders fill them in. `ids` (m,) are uint64
    hashes that identify the images. Without them, the vectors are hashed, and rows that repeat
    are kept and warned of.
    """

    def __init__(
        self,
        vectors: Any,
        labels: Any,
        class_names: Sequence[str],
        *,
        ids: np.ndarray | None = None,
        model_revision: str | None = None,
        dataset: str | None = None,
        split: str | None = None,
    ) -> None:
        self.class_names = in_label_order(class_names)
        if len(self.class_names) < 2 or not all(isinstance(n, str) for n in self.class_names):
            raise ValueError(f"class_names must be two or more strings, not {class_names!r}.")
        if len(set(self.class_names)) < len(self.class_names):
            twice = sorted({n for n in self.class_names if self.class_names.count(n) > 1})
            raise ValueError(f"class_names lists {twice} more than once.")
        rows = _to_tensor(vectors)
        if rows.ndim != 2 or not rows.numel():
            raise ValueError(f"vectors must have shape (m, d) with m ≥ 1, not {tuple(rows.shape)}.")
        self.labels = self._checked_labels(labels, len(rows))
        self.vectors = _unit_rows(rows)
        self.ids = _hash_rows(rows) if ids is None else ids
        self.model_revision = model_revision
        self.dataset = dataset
        self.split = split
        self.sources: Any = None
        if np.shape(self.ids) != (len(rows),):
            raise ValueError(f"ids must have shape ({len(rows)},), not {np.shape(self.ids)}.")
        if ids is None and (repeats := self.repeats()):
            warnings.warn(
                f"{repeats:,} of the {len(self):,} rows of vectors repeat another. Copies are not "
                "independent examples. To keep one of each, take "
                "features[np.unique(features.ids, return_index=True)[1]].",
                stacklevel=2,
            )

    @classmethod
    def _from_store(cls, *arrays: Any, sources: Any = None, **origin: Any) -> "Features":
        """For the library's loaders alone: rows in pixel-hash order, from a checked store."""
        features = cls(*arrays, **origin)
        features.sources = sources
        return features

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        source = f" of {self.dataset} {self.split}" if self.dataset else ""
        return (
            f"<Features: {len(self):,} images{source}, {len(self.class_names)} classes, "
            f"{self.vectors.shape[1]} dimensions>"
        )

    def __getitem__(self, rows: Any) -> "Features":
        chosen = np.arange(len(self))[rows if isinstance(rows, slice) else _to_tensor(rows).numpy()]
        if chosen.ndim != 1 or not len(chosen):
            raise ValueError("Index Features with a slice, positions or a mask that selects rows.")
        chosen = chosen.copy()  # torch cannot index with a reversed view
        subset = copy.copy(self)
        subset.vectors, subset.labels = self.vectors[chosen], self.labels[chosen]
        subset.ids = self.ids[chosen]
        return subset

    def with_labels(self, labels: Any) -> "Features":
        """The same images under other labels."""
        relabelled = copy.copy(self)
        relabelled.labels = self._checked_labels(labels, len(self))
        return relabelled

    def repeats(self) -> int:
        """How many rows are copies of another."""
        return len(self) - len(np.unique(self.ids))

    def fingerprint(self) -> str:
        """A SHA-256 of which images carry which labels, whatever the order of the rows."""
        labels = self.labels.numpy()
        order = np.lexsort((labels, self.ids))
        content = self.ids[order].astype("<u8").tobytes() + labels[order].astype("<i8").tobytes()
        return hashlib.sha256(content + "\0".join(self.class_names).encode()).hexdigest()

    def check_model(self, model: Model) -> None:
        """Refuse a model other than the one that made these features."""
        if self.model_revision not in (None, model.revision):
            raise ValueError(
                f"These features were made by the model “{self.model_revision}”, and cannot be "
                f"used with {model.name} (“{model.revision}”). Load or embed them with that model."
            )
        if self.vectors.shape[1] != model.dim:
            raise ValueError(
                f"These features have {self.vectors.shape[1]} dimensions, and the model "
                f"{model.name} has {model.dim}."
            )

    def _checked_labels(self, labels: Any, m: int) -> torch.Tensor:
        values, count = _to_tensor(labels), len(self.class_names)
        if values.shape != (m,):
            raise ValueError(
                f"labels must have shape ({m},), one a row, not {tuple(values.shape)}."
            )
        indices = values.long()
        if not ((indices == values.double()) & (indices >= 0) & (indices < count)).all():
            raise ValueError(f"labels must be whole numbers from 0 to {count - 1}.")
        return indices


def in_label_order(class_names: Sequence[str]) -> list[str]:
    """Refuse a set or a dict such as `class_to_idx`, whose order need not be the labels'."""
    if isinstance(class_names, set | frozenset | Mapping):
        raise ValueError(
            "class_names must be a list, with the name of label 0 first, and not a "
            f"{type(class_names).__name__}."
        )
    return list(class_names)


def _to_tensor(values: Any) -> torch.Tensor:
    if isinstance(values, list | tuple) and values and all(map(torch.is_tensor, values)):
        if len({value.shape for value in values}) > 1:
            raise ValueError("Expected tensors of one shape. Join batches with torch.cat.")
        values = torch.stack([value.detach().cpu() for value in values])
    if isinstance(values, torch.Tensor):
        if values.is_complex():
            raise ValueError(f"Expected an array of real numbers, not of {values.dtype}.")
        return values.detach().cpu()
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"Expected an array of numbers, not of {array.dtype}.")
    dtype = np.float64 if array.dtype == np.longdouble else array.dtype.newbyteorder("=")
    return torch.from_numpy(np.require(array, dtype, ["C", "W"]))


def _unit_rows(rows: torch.Tensor) -> torch.Tensor:
    unit = torch.empty(rows.shape, dtype=torch.float32)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        chunk = rows[start : start + ROWS_AT_ONCE].double()
        norms = chunk.norm(dim=1, keepdim=True)
        bad = (~norms.isfinite() | (norms == 0)).nonzero()
        if len(bad):
            raise ValueError(f"Row {start + int(bad[0, 0])} of vectors is zero, NaN or infinite.")
        unit[start : start + ROWS_AT_ONCE] = chunk / norms
    return unit


def _hash_rows(rows: torch.Tensor) -> np.ndarray:
    digests = (
        hashlib.blake2b(row.tobytes(), digest_size=8).digest()
        for chunk in rows.split(ROWS_AT_ONCE)
        for row in chunk.float().numpy()
    )
    return np.frombuffer(b"".join(digests), dtype="<u8").copy()
