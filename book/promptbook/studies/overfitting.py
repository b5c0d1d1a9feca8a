"""The searches of the chapter on overfitting: CIFAR-10 at many sample sizes and noise rates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from promptbook.records import recorded_search
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.models import Model, load_model
from promptlib.search import SearchRun
from promptlib.vocabulary import list_words

N_TRAIN = 50_000
N_WORDS = 2000
LENGTH = 2
SEEDS = (0, 1, 2)
SIZES = (50, 200, 1000, 5000, 50_000)  # with true labels
NOISY_SIZE = 1000
NOISE_RATES = (0.0, 0.5, 0.75, 1.0)
RANDOM_SIZES = (20, 100, 1000)  # with wholly random labels


class Trial(NamedTuple):
    """A sample, and the search that ran on it."""

    sample: Features
    run: SearchRun


def word_slice(model: Model, count: int = N_WORDS) -> list[str]:
    """`count` words, evenly spaced through the model's sorted vocabulary. No image is consulted."""
    words = list_words("model", model)
    return [words[i * len(words) // count] for i in range(count)]


def draw_sample(train: Features, m: int, noise: float, seed: int) -> Features:
    """m rows of `train`, each label redrawn uniformly from all K with probability `noise`.

    Seed s takes the s-th block of m rows, which is a random sample since rows are in hash order.
    Blocks wrap round, so seeds share rows only when `train` is too small to keep them apart.
    """
    if not 1 <= m <= len(train):
        raise ValueError(f"m must be from 1 to {len(train):,}, not {m}.")
    sample = train if m == len(train) else train[(seed * m + np.arange(m)) % len(train)]
    generator = np.random.default_rng([seed, m])
    redrawn = generator.random(m) < noise
    random_labels = generator.integers(len(train.class_names), size=m)
    return sample.with_labels(np.where(redrawn, random_labels, sample.labels.numpy()))


def trials(
    model: Model,
    train: Features,
    words: Sequence[str],
    m: int,
    noise: float = 0.0,
    length: int = LENGTH,
    seeds: Sequence[int] = SEEDS,
) -> list[Trial]:
    """One recorded search a seed. The seed picks the sample, its noise and the order of classes."""
    found = []
    for seed in seeds:
        sample = draw_sample(train, m, noise, seed)
        name = f"overfitting-m{m}-noise{round(100 * noise)}-seed{seed}"
        run = recorded_search(name, model, sample, length=length, seed=seed, vocabulary=words)
        found.append(Trial(sample, run))
    return found


def record_all(model_name: str) -> None:
    """Make the chapter's records at its default settings."""
    model = load_model(model_name)
    train, _ = load_features("cifar10", model, n_train=N_TRAIN, progress=False)
    words = word_slice(model)
    for m in SIZES:
        trials(model, train, words, m)
    for noise in NOISE_RATES:
        trials(model, train, words, NOISY_SIZE, noise)
    for m in RANDOM_SIZES:
        trials(model, train, words, m, noise=1.0)
