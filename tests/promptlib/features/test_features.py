import numpy as np
import pytest
import torch
from toys import ToyModel

import promptlib as pl
from promptlib.features.benchmarks import BUNDLED
from promptlib.features.store import FeatureStore
from promptlib.images.benchmarks import BENCHMARKS


@pytest.mark.parametrize(
    "convert",
    [
        *[list, np.float16, np.float64, np.longdouble, np.int8],
        lambda x: np.array(x, ">f4", order="F"),
        lambda x: torch.tensor(x, dtype=torch.bfloat16),
        lambda x: torch.tensor(x, dtype=torch.float16),
        lambda x: torch.tensor(x, dtype=torch.float64, requires_grad=True) * 1,
        lambda x: list(torch.tensor(x, dtype=torch.bfloat16, requires_grad=True)),
    ],
)
def test_any_array_becomes_unit_float32_rows(convert):
    features = pl.Features(convert([[3, 4], [0, -2]]), [1, 0], ["a", "b"])
    torch.testing.assert_close(features.vectors, torch.tensor([[0.6, 0.8], [0, -1]]))
    assert not features.vectors.requires_grad
    assert features.fingerprint() == pl.Features([[3, 4], [0, -2]], [1, 0], "ab").fingerprint()


@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.uint64, np.float16, bool])
def test_labels_may_be_of_any_number_type(kind):
    assert pl.Features(np.eye(2), np.array([1, 0], kind), ["a", "b"]).labels.tolist() == [1, 0]


@pytest.mark.parametrize("names", [{"cat": 1, "dog": 0}, {"cat", "dog"}])
def test_class_names_with_no_order_are_refused(names):
    with pytest.raises(ValueError, match="label 0 first"):
        pl.Features(np.eye(2), [0, 1], names)


def test_repeated_rows_are_kept_and_counted():
    with pytest.warns(UserWarning, match="2 of the 4 rows of vectors repeat"):
        features = pl.Features([[1, 2], [3, 1], [1, 2], [1, 2]], [0, 1, 0, 1], ["a", "b"])
    assert (len(features), len(features[np.unique(features.ids, return_index=True)[1]])) == (4, 2)


@pytest.mark.parametrize(
    ("vectors", "labels", "names", "cause"),
    [
        ([[1, 0], [np.nan, 1]], [0, 1], "ab", "Row 1"),
        ([[0, 0], [1, 1]], [0, 1], "ab", "Row 0"),
        ([1, 2], [0, 1], "ab", "shape"),
        ([[1, 0]], [0, 1], "ab", "one a row"),
        ([[1, 0]], [2], "ab", "0 to 1"),
        ([[1, 0]], [0.5], "ab", "whole"),
        ([[1, 0]], ["a"], "ab", "numbers"),
        (torch.tensor([[1j, 1]]), [0], "ab", "real numbers"),
        ([torch.ones(2, 2), torch.ones(1, 2)], [0, 1, 0], "ab", "torch.cat"),
        ([[1, 0]], [0], "aa", "more than once"),
    ],
)
def test_bad_arrays_are_named(vectors, labels, names, cause):
    with pytest.raises(ValueError, match=cause):
        pl.Features(vectors, labels, list(names))


def test_features_of_one_model_are_refused_with_another(resnet):
    train, _ = pl.load_features("cifar10", resnet, n_train=50, n_test=1)
    other = pl.load_model("vit-b16")
    assert other.dim == resnet.dim
    with pytest.raises(ValueError, match="made by the model"):
        pl.greedy_search(other, train[:20])
    with pytest.raises(ValueError, match="made by the model"):
        pl.certify("{}", other, train, pl.UniformPrior(["a"]))
    with pytest.raises(ValueError, match="384 dimensions"):
        pl.error_rate("{}", ToyModel(), pl.Features(train.vectors, train.labels, train.class_names))


@pytest.mark.parametrize(
    "folder", sorted(BUNDLED.glob("*/*")), ids=lambda f: f"{f.parent.name}-{f.name}"
)
def test_bundled_features_are_whole_and_beat_chance(folder, empty_cache):
    dataset, model = folder.parent.name, pl.load_model(folder.name)
    train, test = pl.load_features(dataset, model)
    ids, labels, names = FeatureStore(folder, model.revision).read_split("train")
    assert len(ids) == BENCHMARKS[dataset].train_size and (ids[:-1] <= ids[1:]).all()
    assert (train.ids == ids[: len(train)]).all() and test.class_names == list(names)
    if dataset != "eurosat":
        assert set(np.bincount(labels)) == {len(ids) // len(names)}
    assert pl.error_rate("{}", model, train) < 0.95 * (1 - 1 / len(names))


@pytest.mark.parametrize(("dataset", "repeats", "leaks"), [("cifar10", 0, 0), ("cifar100", 14, 10)])
def test_pixel_hashes_find_the_known_repeats(resnet, dataset, repeats, leaks):
    store = FeatureStore(BUNDLED / dataset / "resnet50", resnet.revision)
    train, test = (store.read_split(split)[0] for split in ("train", "test"))
    assert (len(train) - len(set(train)), np.isin(test, train).sum()) == (repeats, leaks)


def test_the_bundle_will_fit_in_90_mb_when_complete(resnet):
    assert sum(file.stat().st_size for file in BUNDLED.rglob("*.*")) <= 90e6
    files = (BUNDLED / "cifar10" / "resnet50").rglob("*.*")
    rows = sum(map(len, pl.load_features("cifar10", resnet)))
    assert rows == 60_000
    assert sum(file.stat().st_size for file in files) / rows * (3 * 60_000 + 27_000) <= 90e6
