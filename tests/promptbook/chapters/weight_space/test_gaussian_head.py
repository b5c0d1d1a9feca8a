"""The Gaussian head against torch's KL, explicit weight draws and an exactly solvable problem."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from promptbook.chapters.weight_space.gaussian_head import GaussianHead, certify_head, train_head
from scipy.optimize import brentq
from scipy.special import ndtr, rel_entr
from torch.distributions import Normal, kl_divergence

from promptlib import Features

AXES = torch.eye(2, dtype=torch.float64)


def random_head(classes: int = 3) -> GaussianHead:
    mean, std, centre = torch.from_numpy(np.random.default_rng(0).normal(size=(3, classes, 4)))
    return GaussianHead(mean, std.abs() + 0.1, centre, grid_index=150)


def noisy_axes(m: int) -> Features:
    """Each example is one of two axes, and its label names that axis nine times in ten."""
    generator = np.random.default_rng(0)
    axis = generator.integers(2, size=m)
    return Features(np.eye(2)[axis], axis ^ (generator.random(m) < 0.1), ["a", "b"])


def test_kl_matches_torch():
    head = random_head()
    expected = kl_divergence(Normal(head.mean, head.std), Normal(head.centre, math.exp(-0.75)))
    assert head.kl == pytest.approx(float(expected.sum()))


def test_grid_weights_sum_to_one():
    head = random_head()
    total = sum(math.exp(-replace(head, grid_index=j).grid_nats) for j in range(1, 1001))
    assert 0.999 < total < 1


def test_drawing_scores_matches_drawing_weights():
    head, generator = random_head(), np.random.default_rng(1)
    x = generator.normal(size=(20, 4))
    labels = (x @ head.mean.numpy().T).argmax(axis=1)
    weights = generator.normal(head.mean.numpy(), head.std.numpy(), size=(20_000, 3, 4))
    expected = np.mean((weights @ x.T).argmax(axis=1) != labels)
    found = head.sampled_error(Features(x, labels, list("abc")), repeats=2000, seed=2)
    assert found == pytest.approx(expected, abs=0.01)


def test_certificate_includes_every_term():
    def invert(q, budget):
        return brentq(lambda p: rel_entr(q, p) + rel_entr(1 - q, 1 - p) - budget, q, 1 - 1e-12)

    head = GaussianHead(2 * AXES, torch.ones_like(AXES), AXES, grid_index=100)
    cert = certify_head(head, noisy_axes(400), 0.05, choice_nats=3.0, seed=0, trials=3900)
    q = invert(cert.sampled_error, math.log(1 / 0.005) / 4000)
    nats = head.kl + math.log(math.pi**2 * 100**2 / 6) + 3
    assert cert.bound == pytest.approx(invert(q, (nats + math.log(40 / 0.045)) / 400))


def test_trained_head_has_a_true_and_useful_bound():
    sample = noisy_axes(1000)
    head = train_head(torch.zeros_like(AXES), sample)
    leads = (head.mean[0] - head.mean[1]) * torch.tensor([1, -1]) / head.std.norm(dim=0)
    true_error = 0.1 + 0.8 * ndtr(-leads.numpy()).mean()
    cert = certify_head(head, sample, choice_nats=0.0, seed=1, trials=100_000)
    assert true_error < cert.bound < 0.35


@pytest.mark.parametrize(
    "change", [{"grid_index": 0}, {"grid_index": 1.5}, {"std": 0 * AXES}, {"mean": AXES / 0}]
)
def test_an_invalid_head_is_refused(change):
    with pytest.raises(ValueError):
        replace(GaussianHead(AXES, torch.ones_like(AXES), AXES, 1), **change)
