"""The rivals against scipy's beta quantile and fresh examples, and the scorecard's verdicts."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from promptbook import rivals, scorecard
from scipy.stats import beta
from toys import WORDS, ToyModel, clusters, count_errors

import promptlib as pl

BARE = {name: name for name in ("cat", "dog", "eel")}


@pytest.mark.parametrize("settings_tried", [1, 512])
def test_holdout_is_clopper_and_pearson_on_examples_that_the_learner_never_saw(settings_tried):
    model, shown = ToyModel(), []
    model.tuned_on = {"cifar10": settings_tried}
    train, test = clusters(model, m=503), clusters(model, seed=1)
    train.dataset = "cifar10"

    def learn(seen):
        shown.extend(seen.ids)
        return partial(pl.error_rate, BARE, model)

    found = rivals.holdout(learn, model, train, test, 0.01)
    unseen = train[[image not in shown for image in train.ids]]
    k = count_errors(model, unseen, BARE)
    assert found.counted == len(unseen) == 100
    assert found.bound == pytest.approx(beta.isf(0.01 / settings_tried, k + 1, 100 - k))
    assert found.test_error == count_errors(model, test, BARE) / len(test)


def test_gaussian_head_takes_the_better_beta_pays_its_debt_and_ignores_the_test_set():
    model = ToyModel()
    train, test = clusters(model, m=2000, noise=0.2), clusters(model, m=2000, seed=1, noise=0.2)
    good, timid = (rivals.gaussian(model, train, test, 0.01, [b]) for b in (2, 1000))
    assert good.test_error < good.bound < timid.bound

    scrambled = test.with_labels(test.labels.roll(1))
    both = rivals.gaussian(model, train, scrambled, 0.01, [1000, 2])
    assert both.bound == good.bound and both.test_error > 0.5

    model.tuned_on, train.dataset = {"cifar10": 512}, "cifar10"
    assert rivals.gaussian(model, train, test, 0.01, [2]).bound > good.bound


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ({"cifar10": 0.055, "cifar100": 0.6}, ["held", "held", "held"]),
        ({"cifar10": 0.09}, ["held", "differed", "too close to call"]),
        ({"cifar10": 0.092}, ["held", "differed", "differed"]),
        (
            {"cifar10": 0.2, "cifar100": 0.6},
            ["held on CIFAR-100; differed on CIFAR-10", "differed", "differed"],
        ),
        ({"eurosat": 0.3}, ["not run"] * 3),
    ],
)
def test_headline_verdicts_follow_the_bounds(bounds, expected):
    model = ToyModel()
    certificate = pl.certify(BARE, model, clusters(model), pl.UniformPrior(WORDS))
    best = {dataset: replace(certificate, bound=bound) for dataset, bound in bounds.items()}
    claims = scorecard.on_certificates(best, dict.fromkeys(best, 0.05), dict.fromkeys(best, 2000))
    assert [claim.verdict for claim in claims] == expected


def test_the_scorecard_links_to_chapters_that_exist():
    book = Path(__file__).parents[2] / "book"
    for number, stem in scorecard.CHAPTERS.items():
        assert (book / f"{stem}.ipynb").exists() and int(stem[:2]) == number
