"""The book's stored files: where they are, and the JSON that records its long experiments."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any


def book_folder(name: str) -> Path:
    """book/<name>, which a wheel carries inside the package, and a checkout has beside it."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def write_record(path: Path, kind: str, fields: dict[str, Any]) -> None:
    """Write `fields` with the versions that made them. A kill leaves no half-written record."""
    made_by = {name: version(name) for name in ("promptlib", "torch", "transformers")}
    made_by |= {"python": platform.python_version(), "hardware": platform.machine()}
    record = {"format": f"promptlib {kind}", "version": 1, **fields, "provenance": made_by}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", "utf-8")
    partial.replace(path)


def read_record(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())
