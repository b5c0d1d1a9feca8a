"""The images of CIFAR-10, CIFAR-100 and EuroSAT, from torchvision or from class folders."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from promptlib._files import PathLike, cache_folder
from promptlib._workers import Job
from promptlib.images.datasets import dataset_images
from promptlib.images.folders import list_classes
from promptlib.images.image_set import ImageSet, folder_images

SPLITS = ("train", "test")


@dataclass(frozen=True)
class Benchmark:
    """A public data set. One with no official split is cut in pixel-hash order, train first."""

    torchvision_name: str
    train_size: int
    test_size: int
    has_official_split: bool = True


BENCHMARKS = {
    "cifar10": Benchmark("CIFAR10", 50_000, 10_000),
    "cifar100": Benchmark("CIFAR100", 50_000, 10_000),
    "eurosat": Benchmark("EuroSAT", 21_600, 5_400, has_official_split=False),
}


def find_benchmark(dataset: str) -> Benchmark:
    if dataset not in BENCHMARKS:
        raise ValueError(f"Unknown data set {dataset!r}. Choose from {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[dataset]


def benchmark_images(dataset: str, folder: PathLike | None, job: Job) -> dict[str, ImageSet]:
    """{"train": …, "test": …}, read from `folder`, or else downloaded by torchvision."""
    benchmark = find_benchmark(dataset)

    def read(split: str, size: int) -> ImageSet:
        if not folder:
            source = _download(benchmark, split)
            check_size(len(source), split, size)
            return dataset_images(source, [_plain_name(name) for name in source.classes], job)
        files = list_classes(Path(folder, split))
        check_size(sum(map(len, files.values())), split, size)
        return folder_images(files, {name: _plain_name(name) for name in files}, job)

    def check_size(found: int, split: str, size: int) -> None:
        if found != size:
            raise ValueError(
                f"Expected {size:,} {dataset} images in {Path(folder or '', split)} and found "
                f"{found:,}. For images of your own, use embed_folder."
            )

    train, test = benchmark.train_size, benchmark.test_size
    if benchmark.has_official_split:
        return {"train": read("train", train), "test": read("test", test)}
    images = read("", train + test)
    return {"train": images.take(np.arange(train)), "test": images.take(train + np.arange(test))}


def _plain_name(name: str) -> str:
    """AnnualCrop → annual crop, and maple_tree → maple tree."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


def _download(benchmark: Benchmark, split: str) -> Any:
    from torchvision import datasets

    options = {"train": split == "train"} if split else {}
    try:
        return getattr(datasets, benchmark.torchvision_name)(
            cache_folder() / "images", download=True, **options
        )
    except (OSError, RuntimeError) as error:
        raise OSError(
            f"Could not download {benchmark.torchvision_name} ({error}). If you have it as class "
            "folders, name the folder: images= in Python, --images on the command line."
        ) from error
