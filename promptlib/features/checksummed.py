"""Arrays in a safetensors file whose header holds a format version and a SHA-256 of the rest."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from promptlib._files import write_atomically

FORMAT_VERSION = 1
Arrays = dict[str, np.ndarray]


class Damaged(ValueError):
    """A file is not as it was written."""


def write_checked(path: Path, arrays: Arrays, **details: Any) -> None:
    header = {"format": FORMAT_VERSION, **details}
    header["sha256"] = _checksum(arrays, header)
    write_atomically(path, save(arrays, metadata={"promptlib": json.dumps(header, sort_keys=True)}))


def read_checked(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """The arrays and the header that `write_checked` wrote."""
    damaged = Damaged(f"{path} is damaged. Delete it and embed again: only its part is redone.")
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads(file.metadata()["promptlib"])
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        version, checksum = header["format"], header.pop("sha256")
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged from error
    if version != FORMAT_VERSION:
        raise ValueError(f"{path} has format {version}. Upgrade promptlib to read it.")
    if checksum != _checksum(arrays, header):
        raise damaged
    return arrays, header


def _checksum(arrays: Arrays, header: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for key in sorted(arrays):
        digest.update(f"{key}{arrays[key].dtype}{arrays[key].shape}".encode())
        digest.update(arrays[key].tobytes())
    return digest.hexdigest()
