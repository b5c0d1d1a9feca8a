"""CIFAR-10, CIFAR-100 and EuroSAT: their images, and their features, stored or made now."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from promptlib._display import located, printable
from promptlib._files import PathLike, cache_folder
from promptlib._workers import Job
from promptlib.features.embed import check_vector, confirmed_ids, embed_images
from promptlib.features.sample import Features
from promptlib.features.store import FeatureStore, leading_vectors, read_checked
from promptlib.images.class_names import plain_name
from promptlib.images.datasets import dataset_images
from promptlib.images.folders import list_classes
from promptlib.images.image_set import ImageSet, folder_images
from promptlib.models import Model

BUNDLED = Path(__file__).parents[1] / "data" / "features"
CPU_BATCH_SIZE = 8  # a benchmark's batches never vary, so a CPU may use them, which is faster
Rows = tuple[np.ndarray, np.ndarray, tuple[str, ...]]  # a split's ids, labels and class names


@dataclass(frozen=True)
class Benchmark:
    """A public data set. One with no official split is cut in pixel-hash order, train first."""

    torchvision_name: str
    extracted: str  # where torchvision unpacks it
    train_size: int
    test_size: int
    has_official_split: bool = True


BENCHMARKS = {
    "cifar10": Benchmark("CIFAR10", "cifar-10-batches-py", 50_000, 10_000),
    "cifar100": Benchmark("CIFAR100", "cifar-100-python", 50_000, 10_000),
    "eurosat": Benchmark("EuroSAT", "eurosat/2750", 21_600, 5_400, has_official_split=False),
}


def find_benchmark(dataset: str) -> Benchmark:
    if dataset not in BENCHMARKS:
        raise ValueError(f"Unknown data set {dataset!r}. Choose from {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[dataset]


def load_features(
    dataset: str,
    model: Model,
    *,
    images: PathLike | None = None,
    n_train: int | None = None,
    n_test: int | None = None,
    store: PathLike | None = None,
    progress: bool = True,
) -> tuple[Features, Features]:
    """The (train, test) features of a public data set.

    Rows come in pixel-hash order, so the first n are a random sample, and the same sample for
    every model. Rows that are not bundled, in `store` or cached are embedded and cached.

    :param dataset: "cifar10", "cifar100" or "eurosat".
    :param model: The model whose image encoder makes the features.
    :param images: The data set's class folders, read instead of torchvision's download. They must
        hold exactly its images and labels.
    :param n_train: How many training rows. By default, all.
    :param n_test: The same for the test split.
    :param store: A feature store to read as well, or a folder of them as `<dataset>/<model>/`.
    :param progress: Whether to show progress bars.

    >>> train, test = pl.load_features("cifar10", model, n_train=1000)
    >>> len(train), len(test), train.class_names[:2]
    (1000, 10000, ['airplane', 'automobile'])
    """
    wanted, job = _wanted_rows(dataset, n_train, n_test), Job(progress=progress)
    trusted = _trusted_stores(dataset, model.revision, store)
    found = _official_images(dataset, images, job) if images is not None else None
    if found is None:
        stored = [_from_stores(dataset, split, n, model, trusted) for split, n in wanted.items()]
        if stored[0] is not None and stored[1] is not None:
            return stored[0], stored[1]
        found = benchmark_images(dataset, None, job)
    train, test = (
        _from_images(dataset, split, n, model, trusted, found[split], job)
        for split, n in wanted.items()
    )
    return train, test


def benchmark_sample(
    dataset: str,
    split: str,
    m: int,
    model: Model,
    images: PathLike,
    job: Job,
    store: PathLike | None = None,
) -> Features:
    """The first m rows of a split, with whatever pixels and labels the folder `images` holds."""
    trusted = _trusted_stores(dataset, model.revision, store)
    found = benchmark_images(dataset, images, job)[split]
    return _from_images(dataset, split, min(m, len(found.ids)), model, trusted, found, job)


def stored_rows(
    dataset: str, split: str, revision: str
) -> tuple[np.ndarray, np.ndarray, tuple[str, ...], np.ndarray | None]:
    """A whole split's ids, labels and class names, and the leading int8 vectors of `revision`.

    The vectors are those that are bundled or cached, or None. No model is there to check them.
    """
    ids, labels, class_names = _official_rows(dataset, split)
    stores = [*_trusted_stores(dataset, revision, None), FeatureStore.in_cache(dataset, revision)]
    vectors = leading_vectors(stores, ids)
    return ids, labels, class_names, vectors if len(vectors) else None


def embed_benchmark(
    dataset: str,
    model: Model,
    store: FeatureStore | None,
    images: PathLike | None,
    job: Job,
    *,
    n_train: int | None = None,
    n_test: int | None = None,
) -> FeatureStore:
    """Add the first `n_train` and `n_test` images to `store`, or else to the cache."""
    wanted = _wanted_rows(dataset, n_train, n_test)
    target = store or FeatureStore.in_cache(dataset, model.revision)
    bundled = [] if store else _trusted_stores(dataset, model.revision, None)
    found = _official_images(dataset, images, job)
    for split, n in wanted.items():
        first = _not_in(bundled, found[split].take(np.arange(n)))
        classes = found[split].class_names
        if store and store.has_split(split) and store.read_split(split)[2] != classes:
            raise ValueError(f"{store.folder} holds another data set. Name a new folder.")
        target.write_split(split, found[split].ids, found[split].labels, classes)
        embed_images(first, model, target, job, cpu_batch_size=CPU_BATCH_SIZE, trusted=bool(store))
    return target


def benchmark_images(dataset: str, folder: PathLike | None, job: Job) -> dict[str, ImageSet]:
    """{"train": …, "test": …}, read from `folder`, or else downloaded by torchvision."""

    def read(split: str, size: int) -> ImageSet:
        if folder is None:
            return _from_torchvision(dataset, split, size, job)
        files = list_classes(place := Path(folder, split).expanduser())
        _check_size(sum(map(len, files.values())), size, dataset, place)
        return folder_images(files, {name: plain_name(name) for name in files}, job, None)

    benchmark = find_benchmark(dataset)
    train, test = benchmark.train_size, benchmark.test_size
    if benchmark.has_official_split:
        return {"train": read("train", train), "test": read("test", test)}
    images = read("", train + test)
    return {"train": images.take(np.arange(train)), "test": images.take(train + np.arange(test))}


def _from_stores(
    dataset: str, split: str, n: int, model: Model, trusted: Sequence[FeatureStore]
) -> Features | None:
    """The first n rows, if they can be had and relied on with no image at hand."""
    # A store's own record comes first, since it may have been made from other copies of the images.
    records = (store.read_split(split) for store in trusted if store.has_split(split))
    rows = next((r for r in records if len(r[0]) >= n), None) or _official_rows(dataset, split)
    ids = rows[0][:n]
    if len(vectors := leading_vectors(trusted, ids)) < n:
        cache = FeatureStore.in_cache(dataset, model.revision)
        if len(vectors := leading_vectors([*trusted, cache], ids)) < n:
            return None
        sure = [confirmed_ids(cache, model, check_vector(model), None), *(s.ids() for s in trusted)]
        if not np.isin(ids, np.concatenate(sure)).all():
            return None
    return _sample(dataset, split, model, vectors, rows)


def _from_images(
    dataset: str,
    split: str,
    n: int,
    model: Model,
    trusted: Sequence[FeatureStore],
    images: ImageSet,
    job: Job,
) -> Features:
    first, cache = images.take(np.arange(n)), FeatureStore.in_cache(dataset, model.revision)
    if len((missing := _not_in(trusted, first)).ids):
        embed_images(missing, model, cache, job, cpu_batch_size=CPU_BATCH_SIZE)
        cache.write_split(split, images.ids, images.labels, images.class_names)
    if len(vectors := leading_vectors([*trusted, cache], first.ids)) < n:
        raise OSError(f"Files vanished from {cache.folder} during the job. Run it again.")
    return _sample(dataset, split, model, vectors, (first.ids, first.labels, first.class_names))


def _sample(dataset: str, split: str, model: Model, vectors: np.ndarray, rows: Rows) -> Features:
    ids, labels, n = rows[0], rows[1], len(vectors)
    origin: dict[str, Any] = {"model_revision": model.revision, "dataset": dataset, "split": split}
    return Features._from_store(vectors, labels[:n], rows[2], ids=ids[:n].copy(), **origin)


def _not_in(stores: Sequence[FeatureStore], images: ImageSet) -> ImageSet:
    for store in stores:
        images = images.take(~np.isin(images.ids, store.ids()))
    return images


def _trusted_stores(dataset: str, revision: str, named: PathLike | None) -> list[FeatureStore]:
    """The stores for this data set and revision in the folder `named`, and then in the bundle."""

    def within(root: Path) -> list[FeatureStore]:
        folders = [root, *sorted(root.glob(f"{dataset}/[!.]*/"))]
        stores = [FeatureStore(folder, revision) for folder in folders]
        return [s for s in stores if s.matches_revision() and s.read_split("train")[2] == classes]

    classes = _official_rows(dataset, "train")[2]
    if named is None:
        return within(BUNDLED)
    if not (root := Path(named).expanduser()).is_dir():
        raise FileNotFoundError(f"There is no folder {located(root)} to read features from.")
    if not (stores := within(root)):
        raise ValueError(
            f"{printable(named)} holds no store of {dataset} for the model “{revision}”. Name the "
            f"folder that `embed --store` wrote, or one that holds {dataset}/<model>/."
        )
    return stores + within(BUNDLED)


def _official_rows(dataset: str, split: str) -> Rows:
    """From the bundle, whose record of a split is the same for every model."""
    find_benchmark(dataset)
    arrays, header = read_checked(min(BUNDLED.glob(f"{dataset}/*/{split}.safetensors")))
    return arrays["ids"], arrays["labels"].astype(np.int64), tuple(header["class_names"])


def _official_images(dataset: str, folder: PathLike | None, job: Job) -> dict[str, ImageSet]:
    """`benchmark_images`, of which a folder must hold exactly the data set's."""
    found = benchmark_images(dataset, folder, job)
    for split, images in found.items() if folder is not None else ():
        own = {"pixels": images.ids, "labels": images.labels, "class names": images.class_names}
        for (what, values), official in zip(
            own.items(), _official_rows(dataset, split), strict=True
        ):
            if not np.array_equal(np.asarray(values), np.asarray(official)):
                raise ValueError(
                    f"The {what} in {printable(folder)} are not those of {dataset}'s {split} "
                    "split. Name an unaltered copy, or leave the folder out to download one. For "
                    "images of your own, use embed_folder."
                )
    return found


def _wanted_rows(dataset: str, n_train: int | None, n_test: int | None) -> dict[str, int]:
    benchmark = find_benchmark(dataset)
    wanted = {"train": benchmark.train_size, "test": benchmark.test_size}
    for split, n in ("train", n_train), ("test", n_test):
        if n is not None and not (isinstance(n, int | np.integer) and 1 <= n <= wanted[split]):
            raise ValueError(
                f"n_{split} must be from 1 to {wanted[split]:,} for {dataset}, not {n}."
            )
        wanted[split] = n or wanted[split]
    return wanted


def _from_torchvision(dataset: str, split: str, size: int, job: Job) -> ImageSet:
    """One process at a time downloads and checks, and unpacks again what is incomplete."""
    from torchvision import datasets

    benchmark, root = BENCHMARKS[dataset], cache_folder() / "images"
    name, extracted = benchmark.torchvision_name, root / benchmark.extracted

    def read() -> ImageSet:
        options = {"train": split == "train"} if split else {}
        try:
            source = getattr(datasets, name)(root, download=True, **options)
        except (OSError, RuntimeError) as error:
            raise OSError(
                f"Could not download {name} ({error}). If you have it as class folders, name the "
                "folder with images= or --images. If you have its features, use store=."
            ) from error
        _check_size(len(source), size, dataset, extracted)
        return dataset_images(source, [plain_name(name) for name in source.classes], job, None)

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
