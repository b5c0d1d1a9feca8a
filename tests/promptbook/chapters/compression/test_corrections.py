import ast
import inspect
import math
from itertools import combinations_with_replacement
from pathlib import Path

import nbformat
import numpy as np
import pytest
from promptbook.chapters.compression import corrections, study, words
from scipy.special import expit, softmax
from scipy.stats import binom

import promptlib as pl

CHAPTER = Path(__file__).parents[4] / "book" / "15-language-or-compression.ipynb"


@pytest.fixture
def planted():
    """Labels that two corrections to the start explain exactly."""
    rng = np.random.default_rng(0)
    entries, start = corrections.random_directions(100, 40), 0.2 * rng.normal(size=(3, 40))
    features, triples = rng.normal(size=(3000, 40)), [(0, 17, 0.75), (2, 60, -1.5)]
    labels = (features @ corrections.corrected(start, triples, entries).T).argmax(axis=1)
    return start, triples, entries, 0.5, pl.Features(features, labels, ["a", "b", "c"])


@pytest.mark.parametrize("possible", [1, 2, 5, 12])
def test_the_prior_sums_to_less_than_one_over_every_set(possible):
    sizes = (subset.bit_count() for subset in range(2**possible))
    total = math.fsum(math.exp(-corrections.set_nats(n, possible)) for n in sizes)
    assert total == pytest.approx(1 - 1 / (possible + 2))


def test_repeats_would_take_the_sum_above_one_and_are_refused(planted):
    bags = (bag for n in range(6) for bag in combinations_with_replacement(range(5), n))
    assert sum(math.exp(-corrections.set_nats(len(bag), 5)) for bag in bags) > 1
    start, triples, *rest = planted
    with pytest.raises(ValueError, match="distinct triples"):
        study.certified(start, triples * 2, *rest, 0.01, {})


@pytest.mark.parametrize("triple", [(3, 0, 0.5), (0, -1, 0.5), (0, 100, 0.5), (0, 0, 0.6)])
def test_a_triple_outside_the_prior_is_refused(planted, triple):
    with pytest.raises(ValueError, match="distinct triples"):
        study.certified(planted[0], [triple], *planted[2:], 0.01, {})


def test_the_certificate_counts_the_errors_the_set_and_every_choice(planted, toy):
    start, triples, entries, scale, sample = planted
    choices = study.choices(toy)
    cert = study.certified(start, triples[:1], entries, scale, sample, 0.01, choices).certificate
    scores = sample.vectors.double().numpy() @ (start + np.outer([0.75, 0, 0], entries[17])).T
    assert cert.errors == (scores.argmax(axis=1) != sample.labels.numpy()).sum() > 0
    inverse_prior = 2 * 3 * (3 * 100 * 8) * 9 * math.prod(study.CHOICES.values())
    assert binom.cdf(cert.errors, 3000, cert.bound) * inverse_prior == pytest.approx(0.01)


def test_one_classs_log_odds_give_the_smoothed_errors():
    rng = np.random.default_rng(0)
    scores, labels, shift = rng.normal(size=(4, 50)), rng.integers(4, size=50), rng.normal(size=50)
    z, stakes = corrections.log_odds(scores, labels, 1, 0.5)
    moved = scores + np.outer([0, 1, 0, 0], shift)
    before, after = (1 - softmax(s / 0.5, axis=0)[labels, range(50)] for s in (scores, moved))
    change = corrections.smoothed(z + shift / 0.5, stakes) - corrections.smoothed(z, stakes)
    assert change == pytest.approx((after - before).sum())
    assert change == pytest.approx((expit(z + shift / 0.5) - expit(z)) @ stakes)


def test_the_search_finds_planted_corrections_and_none_in_noise(planted):
    start, triples, entries, scale, sample = planted
    features, labels = sample.vectors.double().numpy(), sample.labels.numpy()
    found = corrections.search(start, features, labels, entries, scale, 6, 2)
    assert {entry for _, entry, _ in found} == {entry for _, entry, _ in triples}
    assert pl.error_rate(corrections.corrected(start, found, entries), None, sample) < 0.02
    noise = np.random.default_rng(1).permutation(labels)
    assert corrections.search(start, features, noise, entries, scale, 6, 10) == []


def test_the_stored_words_are_siglips(siglip):
    with np.load(words.FILE) as stored:
        texts, vectors = stored["words"][::300].tolist(), stored["vectors"][::300].astype(float)
    cosines = (siglip.encode_text(texts).numpy() * vectors).sum(axis=1)
    assert (cosines / np.linalg.norm(vectors, axis=1) > 0.99).all()


def functions(source):
    """{name: its arguments and its body}, without annotations or a docstring."""
    found = {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef):
            lines = [
                f"{line.target.id} = {ast.unparse(line.value)}"
                if isinstance(line, ast.AnnAssign)
                else ast.unparse(line)
                for line in node.body[bool(ast.get_docstring(node)) :]
            ]
            found[node.name] = [argument.arg for argument in node.args.args], lines
    return found


def test_the_chapter_shows_the_code_that_made_the_records():
    cells = [c.source for c in nbformat.read(CHAPTER, 4).cells if c.cell_type == "code"]
    shown, ours = functions("\n".join(cells[1:])), functions(inspect.getsource(corrections))
    assert {name: shown[name] for name in ours} == ours
