"""Prompts from a dict or from templates, matched to their classes by name."""

import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

Prompts = Mapping[str, str | Sequence[str]] | str | Sequence[str]
"""{class name: text}, or one template in which "{}" stands for the class name.

A list in place of a text or of the template is an ensemble, whose vectors are averaged.
"""

FILE_ENDINGS = (".csv", ".json", ".tsv", ".txt", ".xls", ".xlsx")


def fill(template: str, class_name: str) -> str:
    """Put the class name wherever the template has "{}". Other braces are ordinary text."""
    return template.replace("{}", class_name)


def common_template(class_names: Sequence[str], texts: Sequence[str]) -> str:
    """The template that `fill` turns into each class's text."""
    template, rests = "", list(texts)
    while any(rests):
        if all(class_names) and all(map(str.startswith, rests, class_names)):
            template, rests = template + "{}", list(map(str.removeprefix, rests, class_names))
        else:
            template, rests = template + rests[0][:1], [rest[1:] for rest in rests]
    if [fill(template, name) for name in class_names] != list(texts):
        raise ValueError(f"The prompts do not come from one template: {list(texts[:3])}.")
    return template


def texts_of(prompt: str | Sequence[str]) -> list[str]:
    """One class's texts, whether or not they are an ensemble."""
    return [prompt] if isinstance(prompt, str) else list(prompt)


def align_prompts(prompts: Prompts, class_names: Sequence[str]) -> dict[str, str]:
    """`align_ensembles` where each class must have a single text, as in a search."""
    aligned = align_ensembles(prompts, class_names)
    if several := [name for name, prompt in aligned.items() if not isinstance(prompt, str)]:
        raise ValueError(f"A search edits one text per class, and {several} have several.")
    return aligned


def align_ensembles(prompts: Prompts, class_names: Sequence[str]) -> dict[str, Any]:
    """{class name: text, or a list of two or more} in the order of `class_names`."""
    if isinstance(prompts, os.PathLike) or (isinstance(prompts, str) and _names_a_file(prompts)):
        raise ValueError(
            f"{os.fspath(prompts)!r} looks like a file's name, and would become every class's "
            "prompt. Read the file with promptlib.read_prompts(path)."
        )
    if isinstance(prompts, str):
        return {name: fill(prompts, name) for name in class_names}
    if _is_list_of_texts(prompts) and all("{}" in template for template in prompts):
        prompts = {name: [fill(template, name) for template in prompts] for name in class_names}
    if not isinstance(prompts, Mapping):
        raise TypeError(
            'Prompts are a dict {class name: text}, a template such as "a {}", or a list of '
            'templates that each hold "{}".'
        )
    spare: dict[str, Any] = {}
    for name, prompt in prompts.items():
        if not (isinstance(prompt, str) or _is_list_of_texts(prompt)):
            raise TypeError(
                f"The prompt for {name!r} must be text or a list of it, not {prompt!r}."
            )
        texts = texts_of(prompt)
        spare[name] = texts if len(texts) > 1 else texts[0]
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
        kind = type(error) if type(error).__module__.startswith("promptlib") else ValueError
        raise kind(f"Class {name!r}: {error}") from error


def _is_list_of_texts(value: Any) -> bool:
    return isinstance(value, list | tuple) and {isinstance(text, str) for text in value} == {True}


def _names_a_file(template: str) -> bool:
    if "{}" in template:
        return False
    return template.strip().lower().endswith(FILE_ENDINGS) or os.path.isfile(template)


def as_seen(name: str) -> str:
    """Names look the same if they differ only in how accents and spaces are stored."""
    return unicodedata.normalize("NFC", " ".join(name.split()))
