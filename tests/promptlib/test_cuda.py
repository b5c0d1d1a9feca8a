"""A GPU must give the CPU's answers. Random weights, so that nothing needs downloading."""

import copy
import dataclasses

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from toys import (
    WORDS,
    clusters,
    count_errors,
    noise_image,
    random_clip,
    reference_search,
    small_clip,
)

import promptlib as pl
from promptlib.classifier import prompt_weights
from promptlib.models import bridged
from promptlib.search.objective import BoundObjective
from promptlib.search.scoreboard import Scoreboard
from promptlib.search.step import Stepper

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
    pytest.mark.usefixtures("empty_cache"),
]


@pytest.fixture
def random_bridged(tmp_path, monkeypatch):
    """A function of (name, device): the real architectures, with random weights."""
    import timm
    import transformers as hf

    torch.manual_seed(0)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cat", "dog", "eel", "object", *WORDS]
    vocabulary = {token: row for row, token in enumerate(tokens)}
    hf.BertTokenizer(vocab=vocabulary).save_pretrained(tmp_path / "text")
    shape = hf.BertConfig(vocab_size=len(tokens), hidden_size=384, num_hidden_layers=6)
    hf.BertModel(shape).save_pretrained(tmp_path / "text")
    hf.ViTForImageClassification(hf.ViTConfig(num_labels=1000)).save_pretrained(tmp_path / "vit")
    resnet = timm.create_model("resnet50")
    save_file({"embeddings": torch.randn(1000, 384) / 384**0.5}, tmp_path / "descriptions")
    monkeypatch.setattr(bridged, "TEXT_ENCODER", str(tmp_path / "text"))
    monkeypatch.setattr(bridged, "DESCRIPTIONS_FILE", tmp_path / "descriptions")
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: copy.deepcopy(resnet))
    vit = dataclasses.replace(bridged.BACKBONES["vit-b16"], repository=str(tmp_path / "vit"))
    monkeypatch.setitem(bridged.BACKBONES, "vit-b16", vit)
    return bridged.BridgedModel


@pytest.fixture(params=["clip", "resnet50", "vit-b16"])
def pair(request):
    """One model on the CPU and on the GPU."""
    if request.param == "clip":
        return random_clip(device="cpu"), random_clip(device="cuda")
    load = request.getfixturevalue("random_bridged")
    return load(request.param, "cpu"), load(request.param, None)


def test_encoders_and_certificates_agree(pair):
    cpu, gpu = pair
    images, texts = [noise_image(0), noise_image(1)], ["cat abc", "dog"]
    assert gpu.device.type == "cuda"
    with torch.autocast("cuda"):  # a caller's shortcuts must not reach a certificate
        found = torch.cat([gpu.encode_images(images), gpu.encode_text(texts)]).cpu()
        train, prior = clusters(cpu, m=2000), pl.UniformPrior(WORDS)
        assert pl.certify("{} abc", gpu, train, prior) == pl.certify("{} abc", cpu, train, prior)
    expected = torch.cat([cpu.encode_images(images), cpu.encode_text(texts)])
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=0)


@pytest.mark.parametrize("screen", [False, True])
@pytest.mark.parametrize("priced", [False, True])
def test_a_step_never_waits_for_the_cpu_and_counts_right(pair, screen, priced):
    cpu, gpu = pair
    train = clusters(cpu, m=5000, noise=0.1)
    board = Scoreboard(train, prompt_weights("{}", gpu, train).float().cuda())
    start = {name: name for name in train.class_names}
    objective = BoundObjective(pl.UniformPrior(WORDS), start, len(train), 0.01, "occam", 0)
    stepper = Stepper(gpu, board, WORDS, screen, objective if priced else None)
    torch.cuda.set_sync_debug_mode("error")
    try:
        rows, counts, _ = stepper.finalists(1, "dog", "dog")
    finally:
        torch.cuda.set_sync_debug_mode("default")
    row, errors = int(rows[counts.argmin()]), int(counts.min())
    prompts = {"cat": "cat", "dog": f"dog {WORDS[row]}", "eel": "eel"}
    assert abs(errors - count_errors(cpu, train, prompts)) <= 2  # margins within rounding of a tie


def test_exact_search_picks_what_the_reference_loop_picks():
    cpu, gpu = small_clip(), small_clip("cuda")
    train, words = clusters(cpu, noise=0.2), WORDS[:300]
    run = pl.greedy_search(gpu, train, 2, vocabulary=words, screen=False, progress=False)
    assert run.prompts == reference_search(cpu, train, words, 2, 0)


def test_search_with_a_prior_agrees():
    train, prior = clusters(small_clip(), m=3000, noise=0.2), pl.UniformPrior(WORDS)
    on_cpu, on_gpu = (
        pl.greedy_search(
            small_clip(device), train, 2, vocabulary=WORDS, prior=prior, progress=False
        )
        for device in ("cpu", "cuda")
    )
    assert on_gpu.prompts == on_cpu.prompts != on_cpu.start


def test_language_model_prices_agree(tiny_language_model):
    cpu, gpu = (pl.LanguageModelPrior(tiny_language_model, device=d) for d in ("cpu", "cuda"))
    words = ["a", "ab", "bab"]
    expected = [cpu.prompt_nats(f"b {word}", "x") for word in words]
    np.testing.assert_allclose(gpu.candidate_nats("b", words, "x"), expected, atol=1e-4)
    assert gpu.nats({"x": "b a"}) == pytest.approx(expected[0], abs=1e-4)


def test_a_language_model_quotes_words_without_waiting_for_the_cpu(tiny_language_model):
    prior, words = pl.LanguageModelPrior(tiny_language_model, device="cuda"), ["a", "ab", "bab"]
    quote, rows = prior.quote_words(words, prior.device), torch.arange(3, device="cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        prices = quote("b", "x").exact(rows)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    expected = [prior.prompt_nats(f"b {word}", "x") for word in words]
    np.testing.assert_allclose(prices.cpu(), expected, atol=1e-4)
