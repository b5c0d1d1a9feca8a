import pytest
from toys import (
    TinyCifarModel,
    ToyModel,
    clusters,
    save_tiny_language_model,
    save_tiny_vision_language_model,
)

import promptlib as pl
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
def tiny():
    return TinyCifarModel()


@pytest.fixture(scope="session")
def smollm():
    return pl.LanguageModelPrior(device="cpu")


@pytest.fixture(scope="session")
def siglip():
    return pl.load_model(device="cpu")


@pytest.fixture(scope="session")
def siglip2():
    return pl.load_model("siglip2-b16", device="cpu")


@pytest.fixture(scope="session")
def bicubic():
    return pl.load_model("siglip2-b16-bicubic", device="cpu")


@pytest.fixture(scope="session")
def tiny_folders(tmp_path_factory):
    """{"clip", "siglip" or "siglip2": the folder of a small random model of transformers}."""
    root = tmp_path_factory.mktemp("transformers")
    kinds = "clip", "siglip", "siglip2"
    return {kind: save_tiny_vision_language_model(root / kind, kind) for kind in kinds}


@pytest.fixture
def toy_by_name(toy, monkeypatch):
    """Make "toy" a named model, as the command line needs."""
    monkeypatch.setitem(MODELS, "toy", NamedModel("A toy", lambda *_: toy, "none"))
