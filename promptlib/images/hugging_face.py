"""A Hugging Face `datasets.Dataset` as a torchvision-style data set, without importing it."""

import os
from typing import Any

from PIL.Image import Image

from promptlib.images import pixels


def is_hugging_face(dataset: Any) -> bool:
    kinds = {(kind.__module__.split(".")[0], kind.__name__) for kind in type(dataset).__mro__}
    names = ("Dataset", "DatasetDict", "IterableDataset", "IterableDatasetDict")
    return any(("datasets", name) in kinds for name in names)


class HuggingFaceImages:
    """Items (image, label), where the images are decoded as files in a folder are."""

    def __init__(self, dataset: Any) -> None:
        if isinstance(dataset, dict):
            raise ValueError(f"Pass one of the splits {list(dataset)}, such as dataset['train'].")
        if not hasattr(dataset, "__len__"):
            raise ValueError("A streamed data set cannot be read twice. Pass streaming=False.")
        if dataset.format["type"] == "custom":
            raise ValueError(
                "The data set has a transform, and the model applies its own. Remove it with "
                "dataset.with_format(None), or store its result with dataset.map."
            )
        dataset, columns = dataset.with_format(None), dataset.features
        kinds = {name: type(column).__name__ for name, column in columns.items()}
        self.column = _only("image", [name for name in kinds if kinds[name] == "Image"], dataset)
        named = [n for n in kinds if kinds[n] == "ClassLabel" or n.lower() in ("label", "labels")]
        texts = [n for n in kinds if "string" in str(getattr(columns[n], "dtype", ""))]
        label = _only("label", named or texts, dataset)

        self.labels = list(dataset[label])
        if unlabelled := sum(value in (-1, None, "") for value in self.labels):
            raise ValueError(
                f"{unlabelled:,} row(s) have the label -1 or none in {label!r}, as in a test split "
                "whose labels are withheld. Use a labelled split, or dataset.filter."
            )
        if kinds[label] == "ClassLabel":
            self.classes = columns[label].names
        elif all(isinstance(value, str) for value in self.labels):
            self.classes = sorted(set(self.labels))
            if not named and len(self.classes) == len(self.labels) > 2:  # captions or file names
                raise ValueError(f"Every row has its own {label!r}, so that is no label column.")
        self.feature = columns[self.column]
        undecoded = type(self.feature)(decode=False)
        self.images = dataset.select_columns(self.column).cast_column(self.column, undecoded)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> tuple[Image, Any]:
        if (stored := self.images[int(row)][self.column]) is None:
            raise pixels.Unreadable("it has no image")
        if stored["bytes"] is not None:
            image = pixels.decode(stored["bytes"])
        elif os.path.isfile(stored["path"]):
            image = pixels.open_file(stored["path"])
        else:  # in an archive or on the hub, where only `datasets` can find it
            image = type(self.feature)().decode_example(stored)
        mode = getattr(self.feature, "mode", None)
        return image.convert(mode) if mode else image, self.labels[row]


def _only(role: str, candidates: list[str], dataset: Any) -> str:
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise ValueError(
            f"The data set has several {role} columns, {candidates}. Keep one, as with "
            f"dataset.remove_columns({candidates[1:]})."
        )
    remedy = {"image": "cast_column(name, datasets.Image())", "label": "class_encode_column(name)"}
    raise ValueError(
        f"None of the columns {dataset.column_names} holds {role}s. Mark one with "
        f"dataset.{remedy[role]}."
    )
