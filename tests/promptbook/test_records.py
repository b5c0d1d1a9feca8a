import json

import pytest
from promptbook import records
from toys import WORDS

import promptlib as pl


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PROMPTLIB_RUNS", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(("word", "survives"), [("harmless", True), ("damn", False)])
def test_a_record_is_used_until_it_holds_a_blocked_word(toy, sample, folder, word, survives):
    words = [*toy.words(), "damn"]
    toy.words = lambda: words

    def search():
        return records.recorded_search("s", toy, sample, length=1).prompts

    def refine():
        return records.recorded_refinement("r", toy, sample, "{}", pl.UniformPrior(WORDS), rounds=1)

    for name, make in ("s", search), ("r", refine):
        first = make()
        [path] = folder.glob(f"*/{name}-*.json")
        record = json.loads(path.read_text())
        record["prompts"]["cat"] = f"cat {word}"
        for step in record.get("history", []):
            step |= {"word": word, "prompt": f"{step['class_name']} {word}"}
        path.write_text(json.dumps(record))
        assert make()["cat"] == (f"cat {word}" if survives else first["cat"])


def test_a_search_is_recorded_once_for_each_sample_and_setting(toy, sample, folder, monkeypatch):
    run = records.recorded_search("x", toy, sample, length=1, vocabulary=WORDS[:9])
    monkeypatch.setattr(pl, "greedy_search", lambda *_, **__: 1 / 0)
    assert records.recorded_search("x", toy, sample, length=1, vocabulary=WORDS[:9]) == run
    for train, words in (sample[:99], WORDS[:9]), (sample, WORDS[:8]):
        with pytest.raises(ZeroDivisionError):
            records.recorded_search("x", toy, train, length=1, vocabulary=words)


@pytest.mark.parametrize("kind", ["search", "refinement"])
def test_a_search_that_is_cut_short_resumes_and_leaves_only_its_record(
    toy, sample, folder, monkeypatch, kind
):
    encode, calls = toy.encode_text, []

    def search(name, stop_at=None):
        def encode_text(texts):
            calls.append(texts)
            if len(calls) == stop_at:
                raise SystemExit  # no search catches this
            return encode(texts)

        calls.clear()
        monkeypatch.setattr(toy, "encode_text", encode_text)
        if kind == "search":
            found = records.recorded_search(name, toy, sample, length=4, screen=False).prompts
        else:
            prior = pl.UniformPrior(WORDS)
            found = records.recorded_refinement(name, toy, sample, "{}", prior, rounds=4)
        return found, sum(map(len, calls))

    search("warm")  # fills the caches, so that only a checkpoint can save work below
    whole, all_texts = search("whole")
    with pytest.raises(SystemExit):
        search("cut", stop_at=len(calls) * 3 // 4)
    assert not list(folder.glob("*/cut-*.json"))
    resumed, texts = search("cut")
    assert resumed == whole and texts < all_texts * 2 / 3  # the set-up is done again
    assert [path.suffix for path in folder.glob("*/cut-*")] == [".json"]


def test_a_fit_is_recorded_once_for_each_sample_and_setting(toy, sample, folder):
    calls = []

    def fit(train, scale):
        calls.append((len(train), scale))
        return [scale / len(train)]

    for m, scale in (99, 1), (99, 1), (98, 1), (99, 2), (98, 1):
        assert records.recorded_fit("f", toy, sample[:m], fit, scale=scale) == [scale / m]
    assert calls == [(99, 1), (98, 1), (99, 2)]


def test_a_new_record_goes_to_its_models_folder_in_the_cache(toy, sample, empty_cache, monkeypatch):
    monkeypatch.delenv("PROMPTLIB_RUNS", raising=False)
    toy.name = "hf-hub:someone/../a+b"
    records.recorded_search("x", toy, sample, length=1, vocabulary=WORDS[:9])
    [path] = empty_cache.rglob("x-*.json")
    assert path.parent == empty_cache / "runs" / "hf-hub_someone____a+b"


def test_a_best_certificate_is_saved_only_to_a_chosen_folder(folder, monkeypatch):
    books = records.BOOK_RUNS / "best" / "eurosat.json"
    assert records.best_file("eurosat") == books
    monkeypatch.delenv("PROMPTLIB_RUNS")
    monkeypatch.setattr(records, "BOOK_RUNS", folder / "book")
    records.record_best("eurosat", pl.Certificate.load(books))
    assert not list(folder.rglob("*.json"))


def test_only_its_own_model_replaces_the_lowest_certificate(toy, sample, folder):
    books = records.BOOK_RUNS / "best" / "eurosat.json"
    records.record_best("eurosat", pl.certify("{}", toy, sample, pl.UniformPrior(WORDS)))
    assert records.best_file("eurosat", toy.name) == folder / "best" / toy.name / "eurosat.json"
    assert records.best_file("eurosat") == books
    records.record_best("eurosat", pl.Certificate.load(books))
    assert records.best_file("eurosat") == folder / "best" / "eurosat.json"
    assert records.best_file("cifar10") == books.with_stem("cifar10")


@pytest.mark.parametrize(
    ("dataset", "m"), [("cifar10", 50_000), ("cifar100", 49_986), ("eurosat", 21_600)]
)
def test_the_best_certificates_verify(dataset, m, siglip):
    best = pl.verify(records.best_file(dataset, siglip.name), model=siglip)
    assert (best.data["dataset"], best.model["name"], best.m) == (dataset, "siglip-b16", m)


@pytest.mark.parametrize("dataset", ["cifar10", "cifar100", "eurosat"])
def test_the_lowest_certificate_is_the_lowest_of_the_models(dataset):
    by_model = (records.BOOK_RUNS / "best").glob(f"*/{dataset}.json")
    lowest = min(by_model, key=lambda path: pl.Certificate.load(path).bound)
    assert records.best_file(dataset).read_bytes() == lowest.read_bytes()
