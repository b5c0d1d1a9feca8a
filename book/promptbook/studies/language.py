"""The searches of "Classifying with language": one search, on a small and on a large sample."""

from promptbook.records import recorded_search
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.models import Model, load_model
from promptlib.search import SearchRun


def add_two_words(model: Model, sample: Features) -> SearchRun:
    """Greedy search for two words after each class name, to minimise the errors on `sample`."""
    return recorded_search(f"language-{len(sample)}", model, sample, length=2, seed=0)


def record_all(model_name: str) -> None:
    """Make the chapter's records at its default settings."""
    model = load_model(model_name)
    train, _ = load_features("cifar10", model, n_train=50_000, n_test=1)
    for sample in (train[:50], train):
        add_two_words(model, sample)
