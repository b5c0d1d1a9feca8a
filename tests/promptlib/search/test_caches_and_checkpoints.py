import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from toys import ROOT, WORDS, ToyModel, clusters, count_errors

import promptlib as pl
from promptlib.search.candidates import Candidates
from promptlib.search.screen import embed_words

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
    assert vectors[0].equal(vectors[1]) and [again.encoded, other.encoded] == [2, len(WORDS)]
    assert embed_words(Candidates(again, WORDS[::-1])).equal(vectors[0].flip(0))


def test_a_slow_encoder_does_few_texts_per_step_and_none_twice(sample):
    first, again = SlowModel(), SlowModel()
    runs = [pl.greedy_search(model, sample, 2, progress=False) for model in (first, again)]
    assert runs[0] == runs[1]
    assert first.encoded <= len(WORDS) + 6 * (16 + 48 + 1) + 3 + 2  # with the winners and the start
    assert again.encoded == 2  # one for each cache, to see that this model filled it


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
    assert models[0].encoded > len(WORDS) and models[2].encoded == 1


@pytest.mark.parametrize("name", ["siglip-b16", "siglip2-b16", "siglip2-b16-bicubic"])
def test_the_bundled_words_are_what_a_model_encodes(name, monkeypatch):
    siglip = pl.load_model(name, device="cpu")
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


class Edited(SlowModel):
    """Another model under the same revision."""

    def encode_text(self, texts):
        return super().encode_text(texts).roll(1, dims=1)


def test_an_edited_model_gets_none_of_the_old_vectors(sample, empty_cache):
    pl.greedy_search(SlowModel(), sample, 1, progress=False)
    found = pl.greedy_search(Edited(), sample, 1, progress=False)
    assert (
        pl.error_rate("{}", Edited(), sample) == count_errors(Edited(), sample, found.start) / 300
    )
    shutil.rmtree(empty_cache)
    assert found == pl.greedy_search(Edited(), sample, 1, progress=False)


def offering(words):
    return lambda prompt, name: words


def test_a_checkpoint_serves_no_other_search(toy, sample, tmp_path):
    path, prior = tmp_path / "run.json", pl.UniformPrior(toy)
    noisy = sample.vectors + 0.3 * sample.vectors.roll(1, dims=0)
    same = {"model": toy, "data": sample, "length": 2, "vocabulary": WORDS[:9], "progress": False}
    for first, second in [
        ({}, {"seed": 1}),
        ({}, {"start": "a {}"}),
        ({}, {"screen": False}),
        ({}, {"vocabulary": WORDS[8::-1]}),
        ({}, {"prior": prior}),
        ({"prior": prior}, {"prior": prior, "delta": 0.1}),
        ({"prior": prior}, {"prior": prior, "reference": "{}"}),
        ({}, {"data": sample[::-1]}),
        ({}, {"data": pl.Features(noisy, sample.labels, sample.class_names, ids=sample.ids)}),
        ({}, {"model": Edited()}),
        ({"vocabulary": offering(WORDS[:9])}, {"vocabulary": offering(WORDS[9:18])}),
    ]:
        path.unlink(missing_ok=True)
        pl.greedy_search(**same | first | {"length": 1}, checkpoint=path)
        saved = path.read_bytes()
        with pytest.raises(ValueError, match="Cannot resume a run with another"):
            pl.greedy_search(**same | second, checkpoint=path)
        with pytest.raises(ValueError, match="Cannot resume a run with another"):
            pl.refine_prompts("{}", toy, sample, prior, checkpoint=path)
        assert path.read_bytes() == saved
        assert pl.greedy_search(**same | first, checkpoint=path) == pl.greedy_search(**same | first)


def test_a_search_stops_before_it_overwrites_one_that_started_beside_it(toy, sample, tmp_path):
    path = tmp_path / "run.json"

    def words(prompt, name):
        if not path.exists():
            pl.greedy_search(toy, sample, 1, 5, vocabulary=WORDS[:3], checkpoint=path)
        return WORDS[:3]

    with pytest.raises(ValueError, match="checkpoint of its own"):
        pl.greedy_search(toy, sample, 1, vocabulary=words, checkpoint=path)
    assert pl.SearchRun.load(path).settings["seed"] == 5
