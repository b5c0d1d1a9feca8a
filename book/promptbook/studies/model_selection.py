"""The searches behind the chapter on model selection.

The templates and word lists were written for this book by a language model, from the class names
alone and before any search. They define the prior, so they must not be tuned on the results.
"""

import numpy as np

from promptbook.records import recorded_search
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.models import Model, load_model
from promptlib.search import SearchRun

TEMPLATES = ["{}", "a photo of a {}", "a blurry {}", "{} from above"]
# A tie goes to the first word, so each list begins with one that changes little.
_WORDS = {
    "cifar10": """the animal wild pet furry small large brown green white flying wings feathers
        antlers antelope hooves saddle puppy terrier kitten whiskers toad lizard vehicle car wagon
        trailer cargo jet boat sea road""",
    "cifar100": """the animal wild mammal rodent fish insect reptile flower fruit food plant leaves
        person clothing furniture device container vehicle building landscape water sky wooden
        metal furry small large red yellow green white""",
    "eurosat": """the field grass hay soil sand trees moss valley cliff shore water sea stream road
        bridge roof houses factory tiles maze grid stripes fabric velvet stone smooth dark green
        blue brown grey""",
}
WORDS = {dataset: words.split() for dataset, words in _WORDS.items()}

SMALL = {"cifar10": 50, "cifar100": 500, "eurosat": 50}  # five images a class, on average
REPEATS = 3  # disjoint small samples of each data set
MIDDLE = [200, 1000]  # further sample sizes, on CIFAR-10

# The chapter's default parameters, for `record_all`.
N_TRAIN = {"cifar10": 50_000, "cifar100": 50_000, "eurosat": 21_600}
RIVAL, N_RIVAL = "vit-b16", 50_000


def searches(model: Model, sample: Features) -> dict[str, SearchRun]:
    """{template: a search over the short word list}. CIFAR-100 gets one word, not three."""
    dataset = str(sample.dataset)
    length = 1 if dataset == "cifar100" else 3
    name = f"model-selection-{dataset}-{len(sample)}"
    return {
        start: recorded_search(
            name, model, sample, length=length, start=start, vocabulary=WORDS[dataset]
        )
        for start in TEMPLATES
    }


def wide_search(model: Model, sample: Features) -> dict[str, SearchRun]:
    """{"{}": a search of two words from the model's whole vocabulary}."""
    return {"{}": recorded_search("model-selection-wide", model, sample, length=2)}


def small_samples(train: Features) -> list[Features]:
    """The disjoint small samples at the head of `train`."""
    m = SMALL[str(train.dataset)]
    return [without_copies(train[i * m : (i + 1) * m]) for i in range(REPEATS)]


def without_copies(sample: Features) -> Features:
    """`sample` with each image once. CIFAR-100 repeats a few, and copies are not independent."""
    return sample[np.sort(np.unique(sample.ids, return_index=True)[1])]


def record_all(model_name: str) -> None:
    """Make every record that the chapter reads at its default parameters."""
    model = load_model(model_name)
    for dataset, n in N_TRAIN.items():
        train, _ = load_features(dataset, model, n_train=n, n_test=1, progress=False)
        for sample in [*small_samples(train), without_copies(train)]:
            searches(model, sample)
        if dataset == "cifar10":
            for m in MIDDLE:
                searches(model, train[:m])
            for sample in small_samples(train):
                wide_search(model, sample)
    rival = load_model(RIVAL)
    train, _ = load_features("cifar10", rival, n_train=N_RIVAL, n_test=1, progress=False)
    searches(rival, train)
