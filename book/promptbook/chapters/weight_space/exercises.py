"""Checkers for the chapter on bounds in weight space."""

import math

import numpy as np
from scipy.special import ndtr

import promptlib as pl
from promptbook.checker import Exercise

halved_noise = Exercise(
    solution=3840 * (1 / 4 - 1 + math.log(4)) / 2,
    mistakes={
        "That is the price of one weight. There are 3,840.": (1 / 4 - 1 + math.log(4)) / 2,
        "You halved the variance. Halving s quarters it.": 3840 * (1 / 2 - 1 + math.log(2)) / 2,
        "That is KL(P‖Q). The ratio is s²/σ².": 3840 * (4 - 1 - math.log(4)) / 2,
        "You dropped the ½ in front of the sum.": 3840 * (1 / 4 - 1 + math.log(4)),
    },
    nudge="Put s²/σ² = 1/4 and μ = w₀ into the formula for the KL.",
)


def _lead(mean: np.ndarray, x: np.ndarray) -> float:
    return float((mean[0] - mean[1]) @ x)


def _two_class_error(mean: np.ndarray, std: np.ndarray, x: np.ndarray) -> float:
    return float(ndtr(-_lead(mean, x) / np.sqrt((std**2 @ x**2).sum())))


two_class_error = Exercise(
    solution=_two_class_error,
    mistakes={
        "That is the chance of being right.": lambda mean, std, x: _two_class_error(-mean, std, x),
        "You added the two scores' standard deviations. It is variances that add.": (
            lambda mean, std, x: ndtr(-_lead(mean, x) / np.sqrt(std**2 @ x**2).sum())
        ),
        "Divide by the standard deviation, not the variance.": (
            lambda mean, std, x: ndtr(-_lead(mean, x) / (std**2 @ x**2).sum())
        ),
    },
    nudge="Score 0 minus score 1 is normal. Find its mean and variance, then the chance it is ≤ 0.",
    cases=[
        (np.eye(2), np.array([[0.3, 0.4], [0.2, 0.5]]), np.array([0.8, 0.6])),
        (np.array([[0.0, 1], [2, 1]]), np.array([[1.0, 2], [3, 1]]), np.array([0.6, -0.8])),
    ],
)

draws_needed = Exercise(
    solution=math.ceil(math.log(1000) / pl.bounds.binary_kl(0.2, 0.205)),
    mistakes={
        "That is the square-root form of Hoeffding's inequality. The kl form needs fewer.": (
            math.log(1000) / (2 * 0.005**2)
        ),
        "The draws get δ′ = 0.001, not all of δ.": math.log(100) / pl.bounds.binary_kl(0.2, 0.205),
    },
    nudge="Solve kl(0.2‖0.205) = ln(1/δ′) / n for n.",
)

random_labels = Exercise(
    solution=0.9,
    mistakes={
        "That is chance for two classes. There are ten.": 0.5,
        "That is the accuracy of any classifier. The bound is on its error.": 0.1,
        "A valid bound can be below 1. What is the true error?": 1.0,
    },
    nudge="A new image's label is independent of the image. How often is any prediction wrong?",
)
