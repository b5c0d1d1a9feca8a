import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image
from torch.nn.functional import gelu, normalize
from toys import WORDS, clusters, noise_image, reference_search, small_clip

import promptlib as pl
from promptlib.models import fast_layers
from promptlib.models.base import choose_ranking_dtype
from promptlib.models.table import SIGLIP, SIGLIP2

# open_clip's docs/openclip_results.csv, for ensembles of templates
PUBLISHED_ACCURACY = {"cifar10": 0.9234, "cifar100": 0.7223}


def plain_vectors(folder, texts, pixels, **padding):
    network = hf.AutoModel.from_pretrained(folder).requires_grad_(False)
    tokens = hf.AutoTokenizer.from_pretrained(folder)(texts, return_tensors="pt", **padding)
    outputs = [
        network.get_text_features(input_ids=tokens["input_ids"]),
        network.get_image_features(pixel_values=pixels),
    ]
    return [normalize(output.pooler_output) for output in outputs]


def test_siglip_is_the_default_and_equals_plain_transformers(siglip):
    texts, images = ["a photo of a cat", "Crème brûlée, 2 spoons!"], [noise_image(0, (3, 40))]
    resized = np.array(images[0].resize((224, 224), Image.Resampling.BICUBIC))
    pixels = torch.from_numpy(resized).permute(2, 0, 1)[None] / 127.5 - 1
    expected = plain_vectors(SIGLIP.download(), texts, pixels, padding="max_length", max_length=64)
    torch.testing.assert_close([siglip.encode_text(texts), siglip.encode_images(images)], expected)
    assert siglip.name == "siglip-b16" and SIGLIP.commit in siglip.revision


def test_siglip2_equals_plain_transformers_on_lower_case_text(siglip2):
    texts, images = ["A photo of a Cat", "Crème brûlée, 2 spoons!"], [noise_image(0, (3, 40))]
    resized = np.array(images[0].resize((224, 224), Image.Resampling.BILINEAR))
    pixels = torch.from_numpy(resized).permute(2, 0, 1)[None] / 127.5 - 1
    lower = [text.lower() for text in texts]
    expected = plain_vectors(SIGLIP2.download(), lower, pixels, padding="max_length", max_length=64)
    found = [siglip2.encode_text(texts), siglip2.encode_images(images)]
    torch.testing.assert_close(found, expected)
    assert siglip2.revision == f"transformers google/siglip2-base-patch16-224@{SIGLIP2.commit}"


def test_bicubic_siglip2_differs_only_in_its_filter_and_says_so_in_its_revision(bicubic, siglip2):
    texts, image = ["a photo of a cat"], noise_image(0, (32, 32))
    processor = hf.AutoImageProcessor.from_pretrained(SIGLIP2.download(), backend="pil")
    pixels = processor(image, resample=Image.Resampling.BICUBIC, return_tensors="pt").pixel_values
    expected = plain_vectors(SIGLIP2.download(), texts, pixels, padding="max_length", max_length=64)
    found = [bicubic.encode_text(texts), bicubic.encode_images([image])]
    torch.testing.assert_close(found, expected)
    assert not torch.allclose(found[1], siglip2.encode_images([image]), atol=1e-3)
    assert bicubic.revision == f"{siglip2.revision} bicubic"


def test_siglip2_offers_only_english_words_that_are_one_token_after_a_space(tiny_folders):
    words = set(pl.load_model(f"transformers:{tiny_folders['siglip2']}").words())
    assert {"cat", "photo", "object"} < words
    assert not words & {
        "red",
        "aab",
        "obj",
        "of",
    }  # a token only with no space, no words, too short


def test_ranking_is_close_to_float32_and_leaves_it_alone(siglip):
    texts = ["a photo of a cat", "a photo of a dog"]
    exact, ranked = siglip.encode_text(texts), siglip.rank_text(texts)
    assert ranked.dtype == torch.float32 and (exact * ranked).sum(1).min() > 0.999
    assert torch.equal(ranked, exact) == (siglip.ranking_dtype == torch.float32)
    assert torch.equal(siglip.encode_text(texts), exact)


@pytest.mark.parametrize(
    ("device", "slow", "native", "expected"),
    [
        ("cuda", False, False, torch.float16),
        ("cpu", True, True, torch.bfloat16),
        ("cpu", False, True, torch.float32),
        ("cpu", True, False, torch.float32),
        ("mps", True, True, torch.float32),
    ],
)
def test_half_precision_is_used_only_where_it_pays(device, slow, native, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert choose_ranking_dtype(torch.device(device), slow) == expected


@pytest.mark.parametrize("dataset", PUBLISHED_ACCURACY)
def test_siglips_zero_shot_accuracy_is_the_published_one(siglip, dataset, empty_cache):
    _, test = pl.load_features(dataset, siglip)
    accuracy = 1 - pl.error_rate("a photo of a {}", siglip, test)
    assert len(test) == 10_000 and abs(accuracy - PUBLISHED_ACCURACY[dataset]) <= 0.02


def test_siglip_reads_63_tokens_and_no_end_marker(siglip):
    assert siglip.encode_text(["cat " * 63]).shape == (1, 768)
    with pytest.raises(ValueError, match="64 tokens long and the encoder reads 63"):
        siglip.encode_text(["cat " * 64])
    with pytest.raises(ValueError, match="special"):
        siglip.encode_text(["a </s> b"])


def test_dropped_characters_and_equal_tokens_are_warned_of(siglip):
    sample = clusters(siglip, m=9, names=("c++", "c", "t-shirt 🐈"))
    with pytest.warns(UserWarning) as caught:
        pl.error_rate("{}", siglip, sample)
    dropped, alike = (str(warning.message) for warning in caught)
    assert str({"c++": ["+"], "t-shirt 🐈": ["-"]}) in dropped
    assert "['c++', 'c'] encode alike" in alike


@pytest.mark.parametrize("kind", ["clip", "siglip", "siglip2"])
def test_a_model_from_a_folder_equals_plain_transformers(tiny_folders, kind):
    folder, texts = tiny_folders[kind], ["cat", "a dog xyzzy abc"]
    model, images = pl.load_model(f"transformers:{folder}"), [noise_image(0, (40, 50))]
    pixels = hf.AutoImageProcessor.from_pretrained(folder, backend="pil")(images)["pixel_values"]
    expected = plain_vectors(
        folder, texts, torch.tensor(np.stack(pixels)), padding="max_length", max_length=24
    )
    found = [model.encode_text(texts).cpu(), model.encode_images(images).cpu()]
    torch.testing.assert_close(found, expected)
    assert kind == "siglip2" or set(WORDS) < set(model.words())


@pytest.mark.parametrize("kind", ["clip", "siglip", "siglip2"])
def test_it_searches_exactly_and_verify_rebuilds_it(tiny_folders, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(tiny_folders[kind], tmp_path / "models" / "a+b")
    model, words = pl.load_model(f"transformers:{folder}"), [*WORDS[:8], "xyzzy"]
    train = clusters(model, noise=0.05)
    run = pl.greedy_search(model, train, 2, vocabulary=words, progress=False)
    assert run.prompts == reference_search(model, train, words, 2, 0)
    cert = pl.certify(run.prompts, model, train, pl.UniformPrior(words))
    cert.save(tmp_path / "cert.json")
    assert pl.verify(tmp_path / "cert.json", train) == cert
    assert model.name == "transformers:models/a+b"
    assert tmp_path.name not in (tmp_path / "cert.json").read_text("utf-8")

    settings = json.loads((folder / "preprocessor_config.json").read_text())
    (folder / "preprocessor_config.json").write_text(json.dumps(settings | {"resample": 0}))
    with pytest.raises(pl.VerificationError, match="model.revision"):
        pl.verify(tmp_path / "cert.json", train)


def test_a_folder_elsewhere_is_named_by_its_last_part(tiny_folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tiny_folders["clip"]
    for source, weights, name in [
        (folder, None, "clip"),
        (f"../{folder.parent.name}/clip", None, "clip"),
        (folder, folder, "clip"),
        ("some/clip@abc", folder, "some/clip@abc"),
    ]:
        model = pl.load_model(f"transformers:{source}", weights=weights)
        assert model.name == f"transformers:{name}" and "/" not in model.revision


def test_a_hub_name_records_the_commit_of_its_branch(tiny_folders, tmp_path, monkeypatch):
    commit = "c" * 40  # a real branch may move, so the hub is a mock
    snapshot = shutil.copytree(tiny_folders["clip"], tmp_path / commit)
    monkeypatch.setattr("promptlib._hub.snapshot_download", lambda *_, **__: str(snapshot))
    model = pl.load_model("transformers:some/clip")
    assert model.name == f"transformers:some/clip@{commit}" and commit in model.revision


def test_the_pinned_commit_by_its_hub_name_shares_the_bundle(siglip):
    pinned = pl.load_model(f"transformers:{SIGLIP.repository}@{SIGLIP.commit}")
    assert pinned.revision == siglip.revision
    assert len(pl.load_features("cifar10", pinned, n_train=5, n_test=1)[0]) == 5


def test_other_folders_are_refused(tiny_language_model, tiny_folders, tmp_path):
    with pytest.raises(pl.ModelUnavailable, match="llama, and not a CLIP or a SigLIP"):
        pl.load_model(f"transformers:{tiny_language_model}")
    with pytest.raises(pl.ModelUnavailable, match="differ"):
        pl.load_model("siglip-b16", weights=tiny_folders["siglip"])
    hf.Siglip2Config().save_pretrained(tmp_path / "flexible")
    with pytest.raises(pl.ModelUnavailable, match="NaFlex.*siglip2-b16"):
        pl.load_model(f"transformers:{tmp_path / 'flexible'}")
    shutil.copytree(tiny_folders["clip"], tmp_path / "m", ignore=shutil.ignore_patterns("tok*"))
    with pytest.raises(pl.ModelUnavailable, match="tokenizer"):
        pl.load_model(f"transformers:{tmp_path / 'm'}")


def test_the_faster_gelu_is_torchs():
    x = torch.cat([torch.linspace(-12, 12, 1001), torch.tensor([-1e20, 1e20])])
    torch.testing.assert_close(fast_layers.TanhGelu()(x), gelu(x, approximate="tanh"))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN")
@pytest.mark.parametrize("kind", ["clip", "siglip"])
def test_onednn_is_optional_and_gives_the_same_vectors(tiny_folders, kind, monkeypatch):
    def vectors(uses_onednn):
        model = pl.load_model(f"transformers:{tiny_folders[kind]}", device="cpu")
        assert (fast_layers.OneDnnLinear in map(type, model.network.modules())) == uses_onednn
        texts = model.encode_text(["a", "cat"])
        model.ranking_dtype = choose_ranking_dtype(model.device, slow=True)
        torch.testing.assert_close(model.rank_text(["a", "cat"]), texts, atol=0.02, rtol=0)
        return texts, model.encode_images([noise_image(0)] * 2), small_clip().encode_text(["a cat"])

    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    expected = vectors(uses_onednn=True)
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace())
    torch.testing.assert_close(vectors(uses_onednn=False), expected)
