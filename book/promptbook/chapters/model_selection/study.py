"""The searches behind the chapter on model selection.

The templates and word lists were written for this book by a language model, from the class names
alone and before any search. They define the prior, so they must not be tuned on the results.
"""

import numpy as np

import promptlib as pl
from promptbook.records import recorded_search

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

SMALL = {"cifar10": 50, "cifar100": 500, "eurosat": 50}  # five images per class, on average
REPEATS = 3  # disjoint small samples of each data set
MIDDLE = [200, 1000]  # further sample sizes, on CIFAR-10


def searches(model: pl.Model, sample: pl.Features) -> dict[str, pl.SearchRun]:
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


def wide_search(model: pl.Model, sample: pl.Features) -> dict[str, pl.SearchRun]:
    """{"{}": a search of two words from the model's whole vocabulary}."""
    return {"{}": recorded_search("model-selection-wide", model, sample, length=2)}


def small_samples(train: pl.Features) -> list[pl.Features]:
    """The disjoint small samples at the head of `train`."""
    m = SMALL[str(train.dataset)]
    return [without_copies(train[i * m : (i + 1) * m]) for i in range(REPEATS)]


def without_copies(sample: pl.Features) -> pl.Features:
    """`sample` with each image once. CIFAR-100 repeats a few, and copies are not independent."""
    return sample[np.sort(np.unique(sample.ids, return_index=True)[1])]
