"""Priors for other kinds of hypothesis: several texts per class, or one template for all classes.

A prior over single texts may already sum to 1, which leaves nothing for these. So each is a prior
of its own, and trying it beside the plain one is a choice between two.
"""

import math
from collections.abc import Mapping
from typing import Any

from promptlib.priors.base import Prior, checked_nats
from promptlib.prompts import common_template, texts_of


class EnsemblePrior(Prior):
    """For each class, draw a size n with probability 1 / (n(n + 1)), and then n texts.

        −ln P(texts) = ln(n(n + 1)) + Σⱼ −ln P(text j)

    :param prior: the prior for each text.

    >>> prior = pl.EnsemblePrior(pl.UniformPrior(["red"], max_words=1))
    >>> round(prior.nats({"cat": ["cat", "cat red"]}), 2)  # ln 6 + 2 ln 2
    3.18
    """

    def __init__(self, prior: Prior) -> None:
        self.prior, self.start, self.alphabetical = prior, prior.start, prior.alphabetical

    def class_nats(self, prompt: Any, class_name: str) -> float:
        terms = [self.prior.class_nats(text, class_name) for text in texts_of(prompt)]
        return math.log(len(terms) * (len(terms) + 1)) + math.fsum(terms)

    def prompt_nats(self, text: str, class_name: str) -> float:
        return self.class_nats(text, class_name)

    def describe(self) -> str:
        return f"ensembles of texts from ({self.prior.describe()})"

    def settings(self) -> dict[str, Any]:
        return {"kind": "ensemble", "prior": self.prior.settings()}


class TemplatePrior(Prior):
    """Draw one template for all classes, so that −ln P is counted once and not once per class.

    :param prior: the prior for the template, which it reads as the prompt of a class named "{}".
        With an `EnsemblePrior`, the hypothesis is a list of templates.

    >>> prior = pl.TemplatePrior(pl.UniformPrior(["red"], max_words=1))
    >>> round(prior.nats({"cat": "cat red", "dog": "dog red"}), 2)  # ln 2, for "{} red"
    0.69
    """

    def __init__(self, prior: Prior) -> None:
        self.prior = prior

    def nats(self, prompts: Mapping[str, Any]) -> float:
        lists = list(map(texts_of, prompts.values()))
        if len(set(map(len, lists))) > 1:
            raise ValueError("A TemplatePrior needs the same number of texts for every class.")
        templates = [common_template(list(prompts), texts) for texts in zip(*lists, strict=True)]
        hypothesis = {"{}": templates if len(templates) > 1 else templates[0]}
        return checked_nats(self.prior.nats(hypothesis), self.prior)

    def prompt_nats(self, text: str, class_name: str) -> float:
        raise TypeError(
            "A TemplatePrior has no term for one class, so it cannot guide a search or be part of "
            "another prior. Put it outermost, and give it to certify."
        )

    def describe(self) -> str:
        return f"one template for all classes, from ({self.prior.describe()})"

    def settings(self) -> dict[str, Any]:
        return {"kind": "template", "prior": self.prior.settings()}
