"""The scorecard's verdicts, links and table."""

import re
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from promptbook import paper
from promptbook.chapters.overfitting.protocol import Lengths
from promptbook.chapters.results import earlier_chapters, scorecard

BOOK = Path(__file__).parents[4] / "book"


@pytest.mark.parametrize(
    ("here", "there", "expected"),
    [
        (True, True, "held"),
        (False, False, "differed"),
        (False, True, "held there; differed here"),
    ],
)
def test_a_claim_has_held_only_if_it_held_everywhere(here, there, expected):
    assert scorecard.verdict({"here": here, "there": there}) == expected


def test_a_verdict_lists_its_places_as_a_sentence_would():
    cases = {"a": True, "b": False, "c": False, "d": False}
    assert scorecard.verdict(cases) == "held a; differed b, c and d"


def test_the_papers_own_rows_pass_and_worse_ones_fail():
    rows = scorecard.on_the_tables(paper.B16, paper.L14_SMALL, paper.B16, "CLIP")
    assert {row.verdict for row in rows} == {"held"}
    worse = {d: row._replace(bound=1.2, uniform=1.1) for d, row in paper.B16.items()}
    rows = scorecard.on_the_tables(worse, worse, worse, "CLIP")
    assert {row.verdict for row in rows} == {"differed"}


def test_a_bound_just_above_the_published_one_differs():
    ours = paper.B16 | {"cifar10": paper.B16["cifar10"]._replace(bound=0.0861)}
    newer = {"cifar10": paper.L14["cifar10"]}
    (row,) = (
        r for r in scorecard.on_the_tables(ours, ours, newer, "CLIP") if "B/16" in r.published
    )
    assert row.measured.startswith("0.087")
    held = "on CIFAR-100 with CLIP and on CIFAR-10 with SigLIP 2"
    assert row.verdict == f"held {held}; differed on CIFAR-10 with CLIP"


@pytest.mark.parametrize(
    ("pac_bayes", "n_test", "expected"),
    [
        ([[0.3, 0.2], [0.3, 0.3]], 10_000, ["held", "held"]),
        ([[0.2, 0.5], [0.5, 0.5]], 10_000, ["differed", "differed"]),
        ([[0.2, 0.5], [0.5, 0.5]], 3000, ["differed", "held"]),  # two standard errors are 0.011
    ],
)
def test_the_verdicts_on_the_grid(pac_bayes, n_test, expected):
    test_error = np.array([[0.11, 0.1], [0.12, 0.13]])
    grid = Lengths(test_error / 2, test_error, np.full((2, 2), 0.4), np.array(pac_bayes))
    assert [row.verdict for row in earlier_chapters.on_the_grid(grid, n_test)] == expected


def test_the_table_has_a_row_for_each_claim_and_links_to_its_chapter():
    html = MarkdownIt().enable("table").render(scorecard.as_markdown(scorecard.UNDECIDED))
    assert html.count("<td>") == 3 * len(scorecard.UNDECIDED)
    ((notebook, number),) = re.findall(r'<a href="(.*?)">chapter (\d+)', html)
    assert (BOOK / notebook).exists() and int(notebook[:2]) == int(number)
