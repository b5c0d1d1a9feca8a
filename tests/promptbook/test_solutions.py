import nbformat
import pytest
from nbclient.exceptions import CellExecutionError
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from promptbook.store_outputs import store_outputs

SET_UP = """
from types import SimpleNamespace
from promptbook.checker import Exercise
exercises = SimpleNamespace(seven=Exercise(7, {}, "Count again."))
"""


def write_chapter(path, solution):
    exercise = new_code_cell("answer = ...\nexercises.seven.check(answer)")
    exercise.metadata.tags = ["exercise"]
    text = (
        f"<details><summary>Solution</summary>\n\nAdd.\n\n```python\n{solution}\n```\n\n</details>"
    )
    cells = [new_code_cell(SET_UP), exercise, new_markdown_cell(text)]
    nbformat.write(new_notebook(cells=cells), path)
    return path


def test_what_a_solution_prints_is_stored_once_inside_its_fold(tmp_path):
    path = write_chapter(tmp_path / "chapter.ipynb", "answer = 3 + 4\nprint(answer * 6)")
    for _ in range(2):
        store_outputs(path)
        *_, exercise, solution = nbformat.read(path, as_version=4).cells
        assert "Not attempted" in exercise.outputs[0].data["text/plain"]
        assert solution.source.endswith("6)\n```\n\nIt prints:\n\n```text\n42\n```\n\n</details>")


def test_a_wrong_solution_fails(tmp_path):
    with pytest.raises(CellExecutionError, match="AssertionError"):
        store_outputs(write_chapter(tmp_path / "chapter.ipynb", "answer = 8"))
