"""The searched prompts that the chapter on the language-model prior prices."""

from promptbook.records import recorded_search
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.models import Model, load_model

START = "a photo of a {}"
N_TRAIN = 50_000


def searched_prompts(model: Model, train: Features) -> dict[str, str]:
    """`START` with two words a class added by greedy search."""
    return recorded_search("language-model-prior", model, train, length=2, start=START).prompts


def record_all(model_name: str) -> None:
    """Make the chapter's one record."""
    model = load_model(model_name)
    train, _ = load_features("cifar10", model, n_train=N_TRAIN)
    searched_prompts(model, train)
