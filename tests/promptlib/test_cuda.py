"""A GPU must give the CPU's answers. Random weights, so that nothing needs downloading.

Every test also runs with the CPU in the GPU's place, half precision included, so none can rot.
"""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
from toys import WORDS, clusters, count_errors, noise_image, reference_search, small_clip

import promptlib as pl
from promptlib.models import MODELS, fast_layers
from promptlib.search import counting, greedy
from promptlib.search.candidates import Candidates
from promptlib.search.margins import Margins
from promptlib.search.objective import BoundObjective, Objective

pytestmark = pytest.mark.usefixtures("empty_cache")
NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_CUDA)])
def device(request, monkeypatch):
    if request.param == "cpu":
        monkeypatch.setattr(fast_layers, "OneDnnLinear", torch.nn.Linear)  # which autocast knows
        monkeypatch.setattr(counting, "half_precision", lambda _: torch.autocast("cpu", torch.half))
    return request.param


@contextmanager
def waiting_is_an_error(device):
    if device == "cuda":
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        if device == "cuda":
            torch.cuda.set_sync_debug_mode("default")


@pytest.fixture(params=["open_clip", "siglip", "clip", "resnet50", "vit-b16"])
def pair(request, device):
    """One model on the CPU and on the device."""
    if request.param == "open_clip":
        return small_clip(), small_clip(device)
    if request.param in MODELS:
        load = request.getfixturevalue("random_bridged")
        return load(request.param, "cpu"), load(request.param, device)
    name = f"transformers:{request.getfixturevalue('tiny_folders')[request.param]}"
    return pl.load_model(name, device="cpu"), pl.load_model(name, device=device)


def test_encoders_and_certificates_agree(pair, device):
    cpu, gpu = pair
    images, texts = [noise_image(0), noise_image(1)], ["cat abc", "dog"]
    assert gpu.device.type == device
    with torch.autocast(device):  # a caller's shortcuts must not reach a certificate
        found = torch.cat([gpu.encode_images(images), gpu.encode_text(texts)]).cpu()
        train, prior = clusters(cpu, m=2000), pl.UniformPrior(WORDS)
        assert pl.certify("{} abc", gpu, train, prior) == pl.certify("{} abc", cpu, train, prior)
    expected = torch.cat([cpu.encode_images(images), cpu.encode_text(texts)])
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=0)


@pytest.mark.parametrize("screen", [False, True])
@pytest.mark.parametrize("with_prior", [False, True])
def test_counting_never_waits_for_the_cpu_and_is_right(pair, device, screen, with_prior):
    cpu, gpu = pair
    train = clusters(cpu, m=5000, noise=0.1)
    margins, candidates, objective = Margins("{}", gpu, train), Candidates(gpu, WORDS), Objective()
    if with_prior:
        start = {name: name for name in train.class_names}
        objective = BoundObjective(pl.UniformPrior(WORDS), start, len(train), 0.01, "occam", 0)
    count = counting.way_to_count(torch.device("cuda"), candidates if screen else None)
    penalty = objective.penalty(candidates, "dog", "dog", margins.errors())
    # transformers' CLIP looks at its input to build a causal mask, and that is a wait.
    with waiting_is_an_error("cpu" if gpu.name.endswith("/clip") else device):
        rows, counts = count(candidates, "dog", margins.remove_class(1), penalty)
    assert len(rows) == 192
    row, errors = int(rows[counts.argmin()]), int(counts.min())
    prompts = {"cat": "cat", "dog": f"dog {WORDS[row]}", "eel": "eel"}
    assert abs(errors - count_errors(cpu, train, prompts)) <= 2  # margins within rounding of a tie


def test_half_precision_with_a_recount_picks_what_the_reference_loop_picks(device, monkeypatch):
    monkeypatch.setattr(greedy, "way_to_count", lambda *_: counting.count_all_in_half_precision)
    cpu, gpu = small_clip(), small_clip(device)
    train, words = clusters(cpu, noise=0.2), WORDS[:300]
    run = pl.greedy_search(gpu, train, 2, vocabulary=words, screen=False, progress=False)
    assert run.prompts == reference_search(cpu, train, words, 2, 0)


def test_search_with_a_prior_agrees(device):
    train, prior = clusters(small_clip(), m=3000, noise=0.2), pl.UniformPrior(WORDS)
    on_cpu, on_gpu = (
        pl.greedy_search(small_clip(place), train, 2, vocabulary=WORDS, prior=prior, progress=False)
        for place in ("cpu", device)
    )
    assert on_gpu.prompts == on_cpu.prompts != on_cpu.start


def test_language_model_nats_agree(tiny_language_model, device):
    cpu, gpu = (pl.LanguageModelPrior(tiny_language_model, device=d) for d in ("cpu", device))
    words = ["a", "ab", "bab"]
    expected = [cpu.prompt_nats(f"b {word}", "x") for word in words]
    np.testing.assert_allclose(gpu.candidate_nats("b", words, "x"), expected, atol=1e-4)
    assert gpu.nats({"x": "b a"}) == pytest.approx(expected[0], abs=1e-4)


def test_a_language_model_scores_words_without_waiting_for_the_cpu(tiny_language_model, device):
    prior, words = pl.LanguageModelPrior(tiny_language_model, device=device), ["a", "ab", "bab"]
    after, rows = prior.word_nats(words, prior.device), torch.arange(3, device=device)
    with waiting_is_an_error(device):
        nats = after("b", "x").exact(rows)
    expected = [prior.prompt_nats(f"b {word}", "x") for word in words]
    np.testing.assert_allclose(nats.cpu(), expected, atol=1e-4)
