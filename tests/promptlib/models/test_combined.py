"""A combined model scores s₁ + w·s₂, from the features that its parts have stored."""

import json
import math
import shutil

import pytest
import torch
from toys import WORDS, ToyModel, clusters, noise_image, reference_search, write_classes

import promptlib as pl
from promptlib.__main__ import main
from promptlib.images import benchmarks
from promptlib.models.combined import CombinedModel
from promptlib.models.table import MODELS, NamedModel
from promptlib.search.candidates import Candidates

pytestmark = pytest.mark.usefixtures("empty_cache")


class OtherToy(ToyModel):
    """It reads every word backwards, sees images mirrored, and has fewer dimensions and words."""

    name, dim = "other", 6

    def words(self):
        return [*WORDS[::2], "zebra"]

    def encode_text(self, texts):
        return super().encode_text([" ".join(w[::-1] for w in text.split()) for text in texts])

    def encode_images(self, images):
        return torch.nn.functional.normalize(super().encode_images(images).flip(1)[:, :6])


@pytest.fixture
def other(monkeypatch):
    model = OtherToy("other 1")
    monkeypatch.setitem(MODELS, "other", NamedModel("Another toy", lambda *_: model, "none"))
    return model


@pytest.fixture
def both(toy_by_name, other):
    return pl.load_model("toy+other")


@pytest.fixture
def photos(tmp_path):
    return write_classes(tmp_path / "photos", {"cat": 6, "dog": 5})


@pytest.fixture
def small_cifar(tmp_path, monkeypatch):
    monkeypatch.setitem(benchmarks.BENCHMARKS, "cifar100", benchmarks.Benchmark("CIFAR100", 12, 4))
    write_classes(tmp_path / "cifar" / "train", {"cat": 6, "dog": 6})
    write_classes(tmp_path / "cifar" / "test", {"cat": 2, "dog": 2}, first_seed=100)
    return tmp_path / "cifar"


def stored(cache):
    return sorted((cache / "features").rglob("*.safetensors"))


@pytest.mark.parametrize("prompts", ["a {}", ["a {}", "{} nearby", "big old {}"]])
def test_scores_add_and_nothing_is_stored_twice(toy, other, both, photos, empty_cache, prompts):
    first, second = (pl.scores(prompts, m, pl.embed_folder(photos, m)) for m in (toy, other))
    files, data = stored(empty_cache), pl.embed_folder(photos, both)
    assert (toy.images_encoded, other.images_encoded, stored(empty_cache)) == (11, 11, files)
    assert list(both.WEIGHTS) == [1 / 2**n for n in range(8)]
    for w in both.WEIGHTS:
        found = pl.scores(prompts, both.with_weight(w), data) * math.sqrt(2 + 2 * w * w)
        assert torch.allclose(found, first + w * second, atol=1e-6)


def test_it_is_a_model_like_any_other(both):
    images = [noise_image(seed) for seed in range(4)]
    data = pl.embed_dataset(
        list(zip(images, [0, 0, 1, 1], strict=True)), both, class_names=["a", "b"]
    )
    assert torch.allclose(both.encode_images(images)[data.sources], data.vectors, atol=0.01)
    assert torch.allclose(both.encode_text(["a", "b c"]).norm(dim=1), torch.ones(2))
    assert both.words() == WORDS[::2] and data.source_checked


def test_features_of_another_model_or_order_are_refused(toy, both, photos):
    for maker, user in (toy, both), (both, toy), (pl.load_model("other+toy"), both):
        with pytest.raises(ValueError, match="cannot be used with"):
            pl.error_rate("{}", user, pl.embed_folder(photos, maker))


def test_a_benchmark_gives_the_rows_that_both_parts_have(toy, other, both, small_cifar):
    pl.load_features("cifar100", toy, images=small_cifar, n_train=9, n_test=2)
    pl.load_features("cifar100", other, images=small_cifar, n_train=5, n_test=3)
    assert list(map(len, pl.load_features("cifar100", both))) == [5, 2]
    assert (toy.images_encoded, other.images_encoded) == (11, 8)
    assert list(map(len, pl.load_features("cifar100", both, images=small_cifar))) == [12, 4]
    assert (toy.images_encoded, other.images_encoded) == (16, 16)


def test_parts_with_different_labels_are_refused(toy, other, both, small_cifar):
    pl.load_features("cifar100", toy, images=small_cifar)
    shutil.move(small_cifar / "train/cat/0.png", small_cifar / "train/dog/moved.png")
    pl.load_features("cifar100", other, images=small_cifar)
    with pytest.raises(ValueError, match="different images or labels"):
        pl.load_features("cifar100", both)


def test_the_weight_and_both_parts_settings_are_counted(toy, other):
    toy.tuned_on, other.tuned_on = {"toys": 3}, {"toys": 5}
    model = CombinedModel(toy, other, 0.5)
    cert = pl.certify_fixed("{}", model, clusters(model), choices={"model weight": 2})
    assert cert.kl == pytest.approx(math.log(8 * 3 * 5))
    for words in "ln 8 for the choice of model weight", "weight 0.5", "at most 15 settings":
        assert words in repr(cert)
    assert cert.to_dict()["model_weight"] == 0.5
    with pytest.raises(ValueError, match="must be one of"):
        model.with_weight(0.1)


@pytest.mark.filterwarnings("ignore:.*has no checksums")
def test_verify_rebuilds_the_weight(both, small_cifar, tmp_path, capsys):
    model, path = both.with_weight(0.5), tmp_path / "cert.json"
    train, _ = pl.load_features("cifar100", both, images=small_cifar)
    cert = pl.certify("{}", model, train, pl.UniformPrior(model), reference="a {}")
    cert.save(path)
    assert pl.verify(path) == cert
    main(["verify", str(path), "--images", str(small_cifar)])
    assert repr(cert) in capsys.readouterr().out
    record = json.loads(path.read_bytes()) | {"checksums": {}}
    for edit, field in [
        ({"model": cert.model | {"weight": 0.3}}, "model.weight"),
        ({"model": cert.model | {"weight": 0.25}}, "model.revision"),
        ({"choices": {}, "kl": cert.kl - math.log(8)}, "kl"),
    ]:
        path.write_text(json.dumps(record | edit))
        with pytest.raises(pl.VerificationError, match=f"^{field}"):
            pl.verify(path)


def test_the_command_line_embeds_for_each_part(toy, other, both, photos, tmp_path):
    main(["embed", str(photos), "--model", "toy+other"])
    for model in toy, other:
        assert model.images_encoded == 11
        pl.embed_folder(photos, model)
        assert model.images_encoded == 11
    with pytest.raises(SystemExit, match="--store is only for a single model"):
        main(["embed", str(photos), "--model", "toy+other", "--store", str(tmp_path)])


def test_search_is_the_plain_loop(both):
    model = both.with_weight(1)
    train, words = clusters(model), WORDS[:30]
    run = pl.greedy_search(model, train, 2, vocabulary=words, progress=False)
    assert run.prompts == reference_search(model, train, words, 2, 0)
    screened, exact = (
        pl.greedy_search(model, train, 1, vocabulary=WORDS, screen=screen, progress=False)
        for screen in (True, False)
    )
    assert screened.prompts == exact.prompts


def test_real_parts_keep_their_short_cuts_and_load_from_folders(tiny_folders, tmp_path):
    folder = shutil.copytree(tiny_folders["siglip"], tmp_path / "a+b")
    assert not isinstance(pl.load_model(f"transformers:{folder}"), CombinedModel)
    model = pl.load_model(f"transformers:{folder}+transformers:{tiny_folders['clip']}")
    candidates = Candidates(model, WORDS[:5])
    expected = model.encode_text([f"a cat {word}" for word in WORDS[:5]])
    assert torch.allclose(candidates.encode("a cat", candidates.rows), expected, atol=1e-5)
    assert torch.allclose(next(candidates.encode_all("a cat"))[1], expected, atol=1e-5)
    assert model.unread("t-shirt") == ["-"]


def test_each_part_finds_its_own_copy_of_the_weights(toy, other, monkeypatch, tmp_path):
    given = []
    entry = NamedModel("A toy", lambda _, __, weights, ___: given.append(weights) or toy, "none")
    monkeypatch.setitem(MODELS, "toy", entry)
    with pytest.raises(ValueError, match="must hold a copy named toy or other"):
        pl.load_model("toy+other", weights=tmp_path)
    (tmp_path / "toy").mkdir()
    pl.load_model("other+toy", weights=tmp_path)
    assert given == [tmp_path / "toy"]


def test_bad_names_are_refused(both):
    with pytest.raises(ValueError, match="has two parts"):
        pl.load_model("toy+other+toy")
    with pytest.raises(ValueError, match="Unknown model 'nothing'"):
        pl.load_model("toy+nothing")


def test_siglip_with_vit_errs_less_than_either_on_the_bundled_features(siglip, empty_cache):
    model = CombinedModel(siglip, pl.load_model("vit-b16", device="cpu"))
    certs = [
        pl.certify_fixed(
            "a photo of a {}", m, pl.load_features("cifar10", m, n_train=1500, n_test=1)[0]
        )
        for m in (model, *model.parts)
    ]
    assert certs[0].errors < min(cert.errors for cert in certs[1:])
    assert certs[0].choices == {"model settings": 512, "model weight": 8}
    assert not stored(empty_cache)
