"""The searches of the results chapter's holdout rival, which pays nothing for its words."""

from promptbook.records import recorded_search
from promptbook.rivals import split
from promptbook.studies.results import PROBLEMS, load_problem
from promptlib.features.sample import Features
from promptlib.models import Model

LENGTHS = {"cifar10": 10, "cifar100": 3, "eurosat": 10}  # words a class


def holdout_prompts(model: Model, seen: Features) -> dict[str, str]:
    """Plain greedy search on the examples that are not held out."""
    dataset = str(seen.dataset)
    return recorded_search(f"rivals-{dataset}", model, seen, length=LENGTHS[dataset]).prompts


def record_all(model_name: str) -> None:
    """Make every record. With "resnet50", each data set gets its own model."""
    for dataset in PROBLEMS:
        model, train, _ = load_problem(dataset, None if model_name == "resnet50" else model_name)
        holdout_prompts(model, split(train)[0])
