"""The feature stores that only the book has."""

import re

import pytest
from promptbook.records import best_file
from promptbook.siglip2 import DATASETS, NAME, model_choices
from toys import ROOT

import promptlib as pl
from promptlib.__main__ import main

STORE = ROOT / "book" / "features"


def test_siglip_2s_store_serves_a_certificate_that_verifies(siglip2, tmp_path, capsys):
    train, test = pl.load_features("cifar10", siglip2, n_train=5000, store=STORE)
    assert len(test) == 10_000
    cert = pl.certify_fixed("A photo of a {}", siglip2, train)
    assert pl.error_rate("a photo of a {}", siglip2, test) < 0.1 and cert.bound < 0.08
    cert.save(path := tmp_path / "cert.json")
    main(["verify", str(path), "--store", str(STORE)])
    assert repr(cert) in capsys.readouterr().out
    with pytest.raises(pl.VerificationError, match="model.revision"):
        pl.verify(path, model=pl.load_model(), store=STORE)


@pytest.mark.parametrize("dataset", DATASETS)
def test_a_template_certifies_and_verifies_on_a_whole_data_set(dataset, bicubic, tmp_path):
    train, test = pl.load_features(dataset, bicubic, store=STORE)
    assert (len(train), len(test)) == (50_000, 10_000)
    cert = pl.certify_fixed("a photo of a {}", bicubic, train, choices=model_choices(bicubic))
    cert.save(path := tmp_path / "cert.json")
    assert pl.verify(path, model=bicubic, store=STORE).bound == pytest.approx(cert.bound)
    on_test = pl.error_rate("a photo of a {}", bicubic, test)
    assert on_test == pytest.approx(cert.train_error, abs=0.015)
    assert cert.bound < pl.Certificate.load(best_file(dataset, "siglip-b16")).bound


@pytest.mark.parametrize("dataset", DATASETS)
def test_the_lowest_certificate_verifies_from_the_command_line(dataset, capsys):
    main(["verify", str(best_file(dataset)), "--store", str(STORE)])
    stored = pl.Certificate.load(best_file(dataset))
    assert stored.model["name"] == NAME and stored.m > 49_900
    assert f"at most {pl.round_up(stored.bound)}" in capsys.readouterr().out


def test_the_appendix_gives_the_errors_under_both_filters(siglip2, bicubic):
    page = " ".join((ROOT / "book" / "appendix" / "models.md").read_text("utf-8").split())
    stated = re.search(r"makes (\d+) errors with the bilinear filter and (\d+) with", page).groups()
    for model, errors in zip((siglip2, bicubic), stated, strict=True):
        train, _ = pl.load_features("cifar10", model, n_train=5000, n_test=1, store=STORE)
        assert abs(pl.mistakes("a photo of a {}", model, train).sum() - int(errors)) <= 1
