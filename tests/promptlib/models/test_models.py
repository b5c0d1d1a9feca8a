import numpy as np
import open_clip
import pytest
import torch
from huggingface_hub import constants, try_to_load_from_cache
from PIL import Image
from safetensors.torch import load_file, save_file
from skimage import data
from toys import noise_image

import promptlib as pl
from promptlib import _runtime
from promptlib.models import bridged, clip
from promptlib.search.candidates import Candidates

TEXTS = ["a photo of a cat", "Crème brûlée, 2 spoons!"]
WORDS = ["cat", "antidisestablishment", "café", "x-ray", "dog"]


@pytest.fixture(scope="module")
def random_checkpoint(tmp_path_factory):
    """open_clip's own ViT-B/32 with random weights, its preprocessing, and ours from its file."""
    torch.manual_seed(0)
    network, _, preprocess = open_clip.create_model_and_transforms("ViT-B-32-quickgelu")
    path = tmp_path_factory.mktemp("clip") / "open_clip_pytorch_model.bin"
    torch.save(network.state_dict(), path)
    model = pl.load_model("clip-vit-b32", weights=path.parent, device="cpu")
    path.unlink()
    return network.eval().requires_grad_(False), preprocess, model


def test_clip_gives_open_clips_own_outputs(random_checkpoint):
    network, preprocess, model = random_checkpoint
    images = [noise_image(0, (40, 30)), noise_image(1)]
    texts = network.encode_text(open_clip.tokenize(TEXTS), normalize=True)
    pictures = network.encode_image(torch.stack(list(map(preprocess, images))), normalize=True)
    torch.testing.assert_close(model.encode_text(TEXTS), texts)
    torch.testing.assert_close(model.encode_images(images), pictures)
    assert "quickgelu sha256:" in model.revision and len(model.words()) > 30_000


@pytest.mark.parametrize("prompt", ["", "a photo of a"])
def test_appending_tokens_equals_encoding_the_whole_string(random_checkpoint, resnet, prompt):
    for model in random_checkpoint[2], resnet:
        assert hasattr(model, "encoder_after")
        expected = model.encode_text([f"{prompt} {word}" for word in WORDS])
        candidates = Candidates(model, WORDS)
        torch.testing.assert_close(candidates.encode(prompt, torch.arange(5)), expected)
        rows, vectors = map(torch.cat, zip(*candidates.encode_all(prompt), strict=True))
        torch.testing.assert_close(vectors[rows.argsort()], expected)


def test_text_is_never_cut_or_misread(random_checkpoint, resnet):
    for model, fits, special in (random_checkpoint[2], 75, "<end_of_text>"), (resnet, 254, "[SEP]"):
        assert model.encode_text(["cat " * fits]).shape == (1, model.dim)
        with pytest.raises(ValueError, match="tokens long"):
            model.encode_text(["cat " * (fits + 1)])
        with pytest.raises(ValueError, match="special"):
            model.encode_text([f"a {special} b"])
        with pytest.raises(TypeError, match="list"):
            model.encode_text("cat")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("clip-vit-b16", ("ViT-B-16-quickgelu", "openai")),
        ("clip-vit-l14", ("ViT-L-14-quickgelu", "openai")),
        ("ViT-B-32/openai", ("ViT-B-32-quickgelu", "openai")),
        ("ViT-B-32/laion2b_s34b_b79k", ("ViT-B-32", "laion2b_s34b_b79k")),
    ],
)
def test_clip_names_get_the_right_activation_and_a_failed_download_is_an_error(
    name, expected, monkeypatch
):
    asked = []

    def refuse(*arguments):
        asked.append(arguments)
        raise OSError("no connection")

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(clip.open_clip, "create_model_from_pretrained", refuse)
    with pytest.raises(pl.ModelUnavailable, match=f"{name}.*weights="):
        pl.load_model(name)
    assert asked == [expected]


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_torchscript_archive_like_openais_becomes_a_state_dict(tmp_path):
    network = torch.nn.Linear(2, 3)
    network.register_buffer("context_length", torch.tensor(77))
    torch.jit.script(network).save(str(tmp_path / "ViT.pt"))
    state = torch.load(clip._as_state_dict(tmp_path / "ViT.pt", tmp_path), weights_only=True)
    assert set(state) == {"weight", "bias"} and torch.equal(state["weight"], network.weight)


def test_a_model_is_never_substituted_or_left_random(tmp_path):
    save_file({"logit_scale": torch.ones(())}, tmp_path / "part.safetensors")
    with pytest.raises(pl.ModelUnavailable, match="part.safetensors"):
        pl.load_model("clip-vit-b32", weights=tmp_path / "part.safetensors")
    (tmp_path / "part.safetensors").rename(tmp_path / "open_clip_model.safetensors")
    with pytest.raises(pl.ModelUnavailable, match="open_clip_model.safetensors a checkpoint"):
        pl.load_model("clip-vit-b32", weights=tmp_path)
    with pytest.raises(FileNotFoundError, match="absent.pt"):
        pl.load_model("clip-vit-b32", weights=tmp_path / "absent.pt")
    for name, cause in ("clip", "vit-b16, resnet50, clip-vit-b32"), ("ViT-B-32", "tag"):
        with pytest.raises(ValueError, match=cause):
            pl.load_model(name)
    with pytest.raises(ValueError, match="bridged"):
        pl.load_model("resnet50", weights="any.pt")


@pytest.mark.parametrize(("cuda", "mps", "chosen"), [(1, 1, "cuda"), (0, 1, "mps"), (0, 0, "cpu")])
def test_device_order(cuda, mps, chosen, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert _runtime.choose_device().type == chosen


def test_bridged_text_does_not_depend_on_the_order_of_sums(resnet):
    # Padding reorders the sums, as another processor would. In float32 most entries would move.
    texts = ["cat", "a photo of a dog", "a small blurry picture of a ship, seen from far above"]
    alone = torch.cat([resnet.encode_text([text]) for text in texts])
    assert alone.dtype == torch.float32
    assert torch.equal(alone, resnet.encode_text(texts))


def test_bridge_follows_its_formula(resnet):
    descriptions = load_file(bridged.DESCRIPTIONS_FILE)["embeddings"]
    afresh = resnet.embed_sentences(bridged.imagenet_descriptions()[::40])
    torch.testing.assert_close(afresh.float(), descriptions[::40])

    centred = (descriptions - descriptions.mean(dim=0)).double().numpy()
    image = noise_image(0)
    weights = np.exp(resnet.imagenet_logits([image])[0].double().numpy() / 4)
    vector = weights @ centred @ np.linalg.inv(centred.T @ centred + 10 * np.eye(384))
    np.testing.assert_allclose(
        resnet.encode_images([image])[0], vector / np.linalg.norm(vector), atol=1e-5
    )
    np.testing.assert_allclose(
        resnet.encode_text(bridged.imagenet_descriptions()[:1])[0],
        centred[0] / np.linalg.norm(centred[0]),
        atol=1e-5,
    )


def clip_is_downloaded():
    repository = open_clip.get_pretrained_cfg("ViT-B-32-quickgelu", "openai")["hf_hub"].strip("/")
    files = "open_clip_model.safetensors", "open_clip_pytorch_model.bin"
    return any(isinstance(try_to_load_from_cache(repository, file), str) for file in files)


NEEDS_CLIP = pytest.mark.skipif(
    not clip_is_downloaded(),
    reason="CLIP's weights are not in the cache. pl.load_model('clip-vit-b32') downloads them.",
)


@pytest.mark.parametrize(
    "name", ["resnet50", "vit-b16", pytest.param("clip-vit-b32", marks=NEEDS_CLIP)]
)
def test_real_weights_recognise_photographs(name):
    model = pl.load_model(name)
    images = [Image.fromarray(photo()) for photo in (data.chelsea, data.coffee)]
    texts = [f"a photo of a {thing}" for thing in ("cat", "cup of coffee", "truck", "dog")]
    assert (model.encode_images(images) @ model.encode_text(texts).T).argmax(1).tolist() == [0, 1]
