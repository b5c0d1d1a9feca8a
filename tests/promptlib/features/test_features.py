import copy

import numpy as np
import pandas as pd
import pytest
import torch
from toys import ToyModel

import promptlib as pl
from promptlib.features.benchmarks import BENCHMARKS, BUNDLED
from promptlib.features.store import FeatureStore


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
    features = pl.Features([[1, 2], [3, 1], [1, 2], [1, 2]], [0, 1, 0, 1], ["a", "b"])
    assert (len(features), features.repeats(), len(features.distinct())) == (4, 2, 2)


@pytest.mark.parametrize(
    ("vectors", "labels", "names", "cause"),
    [
        ([[1, 0], [np.nan, 1]], [0, 1], "ab", "Row 1"),
        ([[0, 0], [1, 1]], [0, 1], "ab", "Row 0"),
        ([1, 2], [0, 1], "ab", "shape"),
        ([[1, 0]], [0, 1], "ab", "one per row"),
        ([[1, 0]], [2], "ab", "0 to 1"),
        ([[1, 0]], [0.5], "ab", "whole"),
        ([[1, 0]], ["c"], "ab", "not among class_names"),
        (torch.tensor([[1j, 1]]), [0], "ab", "real numbers"),
        ([torch.ones(2, 2), torch.ones(1, 2)], [0, 1, 0], "ab", "torch.cat"),
        ([[1, 0]], [0], "aa", "more than once"),
    ],
)
def test_bad_arrays_are_named(vectors, labels, names, cause):
    with pytest.raises(ValueError, match=cause):
        pl.Features(vectors, labels, list(names))


def test_features_of_one_model_are_refused_with_another(tiny):
    train, _ = pl.load_features("cifar10", tiny, n_train=50, n_test=1)
    other = copy.copy(tiny)
    other.revision = "another"
    with pytest.raises(ValueError, match="made by the model"):
        pl.greedy_search(other, train[:20])
    with pytest.raises(ValueError, match="made by the model"):
        pl.certify("{}", other, train, pl.UniformPrior(["a"]))
    with pytest.raises(ValueError, match="768 dimensions"):
        pl.error_rate("{}", ToyModel(), pl.Features(train.vectors, train.labels, train.class_names))


@pytest.mark.parametrize("dataset", BENCHMARKS)
def test_bundled_features_are_whole_and_beat_chance(siglip, dataset):
    model, folder = siglip, BUNDLED / dataset / siglip.name
    train, test = pl.load_features(dataset, model)
    ids, labels, names = FeatureStore(folder, model.revision).read_split("train")
    assert len(ids) == BENCHMARKS[dataset].train_size and (ids[:-1] <= ids[1:]).all()
    assert np.array_equal(train.ids, ids) and test.class_names == list(names)
    assert len(test) == BENCHMARKS[dataset].test_size
    if dataset != "eurosat":
        assert set(np.bincount(labels)) == {len(ids) // len(names)}
    assert pl.error_rate("{}", model, train) < 0.95 * (1 - 1 / len(names))


@pytest.mark.parametrize(("dataset", "repeats", "leaks"), [("cifar10", 0, 0), ("cifar100", 14, 10)])
def test_pixel_hashes_find_the_known_repeats(tiny, dataset, repeats, leaks):
    store = FeatureStore(BUNDLED / dataset / "siglip-b16", tiny.revision)
    train, test = (store.read_split(split)[0] for split in ("train", "test"))
    assert (len(train) - len(set(train)), np.isin(test, train).sum()) == (repeats, leaks)


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("ids", [None, np.arange(300, dtype=np.uint64)])
@pytest.mark.parametrize("rescaled", [False, True])
def test_copies_are_repeats_whatever_their_ids_or_scale(kind, ids, rescaled):
    generator = np.random.default_rng(0)
    rows = np.tile(generator.normal(size=(30, 12)).astype(kind), (10, 1))
    rows *= generator.uniform(0.5, 9, (300, 1)).astype(kind) if rescaled else kind(1)
    features = pl.Features(rows, np.arange(300) % 2, ["a", "b"], ids=ids)
    assert (features.repeats(), features[:60].repeats(), len(features.distinct())) == (270, 30, 30)
    first, second = features.split(0.4)
    assert (len(first), len(first.distinct()), len(second.distinct())) == (120, 12, 18)


@pytest.mark.parametrize("stored", [lambda x: np.float32(np.float16(x)), lambda x: x.round(6)])
def test_rescaled_copies_are_found_among_many_rows_after_rounding(stored):
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(30_000, 64))
    rows = np.vstack([rows, np.tile(rows[:30], (9, 1)) * generator.uniform(0.5, 9, (270, 1))])
    assert pl.Features(stored(rows), np.arange(len(rows)) % 2, ["a", "b"]).repeats() == 270


def test_distinct_real_images_are_no_repeats(tiny):
    train, _ = pl.load_features("cifar10", tiny, n_test=1)
    assert pl.Features(train.vectors, train.labels, train.class_names).repeats() == 0


def test_a_split_is_seeded_disjoint_and_still_has_its_name(tiny):
    train, _ = pl.load_features("cifar10", tiny, n_train=1000, n_test=1)
    first, second = train.split(0.3, seed=1)
    assert (len(first), len(second)) == (300, 700) and not (first.subset or second.subset)
    assert {*first.ids, *second.ids} == set(train.ids)
    assert train[::-1].split(0.3, seed=1)[0].fingerprint() == first.fingerprint()
    assert train.split(0.3, seed=2)[0].fingerprint() != first.fingerprint()
    assert train.split_name == first.split_name == "train"
    with pytest.raises(ValueError, match="empty"):
        train.split(80)


def test_sources_follow_their_rows(sample):
    part = sample[sample.labels == 1][::-2]
    assert sample.vectors[part.sources].equal(part.vectors) and len(part) > 10


def test_data_frames_and_text_labels():
    frame = pd.DataFrame({"x": [3, 0, 1], "y": [4.0, 1, 0], "kind": ["dog", "cat", "dog"]})
    expected = pl.Features([[3, 4], [0, 1], [1, 0]], [1, 0, 1], ["cat", "dog"])
    lists = pd.DataFrame({"embedding": frame[["x", "y"]].values.tolist(), "kind": frame.kind})
    for features in [
        pl.Features(frame, "kind"),
        pl.Features(frame.convert_dtypes(), "kind"),
        pl.Features(frame[["x", "y"]], frame.kind.astype("category"), ["cat", "dog"]),
        pl.Features(lists, "kind"),
        pl.Features(lists.embedding, frame.kind.to_numpy()),
    ]:
        assert features.fingerprint() == expected.fingerprint()
    assert pl.Features(frame, "kind", ["dog", "cat"]).labels.tolist() == [0, 1, 0]
    for vectors, labels, cause in [
        (frame, frame.kind, r"\['kind'\] do not hold numbers"),
        (frame, "label", "no column 'label'"),
        (frame[["x", "y"]], frame.kind[::-1], "different indexes"),
        (frame[["x", "y"]], ["dog", None, "cat"], r"\[None\] are not among"),
        (frame[["x", "y"]], [0, 1, 0], "class_names"),
    ]:
        with pytest.raises(ValueError, match=cause):
            pl.Features(vectors, labels)


def test_among_conflicting_copies_no_label_is_favoured_whatever_the_order():
    rows = np.repeat(np.random.default_rng(0).normal(size=(400, 12)), 2, axis=0)
    features = pl.Features(rows, np.arange(800) % 2, ["a", "b"])
    assert 160 < features.independent().labels.sum() < 240
    assert features.independent().fingerprint() == features[::-1].independent().fingerprint()


def test_how_accents_are_stored_changes_nothing():
    composed, apart = "th\u00e9", "the\u0301"
    expected = pl.Features(np.eye(3), [composed, "cat", composed])
    for labels, names in (
        ([apart, "cat", composed], None),
        ([composed, "cat", apart], ["cat", apart]),
    ):
        assert pl.Features(np.eye(3), labels, names).fingerprint() == expected.fingerprint()
