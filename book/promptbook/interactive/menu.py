"""The prompts that the explorer offers, and a prior over them.

The menu was written from the class names, before any of its prompts was scored. To edit it after a
look at the errors would fit the prior to the sample, and void the certificate.
"""

from collections.abc import Mapping, Sequence

import promptlib as pl

CIFAR10_WORDS = {
    "airplane": "jet flying parked military small".split(),
    "automobile": "red parked sports vintage family".split(),
    "bird": "wild perched flying large tiny".split(),
    "cat": "tabby pet black sleeping fluffy".split(),
    "deer": "wild grazing young antlered brown".split(),
    "dog": "pet small white fluffy hunting".split(),
    "frog": "green tree brown spotted pond".split(),
    "horse": "brown riding white grazing racing".split(),
    "ship": "cargo cruise sailing small navy".split(),
    "truck": "cargo fire dump delivery semi".split(),
}


def class_menu(name: str, words: Sequence[str]) -> list[str]:
    """One class's prompts, shortest first."""
    described = [f"{word} {name}" for word in words]
    return [
        name,
        *described,
        *(f"a {kind} of {_with_article(name)}" for kind in ("photo", "thumbnail")),
        *(f"a {look} photo of {_with_article(name)}" for look in ("blurry", "small", "pixelated")),
        *(f"a photo of {_with_article(text)}" for text in described),
    ]


def menu_prior(menu: Mapping[str, Sequence[str]]) -> pl.Prior:
    """For each class, P(prompt) ∝ 2^(−number of words), and 0 outside its menu.

    The menus have one shape, so the mixture needs one point mass for each position in them.
    """
    positions = [dict(zip(menu, texts, strict=True)) for texts in zip(*menu.values(), strict=True)]
    # With max_words=0, all the probability is on `start`, and the vocabulary is never used.
    point_masses = [pl.UniformPrior(["a"], start=prompts, max_words=0) for prompts in positions]
    lengths = [len(text.split()) for text in next(iter(menu.values()))]
    return pl.MixturePrior(point_masses, [2.0**-length for length in lengths])


def _with_article(text: str) -> str:
    return f"{'an' if text[0] in 'aeiou' else 'a'} {text}"
