"""The last chapter on a reader's folder."""

from pathlib import Path

import nbformat
import papermill
from toys import write_classes

import promptlib as pl

CHAPTER = Path(__file__).parents[2] / "book" / "13-your-own-images.ipynb"


def test_a_readers_folder_and_file_give_a_certificate_that_verifies(resnet, tmp_path, empty_cache):
    folder = write_classes(tmp_path / "mes photos", {"thé $x_1$": 3, "dog": 2})
    rows = "Class;Prompt\r\ndog;=1+1 <script> dog\r\nthé $x_1$;a cup, hot\r\n"
    (tmp_path / "mine.csv").write_bytes(rows.encode("utf-8-sig"))
    parameters = {"folder": folder.name, "prompts_file": "mine.csv", "vocabulary": ["red", "wet"]}
    rerun = tmp_path / "rerun.ipynb"
    papermill.execute_notebook(CHAPTER, rerun, parameters, cwd=tmp_path, progress_bar=False)

    results = tmp_path / "my-results"
    cert = pl.verify(results / "certificate.json", pl.embed_folder(folder, resnet), model=resnet)
    assert cert.m == 5 and cert.prompts["thé $x_1$"].startswith("a cup, hot")
    assert pl.read_prompts(results / "searched-prompts.csv") == cert.prompts
    assert '"\xa0=1+1' in (results / "searched-prompts.csv").read_text("utf-8")
    shown = "".join(
        output.get("data", {}).get(kind, "")
        for cell in nbformat.read(rerun, as_version=4).cells
        for output in cell.get("outputs", [])
        for kind in ("text/html", "text/markdown")
    )
    assert "&lt;script&gt;" in shown and "<script>" not in shown and "$x_1$" not in shown
    assert "no test split" in shown and "vacuous" in shown
