"""What the KL term of the best certificates has to count."""

from math import log, sqrt

import pytest
from promptbook import best_templates
from promptbook.chapters.results import study
from promptbook.chapters.results.probe import recorded_probe
from promptbook.records import BOOK_RUNS
from scipy.stats import beta
from toys import WORDS, clusters, count_errors

import promptlib as pl


@pytest.mark.parametrize("path", sorted((BOOK_RUNS / "best").glob("*/*.json")))
def test_the_best_certificates_choices_are_in_the_lists_that_it_counts(path):
    best = pl.Certificate.load(path)
    assert best.inequality in study.INEQUALITIES
    assert best.prior["start"] in study.TEMPLATES and best.prior["mean_words"] in study.MEAN_WORDS
    models = {"model": 9} if best.model["name"] == "siglip-b16" else {"model": 11, "filter": 2}
    assert best.choices == models | study.CHOICES


def test_a_template_from_outside_the_family_is_refused(toy, sample, monkeypatch):
    monkeypatch.setitem(best_templates.WITH_SIGLIP, "cifar10", "a sketch of a {}")
    sample.dataset = "cifar10"
    with pytest.raises(ValueError, match="TEMPLATES"):
        study.searches(toy, sample, None)


def test_the_rivals_bounds_are_clopper_and_pearsons_and_count_their_choices(toy, empty_cache):
    train, test = clusters(toy, m=500), clusters(toy, m=200, seed=1)
    train.dataset = "cifar10"
    best = pl.certify("{}", toy, train, pl.UniformPrior(WORDS))
    template, searched, _, probe = study.with_rivals(best, toy, train, test).values()

    written = {name: f"a photo of a {name}" for name in train.class_names}
    k, wrong = (count_errors(toy, part, written) for part in (train, test))
    bounds = beta.isf(0.01 / 72, k + 1, 500 - k), k / 500 + sqrt((log(72 * 50_000) + 2) / 999)
    assert template == pytest.approx((k / 500, wrong / 200, *bounds))
    assert searched.test_error == count_errors(toy, test, best.prompts) / 200

    scores = recorded_probe(toy, train[:400]).scores
    k, wrong = (int((scores(d).argmax(dim=1) != d.labels).sum()) for d in (train[400:], test))
    assert probe[:3] == pytest.approx((k / 100, wrong / 200, beta.isf(0.01 / 9, k + 1, 100 - k)))


def test_the_reference_always_names_the_class():
    assert study.reference_for("a photo of a {}") == "a photo of a {}"
    assert study.reference_for("image") == "{}"
