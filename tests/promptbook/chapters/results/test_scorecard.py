"""The scorecard's verdicts, links and table."""

from dataclasses import replace
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from promptbook.chapters.results import scorecard
from toys import WORDS, ToyModel, clusters

import promptlib as pl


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
    certificate = pl.certify("{}", model, clusters(model), pl.UniformPrior(WORDS))
    best = {dataset: replace(certificate, bound=bound) for dataset, bound in bounds.items()}
    claims = scorecard.on_certificates(best, dict.fromkeys(best, 0.05), dict.fromkeys(best, 2000))
    assert [claim.verdict for claim in claims] == expected


def test_the_scorecard_links_to_chapters_that_exist():
    book = Path(__file__).parents[4] / "book"
    for number, stem in scorecard.CHAPTERS.items():
        assert (book / f"{stem}.ipynb").exists() and int(stem[:2]) == number


def test_a_models_name_stays_text_in_its_own_cell(toy, sample):
    certificate = pl.certify("{}", toy, sample, pl.UniformPrior(WORDS))
    best = {"cifar10": replace(certificate, model={"name": "a|b`<i>"})}
    claims = list(scorecard.on_certificates(best, {"cifar10": 0.05}, {"cifar10": 2000}))
    page = MarkdownIt().enable("table").render(scorecard.as_markdown(claims))
    assert "<code>a|b`&lt;i&gt;</code>" in page
