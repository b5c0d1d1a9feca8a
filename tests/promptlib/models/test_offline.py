"""Models with no network, against a hub on a loopback port, and models from a folder."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants, hf_hub_download
from toys import noise_image

import promptlib as pl
from promptlib import _hub
from promptlib.models.bridged import BACKBONES, TEXT_COMMIT, TEXT_ENCODER
from promptlib.priors.language_model import DEFAULT_COMMIT, DEFAULT_MODEL

COMMITS = {TEXT_ENCODER: TEXT_COMMIT, DEFAULT_MODEL: DEFAULT_COMMIT}
COMMITS |= {backbone.repository: backbone.commit for backbone in BACKBONES.values()}

OFFLINE = """
import json, os, pathlib, sys
from PIL import Image
import promptlib as pl
from promptlib import _hub

_hub.PATIENCE = 0.3
cache = pathlib.Path(os.environ["HF_HOME"], "hub")

def outcome(load):
    try:
        load()
    except pl.ModelUnavailable as error:
        return str(error)
    return "loaded"

def embed():
    pl.load_model("resnet50").encode_images([Image.new("RGB", (9, 9))])

found = [outcome(lambda: pl.load_model("clip-vit-b32")), outcome(pl.LanguageModelPrior)]
found.append(outcome(embed))
cache.mkdir(parents=True, exist_ok=True)
for cached in map(pathlib.Path, sys.argv[1:]):
    (cache / cached.name).symlink_to(cached)
    found.append(outcome(embed))
print(json.dumps(found))
"""


def copy_of(repository, root):
    folder = root / Path(repository).name
    folder.mkdir(parents=True)
    for name in _hub.PINNED[repository][0]:
        (folder / name).symlink_to(hf_hub_download(repository, name, revision=COMMITS[repository]))
    return folder


@pytest.mark.parametrize("hub", ["refuses", "never answers"])
def test_with_no_network_a_missing_model_is_named_and_a_cached_one_loads(resnet, tmp_path, hub):
    resnet.encode_images([noise_image(0)])  # fills the real cache
    repositories = TEXT_ENCODER, BACKBONES["resnet50"].repository
    cached = [Path(constants.HF_HUB_CACHE, f"models--{r.replace('/', '--')}") for r in repositories]
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if hub == "never answers":
            server.listen(100)
        env = {
            k: v
            for k, v in os.environ.items()
            if not (k.startswith(("HF_", "HUGGINGFACE_")) or k.lower().endswith("_proxy"))
        }
        env |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": "http://%s:%d" % server.getsockname()}  # noqa: UP031
        command = [sys.executable, "-c", OFFLINE, *cached]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        if hub == "never answers":  # each load asked once, and nothing waited for a file
            assert first_lines(server) == [b"HEAD / HTTP/1.1"] * 7

    clip, prior, text, image, whole = json.loads(done.stdout)
    for message, name, how in [
        (clip, "clip-vit-b32", "weights="),
        (prior, DEFAULT_MODEL, "LanguageModelPrior(FOLDER)"),
        (text, f"{TEXT_ENCODER}, the text encoder of resnet50", 'weights="models"'),
        (image, "the image encoder of resnet50", "hf download timm/resnet50.a1_in1k"),
    ]:
        assert name in message and "out of reach" in message and how in message
    assert whole == "loaded"


def first_lines(server):
    lines = []
    server.setblocking(False)
    with suppress(BlockingIOError):
        while True:
            with server.accept()[0] as connection:
                lines.append(connection.recv(1000).split(b"\r\n")[0])
    return lines


@pytest.mark.parametrize("name", BACKBONES)
def test_a_bridged_model_from_a_folder_is_the_same_model(name, tmp_path, monkeypatch):
    by_name, images = pl.load_model(name, device="cpu"), [noise_image(0)]
    vectors = by_name.encode_images(images)
    train, _ = pl.load_features("cifar10", by_name, n_train=100, n_test=1)
    cert = pl.certify("{}", by_name, train, pl.UniformPrior(by_name))
    cert.save(tmp_path / "cert.json")
    for repository in TEXT_ENCODER, BACKBONES[name].repository:
        copy_of(repository, tmp_path / "my models")

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    copied = pl.load_model(name, weights=tmp_path / "my models", device="cpu")
    assert torch.equal(copied.encode_images(images), vectors)
    assert pl.verify(tmp_path / "cert.json", model=copied) == cert


def test_other_files_never_pass_under_a_bridged_models_revision(tmp_path):
    with pytest.raises(pl.ModelUnavailable, match="all-MiniLM-L6-v2 are missing"):
        pl.load_model("resnet50", weights=tmp_path)
    config = copy_of(TEXT_ENCODER, tmp_path) / "config.json"
    edited = config.read_text("utf-8").replace('"gelu"', '"relu"')
    config.unlink()
    config.write_text(edited)
    with pytest.raises(pl.ModelUnavailable, match="differ"):
        pl.load_model("resnet50", weights=tmp_path)


def test_a_copy_of_the_default_language_model_keeps_its_name(smollm, tmp_path):
    copied = pl.LanguageModelPrior(copy_of(DEFAULT_MODEL, tmp_path), device="cpu")
    assert copied.settings() == smollm.settings()
    assert copied.prompt_nats("a café", "") == smollm.prompt_nats("a café", "")
