"""What the library cannot check is stated on the card, in the file and by verify."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from torch.utils.data import Subset
from toys import clusters, noise_image, write_classes

import promptlib as pl


@pytest.fixture(scope="module")
def train(tiny):
    return pl.load_features("cifar10", tiny, n_train=2000, n_test=1)[0]


@pytest.fixture
def says(tmp_path):
    def check(cert, features, model, phrase):
        path = tmp_path / "cert.json"
        cert.save(path)
        in_file = " ".join(json.loads(path.read_text("utf-8"))["assumptions"])
        verified = pl.verify(path, features, model=model)
        places = repr(cert), cert._repr_html_(), in_file, repr(verified), str(cert.to_dict())
        (everywhere,) = {phrase in text for text in places}
        return everywhere

    return check


def test_absent_classes_and_replaced_labels_are_named(tiny, train, says):
    cats = train[train.labels == 3]
    absent = "no examples of airplane, automobile, bird, deer, dog, frog, horse, ship, truck."
    assert says(pl.certify_fixed("{}", tiny, cats, population="cats"), cats, tiny, absent)
    easy = train.with_labels(pl.predict("{}", tiny, train))
    cert = pl.certify_fixed("{}", tiny, easy, population="images under the model's own labels")
    assert says(cert, easy, tiny, "class names were replaced")
    edited, renamed = train.distinct(), train.distinct()
    edited.labels.numpy()[:50] = 0
    renamed.class_names = [f"{name} again" for name in train.class_names]
    assert edited.relabelled and edited.with_labels(edited.labels).relabelled and renamed.relabelled
    assert edited[50:].relabelled is False
    assert says(pl.certify_fixed("{}", tiny, train), train, tiny, "The class names, the prior")


def test_what_a_loader_was_not_given_or_left_out_is_stated(toy, says, tmp_path, empty_cache):
    items = [(noise_image(n), n % 2) for n in range(8)]
    picked = pl.embed_dataset(Subset(items, [0, 1, 5]), toy, class_names=["cat", "dog"])
    assert says(pl.certify_fixed("{}", toy, picked, population="pets"), picked, toy, "“pets”")
    folder = write_classes(tmp_path / "photos", {"cat": 3, "dog": 3})
    (folder / "cat" / "broken.png").write_text("no picture")
    noise_image(0).save(folder / "cat" / "copy.png")
    with pytest.warns(UserWarning):
        data = pl.embed_folder(folder, toy, skip_unreadable=True)
    cert = pl.certify_fixed("{}", toy, data)
    assert says(cert, data, toy, "2 image(s) were left out")
    assert says(cert, data, toy, "none was kept or removed for its label or its error")


def test_a_holdout_part_is_stated_and_verify_finds_it_again(tiny, train, says, tmp_path):
    part = train.split(0.25, seed=3)[1].split(0.5, seed=4)[0]
    cert = pl.certify_fixed("{}", tiny, part)
    assert says(cert, part, tiny, "random split, whose seed was fixed in advance")
    assert "750 (a random part of cifar10 train)" in repr(cert)
    assert pl.verify(tmp_path / "cert.json", model=tiny) == cert


def test_the_source_of_arrays_is_unchecked_whatever_they_claim(tiny, train, says):
    arrays = train.vectors, train.labels, train.class_names
    claims = {"ids": train.ids, "model_revision": tiny.revision, "dataset": "cifar10"}
    for features in pl.Features(*arrays), pl.Features(*arrays, **claims), train:
        cert = pl.certify_fixed("{}", tiny, features)
        unchecked = says(cert, features, tiny, "source of these features is unchecked")
        assert unchecked == (features is not train)


def test_what_a_prior_takes_for_granted_is_shown(
    toy, sample, says, tiny_language_model, monkeypatch
):
    monkeypatch.chdir(tiny_language_model.parent)  # so that verify finds it
    found = {name: f"{name} abc" for name in sample.class_names}
    inner = pl.UniformPrior(toy, start=found)
    cert = pl.certify(found, toy, sample, pl.EnsemblePrior(pl.MixturePrior([inner])))
    assert says(cert, sample, toy, "starting texts, listed below, were written without a look")
    assert f"Starting texts\n  cat: {found['cat']}" in repr(cert)
    language = pl.LanguageModelPrior(tiny_language_model, context="ab\n")
    prior = pl.BagOfWordsPrior(["abc"], start="a {}", language=language)
    for phrase in "starting text “a {}”", "context “ab", "list of 1 word":
        assert says(pl.certify("a {}", toy, sample, prior), sample, toy, phrase)


@pytest.mark.parametrize("choices", [None, {"template": 8}])
def test_a_text_whose_choice_is_counted_is_not_said_to_be_unseen(toy, sample, says, choices):
    prior = pl.BagOfWordsPrior(["abc"], start="a {}")
    searched = pl.certify("a {}", toy, sample, prior, choices=choices)
    fixed = pl.certify_fixed("a {}", toy, sample, choices=choices)
    for cert in searched, fixed:
        assert says(cert, sample, toy, "result on them.") == (choices is None)
        assert says(cert, sample, toy, "result on them, apart from any") == (choices is not None)


def test_users_text_cannot_forge_a_line_of_the_card(toy):
    cert = pl.certify_fixed("{}", toy, clusters(toy, names=("a\x1b[2J\nKL: 0", "b\u202e")))
    assert "  a\\x1b[2J\\nKL: 0: " in repr(cert) and not {"\x1b", "\u202e"} & set(repr(cert))


def test_verify_prints_under_a_windows_code_page(siglip, train, tmp_path):
    assert repr(pl.certify("{}", siglip, train, pl.UniformPrior(["a"]))).encode("cp1252")
    pl.certify_fixed("λ {}", siglip, train).save(tmp_path / "cert.json")
    command = [sys.executable, "-m", "promptlib", "verify", tmp_path / "cert.json"]
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, env=env, capture_output=True)
    assert done.returncode == 0 and b"\\u03bb cat" in done.stdout, done.stderr


def test_verify_takes_a_folder_and_asks_for_a_model_that_it_cannot_load(toy, tmp_path, empty_cache):
    folder, path = write_classes(tmp_path / "photos", {"cat": 3, "dog": 3}), tmp_path / "cert.json"
    cert = pl.certify_fixed("{}", toy, pl.embed_folder(folder, toy))
    cert.save(path)
    assert pl.verify(path, folder, model=toy) == pl.verify(path, str(folder), model=toy) == cert
    with pytest.raises(pl.VerificationError, match="pass it as model="):
        pl.verify(path, folder)
    with pytest.raises(TypeError, match="Features or a folder"):
        pl.verify(path, np.eye(2), model=toy)
