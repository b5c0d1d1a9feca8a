"""Files: where caches live, writes that a crash cannot leave half done, and versioned JSON."""

import errno
import hashlib
import json
import os
import uuid
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """`$PROMPTLIB_CACHE`, or `~/.cache/promptlib`."""
    return Path(os.environ.get("PROMPTLIB_CACHE") or Path.home() / ".cache" / "promptlib")


def write_atomically(path: PathLike, content: bytes) -> None:
    """Write `content` so that `path` holds either all of it or whatever it held before."""
    path = Path(path).expanduser()
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise OSError(
            error.errno,
            f"The disk is full, so {path} was not written. Finished files are safe. Free some "
            "space and run this again to resume.",
        ) from error
    finally:
        with suppress(OSError):  # it is gone already if all went well
            partial.unlink()


def hash_files(paths: Iterable[Path]) -> str:
    """A short SHA-256 of the files' content, which names weights that have no hub commit."""
    digest = hashlib.sha256()
    for path in sorted(paths):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()[:32]}"


def write_record(path: PathLike, kind: str, version: int, fields: dict[str, Any]) -> None:
    """Write `fields` as readable JSON that says what it is and in which version of its format."""
    record = {"format": f"promptlib {kind}", "version": version, **fields}
    text = json.dumps(record, indent=1, ensure_ascii=False, allow_nan=False)
    write_atomically(path, f"{text}\n".encode())


def read_record(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """The fields that `write_record` wrote, in `version` or an earlier one."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # A person would read the first of two "bound" keys, and Python the last.
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise ValueError(f"the field {key!r} appears {count} times.")
        return dict(pairs)

    try:
        record = json.loads(Path(path).expanduser().read_bytes(), object_pairs_hook=without_repeats)
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(record, dict) or record.pop("format", None) != f"promptlib {kind}":
        raise ValueError(f"{path} is not a promptlib {kind}.")
    if (found := record.pop("version", None)) not in range(1, version + 1):
        raise ValueError(
            f"{path} has format version {found}, and this promptlib reads up to {version}."
        )
    return record
