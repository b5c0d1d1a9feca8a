"""Record a long search once, and load its prompts ever after."""

import hashlib
import json
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import promptlib as pl
from promptbook.files import book_folder, read_record, write_record

BOOK_RUNS = book_folder("runs")


def recorded_search(
    name: str, model: pl.Model, train: pl.Features, **settings: Any
) -> pl.SearchRun:
    """`greedy_search(model, train, **settings)`, from a record if there is one.

    A record belongs to one model, sample and set of settings, so changing any of them searches
    afresh, as does blocking a word that it chose. Records are read from book/runs/<model name>, and
    new ones go to the cache. If $PROMPTLIB_RUNS is set, that folder alone serves for both. Use a
    record's prompts, and recompute its numbers. A search that is killed resumes from its last step.
    """
    places = _places(name, model, train, settings)
    found = (pl.SearchRun.load(path) for path in places if path.exists())
    own_words = isinstance(settings.get("vocabulary"), list)
    for run in found:
        if run.finished and (own_words or _allowed(run.prompts, run.start, model)):
            return run
    with _checkpoint(places[-1]) as checkpoint:
        run = pl.greedy_search(model, train, checkpoint=checkpoint, progress=False, **settings)
        run.save(places[-1])
    return run


def recorded_refinement(
    name: str,
    model: pl.Model,
    train: pl.Features,
    prompts: Mapping[str, Any] | Sequence[str],
    prior: pl.Prior,
    **settings: Any,
) -> dict[str, str]:
    """`refine_prompts`, recorded as `recorded_search` records."""
    start = pl.fill_prompts(prompts, train.class_names)
    described = {"prompts": start, "prior": prior.settings(), **settings}
    places = _places(name, model, train, described)
    for path in filter(Path.exists, places):
        if _allowed(found := read_record(path)["prompts"], start, model):
            return found
    with _checkpoint(places[-1]) as checkpoint:
        found = pl.refine_prompts(
            start, model, train, prior, checkpoint=checkpoint, progress=False, **settings
        )
        record = {"prompts": found} | _origin(model, train, described)
        write_record(places[-1], "refinement", record)
    return found


def recorded_fit(
    name: str, model: pl.Model, train: pl.Features, fit: Callable[..., Any], **settings: Any
) -> Any:
    """`fit(train, **settings)`, recorded as `recorded_search` records. JSON must hold its value."""
    places = _places(name, model, train, settings)
    for path in filter(Path.exists, places):
        return read_record(path)["fit"]
    found = fit(train, **settings)
    write_record(places[-1], "fit", _origin(model, train, settings) | {"fit": found})
    return found


def best_file(dataset: str, model_name: str = "") -> Path:
    """The lowest certificate for prompts on `dataset`, with the named model or else with any.

    It is the book's, unless $PROMPTLIB_RUNS has one.
    """
    name = Path("best", _folder_name(model_name), f"{dataset}.json")
    folder = _chosen_folder()
    return folder / name if folder and (folder / name).exists() else BOOK_RUNS / name


def record_best(dataset: str, certificate: pl.Certificate) -> None:
    """Save `certificate` for `best_file` if $PROMPTLIB_RUNS is set, as `make reproduce` sets it.

    It replaces the lowest with any model only if that has the same model.
    """
    if folder := _chosen_folder():
        model_name, name = certificate.model["name"], f"{dataset}.json"
        certificate.save(folder / "best" / _folder_name(model_name) / name)
        if pl.Certificate.load(best_file(dataset)).model["name"] == model_name:
            certificate.save(folder / "best" / name)


def _folder_name(model_name: str) -> str:
    return re.sub(r"[^\w+-]", "_", model_name)  # a name may hold "/" or ":"


def _chosen_folder() -> Path | None:
    folder = os.environ.get("PROMPTLIB_RUNS")
    return Path(folder).expanduser() if folder else None


def _places(name: str, model: pl.Model, train: pl.Features, settings: dict[str, Any]) -> list[Path]:
    """Where the record may be. A new one goes to the last place."""
    identity = [model.revision, train.fingerprint(), settings]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True, default=_describe).encode())
    chosen = _chosen_folder()
    folders = [chosen] if chosen else [BOOK_RUNS, pl.cache_folder() / "runs"]
    file = f"{name}-{digest.hexdigest()[:8]}.json"
    return [folder / _folder_name(model.name) / file for folder in folders]


@contextmanager
def _checkpoint(record: Path) -> Iterator[Path]:
    """A file beside `record` for a search's progress. It stays only if the search is cut short."""
    path = record.with_suffix(".checkpoint")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Interrupted")  # an unfinished search is no record
        yield path
    path.unlink(missing_ok=True)


def _origin(model: pl.Model, train: pl.Features, settings: dict[str, Any]) -> dict[str, Any]:
    source = {"model": model.revision, "m": len(train), "fingerprint": train.fingerprint()}
    return {"settings": source | settings}


def _allowed(prompts: dict[str, str], start: dict[str, str], model: pl.Model) -> bool:
    """Whether the search added no word of the model's that is on the block list now."""
    added = set(" ".join(prompts.values()).split()) - set(" ".join(start.values()).split())
    return not added & _blocked_words(model)  # type: ignore[arg-type]


@cache
def _blocked_words(model: pl.Model) -> set[str]:
    return set(model.words()) - set(pl.list_words("model", model))


def _describe(setting: Any) -> Any:
    if isinstance(setting, pl.Prior):
        return setting.settings()
    if isinstance(owner := getattr(setting, "__self__", None), pl.Prior):
        return [setting.__name__, owner.settings()]
    raise TypeError(f"A search with the setting {setting!r} cannot be recorded.")
