"""The images of a torchvision-style data set, whose item i is (image, label)."""

import copy
import operator
import os
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Subset

from promptlib._display import some_of
from promptlib._workers import Job
from promptlib.images import pixels
from promptlib.images.class_names import (
    ClassNames,
    in_label_order,
    name_classes,
    read_class_names,
    shortest_names,
)
from promptlib.images.folders import image_files, is_system_file
from promptlib.images.hugging_face import HuggingFaceImages, is_hugging_face
from promptlib.images.image_set import ImageSet, file_images

Names = Mapping[int | str, str]  # from a label, as a number or as text, to its class name


def dataset_images(
    dataset: Any,
    class_names: ClassNames | Sequence[str] | None,
    job: Job,
    skip_unreadable: bool = False,
) -> ImageSet:
    """The images in `dataset`, numbered as it numbers them."""
    dataset, whole = _adapted(dataset)
    names = _names_by_label(whole, class_names)
    classes = tuple(sorted(name for k, name in names.items() if name and isinstance(k, int)))
    if len(set(classes)) < max(2, len(classes)):
        raise ValueError(f"The classes must be two or more, with different names, not {classes}.")
    if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__") and len(dataset)):
        raise ValueError("Expected a data set with one or more items, each (image, label).")
    label_of = {name: label for label, name in enumerate(classes)}
    numbers = np.arange(len(dataset))
    where: Callable[[int], str] = "item {}".format
    if folder := _with_our_loader(dataset):
        paths = [str(path) for path, _ in folder.samples]
        parts = (Path(os.path.relpath(path, folder.root)).parts for path in paths)
        numbers = np.flatnonzero([not any(map(is_system_file, part)) for part in parts])
        if folder.transform is folder.target_transform is None:
            own = [label_of[_class_of(folder.samples[n][1], names, n)] for n in numbers.tolist()]
            return file_images(paths, numbers, np.array(own), classes, job, skip_unreadable)
        dataset, where = folder, paths.__getitem__

    ids, labels = np.zeros(len(numbers), np.uint64), np.full(len(numbers), -1)
    problems = {}
    with job.bar(len(numbers), "Reading images", delay=2) as bar:
        for row, number in enumerate(numbers.tolist()):
            try:
                image, label = _item(dataset, number)
                ids[row] = pixels.pixel_hash(image)
                labels[row] = label_of.get(_class_of(label, names, number), -1)
            except pixels.Unreadable as why:
                problems[row] = str(why)
            bar.update()
    images = ImageSet(lambda n: _item(dataset, n)[0], where, numbers, ids, labels, classes)
    images = images.readable_in_order(problems, skip_unreadable)
    return images.take(images.labels >= 0)


def dataset_image(dataset: Any, number: int) -> Image.Image:
    """One item's image, as `dataset_images` reads it."""
    dataset = _adapted(dataset)[0]
    return _item(_with_our_loader(dataset) or dataset, number)[0]


def _adapted(dataset: Any) -> tuple[Any, Any]:
    """The data set with items (image, label), and the one beneath any Subsets."""
    if isinstance(dataset, Subset):
        subset = copy.copy(dataset)
        subset.dataset, whole = _adapted(dataset.dataset)
        return subset, whole
    whole = HuggingFaceImages(dataset) if is_hugging_face(dataset) else dataset
    return whole, whole


def _names_by_label(dataset: Any, class_names: ClassNames | Sequence[str] | None) -> Names:
    """The name is "" for a folder such as .ipynb_checkpoints, which ImageFolder calls a class."""
    if not (class_names is None or isinstance(class_names, str | Mapping | os.PathLike)):
        listed = read_class_names({str(k): n for k, n in enumerate(in_label_order(class_names))})
        keys = dict(enumerate(name_classes(list(listed or ()), listed).values()))
        chosen = {name: name for name in keys.values()}
    else:
        names = read_class_names(class_names)
        if hasattr(dataset, "wnids"):  # torchvision's ImageNet, whose classes are lists of synonyms
            keys = dict(enumerate(dataset.wnids))
            names = names or shortest_names(dict(zip(dataset.wnids, dataset.classes, strict=True)))
        else:
            keys = {k: unicodedata.normalize("NFC", str(n)) for k, n in _classes(dataset).items()}
        is_folder = hasattr(dataset, "samples")
        real = [key for key in keys.values() if not (is_folder and is_system_file(key))]
        chosen = name_classes(real, names)
    by_label: dict[int | str, str] = {name: name for name in chosen.values()}
    by_label.update(chosen.items())  # a label may be a name from before the renaming
    by_label.update((label, chosen.get(key, "")) for label, key in keys.items())
    return by_label


def _classes(dataset: Any) -> dict[int, Any]:
    """{label: the data set's own name for it}. `class_to_idx` outranks the order of `classes`."""
    listed = dict(enumerate(getattr(dataset, "classes", ())))
    indices = {str(n): int(k) for n, k in (getattr(dataset, "class_to_idx", None) or {}).items()}
    if listed and all(indices.get(str(name), k) == k for k, name in listed.items()):
        return listed
    if not indices:
        raise ValueError("The data set has no .classes. Pass class_names, a list in label order.")
    # Assigning to an ImageFolder's class_to_idx does not change its labels.
    if _is_image_folder(dataset) and dataset.target_transform is None:
        folders = ((Path(os.path.relpath(p, dataset.root)).parts[0], k) for p, k in dataset.samples)
        if all(folder == listed.get(label) for folder, label in folders):
            return listed
    classes = {label: name for name, label in indices.items()}
    if len(classes) < len(indices):
        raise ValueError(
            "The data set's class_to_idx gives several classes one label. Pass class_names, a "
            "list in label order."
        )
    return classes


def _is_image_folder(dataset: Any) -> bool:
    from torchvision.datasets import DatasetFolder

    return getattr(type(dataset), "__getitem__", None) == DatasetFolder.__getitem__


def _with_our_loader(dataset: Any) -> Any:
    """For an ImageFolder or a Subset of one, an ImageFolder with the same items. Otherwise None.

    torchvision's loader clips 16 bits, and ignores EXIF rotation and transparency.
    """
    from torchvision.datasets.folder import IMG_EXTENSIONS, default_loader

    rows: Sequence[int] = range(len(dataset))
    while type(dataset) is Subset:
        rows, dataset = [dataset.indices[row] for row in rows], dataset.dataset
    if not _is_image_folder(dataset) or dataset.loader != default_loader:
        return None
    if dataset.extensions == IMG_EXTENSIONS:
        folders = [
            Path(dataset.root, str(c)) for c in dataset.classes if not is_system_file(str(c))
        ]
        files = [file for folder in folders if folder.is_dir() for file in image_files(folder)]
        if missed := [file for file in files if not file.lower().endswith(IMG_EXTENSIONS)]:
            warnings.warn(
                f"ImageFolder leaves out {len(missed):,} image(s) whose extension it does not "
                f"know. embed_folder reads or reports them all.{some_of(missed)}",
                stacklevel=2,
            )
    ours = copy.copy(dataset)
    ours.loader = lambda path: pixels.open_file(str(path))
    ours.samples = [dataset.samples[row] for row in rows]
    return ours


def _item(dataset: Any, number: int) -> tuple[Image.Image, Any]:
    try:
        item = dataset[number]
        if not (isinstance(item, tuple | list) and len(item) >= 2):
            raise ValueError(f"Item {number} is a {type(item).__name__}, not (image, label).")
        return pixels.to_rgb(_as_image(item[0], number)), item[1]
    except (OSError, Image.DecompressionBombError) as error:
        raise pixels.Unreadable(str(error)) from error


def _as_image(image: Any, number: int) -> Image.Image:
    """A PIL image, an array (H, W[, C]) or a tensor ([C,] H, W), as bytes or from 0 to 1."""
    from torchvision.transforms.functional import to_pil_image

    if isinstance(image, Image.Image):
        return image
    if isinstance(image, np.ndarray) and image.dtype.kind in "uif" and image.ndim in (2, 3):
        image = torch.from_numpy(np.atleast_3d(image).copy()).permute(2, 0, 1)
    if isinstance(image, torch.Tensor) and (
        image.ndim == 2 or (image.ndim == 3 and len(image) <= 4)
    ):
        if image.is_floating_point() and image.min() >= 0 and image.max() <= 1:
            image = (image.detach().float() * 255).round().byte()  # undoes ToTensor exactly
        if image.dtype == torch.uint8:
            return to_pil_image(image)
    raise ValueError(
        f"Item {number} is not a plain image. Expected a PIL image, an array (H, W, C) or a tensor "
        "(C, H, W), of uint8 or from 0 to 1. Remove transforms such as Normalize: the model "
        "applies its own."
    )


def _class_of(label: Any, names: Names, number: int) -> str:
    with suppress(TypeError, KeyError):
        return names[label if isinstance(label, str) else operator.index(label)]
    numbers = [key for key in names if isinstance(key, int)]
    raise ValueError(
        f"Item {number} has the label {label!r}. Expected a class name, or a class's number from "
        f"{min(numbers)} to {max(numbers)}."
    )
