"""What a model of every family must do."""

import hashlib

import open_clip
import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from PIL import Image
from skimage import data
from toys import small_clip

import promptlib as pl
from promptlib.models import MODELS
from promptlib.models.clip import wrap_clip
from promptlib.search.candidates import Candidates

WORDS = ["cat", "Dog", "x-ray"]
FIXTURES = {"siglip-b16": "siglip", "siglip2-b16": "siglip2", "siglip2-b16-bicubic": "bicubic"}
FAMILIES = ["clip", "siglip", "siglip2", "open_clip", "open_clip siglip2", *MODELS]


def open_clip_siglip2(folder):
    """open_clip's SigLIP 2, shrunk, with its own tokenizer settings and a tiny vocabulary."""
    text = open_clip.get_model_config("ViT-B-16-SigLIP2")["text_cfg"]
    tokenizer = open_clip.tokenizer.HFTokenizer(str(folder), 24, **text["tokenizer_kwargs"])
    text |= {"context_length": 24, "vocab_size": 1000, "width": 32, "heads": 2, "layers": 1}
    vision = {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16}
    network = open_clip.CustomTextCLIP(16, vision, text)
    return wrap_clip(network, None, tokenizer, name="random", revision="random", device="cpu")


@pytest.fixture(scope="module")
def model(request, tiny_folders):
    name = request.param
    if name in tiny_folders:
        return pl.load_model(f"transformers:{tiny_folders[name]}", device="cpu")
    if name not in MODELS:
        return small_clip() if name == "open_clip" else open_clip_siglip2(tiny_folders["siglip2"])
    if not isinstance(source := MODELS[name].source, str):
        return request.getfixturevalue(FIXTURES[name])
    repository = open_clip.get_pretrained_cfg(*source.split("/"))["hf_hub"].strip("/")
    files = "open_clip_model.safetensors", "open_clip_pytorch_model.bin"
    if not any(isinstance(try_to_load_from_cache(repository, file), str) for file in files):
        pytest.skip(f"pl.load_model({name!r}) would download CLIP's weights")
    return pl.load_model(name, device="cpu")


@pytest.mark.parametrize("model", MODELS, indirect=True, scope="module")
def test_a_named_model_recognises_photographs(model):
    images = model.encode_images([Image.fromarray(p()) for p in (data.chelsea, data.coffee)])
    texts = model.encode_text([f"A photo of a {x}" for x in ("Cat", "Cup of coffee", "Truck")])
    assert images.dtype == torch.float32 and model.name in MODELS
    torch.testing.assert_close(images.norm(dim=1), torch.ones(2))
    assert (images @ texts.T).argmax(1).tolist() == [0, 1]


@pytest.mark.parametrize("model", FAMILIES, indirect=True, scope="module")
class TestEveryFamily:
    @pytest.mark.parametrize("prompt", ["", "A t-shirt"])
    def test_a_search_scores_what_the_encoder_reads(self, model, prompt, empty_cache):
        expected = torch.cat([model.encode_text([f"{prompt} {word}".strip()]) for word in WORDS])
        candidates = Candidates(model, WORDS)
        torch.testing.assert_close(candidates.encode(prompt, torch.arange(3)), expected)
        rows, vectors = map(torch.cat, zip(*candidates.encode_all(prompt), strict=True))
        torch.testing.assert_close(vectors[rows.argsort()], expected)

    def test_each_word_adds_one_token_of_its_own_to_a_prompt(self, model):
        words = model.words()
        assert words == sorted(set(words)) and {"cat", "dog"} < set(words)
        before = [*model.tokenizer.encode("a cat", add_special_tokens=False)]
        after = [model.tokenizer.encode(f"a cat {w}", add_special_tokens=False) for w in words]
        assert all(tokens[:-1] == before for tokens in after)
        assert len({tokens[-1] for tokens in after}) == len(words)

    def test_letter_case_changes_nothing(self, model):
        vectors = model.encode_text(["a photo of a cat", "A PHOTO of a Cat", "a photo of a dog"])
        assert vectors.dtype == torch.float32 and vectors.shape == (3, model.dim)
        torch.testing.assert_close(vectors.norm(dim=1), torch.ones(3))
        torch.testing.assert_close(vectors[0], vectors[1])
        assert not torch.allclose(vectors[0], vectors[2], atol=1e-4)

    def test_it_refuses_what_it_cannot_read_whole(self, model):
        assert model.encode_text([]).shape == (0, model.dim)
        with pytest.raises(ValueError, match="tokens long"):
            model.encode_text(["cat " * 300])
        with pytest.raises(TypeError, match="list"):
            model.encode_text("cat")


@pytest.mark.parametrize(
    ("model", "count", "digest"),
    [
        ("siglip-b16", 14_118, "9662ac154968fec1"),
        ("siglip2-b16", 14_000, "045d1089cf90d648"),
        ("open_clip", 32_875, "842328d230113c8a"),
    ],
    indirect=["model"],
    scope="module",
)
def test_the_word_lists_that_certificates_name_never_change(model, count, digest):
    words = model.words()
    assert (len(words), hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]) == (
        count,
        digest,
    )
