"""The search behind the landing page's slider."""

from promptbook.records import recorded_search
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.models import Model, load_model
from promptlib.search import SearchRun

LENGTH = 5
N_TRAIN = 50_000


def search(model: Model, train: Features) -> SearchRun:
    """Five words a class from the model's whole vocabulary."""
    return recorded_search("landing", model, train, length=LENGTH, seed=0)


def record_all(model_name: str) -> None:
    """The landing page's model is "vit-b16" where the chapters' is "resnet50"."""
    model = load_model("vit-b16" if model_name == "resnet50" else model_name)
    train, _ = load_features("cifar10", model, n_train=N_TRAIN, n_test=1, progress=False)
    search(model, train)
