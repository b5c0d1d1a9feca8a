"""The table of prompts that a reader opens in a spreadsheet."""

import csv

import pytest
from promptbook.chapters.own_images.study import write_prompts

import promptlib as pl


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t=", "\r=", "\n=", " =", "＝", "'=", '"='])
def test_no_cell_is_a_formula_and_the_prompts_are_read_back(tmp_path, start):
    text, path = f"{start}1+1", tmp_path / "prompts.csv"
    write_prompts(path, {"cat": text, text: "a dog, wet"})
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["class", "prompt"], ["cat", f"\xa0{text}"], [f"\xa0{text}", "a dog, wet"]]
    assert pl.read_prompts(path) == {"cat": text.strip(), text.strip(): "a dog, wet"}


def test_a_semicolon_or_a_tab_is_inside_quotes(tmp_path):
    write_prompts(tmp_path / "prompts.csv", {"a;=1+1": "b\t=1+1"})
    assert (tmp_path / "prompts.csv").read_text("utf-8").splitlines()[1] == '"a;=1+1","b\t=1+1"'
