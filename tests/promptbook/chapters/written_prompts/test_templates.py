"""The batched scoring of templates agrees with scoring them one at a time."""

import numpy as np
import pytest
import torch
from promptbook.chapters.written_prompts.templates import (
    template_mistakes,
    template_nats,
    written_templates,
)

import promptlib as pl
from promptlib.classifier import is_mistake, margins
from promptlib.prompts import align_prompts


def test_the_list_holds_eighty_different_templates():
    templates = written_templates()
    assert len(set(templates)) == len(templates) == 80
    assert all(template.count("{}") == 1 for template in templates)


def test_mistakes_match_the_classifier_and_a_tie_is_a_mistake():
    rng = np.random.default_rng(0)
    features = pl.Features(rng.normal(size=(9000, 4)), rng.integers(3, size=9000), list("abc"))
    weights = torch.from_numpy(rng.normal(size=(5, 3, 4)))
    weights[0, 1] = weights[0, 0]
    wrong = template_mistakes(weights, features)
    for column, template in zip(wrong.T, weights, strict=True):
        assert (column == is_mistake(margins(template, features)).numpy()).all()
    assert wrong[features.labels.numpy() < 2, 0].all()


def test_a_row_of_nats_sums_to_the_priors_nats():
    prior, names = pl.UniformPrior(["a", "big", "cat", "dog"], start=""), ["cat", "dog"]
    templates = ["{}", "a big {}"]
    expected = [prior.nats(align_prompts(template, names)) for template in templates]
    assert template_nats(templates, prior, names).sum(axis=1) == pytest.approx(expected)
