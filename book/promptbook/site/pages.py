"""Replace the cells that ask to be run or edited, since a web page can do neither."""

import importlib
import json
import re
from html import escape

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from sphinx.application import Sphinx

from promptbook.checker import Exercise
from promptbook.site.repository import launch_links
from promptbook.solutions import CHECK

HELP = "appendix/running.md"


def adapt_notebook(app: Sphinx, page: str, source: list[str]) -> None:
    """Cells tagged "install" become links to running code, and those tagged "exercise" forms."""
    if not str(app.env.doc2path(page)).endswith(".ipynb"):
        return
    notebook = nbformat.reads(source[0], as_version=4)
    address = app.config.book_repository
    download = f'<a href="../_sources/{page}.ipynb" download>download the notebook</a>'
    cells = []
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "install" in tags:
            cells.append(new_markdown_cell(_ways_to_run(address, page, download)))
        elif "exercise" in tags:
            checked = [
                getattr(_exercises(notebook), name) for name, _ in CHECK.findall(cell.source)
            ]
            cells += _exercise_cells(cell, checked, download)
        else:
            cells.append(cell)
    notebook.cells = cells
    source[0] = nbformat.writes(notebook)


def _ways_to_run(address: str, page: str, download: str) -> str:
    if not address:
        return (
            "To run this page, open its notebook in a copy of the book's source. "
            f"[Running the code]({HELP}) says how."
        )
    services = " or ".join(f"[{name}]({url})" for name, url in launch_links(address, page).items())
    return (
        f"To run this page, {download}{f', or open it in {services}' if services else ''}. "
        f'The code is in <a href="{escape(address)}">the repository</a>, and '
        f"[Running the code]({HELP}) has the details."
    )


def _exercises(notebook: NotebookNode) -> object:
    code = "\n".join(cell.source for cell in notebook.cells)
    (chapter,) = re.findall(r"from (promptbook\.chapters\.\w+) import .*exercises", code)
    return importlib.import_module(f"{chapter}.exercises")


def _exercise_cells(
    cell: NotebookNode, checked: list[Exercise], download: str
) -> list[NotebookNode]:
    if checked and not any(exercise.cases for exercise in checked):
        parts = [f" to ({letter})" for letter in "abcd"] if len(checked) > 1 else [""]
        return [new_markdown_cell("\n".join(map(_answer_form, checked, parts)))]
    if checked:
        cell.metadata.tags.append("remove-output")  # it says to edit the cell
    note = f"*This exercise needs Python, so {download} and [run it]({HELP}).*"
    is_empty = all(line.startswith("#") for line in cell.source.splitlines())
    return [new_markdown_cell(note)] if is_empty else [cell, new_markdown_cell(note)]


def _answer_form(exercise: Exercise, part: str) -> str:
    """A form that book.js checks by the same rules as the notebook."""
    rules = [
        [rule.target.tolist(), rule.tolerance.tolist(), rule.message] for rule in exercise.rules()
    ]
    feedback = {"rules": rules, "form": exercise.form, "nudge": exercise.nudge}
    commas = ", separated by commas" if len(rules[0][0]) > 1 else ""
    return (
        f'<form class="promptlib-answer" data-feedback="{escape(json.dumps(feedback))}">'
        f"<label>Your answer{part}: {exercise.form}{commas}"
        '<input autocomplete="off" autocapitalize="off" spellcheck="false"></label>'
        '<button>Check</button><output aria-live="polite"></output></form>'
    )
