"""The images of CIFAR-10, CIFAR-100 and EuroSAT, from torchvision or from class folders."""

import shutil
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from promptlib._display import printable
from promptlib._files import PathLike, cache_folder
from promptlib._workers import Job
from promptlib.images.class_names import plain_name
from promptlib.images.folders import list_classes
from promptlib.images.image_set import ImageSet, folder_images
from promptlib.images.torch_datasets import dataset_images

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
# Where torchvision unpacks each archive.
EXTRACTED = {"cifar10": "cifar-10-batches-py", "cifar100": "cifar-100-python"}
EXTRACTED |= {"eurosat": "eurosat/2750"}


def find_benchmark(dataset: str) -> Benchmark:
    if dataset not in BENCHMARKS:
        raise ValueError(f"Unknown data set {dataset!r}. Choose from {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[dataset]


def benchmark_images(dataset: str, folder: PathLike | None, job: Job) -> dict[str, ImageSet]:
    """{"train": …, "test": …}, read from `folder`, or else downloaded by torchvision."""
    benchmark = find_benchmark(dataset)
    read = partial(_from_folder, folder) if folder else _from_torchvision
    train, test = benchmark.train_size, benchmark.test_size
    if benchmark.has_official_split:
        return {
            "train": read(dataset, "train", train, job),
            "test": read(dataset, "test", test, job),
        }
    images = read(dataset, "", train + test, job)
    return {"train": images.take(np.arange(train)), "test": images.take(train + np.arange(test))}


def _from_folder(folder: PathLike, dataset: str, split: str, size: int, job: Job) -> ImageSet:
    files = list_classes(Path(folder, split))
    _check_size(sum(map(len, files.values())), size, dataset, Path(folder, split))
    return folder_images(files, {name: plain_name(name) for name in files}, job)


def _from_torchvision(dataset: str, split: str, size: int, job: Job) -> ImageSet:
    """One process at a time downloads and checks, and unpacks again what is incomplete."""
    benchmark, root = BENCHMARKS[dataset], cache_folder() / "images"
    extracted = root / EXTRACTED[dataset]

    def read() -> ImageSet:
        source = _download(benchmark, split, root)
        _check_size(len(source), size, dataset, extracted)
        return dataset_images(source, [plain_name(name) for name in source.classes], job)

    with ExitStack() as stack:
        with suppress(OSError):  # nobody downloads into a read-only cache
            root.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(root / f"{dataset}.lock"))
        try:
            return read()
        except (OSError, ValueError):
            if not extracted.exists():
                raise
        shutil.rmtree(extracted)  # torchvision takes a folder that exists to be complete
        return read()


def _check_size(found: int, size: int, dataset: str, folder: Path) -> None:
    if found != size:
        raise ValueError(
            f"Expected {size:,} {dataset} images in {printable(folder)} and found {found:,}. For "
            "images of your own, use embed_folder."
        )


def _download(benchmark: Benchmark, split: str, root: Path) -> Any:
    from torchvision import datasets

    options = {"train": split == "train"} if split else {}
    try:
        return getattr(datasets, benchmark.torchvision_name)(root, download=True, **options)
    except (OSError, RuntimeError) as error:
        raise OSError(
            f"Could not download {benchmark.torchvision_name} ({error}). If you have it as class "
            "folders, name the folder: images= in Python, --images on the command line."
        ) from error
