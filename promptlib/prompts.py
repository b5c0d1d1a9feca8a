"""Prompts from a dict, a template or a file, matched to their classes by name."""

import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

Prompts = Mapping[str, str] | str
"""{class name: text}, or one template in which "{}" stands for the class name."""

FILE_ENDINGS = (".csv", ".json", ".tsv", ".txt", ".xls", ".xlsx")


def fill(template: str, class_name: str) -> str:
    """Put the class name wherever the template has "{}". Other braces are ordinary text."""
    return template.replace("{}", class_name)


def align_prompts(prompts: Prompts, class_names: Sequence[str]) -> dict[str, str]:
    """{class name: text} in the order of `class_names`. Prompts meet classes by name."""
    if isinstance(prompts, os.PathLike) or (isinstance(prompts, str) and _names_a_file(prompts)):
        raise ValueError(
            f"{os.fspath(prompts)!r} looks like a file's name, and would become every class's "
            "prompt. Read the file with promptlib.read_prompts(path)."
        )
    if isinstance(prompts, str):
        return {name: fill(prompts, name) for name in class_names}
    if not isinstance(prompts, Mapping):
        raise TypeError('Prompts are a dict {class name: text}, or a template such as "a {}".')
    for name, text in prompts.items():
        if not isinstance(text, str):
            raise TypeError(f"The prompt for {name!r} must be one string, not {text!r}.")
    spare = dict(prompts)
    aligned = {name: spare.pop(name) for name in class_names if name in spare}
    lookalikes = {as_seen(key): key for key in spare if isinstance(key, str)}
    for name in class_names:
        if name not in aligned and as_seen(name) in lookalikes:
            aligned[name] = spare.pop(lookalikes.pop(as_seen(name)))
    missing = [name for name in class_names if name not in aligned]
    if missing or spare:
        raise ValueError(
            f"Prompts and classes differ. Classes with no prompt: {missing}. "
            f"Prompts with no class: {sorted(spare, key=str)}."
        )
    return {name: aligned[name] for name in class_names}


@contextmanager
def naming_class(name: str) -> Iterator[None]:
    """Say which class's prompt an encoder or a prior refused."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Class {name!r}: {error}") from error


def _names_a_file(template: str) -> bool:
    if "{}" in template:
        return False
    return template.strip().lower().endswith(FILE_ENDINGS) or os.path.isfile(template)


def as_seen(name: str) -> str:
    """Names look the same if they differ only in how accents and spaces are stored."""
    return unicodedata.normalize("NFC", " ".join(name.split()))
