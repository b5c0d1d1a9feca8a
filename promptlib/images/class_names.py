"""From folder names such as n01440764 to the class names that prompts use."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from promptlib import _tables as tables
from promptlib._display import LINES_SHOWN
from promptlib._files import PathLike

ClassNames = Mapping[str, str] | PathLike
HEADERS = (
    ("folder", "folder name", "directory", "wnid", "synset", "id", "code", "class"),
    ("name", "class name", "class", "label"),
)


def read_class_names(source: ClassNames | None) -> dict[str, str] | None:
    """{folder name: class name} from a dict, a CSV or JSON file, or a .txt file of synsets."""
    if source is None:
        return None
    if isinstance(source, Mapping):
        pairs = source
    elif isinstance(source, Iterable) and not isinstance(source, str):
        raise ValueError("class_names must be {folder name: class name} or a file, not a list.")
    else:
        pairs = _read_file(source)
    if blank := [
        key for key, name in pairs.items() if not (isinstance(name, str) and name.strip())
    ]:
        raise ValueError(f"class_names must give some text for each of {blank}.")
    return {_composed(str(key)): _composed(name) for key, name in pairs.items()}


def name_classes(folders: Sequence[str], names: Mapping[str, str] | None) -> dict[str, str]:
    """{folder name: class name} for these folders, with no name given twice."""
    if names is None:
        _suggest_plain_names(tuple(folders))
        return {folder: folder for folder in folders}
    if missing := [folder for folder in folders if folder not in names]:
        raise ValueError(f"class_names has no name for {missing}.")
    chosen = {folder: names[folder] for folder in folders}
    uses = Counter(chosen.values())
    if shared := {folder: name for folder, name in chosen.items() if uses[name] > 1}:
        raise ValueError(f"class_names gives several classes one name: {shared}. Tell them apart.")
    return chosen


def in_label_order(class_names: Iterable[str]) -> list[str]:
    """Refuse a set or a dict such as `class_to_idx`, whose order need not be the labels'."""
    if isinstance(class_names, set | frozenset | Mapping):
        raise ValueError(
            "class_names must be a list, with the name of label 0 first, and not a "
            f"{type(class_names).__name__}."
        )
    return list(class_names)


def plain_name(name: str) -> str:
    """AnnualCrop → annual crop, and maple_tree → maple tree."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


def shortest_names(synonyms: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Each class's first synonym. If classes share that, all synonyms, and then the folder too.

    ImageNet has two maillots, a cardigan and a Cardigan, and two classes called only "crane".
    """
    names = {folder: words[0] for folder, words in synonyms.items()}
    for longer in ("{words}", "{words} ({folder})"):
        uses = Counter(name.casefold() for name in names.values())
        for folder, words in synonyms.items():
            if uses[names[folder].casefold()] > 1:
                names[folder] = longer.format(words=", ".join(words), folder=folder)
    return names


@cache  # so that a second split with the same classes does not warn again
def _suggest_plain_names(names: tuple[str, ...]) -> None:
    joined = [name for name in names if " " not in name and plain_name(name) != name.lower()]
    if not joined:
        return
    plain = {name: " ".join(plain_name(name).split()) for name in joined}
    if len(names) <= LINES_SHOWN:
        remedy = str({name: plain.get(name, name) for name in names})
    else:
        remedy = f"{str(dict(list(plain.items())[:3]))[:-1]}, ...}} with every class"
    warnings.warn(
        f"Class names such as {joined[0]!r} go into prompts as they are, and plain words are "
        f"usually more accurate. Pass class_names={remedy}, or a file of these to --class-names.",
        stacklevel=2,
    )


def _read_file(path: PathLike) -> dict[str, str]:
    suffix = Path(path).suffix.lower()
    with tables.reading(path) as text:
        if suffix == ".txt":
            return shortest_names(_synsets(text))
        rows = (tables.json_rows if suffix == ".json" else tables.csv_rows)(text, HEADERS)
        entries = list(tables.checked_pairs(rows, HEADERS))
        tables.refuse_repeats("folder", [(place, folder) for place, folder, _ in entries])
        return {folder: name for _, folder, name in entries}


def _synsets(text: str) -> dict[str, list[str]]:
    """Lines such as "n01440764 tench, Tinca tinca"."""
    synonyms: dict[str, list[str]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not (parts := line.split(maxsplit=1)):
            continue
        if len(parts) < 2 or parts[0] in synonyms:
            raise ValueError(
                f"line {number} must hold a new folder name, a space and the class name."
            )
        synonyms[parts[0]] = [word.strip() for word in parts[1].split(",")]
    return synonyms


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
