"""Prompts from a CSV, JSON or text file."""

import json
import re
from pathlib import Path

from promptlib import _tables as tables
from promptlib._files import PathLike
from promptlib.prompts import fill

HEADERS = (
    ("class", "class name", "classes", "name", "label", "category", "folder"),
    ("prompt", "prompts", "prompt text", "text", "caption", "description"),
)
TEMPLATE_HEADERS = ("template", "templates", *HEADERS[1])


def read_prompts(path: PathLike) -> dict[str, str | list[str]] | list[str]:
    """Prompts from a CSV, JSON or text file, as Excel or a person saves it.

    :param path: A CSV file with the columns "class" and "prompt", or a `.json` file that holds
        {class name: text or list of texts} or a list of records with those two keys. In a prompt,
        "{}" stands for its class name. A file may instead list templates that each hold "{}",
        one per line or as a JSON list.
    :return: {class name: text}, where a class with several texts has a list of them in the file's
        order (an ensemble). For a file of templates, their list.

    >>> from pathlib import Path
    >>> rows = ["class,prompt", "cat,a photo of a {}", "dog,a dog", "dog,a puppy"]
    >>> _ = Path("prompts.csv").write_text("\\n".join(rows))
    >>> pl.read_prompts("prompts.csv")
    {'cat': 'a photo of a cat', 'dog': ['a dog', 'a puppy']}
    """
    is_json = Path(path).suffix.lower() == ".json"
    with tables.reading(path) as text:
        if templates := _json_templates(text) if is_json else _line_templates(text):
            tables.refuse_repeats("template", templates)
            return [template for _, template in templates]
        try:
            return _by_class((tables.json_rows if is_json else tables.csv_rows)(text, HEADERS))
        except ValueError as error:
            if is_json or not re.search(r"^[^\t;|,\n]*{}", text, re.MULTILINE):
                raise
            raise ValueError(
                f'{error} If these are templates, give each line a "{{}}" and only one cell, in '
                "double quotes if it holds a comma."
            ) from None


def _by_class(rows: list[tables.Row]) -> dict[str, str | list[str]]:
    texts: dict[str, list[tuple[str, str]]] = {}
    listed = {place for place, (_, value) in rows if isinstance(value, list)}
    rows = [
        (place, [name, text])
        for place, (name, value) in rows
        for text in (value or [""] if place in listed else [value])
    ]
    for place, name, text in tables.checked_pairs(rows, HEADERS):
        if "{}" in name:
            raise ValueError(f'{place} has "{{}}" in its class, and not in its prompt.')
        texts.setdefault(name, []).append((place, fill(text, name)))
    prompts: dict[str, str | list[str]] = {}
    for name, entries in texts.items():
        tables.refuse_repeats(f"{name!r} prompt", entries)
        single = len(entries) == 1 and entries[0][0] not in listed
        prompts[name] = entries[0][1] if single else [text for _, text in entries]
    return prompts


def _json_templates(text: str) -> list[tuple[str, str]]:
    """Each template and its place, if the file is a list of strings."""
    found = json.loads(text, object_pairs_hook=tuple, parse_int=str)
    if isinstance(found, tuple) and len(found) == 1 and found[0][0].lower() in TEMPLATE_HEADERS:
        found = found[0][1]  # {"templates": …}
    if not (isinstance(found, list) and all(isinstance(entry, str) for entry in found)):
        return []
    for number, entry in enumerate(found, 1):
        if "{}" not in entry:
            raise ValueError(f'entry {number} is neither a pair nor a template with "{{}}".')
    return [(f"entry {number}", tables.tidy(entry)) for number, entry in enumerate(found, 1)]


def _line_templates(text: str) -> list[tuple[str, str]]:
    """Each template and its place, if the file has one column and each line holds "{}"."""
    padding = f" {tables.DELIMITERS}"
    numbered = enumerate(map(tables.tidy, text.split("\n")), 1)
    lines = [(f"line {number}", line) for number, line in numbered if line.strip(padding)]
    if all(line != line.strip(padding) for _, line in lines):  # a spreadsheet's empty columns
        lines = [(place, line.strip(padding)) for place, line in lines]
    headed = False
    for top, (_, line) in enumerate(lines[: tables.TITLE_ROWS + 1]):
        if line.strip('"').lower() in TEMPLATE_HEADERS:
            headed = all("{}" not in title for _, title in lines[:top])
            lines = lines[top + 1 :] if headed else lines
            break
    templates, unsplit = [], []
    for place, line in lines:
        quoted = re.fullmatch(tables.QUOTED_CELL, line)
        if "{}" not in line or (not quoted and re.search(r'\t|[;|,](?! )|[;|,] +"', line)):
            return []  # in a sentence a space follows a comma, and between two cells none does
        templates.append((place, tables.tidy(line[1:-1].replace('""', '"')) if quoted else line))
        unsplit.append(quoted or "{}" in re.split("[;|,]", line)[0])
    # "cat, a {}" is a class and its prompt, and the first line may be a title above such rows.
    if headed or any(unsplit[1:] or unsplit):
        return templates
    if any(unsplit):
        raise ValueError(
            f"{lines[0][0]} looks like a template, and the others like a class and its prompt. Put "
            'the header "template" or "class,prompt" just above the first entry.'
        )
    return []
