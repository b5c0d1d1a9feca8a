"""The long search of the chapter on greedy search."""

from promptbook.records import recorded_search
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.models import Model, load_model
from promptlib.search import SearchRun

N_TRAIN = 50_000
LENGTH = 6


def whole_vocabulary(model: Model, train: Features, length: int = LENGTH) -> SearchRun:
    """Screened greedy search over all the model's words, from the bare class names."""
    return recorded_search("greedy-search", model, train, length=length, seed=0)


def record_all(model_name: str) -> None:
    """Make the chapter's record at its default settings."""
    model = load_model(model_name)
    train, _ = load_features("cifar10", model, n_train=N_TRAIN)
    whole_vocabulary(model, train)
