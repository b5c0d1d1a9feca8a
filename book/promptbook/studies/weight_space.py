"""The prompts that the weight-space chapter sets against its Gaussian head."""

from promptbook.records import recorded_search
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.models import Model, load_model
from promptlib.priors import UniformPrior
from promptlib.search import SearchRun

SIZES = (500, 5_000, 50_000)
MAX_WORDS = 5
ROUNDS = 4


def word_prior(model: Model) -> UniformPrior:
    """Each class's name, then up to MAX_WORDS of the model's words, all equally likely."""
    return UniformPrior(model, max_words=MAX_WORDS)


def search(model: Model, sample: Features) -> SearchRun:
    """A greedy search that adds a word only when that lowers the certificate."""
    name = f"weight-space-{len(sample)}"
    return recorded_search(name, model, sample, length=ROUNDS, seed=0, prior=word_prior(model))


def record_all(model_name: str) -> None:
    """Make the chapter's records."""
    model = load_model(model_name)
    train, _ = load_features("cifar10", model, n_train=max(SIZES), n_test=1)
    for m in SIZES:
        search(model, train[:m])
