import copy

import pytest
import torch
from safetensors.torch import save_file
from toys import (
    WORDS,
    ToyModel,
    clusters,
    save_tiny_language_model,
    save_tiny_vision_language_model,
)

import promptlib as pl
from promptlib._hub import Pinned
from promptlib.models import bridged
from promptlib.models.table import MODELS, NamedModel


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PROMPTLIB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def toy():
    return ToyModel()


@pytest.fixture
def sample(toy):
    return clusters(toy)


@pytest.fixture(scope="session")
def tiny_language_model(tmp_path_factory):
    return save_tiny_language_model(tmp_path_factory.mktemp("language-model"))


@pytest.fixture(scope="session")
def resnet():
    return pl.load_model("resnet50", device="cpu")


@pytest.fixture(scope="session")
def smollm():
    return pl.LanguageModelPrior(device="cpu")


@pytest.fixture(scope="session")
def siglip():
    return pl.load_model(device="cpu")


@pytest.fixture(scope="session")
def tiny_folders(tmp_path_factory):
    """{"clip" or "siglip": the folder of a small random model of transformers}."""
    root = tmp_path_factory.mktemp("transformers")
    return {kind: save_tiny_vision_language_model(root / kind, kind) for kind in ("clip", "siglip")}


@pytest.fixture
def random_bridged(tmp_path, monkeypatch):
    """A function of (name, device): the real architectures, with fewer layers."""
    import timm
    import transformers as hf

    torch.manual_seed(0)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cat", "dog", "eel", "object", *WORDS]
    vocabulary = {token: row for row, token in enumerate(tokens)}
    hf.BertTokenizer(vocab=vocabulary).save_pretrained(tmp_path / "all-MiniLM-L6-v2")
    shape = {"hidden_size": 48, "intermediate_size": 96, "num_hidden_layers": 2}
    text = hf.BertModel(hf.BertConfig(vocab_size=len(tokens), **shape))
    text.save_pretrained(tmp_path / "all-MiniLM-L6-v2")
    vit = hf.ViTForImageClassification(hf.ViTConfig(num_labels=1000, **shape))
    vit.save_pretrained(tmp_path / "vit-base-patch16-224")
    resnet = timm.create_model("resnet10t")
    save_file({"embeddings": torch.randn(1000, 48) / 48**0.5}, tmp_path / "descriptions")
    monkeypatch.setattr(bridged, "DESCRIPTIONS_FILE", tmp_path / "descriptions")
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: copy.deepcopy(resnet))
    monkeypatch.setattr(Pinned, "is_copied_in", lambda *_: True)
    return lambda name, device: pl.load_model(name, weights=tmp_path, device=device)


@pytest.fixture
def toy_by_name(toy, monkeypatch):
    """Make "toy" a named model, as the command line needs."""
    monkeypatch.setitem(MODELS, "toy", NamedModel("A toy", lambda *_: toy, "none"))
