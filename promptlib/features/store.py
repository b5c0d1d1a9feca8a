"""The feature store: a folder of checksummed safetensors files that only ever grows.

    shards/<digest>.safetensors   ids (n,) uint64, the pixel hashes; vectors (n, d) int8
    <split>.safetensors           ids (m,) uint64 and labels (m,) int32: which images, in order

Each header holds the format version, the model's revision and a SHA-256 of the file's content.
A shard's header also says what made it. Files appear atomically and are named by what they hold,
so a killed run loses only its unfinished shard, and two runs may share a store.
"""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from promptlib.features.checksummed import Arrays, Damaged, read_checked, write_checked


def quantise(vectors: np.ndarray) -> np.ndarray:
    """Scale each row so that its largest entry is ±127, and round to int8.

    Only a row's direction matters, so the scale is dropped. The rounding looks at one image at a
    time and uses no statistic of the sample: it is simply the image encoder's last layer.
    """
    peaks = np.abs(vectors).max(axis=1, keepdims=True)
    if not (np.isfinite(peaks) & (peaks > 0)).all():
        raise ValueError("The image encoder returned NaN, infinity or a zero vector.")
    return np.rint(vectors / peaks * 127).astype(np.int8)


class FeatureStore:
    """The features that one revision of one model gave for any number of images."""

    def __init__(self, folder: Path, revision: str) -> None:
        self.folder = folder
        self.revision = revision

    def matches_revision(self) -> bool:
        """Whether the folder's training split was recorded by this revision of the model."""
        path = self.folder / "train.safetensors"
        return path.exists() and read_checked(path)[1]["model"] == self.revision

    def add_shard(
        self, ids: np.ndarray, vectors: np.ndarray, provenance: Mapping[str, str]
    ) -> None:
        """Store the float `vectors` (n, d) of the images `ids`."""
        name = hashlib.sha256(ids.tobytes()).hexdigest()[:16]
        arrays = {"ids": ids, "vectors": quantise(vectors)}
        self._write(f"shards/{name}", arrays, provenance=dict(provenance))

    def ids(self) -> np.ndarray:
        """The pixel hashes of all stored images."""
        shards = [shard["ids"] for shard in self._shards()]
        return np.concatenate([np.empty(0, np.uint64), *shards])

    def leading_vectors(self, ids: np.ndarray) -> np.ndarray:
        """The int8 rows for `ids`, in that order, up to the first image that is not stored."""
        wanted, rows = np.unique(ids, return_inverse=True)
        vectors = np.empty((0, 0), np.int8)
        found = np.zeros(len(wanted), bool)
        for shard in self._shards():
            if not vectors.size:
                vectors = np.zeros((len(wanted), shard["vectors"].shape[1]), np.int8)
            places = np.searchsorted(wanted, shard["ids"]).clip(max=len(wanted) - 1)
            hits = wanted[places] == shard["ids"]
            vectors[places[hits]] = shard["vectors"][hits]
            found[places[hits]] = True
        return vectors[rows[np.logical_and.accumulate(found[rows])]]

    def write_split(
        self, split: str, ids: np.ndarray, labels: np.ndarray, class_names: tuple[str, ...]
    ) -> None:
        """Record which images make up `split`, whether or not they are embedded yet."""
        arrays = {"ids": ids, "labels": labels.astype(np.int32)}
        self._write(split, arrays, class_names=list(class_names))

    def has_split(self, split: str) -> bool:
        return (self.folder / f"{split}.safetensors").exists()

    def read_split(self, split: str) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
        """The ids, labels and class names that `write_split` recorded."""
        arrays, header = self._read(self.folder / f"{split}.safetensors")
        return arrays["ids"], arrays["labels"].astype(np.int64), tuple(header["class_names"])

    def _shards(self) -> Iterator[Arrays]:
        """One shard at a time. Damaged ones are all named together, at the end."""
        damage = []
        for path in sorted(self.folder.glob("shards/[!.]*.safetensors")):
            try:
                yield self._read(path)[0]
            except Damaged as error:
                damage.append(str(error))
        if damage:
            raise Damaged("\n".join(damage))

    def _write(self, name: str, arrays: Arrays, **details: Any) -> None:
        write_checked(self.folder / f"{name}.safetensors", arrays, model=self.revision, **details)

    def _read(self, path: Path) -> tuple[Arrays, dict[str, Any]]:
        arrays, header = read_checked(path)
        if header["model"] != self.revision:
            raise ValueError(
                f"{path} holds features of the model “{header['model']}”, not “{self.revision}”."
            )
        return arrays, header
