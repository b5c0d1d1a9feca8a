"""Time a whole search with the bridged `resnet50` model on its bundled features."""

import time

import torch

from promptbook.benchmark.isolation import Figures
from promptlib.certificate.certify import certify
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.models import load_model
from promptlib.priors import UniformPrior
from promptlib.search import greedy_search
from promptlib.vocabulary import list_words


def time_search(
    dataset: str = "cifar10",
    length: int = 3,
    screen: bool = True,
    vocabulary: str = "model",
    copies: int = 1,
) -> Figures:
    """Seconds for `greedy_search` on 50,000 images, set-up included, and the bound that it earns.

    More `copies` of the images, each jittered, make a larger problem. They are no sample, so they
    get no bound.
    """
    model = load_model("resnet50")
    train, _ = load_features(dataset, model, n_train=50_000, n_test=1)
    if copies > 1:
        torch.manual_seed(0)
        jittered = [train.vectors + 0.005 * torch.randn_like(train.vectors) for _ in range(copies)]
        train = Features(torch.cat(jittered), train.labels.repeat(copies), train.class_names)
    start = time.perf_counter()
    run = greedy_search(model, train, length, vocabulary=vocabulary, screen=screen, progress=False)
    figures: Figures = {"seconds": time.perf_counter() - start}
    figures["words"] = len(list_words(vocabulary, model))
    if copies == 1:
        prior = UniformPrior(model if vocabulary == "model" else vocabulary)
        figures["bound"] = certify(run.prompts, model, train, prior).bound
    return figures
