"""A pool's counts, KLs and bounds, on a problem small enough to work out on paper."""

import math
from collections.abc import Sequence

import numpy as np
import pytest
import torch
from promptbook.chapters.model_selection.pool import Pool, rank_correlation, score_runs
from scipy.stats import beta

from promptlib.features.sample import Features
from promptlib.search.run import SearchRun, Step


class LastWordModel:
    """A prompt points where its last word does."""

    name = revision = "last word"
    dim = 2
    tuned_on = {"cifar10": 5}
    directions = {"cat": [1.0, 0.0], "dog": [0.0, 1.0], "east": [1.0, 0.0], "west": [-1.0, 0.0]}

    def encode_text(self, texts: Sequence[str]) -> torch.Tensor:
        return torch.tensor([self.directions[text.split()[-1]] for text in texts])


def make_run(template: str, cat_word: str, dog_word: str) -> SearchRun:
    start = {name: template.format(name) for name in ("cat", "dog")}
    steps = [Step(1, "cat", cat_word, errors=0), Step(1, "dog", dog_word, errors=0)]
    return SearchRun(start, {"length": 1}, {}, steps)


@pytest.fixture
def pool() -> Pool:
    vectors = [[2, 1], [1, 2], [-1, 2], [-2, 1]]
    sample = Features(vectors, [0, 0, 1, 1], ["cat", "dog"], dataset="cifar10")
    runs = {"{}": make_run("{}", "east", "west"), "a {}": make_run("a {}", "east", "east")}
    words = ["east", "west", "north"]
    return score_runs(runs, LastWordModel(), sample, sample[:3], words, 0.05, backbones=7)


def test_errors_are_counted_afresh_with_the_shortest_first_and_ties_wrong(pool: Pool) -> None:
    assert pool.lengths.tolist() == [0, 0, 1, 1]
    assert pool.templates == ["{}", "a {}", "{}", "a {}"]
    assert pool.errors.tolist() == [1, 1, 0, 4]
    assert pool.test == pytest.approx([1 / 3, 1 / 3, 0, 1])


def test_every_choice_adds_its_ln_n(pool: Pool) -> None:
    bare = 2 * 7 * 5 * 2**2  # templates, backbones, model settings, and a length for each class
    assert np.exp(pool.kl) == pytest.approx([bare, bare, bare * 3**2, bare * 3**2])


def test_bounds_are_clopper_pearson_at_the_priors_share_of_delta(pool: Pool) -> None:
    k = pool.errors[:3]
    expected = beta.isf(0.05 * np.exp(-pool.kl[:3]), k + 1, 4 - k)
    assert pool.bound == pytest.approx([*expected, 1.0])


def test_standard_error_is_paired(pool: Pool) -> None:
    assert pool.standard_error(0, 1) == 0
    assert pool.standard_error(0, 2) == pytest.approx(math.sqrt(1 / 3) / math.sqrt(3))


def test_rank_correlation() -> None:
    assert rank_correlation(np.arange(5), np.array([2, 1, 3, 40, 500])) == pytest.approx(0.9)
    assert rank_correlation(np.zeros(5), np.arange(5)) == 0
