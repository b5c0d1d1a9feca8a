"""Models against a failing hub on a loopback port, and models from a folder."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants, hf_hub_download
from toys import noise_image

import promptlib as pl
from promptlib._hub import download
from promptlib.models import MODELS
from promptlib.models.table import MINILM, RESNET, SIGLIP
from promptlib.priors.language_model import SMOLLM

CACHED = """
import sys
from PIL import Image
import promptlib as pl

for name in "resnet50", "siglip-b16":
    pl.load_model(name).encode_images([Image.new("RGB", (9, 9))])
pl.LanguageModelPrior().nats({"cat": "a cat"})
pl.load_model(sys.argv[1])
"""
MISSING = """
import json, os, pathlib, sys
from PIL import Image
import promptlib as pl

def outcome(load):
    try:
        load()
    except pl.ModelUnavailable as error:
        return str(error)
    return "loaded"

def embed():
    pl.load_model("resnet50").encode_images([Image.new("RGB", (9, 9))])

found = [outcome(lambda: pl.load_model("clip-vit-b32")), outcome(pl.LanguageModelPrior)]
found += [outcome(pl.load_model), outcome(embed)]
cache = pathlib.Path(os.environ["HF_HUB_CACHE"])
for cached in map(pathlib.Path, sys.argv[1:]):
    (cache / cached.name).symlink_to(cached)
    found.append(outcome(embed))
print(json.dumps(found))
"""


def copy_of(pinned, root):
    folder = root / Path(pinned.repository).name
    folder.mkdir(parents=True)
    for name in pinned.files:
        (folder / name).symlink_to(pinned.download() / name)
    return folder


def against_a_hub(status, cache, *command):
    """What a script prints, and the requests that it sent to a hub that always answers `status`."""
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_response(status)
            self.end_headers()

        do_GET = do_HEAD

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            k: v
            for k, v in os.environ.items()
            if not (k.startswith(("HF_", "HUGGINGFACE_")) or k.lower().endswith("_proxy"))
        }
        env |= {"HF_HUB_CACHE": str(cache), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        command = [sys.executable, "-c", *command]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
        server.shutdown()
    assert done.returncode == 0, done.stderr
    return done.stdout, requests


def test_a_model_that_is_cached_at_its_commit_loads_with_no_request():
    for pinned in MINILM, RESNET, SIGLIP, SMOLLM:
        pinned.download()
    download(SIGLIP.repository, SIGLIP.commit, SIGLIP.files)
    name = f"transformers:{SIGLIP.repository}@{SIGLIP.commit}"
    assert against_a_hub(503, constants.HF_HUB_CACHE, CACHED, name)[1] == []


@pytest.mark.parametrize("absent", [None, "model.safetensors", "tokenizer_config.json"])
@pytest.mark.parametrize("revision", ["main", "c" * 40])
def test_the_hub_is_asked_about_a_branch_or_a_partly_cached_commit(
    absent, revision, tmp_path, monkeypatch
):
    folder, requests = tmp_path / ("c" * 40), []
    folder.mkdir()
    for name in {"config.json", "model.safetensors", "tokenizer_config.json"} - {absent}:
        (folder / name).touch()

    def snapshot_download(*_, local_files_only=False, **__):
        requests.append(not local_files_only)
        return str(folder)

    monkeypatch.setattr("promptlib._hub.snapshot_download", snapshot_download)
    assert download("some/model", revision, ("tokenizer_config.json",)) == folder
    assert any(requests) == (absent is not None or revision == "main")


def test_behind_a_captive_portal_a_missing_model_is_named_and_a_cached_one_loads(tmp_path):
    cached = [pinned.download().parents[1] for pinned in (MINILM, RESNET)]
    printed, requests = against_a_hub(200, tmp_path, MISSING, *cached)
    clip, prior, siglip, text, image, whole = json.loads(printed)
    for message, name, how in [
        (clip, "clip-vit-b32", "weights="),
        (prior, SMOLLM.repository, "LanguageModelPrior(FOLDER)"),
        (siglip, "siglip-b16", f"hf download {SIGLIP.repository}"),
        (text, f"{MINILM.repository}, the text encoder of resnet50", 'weights="models"'),
        (image, "the image encoder of resnet50", "hf download timm/resnet50.a1_in1k"),
    ]:
        assert name in message and how in message
    assert requests and whole == "loaded"


@pytest.mark.parametrize("name", ["resnet50", "vit-b16"])
def test_a_bridged_model_from_a_folder_is_the_same_model(name, tmp_path, monkeypatch):
    by_name, images = pl.load_model(name, device="cpu"), [noise_image(0)]
    vectors = by_name.encode_images(images)
    train, _ = pl.load_features("cifar10", by_name, n_train=100, n_test=1)
    cert = pl.certify("{}", by_name, train, pl.UniformPrior(by_name))
    cert.save(tmp_path / "cert.json")
    for pinned in MINILM, MODELS[name].source.classifier:
        copy_of(pinned, tmp_path / "my models")

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    copied = pl.load_model(name, weights=tmp_path / "my models", device="cpu")
    assert torch.equal(copied.encode_images(images), vectors)
    assert pl.verify(tmp_path / "cert.json", model=copied) == cert


def test_other_files_never_pass_under_a_bridged_models_revision(tmp_path):
    with pytest.raises(pl.ModelUnavailable, match="all-MiniLM-L6-v2 are missing"):
        pl.load_model("resnet50", weights=tmp_path)
    config = copy_of(MINILM, tmp_path) / "config.json"
    edited = config.read_text("utf-8").replace('"gelu"', '"relu"')
    config.unlink()
    config.write_text(edited)
    with pytest.raises(pl.ModelUnavailable, match="differ"):
        pl.load_model("resnet50", weights=tmp_path)


def test_a_copy_of_the_default_language_model_keeps_its_name(smollm, tmp_path):
    copied = pl.LanguageModelPrior(copy_of(SMOLLM, tmp_path), device="cpu")
    assert copied.settings() == smollm.settings()
    assert copied.prompt_nats("a café", "") == smollm.prompt_nats("a café", "")


def test_a_copy_of_siglip_keeps_its_revision_unless_a_file_overrides_it(siglip, tmp_path):
    folder = copy_of(SIGLIP, tmp_path)
    token_map = hf_hub_download(
        SIGLIP.repository, "special_tokens_map.json", revision=SIGLIP.commit
    )
    (folder / "special_tokens_map.json").symlink_to(token_map)
    assert pl.load_model("siglip-b16", weights=folder).revision == siglip.revision
    (folder / "added_tokens.json").write_text('{"cat": 32000}')
    assert not SIGLIP.is_copied_in(folder)
