"""The search of "Counting prompts": a few words a class on CIFAR-10."""

from promptbook.records import recorded_search
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.models import Model, load_model
from promptlib.search import SearchRun


def add_words(model: Model, train: Features, length: int) -> SearchRun:
    """Greedy search for `length` of the model's own words after each class name."""
    return recorded_search("finite-class", model, train, length=length, seed=0)


def record_all(model_name: str) -> None:
    """Make the chapter's record at its default settings."""
    model = load_model(model_name)
    train, _ = load_features("cifar10", model, n_train=50_000, n_test=10_000)
    add_words(model, train, length=3)
