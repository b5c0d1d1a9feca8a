"""Score every template and length of some searches, so that rules for choosing can be compared."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

import promptlib as pl
from promptlib.classifier import is_mistake, margins


@dataclass(frozen=True)
class Pool:
    """N candidates that were found and scored on one sample of m examples, the shortest first."""

    m: int
    templates: list[str]
    prompts: list[dict[str, str]]
    lengths: np.ndarray  # (N,), words added per class
    errors: np.ndarray  # (N,), counted on the sample
    kl: np.ndarray  # (N,), in nats, with ln N for every choice
    bound: np.ndarray  # (N,)
    test_mistakes: np.ndarray  # (N, test examples), booleans

    @property
    def train(self) -> np.ndarray:
        """The training errors as rates, (N,)."""
        return self.errors / self.m

    @property
    def test(self) -> np.ndarray:
        """The test errors as rates, (N,). They judge a choice and must never make one."""
        return self.test_mistakes.mean(axis=1)

    def standard_error(self, i: int, j: int) -> float:
        """Of test[i] − test[j]. It is paired, because both saw the same test examples."""
        differences = self.test_mistakes[i].astype(float) - self.test_mistakes[j]
        return float(differences.std(ddof=1) / np.sqrt(len(differences)))


def score_runs(
    runs: Mapping[str, pl.SearchRun],
    model: pl.Model,
    sample: pl.Features,
    test: pl.Features,
    words: Sequence[str],
    delta: float,
    backbones: int = 1,
) -> Pool:
    """The errors, KL and bound (by `occam`) for each length of each run in {template: run}.

    With T templates, K classes and runs of up to L words, a candidate with n words per class has

        KL = K · (ln(L + 1) + n · ln|words|) + ln T + ln(backbones),

    plus `pl.choice_nats` for the model's tuning. The templates, words and L must be fixed before
    the sample is seen. Each candidate's prompts are encoded as one batch, which is faster than
    `certify` and can differ from it only on an example within rounding of a tie.
    """
    sample.check_model(model)
    test.check_model(model)
    longest = max(run.settings["length"] for run in runs.values())
    choice_nats = math.log(len(runs) * backbones) + pl.choice_nats(model, sample)
    priors = {start: pl.UniformPrior(words, start=start, max_words=longest) for start in runs}
    grid = [(start, n) for n in range(longest + 1) for start in runs]
    prompts = [runs[start].prompts_at(n) for start, n in grid]
    errors, kl, test_mistakes = [], [], []
    for (start, _), candidate in zip(grid, prompts, strict=True):
        weights = model.encode_text([candidate[c] for c in sample.class_names]).cpu().double()
        errors.append(int(is_mistake(margins(weights, sample)).sum()))
        test_mistakes.append(is_mistake(margins(weights, test)).numpy())
        kl.append(priors[start].nats(candidate) + choice_nats)
    bound = [
        pl.bounds.occam(k, nats, len(sample), delta) for k, nats in zip(errors, kl, strict=True)
    ]
    return Pool(
        m=len(sample),
        templates=[start for start, _ in grid],
        prompts=prompts,
        lengths=np.array([n for _, n in grid]),
        errors=np.array(errors),
        kl=np.array(kl),
        bound=np.array(bound),
        test_mistakes=np.array(test_mistakes),
    )


def rank_correlation(scores: np.ndarray, test_errors: np.ndarray) -> float:
    """Spearman's ρ, with ties given their mean rank. It is 0 if either side ranks nothing."""
    if np.ptp(scores) == 0 or np.ptp(test_errors) == 0:
        return 0.0
    return float(spearmanr(scores, test_errors).statistic)
