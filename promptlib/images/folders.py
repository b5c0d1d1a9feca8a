"""Finding the splits, the classes and the image files in a folder as people keep it."""

import os
import re
import unicodedata
import warnings
from collections.abc import Container, Iterator
from pathlib import Path

from promptlib._display import printable, some_of
from promptlib._files import PathLike
from promptlib.images import pixels

SYSTEM_FOLDERS = {"__macosx", "__pycache__", "$recycle.bin", "system volume information"}
SYSTEM_FOLDERS |= {"@eadir", "lost+found"}
SPLIT_WORDS = {"train": "train|training", "val": "val|valid|validation", "test": "test|testing"}
PICTURE_EXTENSIONS = pixels.EXTENSIONS | pixels.UNSUPPORTED_EXTENSIONS


def find_splits(folder: PathLike, known_classes: Container[str] = ()) -> dict[str, Path]:
    """{"train", "val" or "test": the folder of its classes}. Plain classes are "train".

    A folder called train is a class, like bus and car, if it is among `known_classes` or has no
    class folders of its own.
    """
    root, shown = Path(folder), printable(folder)
    children = _subfolders(root)
    named = [c for c in children if _split_of(c) and c.name not in known_classes]
    others = [c for c in children if c not in named]
    if named and not others and not any(map(_subfolders, named)):
        raise ValueError(
            f"{shown} holds {[c.name for c in named]} with no class folders inside. Expected "
            f"{printable(named[0])}/<class name>/<image>."
        )
    parents = [c for c in named if len(_subfolders(c)) > 1]
    if others and not parents:
        _refuse_hidden_splits(root, children, known_classes)
        return {"train": root}

    splits: dict[str, Path] = {}
    for child in named:
        split = _split_of(child)
        if (first := splits.setdefault(split, child)) != child:
            raise ValueError(printable(f"Both {first} and {child} could be the {split} split."))
    if strays := [c.name for c in others if any(image_files(c))]:
        if not any(_alike(parent, parents[:i]) for i, parent in enumerate(parents)):
            raise ValueError(
                f"{printable(parents[0])} looks like a split, but {strays} beside it look like "
                "classes. If it is a split, name that folder itself. If it is a class, list it in "
                "class_names."
            )
        warnings.warn(f"Left out {strays} in {shown}, which are not splits.", stacklevel=2)
    if splits:
        _warn_of_loose_images(root)
    return splits or {"train": root}


def class_folders(folder: Path) -> list[str]:
    """The names of the class folders in `folder`, of which there must be two or more."""
    children = _subfolders(folder)
    if len(children) < 2:
        hint = f" Did you mean {children[0]}?" if children and _subfolders(children[0]) else ""
        found = "only one class folder" if children else "no class folders"
        expected = f"Expected {folder}/<class name>/<image>, for two or more classes."
        raise ValueError(printable(f"{folder} holds {found}. {expected}{hint}"))
    return sorted({_composed(child.name) for child in children})


def list_classes(folder: Path, every_class: bool = True) -> dict[str, list[str]]:
    """{class folder's name: its image files}. Unless `every_class`, empty ones are passed over."""
    if every_class or not _subfolders(folder):
        class_folders(folder)
    files: dict[str, list[str]] = {}
    for child in _subfolders(folder):
        files.setdefault(_composed(child.name), []).extend(image_files(child))
    empty = [f"The class folder {folder / n} holds no images." for n in files if not files[n]]
    if empty and (every_class or len(empty) == len(files)):
        raise ValueError("\n".join(map(printable, empty)))
    _warn_of_loose_images(folder)
    return {name: group for name, group in files.items() if group}


def image_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[str]:
    """Every picture at any depth, readable or not, in the same order on every machine."""
    if (real := folder.resolve()) not in above:  # a link may lead back up
        yield from _pictures_in(folder)
        for child in _subfolders(folder):
            yield from image_files(child, above | {real})


def is_system_file(name: str) -> bool:
    """Whether this is hidden, or was made by a notebook, an operating system or a file server."""
    return name.startswith(".") or name.casefold() in SYSTEM_FOLDERS


def _pictures_in(folder: Path) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(entry.path for entry in entries if _is_picture(entry))


def _is_picture(entry: os.DirEntry[str]) -> bool:
    if entry.name.endswith(".icloud"):  # .photo.jpg.icloud stands in for a file that is elsewhere
        return pixels.extension(entry.name.removesuffix(".icloud")) in PICTURE_EXTENSIONS
    if is_system_file(entry.name) or entry.is_dir():
        return False
    if pixels.extension(entry.name) in PICTURE_EXTENSIONS:
        return True
    return entry.is_file() and pixels.holds_image(entry.path)


def _subfolders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder {printable(folder)}.")
    with os.scandir(folder) as entries:
        names = sorted(e.name for e in entries if not is_system_file(e.name) and _is_folder(e))
    return [folder / name for name in names]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    if entry.is_symlink() and not pixels.extension(entry.name) and not os.path.exists(entry):
        raise ValueError(
            f"{printable(entry.path)} is a broken link, perhaps to a folder. Mend or remove it."
        )
    return entry.is_dir()


def _split_of(folder: Path) -> str:
    """Train, training_set and train2017 are all "train". Any other name gives ""."""
    for split, words in SPLIT_WORDS.items():
        if re.fullmatch(rf"({words})[ _-]?(set|data|images|\d+)?", folder.name.casefold()):
            return split
    return ""


def _stem(folder: Path) -> str:
    """The name without its split's word: the same for seg_train and seg_test."""
    return re.sub("(train|test)(ing)?|val(id(ation)?)?", "", folder.name.casefold())


def _alike(folder: Path, others: list[Path]) -> bool:
    """Whether one of `others` shares the names of two or more subfolders with `folder`."""
    names = {child.name for child in _subfolders(folder)}
    return any(sum(c.name in names for c in _subfolders(other)) > 1 for other in others)


def _refuse_hidden_splits(root: Path, children: list[Path], known: Container[str]) -> None:
    """Refuse layouts that would mix test images into the training sample, read as classes."""
    if len(children) > 1 and all(
        {"train"} < set(map(_split_of, _subfolders(child))) - {""} for child in children
    ):
        raise ValueError(
            f"Each class in {printable(root)} has its own splits. Put the splits above the "
            f"classes: {printable(root / 'train')}/<class name>/<image>."
        )
    trains = [c for c in children if "train" in c.name.casefold() and c.name not in known]
    tests = [c for c in children if re.search("test|val", c.name.casefold()) and c not in trains]
    stems = {_stem(child) for child in tests}
    if suspects := [child for child in trains if _alike(child, tests) or _stem(child) in stems]:
        raise ValueError(
            f"{printable(suspects[0])} looks like a split under an unusual name. If so, rename the "
            "splits to train and test, or name that folder itself. If it is a class, list it in "
            "class_names."
        )


def _warn_of_loose_images(folder: Path) -> None:
    if loose := _pictures_in(folder):
        warnings.warn(
            f"Left out {len(loose):,} image(s) that lie in no class folder.{some_of(loose)}",
            stacklevel=2,
        )


def _composed(name: str) -> str:
    if re.search("[\ud800-\udfff]", name):
        raise ValueError(f"The name of the class folder {name!r} is not Unicode. Rename it.")
    return unicodedata.normalize("NFC", name)  # macOS stores accents apart
