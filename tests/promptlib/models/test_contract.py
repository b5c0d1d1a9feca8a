"""What every model in the table must do."""

import open_clip
import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from PIL import Image
from skimage import data

import promptlib as pl
from promptlib.models import MODELS
from promptlib.search.candidates import Candidates

WORDS = ["cat", "antidisestablishment", "café", "x-ray", "dog"]


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    if isinstance(source := MODELS[request.param].source, str):
        repository = open_clip.get_pretrained_cfg(*source.split("/"))["hf_hub"].strip("/")
        files = "open_clip_model.safetensors", "open_clip_pytorch_model.bin"
        if not any(isinstance(try_to_load_from_cache(repository, file), str) for file in files):
            pytest.skip(f"pl.load_model({request.param!r}) would download CLIP's weights")
    model = pl.load_model(request.param, device="cpu")
    assert model.name == request.param
    return model


def test_its_unit_vectors_recognise_photographs(model):
    images = model.encode_images([Image.fromarray(p()) for p in (data.chelsea, data.coffee)])
    texts = model.encode_text([f"a photo of a {x}" for x in ("cat", "cup of coffee", "truck")])
    for vectors in images, texts:
        assert vectors.dtype == torch.float32 and vectors.shape[1] == model.dim
        torch.testing.assert_close(vectors.norm(dim=1), torch.ones(len(vectors)))
    assert (images @ texts.T).argmax(1).tolist() == [0, 1]
    assert model.encode_text([]).shape == (0, model.dim)


@pytest.mark.parametrize("prompt", ["", "a photo of a", "A t-shirt, folded."])
def test_a_search_encodes_what_a_certificate_encodes(model, prompt, empty_cache):
    expected = torch.cat([model.encode_text([f"{prompt} {word}".strip()]) for word in WORDS])
    candidates = Candidates(model, WORDS)
    torch.testing.assert_close(candidates.encode(prompt, candidates.rows), expected)
    rows, vectors = map(torch.cat, zip(*candidates.encode_all(prompt), strict=True))
    torch.testing.assert_close(vectors[rows.argsort()], expected)


def test_its_words_are_single_tokens(model):
    words = model.words()
    assert words == sorted(set(words)) and len(words) > 10_000 and "cat" in words
    assert {len(tokens) for tokens in model.ending_tokens(words[::50])} == {2}


def test_it_refuses_what_it_cannot_read_whole(model):
    with pytest.raises(ValueError, match="tokens long"):
        model.encode_text(["cat " * 300])
    with pytest.raises(TypeError, match="list"):
        model.encode_text("cat")
