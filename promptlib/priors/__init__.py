"""Priors over prompts. A prior P gives a hypothesis its KL term, −ln P(prompts)."""

from promptlib.priors.bag_of_words import BagOfWordsPrior
from promptlib.priors.base import Prior
from promptlib.priors.ensembles import EnsemblePrior, TemplatePrior
from promptlib.priors.language_model import LanguageModelPrior
from promptlib.priors.mixture import MixturePrior
from promptlib.priors.uniform import UniformPrior

__all__ = [
    "BagOfWordsPrior",
    "EnsemblePrior",
    "LanguageModelPrior",
    "MixturePrior",
    "Prior",
    "TemplatePrior",
    "UniformPrior",
]
