"""`make searches`, which redoes the searches for the best certificates."""

import os
import shlex
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import papermill
import pytest
from promptbook import siglip2
from promptbook.records import BOOK_RUNS, best_file

import promptlib as pl

ROOT = Path(__file__).parents[2]


def planned_searches(*arguments):
    """The (data set, model) of each search that make would run. None is the notebook's default."""
    command = ["make", "--dry-run", *arguments]
    env = {"PATH": os.environ["PATH"]}  # without the variables of a make that runs these tests
    plan = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=True)
    lines = (shlex.split(line) for line in plan.stdout.splitlines() if "searches.ipynb" in line)
    values = (dict(pairwise(words)) for words in lines)
    return {(after["dataset"], after.get("model_name")) for after in values}


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_reproducing_the_results_chapter_searches_for_every_best_certificate():
    best = map(pl.Certificate.load, (BOOK_RUNS / "best").rglob("*.json"))
    planned = planned_searches("reproduce", "CHAPTERS=book/17*.ipynb")
    assert {(dataset, model or "siglip-b16") for dataset, model in planned} == {
        (cert.data["dataset"], cert.model["name"]) for cert in best
    }
    assert not planned_searches("reproduce", "CHAPTERS=book/08*.ipynb")


@pytest.mark.parametrize("model_name", ["siglip-b16", siglip2.NAME])
def test_the_recorded_searches_lead_to_the_best_certificate(tmp_path, monkeypatch, model_name):
    best = pl.Certificate.load(best_file("cifar10", model_name))
    shutil.copytree(BOOK_RUNS / model_name, tmp_path / model_name)
    monkeypatch.setenv("PROMPTLIB_RUNS", str(tmp_path))
    parameters = {"dataset": "cifar10", "model_name": model_name}
    source = ROOT / "book" / "experiments" / "searches.ipynb"
    ran = papermill.execute_notebook(source, None, parameters, cwd=tmp_path, progress_bar=False)
    printed = "".join(o.text for o in ran.cells[-1].outputs if o.get("name") == "stdout")
    assert min(line.split()[-1] for line in printed.splitlines()) == pl.round_up(best.bound)
    written = pl.Certificate.load(tmp_path / "best" / model_name / "cifar10.json")
    assert written.prompts == best.prompts and written.bound == pytest.approx(best.bound)
