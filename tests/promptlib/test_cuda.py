"""A GPU must give the CPU's answers. Random weights, so that nothing needs downloading.

The searches also run with the CPU in the GPU's place, in half precision, so that they cannot rot.
"""

import numpy as np
import pytest
import torch
from toys import (
    WORDS,
    clusters,
    count_errors,
    noise_image,
    random_clip,
    reference_search,
    save_tiny_vision_language_model,
    small_clip,
    write_classes,
)

import promptlib as pl
from promptlib.features.store import quantise
from promptlib.models import fast_layers
from promptlib.search.margins import Margins
from promptlib.search.objective import Objective
from promptlib.search.proposers import AppendWord

pytestmark = pytest.mark.usefixtures("empty_cache")
NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
# The tiny language model knows only these two letters.
AB_WORDS = [f"{n:b}".translate({48: "a", 49: "b"}) for n in range(400)]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_CUDA)])
def device(request, monkeypatch):
    monkeypatch.setattr(fast_layers, "has_onednn", lambda _: False)  # it may lack float16
    return request.param


@pytest.fixture(params=["open_clip", "siglip", "clip"])
def pair(request, device, tiny_folders):
    """One model in float32 on the CPU, and on the device with half precision for ranking."""
    if request.param == "open_clip":
        cpu, other = small_clip(), small_clip(device)
    else:
        name = f"transformers:{tiny_folders[request.param]}"
        cpu, other = pl.load_model(name, device="cpu"), pl.load_model(name, device=device)
    other.ranking_dtype = torch.float16
    return cpu, other


def test_encoders_and_certificates_agree(pair, device):
    cpu, gpu = pair
    images, texts = [noise_image(0), noise_image(1)], ["cat abc", "dog"]
    train, prior = clusters(cpu, m=2000), pl.UniformPrior(WORDS)
    with torch.autocast(device):  # a caller's shortcuts must not reach a certificate
        found = torch.cat([gpu.encode_images(images), gpu.encode_text(texts)]).cpu()
        cert = pl.certify("{} abc", gpu, train, prior)
    assert cert == pl.certify("{} abc", cpu, train, prior)
    expected = torch.cat([cpu.encode_images(images), cpu.encode_text(texts)])
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=0)


@pytest.mark.parametrize("screen", [False, True])
def test_a_step_in_half_precision_reports_float32s_count(pair, screen):
    cpu, gpu = pair
    train = clusters(cpu, m=5000, noise=0.1)
    run = pl.greedy_search(gpu, train, 1, vocabulary=WORDS, screen=screen, progress=False)
    assert run.settings["ranking_precision"] == "float16"
    for number, step in enumerate(run.history, 1):  # a margin may lie within rounding of a tie
        assert abs(step.errors - count_errors(cpu, train, run.prompts_after(number))) <= 2


def test_half_precision_with_a_recount_picks_what_the_reference_loop_picks(device):
    cpu, gpu = small_clip(), small_clip(device)
    gpu.ranking_dtype = torch.float16
    train, words = clusters(cpu, noise=0.2), WORDS[:300]
    run = pl.greedy_search(gpu, train, 2, vocabulary=words, screen=False, progress=False)
    assert run.prompts == reference_search(cpu, train, words, 2, 0)


@NEEDS_CUDA
@pytest.mark.parametrize("screen", [False, True])
def test_counting_never_waits_for_the_cpu(tiny_language_model, screen):
    gpu, words = small_clip("cuda"), AB_WORDS
    prior = pl.LanguageModelPrior(tiny_language_model, device="cuda")
    proposer = AppendWord(gpu, words, Objective(5000, prior), screen)
    margins, (candidates, nats_after) = (
        Margins("{}", gpu, clusters(gpu, 5000, "ab")),
        proposer.fixed,
    )
    torch.cuda.set_sync_debug_mode("error")
    try:
        rows, *_ = proposer.count(candidates, "a", margins.remove_class(0), nats_after("a", "a"), 1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(rows) == (32 if screen else 192)


@NEEDS_CUDA
def test_search_with_a_prior_agrees():
    train, prior = clusters(small_clip(), m=3000, noise=0.2), pl.UniformPrior(WORDS)
    on_cpu, on_gpu = (
        pl.greedy_search(small_clip(place), train, 2, vocabulary=WORDS, prior=prior, progress=False)
        for place in ("cpu", "cuda")
    )
    assert on_gpu.prompts == on_cpu.prompts != on_cpu.start


def test_a_language_models_batched_nats_are_its_plain_ones(tiny_language_model, device):
    cpu, gpu = (pl.LanguageModelPrior(tiny_language_model, device=d) for d in ("cpu", device))
    words = ["a", "ab", "bab"]
    nats = gpu.word_nats(words, gpu.device)("b", "x").exact(torch.arange(3, device=device))
    np.testing.assert_allclose(nats.cpu(), [cpu.nats(f"b {word}") for word in words], atol=1e-4)


@NEEDS_CUDA
@pytest.mark.parametrize(
    "options",
    [{"smoothing": 0.0}, {"smoothing": 0.3, "beam": 2}, {"smoothing": 0.1, "reference": "{}"}],
    ids=["exact", "beam", "paired"],
)
@pytest.mark.parametrize("language", [False, True])
def test_refinement_agrees(tiny_language_model, options, language, tmp_path):
    words, train = AB_WORDS, clusters(small_clip(), 20_000, ["a", "b", "ab"], noise=0.1)

    def refine(place, dtype, **more):
        model = small_clip(place)
        model.ranking_dtype = dtype
        prior = pl.BagOfWordsPrior(words, mean_words=2, alphabetical=True)
        if language:
            prior = pl.LanguageModelPrior(tiny_language_model, device=place)
        more |= {"rounds": 2, "vocabulary": words, "progress": False}
        prompts = pl.refine_prompts("{}", model, train, prior, **options, **more)
        return prompts, *(pl.certify(h, model, train, prior).bound for h in (prompts, "{}"))

    prompts, bound, at_first = refine("cpu", torch.float32)
    assert bound < 0.7 * at_first
    assert refine("cuda", torch.float32) == (prompts, pytest.approx(bound), pytest.approx(at_first))
    in_half = refine("cuda", torch.float16)
    assert in_half[1] < bound + 0.002
    for _ in range(2):  # the same seed again, and then from the checkpoint
        assert refine("cuda", torch.float16, checkpoint=tmp_path / "search.json") == in_half


@NEEDS_CUDA
def test_fit_classifier_agrees():
    train = clusters(small_clip(), m=3000, noise=0.2)
    on_cpu, on_gpu = (
        pl.fit_classifier(small_clip(place), train, progress=False) for place in ("cpu", "cuda")
    )
    assert on_gpu.bound == pytest.approx(on_cpu.bound) and on_gpu.bound < 0.5


def test_a_cpu_verifies_from_the_images_what_the_device_certified(pair, tmp_path, monkeypatch):
    cpu, gpu = pair
    photos = write_classes(tmp_path / "photos", {"cat": 30, "dog": 30})
    train = pl.embed_folder(photos, gpu, batch_size=16, progress=False)
    cert = pl.certify("{} abc", gpu, train, pl.UniformPrior(WORDS))
    cert.save(tmp_path / "cert.json")
    monkeypatch.setenv("PROMPTLIB_CACHE", str(tmp_path / "another machine's cache"))
    found = pl.verify(tmp_path / "cert.json", photos, model=cpu, prior=pl.UniformPrior(WORDS))
    assert found.m == 60 and abs(found.errors - cert.errors) <= 1


@NEEDS_CUDA
@pytest.mark.parametrize("family", ["open_clip", "siglip"])
def test_at_full_size_few_stored_entries_differ_and_by_one_step(family, tmp_path):
    if family == "open_clip":
        cpu, gpu = (random_clip(device=place) for place in ("cpu", "cuda"))
    else:
        folder = save_tiny_vision_language_model(tmp_path / "model", family, full_size=True)
        cpu, gpu = (pl.load_model(f"transformers:{folder}", device=d) for d in ("cpu", "cuda"))
    images = [noise_image(seed, (32, 32)) for seed in range(64)]
    ours, theirs = (quantise(model.encode_images(images).cpu().numpy()) for model in (cpu, gpu))
    steps = np.abs(ours.astype(int) - theirs)
    print(f"{steps.sum()} of {steps.size:,} entries differ")
    assert steps.max() <= 1 and steps.mean() < 2e-4 and steps.shape[1] >= 512
