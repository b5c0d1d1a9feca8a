"""From folder names such as n01440764 to the class names that prompts use."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from promptlib._files import PathLike
from promptlib._tables import read_pairs

ClassNames = Mapping[str, str] | PathLike
FOLDER_HEADERS = ("folder", "folder name", "directory", "wnid", "synset", "id", "code", "class")
NAME_HEADERS = ("name", "class name", "class", "label")


def read_class_names(source: ClassNames | None) -> dict[str, str] | None:
    """{folder name: class name} from a dict, a CSV or JSON file, or a .txt file of synsets."""
    if source is None:
        return None
    if isinstance(source, Mapping):
        pairs = source
    elif isinstance(source, Iterable) and not isinstance(source, str):
        raise ValueError("class_names must be {folder name: class name} or a file, not a list.")
    elif Path(source).suffix.lower() == ".txt":
        pairs = shortest_names(_read_synsets(Path(source).expanduser()))
    else:
        pairs = read_pairs(source, FOLDER_HEADERS, NAME_HEADERS)
    if blank := [
        key for key, name in pairs.items() if not (isinstance(name, str) and name.strip())
    ]:
        raise ValueError(f"class_names must give some text for each of {blank}.")
    return {_composed(str(key)): _composed(name) for key, name in pairs.items()}


def name_classes(folders: Sequence[str], names: Mapping[str, str] | None) -> dict[str, str]:
    """{folder name: class name} for these folders, with no name given twice."""
    if names is None:
        return {folder: folder for folder in folders}
    if missing := [folder for folder in folders if folder not in names]:
        raise ValueError(f"class_names has no name for {missing}.")
    chosen = {folder: names[folder] for folder in folders}
    uses = Counter(chosen.values())
    if shared := {folder: name for folder, name in chosen.items() if uses[name] > 1}:
        raise ValueError(f"class_names gives several classes one name: {shared}. Tell them apart.")
    return chosen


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


def _read_synsets(path: Path) -> dict[str, list[str]]:
    """Lines such as "n01440764 tench, Tinca tinca"."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text.") from error
    synonyms: dict[str, list[str]] = {}
    for number, line in enumerate(lines, 1):
        if not (parts := line.split(maxsplit=1)):
            continue
        if len(parts) < 2 or parts[0] in synonyms:
            raise ValueError(
                f"{path}: line {number} must hold a new folder name, a space and the class name."
            )
        synonyms[parts[0]] = [word.strip() for word in parts[1].split(",")]
    return synonyms


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
