"""Labelled images, named and ordered by their pixels."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL.Image import Image

from promptlib._display import printable
from promptlib._workers import Job
from promptlib.images import pixels
from promptlib.images.file_hashes import hash_image_files


@dataclass(frozen=True)
class ImageSet:
    """Labelled images from a source that numbers them. Each is opened only when it is needed.

    In order of their pixel hashes, the rows are the same whatever the files are called, every
    prefix is a random sample, and copies lie side by side.
    """

    open: Callable[[int], Image]  # from a number in the source to the RGB image
    where: Callable[[int], str]  # from a number to the file's path, or to "item 7"
    numbers: np.ndarray  # (n,) int64
    ids: np.ndarray  # (n,) uint64
    labels: np.ndarray  # (n,) int64, indices into class_names, or -1 if it cannot be told
    class_names: tuple[str, ...]
    left_out: int = 0  # copies and unreadable images that the source also holds

    def take(self, rows: np.ndarray) -> "ImageSet":
        """The images at the positions, or under the mask, `rows`."""
        return replace(
            self, numbers=self.numbers[rows], ids=self.ids[rows], labels=self.labels[rows]
        )

    def name(self, row: int) -> str:
        return printable(self.where(int(self.numbers[row])))

    def image(self, row: int) -> Image:
        """The image in a row, checked so that no features are stored under another's hash."""
        try:
            image = self.open(int(self.numbers[row]))
        except pixels.Unreadable as why:
            raise ValueError(f"{self.name(row)} can no longer be read: {printable(why)}.") from why
        if pixels.pixel_hash(image) != int(self.ids[row]):
            raise ValueError(
                f"{self.name(row)} changed between two readings. If a file was edited, run this "
                "again. If a data set has a random transform, remove it."
            )
        return image

    def readable_in_order(self, problems: Mapping[int, str], skip: bool) -> "ImageSet":
        """Sorted by hash and then by label. `problems` is {row: why it is unreadable}."""
        listing = "".join(
            f"\n  {self.name(r)}: {printable(problems[r])}." for r in sorted(problems)
        )
        count = f"{len(problems):,} of {len(self.ids):,} images"
        if problems and not skip:
            raise ValueError(
                f"Cannot read {count}. Mend or remove them. To leave them out of a sample of your "
                f"own, pass skip_unreadable=True or --skip-unreadable.{listing}"
            )
        rows = np.delete(np.arange(len(self.ids)), np.array(list(problems), np.int64))
        if problems:
            lost = np.setdiff1d(self.labels, self.labels[rows])
            if names := [self.class_names[label] for label in lost if label >= 0]:
                raise ValueError(f"The classes {names} hold no readable images.{listing}")
            warnings.warn(f"Skipped {count} as unreadable.{listing}", stacklevel=2)
        in_order = self.take(rows[np.lexsort((self.labels[rows], self.ids[rows]))])
        return replace(in_order, left_out=len(problems))


def folder_images(
    files: Mapping[str, Sequence[str]],
    names: Mapping[str, str],
    job: Job,
    skip_unreadable: bool = False,
) -> ImageSet:
    """The images in {class folder: its files}, given {class folder: class name}."""
    class_names = tuple(sorted(names.values()))
    label_of = {name: label for label, name in enumerate(class_names)}
    paths = [path for group in files.values() for path in group]
    labels = np.repeat([label_of[names[key]] for key in files], list(map(len, files.values())))
    return file_images(paths, np.arange(len(paths)), labels, class_names, job, skip_unreadable)


def file_images(
    paths: Sequence[str],
    numbers: np.ndarray,
    labels: np.ndarray,
    class_names: tuple[str, ...],
    job: Job,
    skip_unreadable: bool,
) -> ImageSet:
    """The images in the files `paths[n]`, for each n of `numbers`."""
    ids, problems = hash_image_files([paths[number] for number in numbers], job)
    images = ImageSet(
        lambda n: pixels.open_file(paths[n]), paths.__getitem__, numbers, ids, labels, class_names
    )
    return images.readable_in_order(problems, skip_unreadable)
