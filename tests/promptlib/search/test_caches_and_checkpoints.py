import subprocess
import sys

import numpy as np
import pytest
import torch
from toys import ROOT, WORDS, ToyModel, clusters

import promptlib as pl
from promptlib.search.candidates import Candidates
from promptlib.search.word_embeddings import embed_words

pytestmark = pytest.mark.usefixtures("empty_cache")

KILLED = """
import os, sys
import promptlib as pl
from promptlib.search.margins import Margins
from toys import ToyModel, clusters

steps, set_class = iter(range(4)), Margins.set_class
Margins.set_class = lambda *given: os._exit(9) if next(steps, None) is None else set_class(*given)
toy = ToyModel()
train, prior, options = clusters(toy, m=3000), pl.UniformPrior(toy), {"checkpoint": sys.argv[2]}
eval(sys.argv[1])
"""


class SlowModel(ToyModel):
    flops_per_text = 1e10
    encoded = 0

    def encode_text(self, texts):
        self.encoded += len(texts)
        return super().encode_text(texts)


def test_word_embeddings_are_reused_for_one_revision_and_vocabulary():
    first, again, other = SlowModel(), SlowModel(), SlowModel("toy 2")
    vectors = [embed_words(Candidates(model, WORDS)) for model in (first, again, other)]
    assert vectors[0].equal(vectors[1]) and [again.encoded, other.encoded] == [0, len(WORDS)]
    assert embed_words(Candidates(again, WORDS[::-1])).equal(vectors[0].flip(0))


def test_a_slow_encoder_does_few_texts_per_step_and_none_twice(sample):
    first, again = SlowModel(), SlowModel()
    runs = [pl.greedy_search(model, sample, 2, progress=False) for model in (first, again)]
    assert runs[0] == runs[1]
    assert first.encoded <= len(WORDS) + 6 * (16 + 48) + again.encoded
    assert again.encoded == 3 + 1 + 6  # the start, the neutral prompt and each step's winner


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.9])
def test_damaged_caches_are_rebuilt(sample, empty_cache, share):
    expected = pl.greedy_search(SlowModel(), sample, 2, progress=False)
    files = [path for path in empty_cache.rglob("*") if path.is_file()]
    assert len(files) == 2
    for path in files:
        with path.open("r+b") as file:
            file.seek(int(share * path.stat().st_size))
            file.write(b"\xff" * 4096)
    models = [SlowModel() for _ in range(3)]
    assert all(pl.greedy_search(model, sample, 2, progress=False) == expected for model in models)
    assert models[0].encoded > len(WORDS) and models[2].encoded == 10


def test_siglips_bundled_words_are_what_it_encodes(siglip, monkeypatch):
    words = siglip.words()
    rows = np.random.default_rng(0).choice(len(words), 12)
    expected = siglip.encode_text([f"object {words[row]}" for row in rows])
    monkeypatch.setattr(Candidates, "encode_all", None)
    found = embed_words(Candidates(siglip, words))[rows]
    assert torch.cosine_similarity(found, expected).min() > 0.998
    assert (found @ expected.T).argmax(dim=1).tolist() == list(range(12))


@pytest.mark.parametrize(
    "call",
    [
        "pl.greedy_search(toy, train, 3, **options)",
        "pl.greedy_search(toy, train, 3, prior=prior, **options)",
        "pl.refine_prompts('{} abc', toy, train, prior, rounds=3, **options)",
    ],
)
def test_the_same_call_resumes_after_a_kill_with_the_same_result(call, tmp_path):
    path = tmp_path / "checkpoint.json"
    killed = subprocess.run([sys.executable, "-c", KILLED, call, path], cwd=ROOT / "tests/support")
    assert killed.returncode == 9

    def run(m=3000, **options):
        toy = SlowModel()
        toy.flops_per_text = 0
        train, prior = clusters(toy, m=m), pl.UniformPrior(toy)
        names = {"pl": pl, "toy": toy, "train": train, "prior": prior, "options": options}
        return eval(call, names), toy.encoded

    (whole, all_work), (resumed, less_work) = run(), run(checkpoint=path)
    assert resumed == whole and less_work < 0.8 * all_work
    saved = path.read_bytes()
    with pytest.raises(ValueError, match="Cannot resume a run with another .*fingerprint"):
        run(m=2999, checkpoint=path)
    assert run(checkpoint=path)[0] == whole and path.read_bytes() == saved
