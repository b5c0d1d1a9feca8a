import json
from pathlib import Path

import pytest
from promptbook import records
from toys import WORDS

import promptlib as pl

BEST = sorted((Path(__file__).parents[2] / "book" / "runs" / "best").glob("*.json"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PROMPTLIB_RUNS", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(("word", "survives"), [("harmless", True), ("damn", False)])
def test_a_record_is_used_until_it_holds_a_blocked_word(toy, sample, folder, word, survives):
    def search():
        return records.recorded_search("s", toy, sample, length=1).prompts

    def refine():
        return records.recorded_refinement("r", toy, sample, "{}", pl.UniformPrior(WORDS), rounds=1)

    for name, make in ("s", search), ("r", refine):
        first = make()
        [path] = folder.glob(f"{name}-*.json")
        record = json.loads(path.read_text())
        record["prompts"]["cat"] = f"cat {word}"
        for step in record.get("history", []):
            step["word"] = word
        path.write_text(json.dumps(record))
        assert make()["cat"] == (f"cat {word}" if survives else first["cat"])


def test_the_best_certificates_verify():
    assert [pl.verify(path).data["dataset"] for path in BEST] == ["cifar10", "cifar100", "eurosat"]
