"""The images of a torchvision-style data set, whose item i is (image, label)."""

import copy
import operator
import os
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Subset

from promptlib._workers import Job
from promptlib.features.sample import in_label_order
from promptlib.images import pixels
from promptlib.images.class_names import ClassNames, name_classes, read_class_names, shortest_names
from promptlib.images.folders import is_litter
from promptlib.images.image_set import ImageSet, folder_images


def names_by_label(dataset: Any, class_names: ClassNames | Sequence[str] | None) -> list[str]:
    """The class name of label 0, 1, …, from a list, or from `dataset.classes` and a mapping.

    It is "" for litter such as .ipynb_checkpoints, which ImageFolder takes for a class.
    """
    while isinstance(dataset, Subset):
        dataset = dataset.dataset
    if not (class_names is None or isinstance(class_names, str | Mapping | os.PathLike)):
        listed = read_class_names({str(k): n for k, n in enumerate(in_label_order(class_names))})
        return list(name_classes(list(listed or ()), listed).values())
    names = read_class_names(class_names)
    if hasattr(dataset, "wnids"):  # torchvision's ImageNet, whose classes are lists of synonyms
        keys = dataset.wnids
        names = names or shortest_names(dict(zip(keys, dataset.classes, strict=True)))
    elif hasattr(dataset, "classes"):
        keys = [unicodedata.normalize("NFC", str(key)) for key in dataset.classes]
    else:
        raise ValueError("The data set has no .classes. Pass class_names, a list in label order.")
    from_folders = hasattr(dataset, "samples")
    chosen = name_classes([key for key in keys if not (from_folders and is_litter(key))], names)
    return [chosen.get(key, "") for key in keys]


def dataset_images(
    dataset: Any, names: Sequence[str], job: Job, skip_unreadable: bool = False
) -> ImageSet:
    """The images in `dataset`, where `names[label]` is an item's class."""
    class_names = tuple(sorted(filter(None, names)))
    if len(set(class_names)) < max(2, len(class_names)):
        raise ValueError(f"The classes must be two or more, with different names, not {names}.")
    if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__") and len(dataset)):
        raise ValueError("Expected a data set with one or more items, each (image, label).")
    where: Callable[[int], str] = "item {}".format
    if folder := _by_our_rules(dataset):
        if folder.transform is folder.target_transform is None:
            files: dict[str, list[str]] = {}
            for path, label in folder.samples:
                files.setdefault(_class_of(label, names, path), []).append(path)
            return folder_images(files, {name: name for name in class_names}, job, skip_unreadable)
        dataset, where = folder, [path for path, _ in folder.samples].__getitem__

    label_of = {name: label for label, name in enumerate(class_names)}
    ids, labels = np.zeros(len(dataset), np.uint64), np.full(len(dataset), -1)
    problems = {}
    with job.bar(len(dataset), "Reading images", delay=2) as bar:
        for number in range(len(dataset)):
            try:
                image, label = _item(dataset, number)
                ids[number] = pixels.pixel_hash(image)
                labels[number] = label_of.get(_class_of(label, names, number), -1)
            except pixels.Unreadable as why:
                problems[number] = f"{where(number)}: {why}"
            bar.update()
    numbers = np.arange(len(dataset))
    images = ImageSet(lambda n: _item(dataset, n)[0], where, numbers, ids, labels, class_names)
    images = images.readable_in_order(problems, skip_unreadable)
    return images.take(images.labels >= 0)


def _by_our_rules(dataset: Any) -> Any:
    """An ImageFolder, or a Subset of one, without litter and with our loader. Otherwise None.

    torchvision's loader clips 16 bits, and ignores EXIF rotation and transparency.
    """
    from torchvision.datasets.folder import DatasetFolder, default_loader

    rows: Sequence[int] = range(len(dataset))
    while type(dataset) is Subset:
        rows, dataset = [dataset.indices[row] for row in rows], dataset.dataset
    if type(dataset).__getitem__ != DatasetFolder.__getitem__ or dataset.loader != default_loader:
        return None
    ours = copy.copy(dataset)
    ours.loader = pixels.open_file
    ours.samples = [
        (str(path), label)
        for path, label in (dataset.samples[row] for row in rows)
        if not any(map(is_litter, Path(os.path.relpath(path, dataset.root)).parts))
    ]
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


def _class_of(label: Any, names: Sequence[str], item: int | str) -> str:
    if isinstance(label, str) and label in names:
        return label
    with suppress(TypeError):
        if 0 <= operator.index(label) < len(names):
            return names[operator.index(label)]
    raise ValueError(
        f"Item {item} has the label {label!r}. Expected a class name, or a whole number from 0 to "
        f"{len(names) - 1}."
    )
