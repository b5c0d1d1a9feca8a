"""Identical images. Copies are not independent examples, so each counts once."""

import warnings
from dataclasses import replace

import numpy as np

from promptlib._display import printable, some_of
from promptlib.images.image_set import ImageSet


def without_copies(images: ImageSet) -> ImageSet:
    """One row for each image, of `images` that are sorted by hash and then by label.

    An image with several labels keeps one of them, drawn by its hash. Dropping it would remove a
    hard example and bias the error low. A vote or the alphabet would favour some class.
    """
    ids, labels = images.ids, images.labels
    _, kept, sizes = np.unique(ids, return_index=True, return_counts=True)
    conflicts, copies = [], []
    for group in np.flatnonzero(sizes > 1):
        first = kept[group]
        _, offsets = np.unique(labels[first : first + sizes[group]], return_index=True)
        if len(offsets) == 1:
            copies.append(f"{images.name(first + 1)} is the same as {images.name(first)}")
            continue
        candidates = first + offsets
        kept[group] = candidates[int(ids[first]) % len(candidates)]
        conflicts.append(
            f"{[images.class_names[k] for k in labels[candidates]]} → "
            f"{images.class_names[labels[kept[group]]]!r}: "
            + ", ".join(map(images.name, candidates))
        )
    if left_out := len(ids) - len(kept):
        message = f"Left out {left_out:,} copied image(s), since identical images count once."
        message += some_of(copies)
        if conflicts:
            message += (
                f"\n{len(conflicts):,} image(s) have conflicting labels, and keep one drawn at "
                f"random:{some_of(conflicts)}"
            )
        warnings.warn(message, stacklevel=2)
    return replace(images.take(kept), left_out=images.left_out + left_out)


def overlap(images: ImageSet, other_ids: np.ndarray, other: str, consequence: str) -> np.ndarray:
    """A mask (n,) of the images that are also in the split `other`, with a warning if any are."""
    shared = np.isin(images.ids, other_ids)
    if shared.any():
        warnings.warn(
            f"The splits overlap: {shared.sum():,} image(s) are also in {printable(other)}. "
            + consequence
            + some_of(map(images.name, np.flatnonzero(shared).tolist())),
            stacklevel=2,
        )
    return shared
