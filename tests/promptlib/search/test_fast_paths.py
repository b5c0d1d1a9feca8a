"""The search's short cuts: what they hold in memory, what they wait for, and what they find."""

import numpy as np
import pytest
import torch
from promptbook.benchmark.random_clip import baseline_errors
from torch.utils._python_dispatch import TorchDispatchMode
from toys import WORDS, clusters, count_errors, random_clip, small_clip

import promptlib as pl
from promptlib.classifier import prompt_weights
from promptlib.search.candidates import Candidates
from promptlib.search.objective import BoundObjective
from promptlib.search.scoreboard import Scoreboard
from promptlib.search.step import Stepper

pytestmark = pytest.mark.usefixtures("empty_cache")
META = torch.device("meta")


def board_for(model, train):
    return Scoreboard(train, prompt_weights("{}", model, train).float())


@pytest.mark.parametrize("trim", [False, True])
def test_the_benchmarks_baselines_count_what_the_plain_loop_counts(trim):
    model, words = small_clip(), ["snow", "axolotl", "x-ray"]
    train = clusters(model, noise=0.2)
    tried = [{"cat": f"cat {word}", "dog": "dog", "eel": "eel"} for word in words]
    found = baseline_errors(model, board_for(model, train), "cat", words, trim)
    assert found == [count_errors(model, train, prompts) for prompts in tried]


@pytest.mark.parametrize("quick_gelu", [False, True])
def test_clips_cache_runs_in_mixed_precision(quick_gelu):
    text = {"width": 32, "heads": 2, "layers": 2}
    vision = {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16}
    architecture = "ViT-B-32-quickgelu" if quick_gelu else "ViT-B-32"
    model = random_clip(architecture, embed_dim=16, text_cfg=text, vision_cfg=vision)
    with torch.autocast("cpu", dtype=torch.float16):
        rough = Candidates(model, ["red", "axolotl"]).encode("a cat", torch.arange(2))
    exact = model.encode_text(["a cat red", "a cat axolotl"])
    assert 0 < (rough - exact).abs().max() < 5e-3


@pytest.mark.parametrize("screen", [False, True])
def test_no_tensor_of_a_step_holds_candidates_by_examples(toy, screen):
    sizes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            sizes.append(result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    train = clusters(toy, m=40_000)
    stepper = Stepper(toy, board_for(toy, train), WORDS, screen, None)
    with Watch():
        stepper.step(0, "cat", "cat")
    assert len(train) <= max(sizes) < len(train) * len(WORDS) / 20


def without_values(thing):
    """Move every tensor to the meta device, where reading one back to Python is an error."""
    if isinstance(thing, torch.Tensor | torch.nn.Module):
        return thing.to(META)
    if isinstance(thing, torch.device):
        return META
    if isinstance(thing, list | tuple):
        return type(thing)(map(without_values, thing))
    if type(thing).__module__.startswith("promptlib"):
        vars(thing).update({name: without_values(part) for name, part in vars(thing).items()})
    return thing


@pytest.mark.parametrize("screen", [False, True])
@pytest.mark.parametrize("priced", [False, True])
def test_a_step_reads_nothing_back_from_its_device(tiny_language_model, screen, priced):
    model = small_clip()
    words = ["".join("ab"[int(bit)] for bit in f"{n:b}") for n in range(400)]
    train, objective = clusters(model, m=9000, names=("a", "b")), None
    if priced:
        parts = [pl.UniformPrior(words), pl.LanguageModelPrior(tiny_language_model, device="cpu")]
        prior = pl.MixturePrior(parts)
        objective = BoundObjective(prior, {"a": "a", "b": "b"}, len(train), 0.01, "occam", 0)
    stepper = without_values(Stepper(model, board_for(model, train), words, screen, objective))
    if priced:
        stepper.quote = prior.quote_words(words, META)
    finalists = stepper.finalists(0, "a", "a")
    assert all(field.is_meta and field.shape == finalists.rows.shape for field in finalists)
    with pytest.raises((RuntimeError, NotImplementedError), match="meta"):
        stepper.step(0, "a", "a")  # its one wait, at the end


def test_the_screen_finds_one_of_the_best_words_after_the_first_word_too(resnet):
    train, _ = pl.load_features("cifar10", resnet, n_train=10_000, n_test=1)
    words = pl.list_words("model", resnet)[::10]
    screened, exact = (
        Stepper(resnet, board_for(resnet, train), words, screen, None) for screen in (True, False)
    )
    for k, prompt in (3, "cat nearby"), (9, "truck that moves"):
        counts = np.sort(exact.finalists(k, "", prompt).errors)
        found = np.sort(screened.finalists(k, "", prompt).errors)
        assert len(found) < len(words) / 10 and found[4] <= counts[9]
        for stepper in screened, exact:
            stepper.board.enter(k, stepper.board.weights[k].clone())
