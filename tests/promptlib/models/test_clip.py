import json

import open_clip
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import save_file
from toys import noise_image, small_clip

import promptlib as pl
from promptlib.models import clip
from promptlib.search.candidates import Candidates

TEXTS = ["a photo of a cat", "Crème brûlée, 2 spoons!"]
WORDS = [
    "cat",
    "antidisestablishment",
    "café",
    "x-ray",
    "Dog",
    "s",
    "'s",
    "7",
    ";",
    "\u0301e",
    "🐈",
]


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


@pytest.mark.parametrize("capability", ["AVX2", "AVX512"])
@pytest.mark.parametrize("prompt", ["", "a photo of a", "R&amp", "it'", "voilÃ", "ΟΔΟΣ "])
def test_the_short_cuts_equal_open_clip_on_the_whole_string(prompt, capability, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    model, texts = small_clip(), [f"{prompt} {word}" for word in WORDS]
    expected = model.network.encode_text(open_clip.tokenize(texts), normalize=True)
    candidates = Candidates(model, WORDS)
    assert isinstance(model, clip.CausalClipModel)
    torch.testing.assert_close(model.encode_text(texts), expected)
    torch.testing.assert_close(candidates.encode(prompt, torch.arange(len(WORDS))), expected)
    rows, vectors = map(torch.cat, zip(*candidates.encode_all(prompt), strict=True))
    torch.testing.assert_close(vectors[rows.argsort()], expected)


def test_text_is_never_cut_or_misread():
    model = small_clip()
    assert model.encode_text(["cat " * 75]).shape == (1, model.dim)
    with pytest.raises(ValueError, match="tokens long"):
        model.encode_text(["cat " * 76])
    with pytest.raises(ValueError, match="past the encoder's 77 tokens"):
        Candidates(model, ["cat"]).encode("cat " * 75, torch.arange(1))
    with pytest.raises(ValueError, match="special"):
        model.encode_text(["a <end_of_text> b"])


def test_open_clip_lower_cases_for_all_its_siglips():
    names = [name for name in open_clip.list_models() if "SigLIP" in name]
    settings = [open_clip.get_model_config(name)["text_cfg"]["tokenizer_kwargs"] for name in names]
    assert {open_clip.tokenizer.get_clean_fn(s["clean"])("A Cat") for s in settings} == {"a cat"}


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
    for name, cause in (
        ("clip", "siglip2-b16, siglip2-b16-bicubic, clip-vit-b32"),
        ("ViT-B-32", "tag"),
    ):
        with pytest.raises(ValueError, match=cause):
            pl.load_model(name)


@pytest.mark.parametrize(
    "name", ["resnet50", "vit-b16", "siglip-b16+vit-b16", "transformers:a/b+clip-vit-b32"]
)
def test_a_retired_name_says_what_to_use(name):
    with pytest.raises(ValueError, match='retired. Use "siglip2-b16". CHANGELOG.md'):
        pl.load_model(name)


TINY = {
    "embed_dim": 16,
    "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16},
    "text_cfg": {"width": 32, "heads": 2, "layers": 1},
}


@pytest.fixture
def tiny_checkpoint(tmp_path, monkeypatch):
    """A folder with a checkpoint, and ViT-L-14 shrunk to fit it."""
    for name in "ViT-L-14", "ViT-L-14-quickgelu":
        monkeypatch.setitem(open_clip.factory._MODEL_CONFIGS, name, TINY)
    state = open_clip.create_model("ViT-L-14").state_dict()
    save_file(state, tmp_path / "open_clip_model.safetensors")
    return tmp_path


def mean_of(model):
    return list(model.preprocess.transforms[-1].mean)


def test_local_weights_get_the_preprocessing_of_their_tag(tiny_checkpoint):
    plain, openai, laion = (
        pl.load_model(name, weights=tiny_checkpoint)
        for name in ("ViT-L-14", "clip-vit-l14", "ViT-L-14/laion2b_s32b_b82k")
    )
    assert mean_of(laion) == [0.5] * 3
    assert mean_of(plain) == mean_of(openai) == list(open_clip.OPENAI_DATASET_MEAN)
    digest = plain.revision.split()[-1]
    assert openai.revision == f"open_clip ViT-L-14-quickgelu {digest}"
    assert laion.revision != plain.revision == f"open_clip ViT-L-14 {digest}"
    with pytest.raises(ValueError, match="with a tag from .*'openai'"):
        pl.load_model("ViT-B-32/opnai", weights=tiny_checkpoint)


def test_a_folders_own_config_is_obeyed(tiny_checkpoint):
    def load(**config):
        (tiny_checkpoint / "open_clip_config.json").write_text(json.dumps(config))
        return pl.load_model("ViT-L-14", weights=tiny_checkpoint)

    before = pl.load_model("ViT-L-14", weights=tiny_checkpoint)
    assert load(model_cfg=TINY).revision == before.revision
    shifted = load(model_cfg=TINY, preprocess_cfg={"mean": [0.1, 0.2, 0.3]})
    quick = load(model_cfg=TINY | {"quick_gelu": True})
    assert mean_of(shifted) == [0.1, 0.2, 0.3]
    assert "QuickGELU" in str(quick.network) and "QuickGELU" not in str(before.network)
    assert len({before.revision, shifted.revision, quick.revision}) == 3


@pytest.mark.parametrize(("kind", "markers"), [("clip", 2), ("siglip", 1)])
def test_a_hugging_face_tokenizer_may_have_one_marker_or_two(tiny_folders, kind, markers):
    tokenizer = open_clip.tokenizer.HFTokenizer(str(tiny_folders[kind]), context_length=12)
    network = open_clip.CLIP(**TINY | {"text_cfg": TINY["text_cfg"] | {"context_length": 12}})
    model = clip.wrap_clip(network, None, tokenizer, name="x", revision="x", device="cpu")
    fits = "cat " * (12 - markers)
    expected = network.encode_text(tokenizer([fits, "dog"]), normalize=True)
    torch.testing.assert_close(model.encode_text([fits, "dog"]), expected)
    assert {"cat", "abc"} < set(model.words())
    with pytest.raises(ValueError, match="tokens long"):
        model.encode_text([fits + "cat"])
