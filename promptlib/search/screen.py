"""Estimate every word's training errors quickly, so that only a shortlist needs the text encoder.

Let u be the embedding of "object" followed by a word, which is computed once for the vocabulary.
The embedding of the present prompt followed by that word is modelled as

    normalise(α·u + B·u + b),    with a number α, a matrix B and a vector b.

At each step a few probe words are encoded exactly. α, B and b are fitted to them by least squares,
with a ridge penalty on B and b. A bad estimate can raise the training error but never make a
certificate invalid, because a certificate does not depend on how its prompts were found.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import torch
from torch.nn.functional import normalize

from promptlib._files import cache_folder
from promptlib._runtime import full_precision
from promptlib.features.store import quantise, read_checked, write_checked
from promptlib.models.base import Model, is_slow
from promptlib.search.candidates import Candidates
from promptlib.search.margins import Thresholds, tile_rows
from promptlib.text_vectors import encode_exactly

# A word alone is the whole meaning of its text. After a noun, a word that matters little shows it.
NEUTRAL_PROMPT = "object"
BUNDLED_WORDS = Path(__file__).parents[1] / "data" / "words"
CACHE_FROM = 5000  # words; a fast encoder does fewer in a moment
RIDGE = 0.5
# An error is estimated by a sigmoid, whose width is this share of how far the probes move a score.
SIGMOID_WIDTH = 0.1
# Screening stages, as in successive halving: (examples sampled, one word in how many is kept).
STAGES = ((384, 8), (1536, 32))
LAST_STAGE_EXAMPLES = 8192

EncodeRows = Callable[[torch.Tensor], torch.Tensor]
"""Rows (n,) of the vocabulary → the exact embeddings (n, d) of the prompt with those words."""


class ScreenSize(NamedTuple):
    """How many words are encoded exactly."""

    probes: int
    shortlist: int  # in a step of greedy search
    edit_shortlist: int  # in each of the several searches of one turn of refinement


FAST_ENCODER, SLOW_ENCODER = ScreenSize(32, 192, 64), ScreenSize(16, 48, 24)


def screen_size(model: Model) -> ScreenSize:
    """Exact encodings are nearly all of a slow encoder's time, so it gets fewer."""
    return SLOW_ENCODER if is_slow(model) else FAST_ENCODER


class Screen:
    """Each word's embedding u, and the words that serve as probes."""

    def __init__(self, candidates: Candidates) -> None:
        self.neutral, count = embed_words(candidates), screen_size(candidates.model).probes
        # A good prompt should move only a little, so most probes are words that change little.
        similarity = self.neutral @ encode_exactly(candidates.model, [NEUTRAL_PROMPT])[0]
        places = torch.linspace(0, 1, count).square() * (len(similarity) - 1)
        self.probe_rows = similarity.argsort(descending=True, stable=True)[places.long()]
        self.probes = self.neutral[self.probe_rows]
        kernel = 1 + self.probes @ self.probes.T
        self.inverse = (kernel + RIDGE * torch.eye(count, device=kernel.device)).inverse()

    def shortlist(
        self, encode: EncodeRows, thresholds: Thresholds, penalties: torch.Tensor, count: int
    ) -> torch.Tensor:
        """The `count` rows with the lowest estimated errors plus `penalties` (V,), best first."""
        fitted = FittedScreen(self, encode, thresholds)
        rows = torch.arange(len(penalties), device=penalties.device)
        stages = [(examples, max(2 * count, len(rows) // share)) for examples, share in STAGES]
        for examples, kept in [*stages, (LAST_STAGE_EXAMPLES, count)]:
            order = (fitted.errors(rows, examples) + penalties[rows]).argsort(stable=True)
            rows = rows[order[:kept]]
        return rows


class FittedScreen:
    """The screen for one prompt and one set of thresholds."""

    def __init__(self, screen: Screen, encode: EncodeRows, thresholds: Thresholds) -> None:
        self.screen, self.thresholds = screen, thresholds
        probes, exact = screen.probes, encode(screen.probe_rows)
        weighted = screen.inverse @ probes
        self.slope = (weighted * exact).sum() / (weighted * probes).sum().clamp(min=1e-12)  # α
        self.coefficients = screen.inverse @ (exact - self.slope * probes)  # B and b, in dual form

        scores = torch.cat([vectors @ exact.T for vectors, _ in thresholds.tiles(exact.shape[1])])
        spreads, temperature = scores.std(dim=1) + 1e-9, thresholds.temperature
        width = SIGMOID_WIDTH * spreads.square().mean().sqrt()
        self.width = width.clamp(min=max(1e-6, temperature))
        distances = ((scores.mean(dim=1) - thresholds.values) / (spreads + temperature)).square()
        self.importance = thresholds.example_weights * (1 + distances.clamp(max=1e8)) ** -1.5

    def embeddings(self, rows: torch.Tensor) -> torch.Tensor:
        """The estimated unit embeddings (n, d) of the prompt with these words."""
        neutral = self.screen.neutral[rows]
        correction = (1 + neutral @ self.screen.probes.T) @ self.coefficients
        return normalize(correction.addcmul_(neutral, self.slope))

    def errors(self, rows: torch.Tensor, examples: int) -> torch.Tensor:
        """A smooth estimate (n,) of these words' errors, up to a constant, from a subsample."""
        places, example_weights = self._sample(examples)
        vectors, values = self.thresholds.at(places)
        vectors, values = vectors / -self.width, values / self.width
        estimates = [
            torch.addmm(values, self.embeddings(tile), vectors.T).sigmoid_() @ example_weights
            for tile in rows.split(tile_rows(max(vectors.shape), rows.device))
        ]
        return torch.cat(estimates)

    def _sample(self, size: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Places among the thresholds, and how many examples each stands for.

        This is importance sampling. An example is drawn more often the fewer standard deviations
        its score lies from its threshold, and its weight undoes that.
        """
        importance, example_weights = self.importance, self.thresholds.example_weights
        if len(importance) <= size:
            return torch.arange(len(importance), device=importance.device), example_weights
        cumulative = importance.cumsum(dim=0)
        spacing = cumulative[-1] / size
        marks = (torch.arange(size, device=importance.device) + 0.5) * spacing
        places = torch.searchsorted(cumulative, marks)
        return places, spacing * example_weights[places] / importance[places]


def embed_words(candidates: Candidates) -> torch.Tensor:
    """(V, d) embeddings of the neutral prompt with each word: bundled, cached or made now."""
    model, words = candidates.model, list(candidates.words)
    if (bundled := BUNDLED_WORDS / _file_name(model, [])).exists():
        arrays, header = read_checked(bundled)
        row_of = {word: row for row, word in enumerate(header["words"])}
        if all(word in row_of for word in words):
            vectors = torch.from_numpy(arrays["vectors"][[row_of[word] for word in words]])
            return normalize(vectors.to(model.device).float())
    cached = cache_folder() / "word vectors" / _file_name(model, words)
    with suppress(OSError, ValueError):  # absent or damaged
        vectors = torch.from_numpy(read_checked(cached)[0]["vectors"]).to(model.device).float()
        again = candidates.encode(NEUTRAL_PROMPT, candidates.rows[:1])[0]
        if again.shape == vectors[0].shape and (again - vectors[0]).norm() < 0.05:  # not edited
            return vectors
    vectors = _encode_words(candidates, rough=True)
    if len(words) >= CACHE_FROM or is_slow(model):
        with suppress(OSError):  # a read-only cache only costs time
            write_checked(cached, {"vectors": vectors.cpu().numpy()})
    return vectors.float()


@full_precision()
def bundle_words(model: Model) -> None:
    """Add all of a model's own words to the package, as int8."""
    vectors = _encode_words(Candidates(model, model.words()), rough=False).float().cpu().numpy()
    path = BUNDLED_WORDS / _file_name(model, [])
    write_checked(path, {"vectors": quantise(vectors)}, model=model.revision, words=model.words())


def _encode_words(candidates: Candidates, rough: bool) -> torch.Tensor:
    shape = len(candidates.words), candidates.model.dim
    vectors = candidates.rows.new_empty(shape, dtype=torch.float16)
    for rows, batch in candidates.encode_all(NEUTRAL_PROMPT, rough):
        vectors[rows] = batch.half()
    return vectors


def _file_name(model: Model, words: list[str]) -> str:
    key = " ".join([getattr(model, "text_revision", model.revision), NEUTRAL_PROMPT, *words])
    return f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.safetensors"
