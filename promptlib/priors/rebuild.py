"""From a prior's saved settings back to the prior."""

from typing import Any

from promptlib.models import Model
from promptlib.priors.bag_of_words import BagOfWordsPrior
from promptlib.priors.base import Prior
from promptlib.priors.ensembles import EnsemblePrior, TemplatePrior
from promptlib.priors.language_model import LanguageModelPrior
from promptlib.priors.mixture import MixturePrior
from promptlib.priors.uniform import UniformPrior


def rebuild_prior(settings: dict[str, Any], model: Model) -> Prior:
    """The prior whose `settings()` these are. `model` supplies the vocabulary "model"."""
    kind = settings["kind"]
    if kind == "language model":
        return _language_model(settings)
    if kind == "mixture":
        parts = [rebuild_prior(part, model) for part in settings["priors"]]
        return MixturePrior(parts, settings["weights"])
    if kind in ("ensemble", "template"):
        wrapper = EnsemblePrior if kind == "ensemble" else TemplatePrior
        return wrapper(rebuild_prior(settings["prior"], model))
    if kind not in ("uniform", "bag of words"):
        raise ValueError(f"Cannot rebuild a prior of the kind {kind!r}. Pass it as prior=.")
    vocabulary = model if settings["vocabulary"] == "model" else settings["vocabulary"]
    if kind == "uniform":
        return UniformPrior(vocabulary, start=settings["start"], max_words=settings["max_words"])
    options = {key: settings[key] for key in ("start", "mean_words", "alphabetical")}
    language = _language_model(settings["language"]) if settings["language"] else None
    return BagOfWordsPrior(vocabulary, language=language, **options)


def _language_model(settings: dict[str, Any]) -> LanguageModelPrior:
    options = {key: settings[key] for key in ("context", "terminator", "revision")}
    return LanguageModelPrior(settings["name"], **options)
