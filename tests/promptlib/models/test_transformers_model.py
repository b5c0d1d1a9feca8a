import json
import shutil

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image
from torch.nn.functional import gelu, normalize
from toys import WORDS, clusters, noise_image, reference_search

import promptlib as pl
from promptlib.models import fast_layers
from promptlib.models.table import SIGLIP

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


@pytest.mark.parametrize("kind", ["clip", "siglip"])
def test_a_model_from_a_folder_equals_plain_transformers(tiny_folders, kind):
    folder, texts = tiny_folders[kind], ["cat", "a dog xyzzy abc"]
    model, images = pl.load_model(f"transformers:{folder}"), [noise_image(0, (40, 50))]
    pixels = hf.AutoImageProcessor.from_pretrained(folder, backend="pil")(images)["pixel_values"]
    expected = plain_vectors(
        folder, texts, torch.tensor(np.stack(pixels)), padding="max_length", max_length=24
    )
    found = [model.encode_text(texts).cpu(), model.encode_images(images).cpu()]
    torch.testing.assert_close(found, expected)
    assert set(WORDS) < set(model.words())


@pytest.mark.parametrize("kind", ["clip", "siglip"])
def test_it_searches_exactly_and_verify_rebuilds_it(tiny_folders, kind, tmp_path):
    folder = shutil.copytree(tiny_folders[kind], tmp_path / "model")
    model, words = pl.load_model(f"transformers:{folder}"), [*WORDS[:8], "xyzzy"]
    train = clusters(model, noise=0.05)
    run = pl.greedy_search(model, train, 2, vocabulary=words, progress=False)
    assert run.prompts == reference_search(model, train, words, 2, 0)
    cert = pl.certify(run.prompts, model, train, pl.UniformPrior(words))
    cert.save(tmp_path / "cert.json")
    assert pl.verify(tmp_path / "cert.json", train) == cert

    settings = json.loads((folder / "preprocessor_config.json").read_text())
    (folder / "preprocessor_config.json").write_text(json.dumps(settings | {"resample": 0}))
    with pytest.raises(pl.VerificationError, match="model.revision"):
        pl.verify(tmp_path / "cert.json", train)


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
    shutil.copytree(tiny_folders["clip"], tmp_path / "m", ignore=shutil.ignore_patterns("tok*"))
    with pytest.raises(pl.ModelUnavailable, match="tokenizer"):
        pl.load_model(f"transformers:{tmp_path / 'm'}")


def test_the_faster_gelu_is_torchs():
    x = torch.cat([torch.linspace(-12, 12, 1001), torch.tensor([-1e20, 1e20])])
    torch.testing.assert_close(fast_layers.TanhGelu()(x), gelu(x, approximate="tanh"))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN")
@pytest.mark.parametrize("kind", ["clip", "siglip"])
def test_the_layers_for_avx512_give_the_same_vectors(tiny_folders, kind, monkeypatch):
    vectors = []
    for capability in "AVX2", "AVX512":
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda c=capability: c)
        model = pl.load_model(f"transformers:{tiny_folders[kind]}", device="cpu")
        vectors.append([model.encode_text(["a", "cat"]), model.encode_images([noise_image(0)] * 2)])
    assert fast_layers.OneDnnLinear in map(type, model.network.modules())
    torch.testing.assert_close(*vectors)
