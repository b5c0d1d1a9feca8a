"""Record a long search once, and load its prompts ever after."""

import hashlib
import json
import os
import warnings
from pathlib import Path
from typing import Any

from promptlib._files import cache_folder, read_record, write_record
from promptlib._provenance import provenance
from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.priors import Prior
from promptlib.prompts import Prompts, align_prompts
from promptlib.search import SearchRun, greedy_search, refine_prompts
from promptlib.vocabulary import without_blocked

BOOK_RUNS = Path(__file__).parents[2] / "book" / "runs"


def recorded_search(name: str, model: Model, train: Features, **settings: Any) -> SearchRun:
    """`greedy_search(model, train, **settings)`, from a record if there is one.

    A record belongs to one model, sample and set of settings, so changing any of them searches
    afresh, as does blocking a word that it chose. Records are read from book/runs, and new ones go
    to the cache. If $PROMPTLIB_RUNS is set, that folder alone serves for both. Use a record's
    prompts, and recompute its numbers.
    """
    places = _places(name, model, train, settings)
    found = (SearchRun.load(path) for path in places if path.exists())
    own_words = isinstance(settings.get("vocabulary"), list)
    run = next((run for run in found if own_words or _allowed(run.prompts, run.start)), None)
    if run is None or not run.finished:
        run = greedy_search(model, train, resume=run, progress=False, **settings)
        run.save(places[-1])
    if not run.finished:
        raise KeyboardInterrupt  # the steps so far are saved, and the next call goes on from them
    return run


def recorded_refinement(
    name: str, model: Model, train: Features, prompts: Prompts, prior: Prior, **settings: Any
) -> dict[str, str]:
    """`refine_prompts`, recorded as `recorded_search` records, but only when it has finished."""
    start = align_prompts(prompts, train.class_names)
    described = {"prompts": start, "prior": prior.settings(), **settings}
    places = _places(name, model, train, described)
    for path in filter(Path.exists, places):
        if _allowed(found := read_record(path, "refinement", 1)["prompts"], start):
            return found
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Interrupted")
        found = refine_prompts(start, model, train, prior, progress=False, **settings)
    source = {"model": model.revision, "m": len(train), "fingerprint": train.fingerprint()}
    record = {"prompts": found, "settings": source | described}
    write_record(places[-1], "refinement", 1, record | {"provenance": provenance(model.device)})
    return found


def records_folder() -> Path:
    """Where new records go."""
    return Path(os.environ.get("PROMPTLIB_RUNS") or cache_folder() / "runs")


def _places(name: str, model: Model, train: Features, settings: dict[str, Any]) -> list[Path]:
    identity = [model.revision, train.fingerprint(), settings]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True, default=_describe).encode())
    folders = (
        [records_folder()] if os.environ.get("PROMPTLIB_RUNS") else [BOOK_RUNS, records_folder()]
    )
    return [folder / f"{name}-{digest.hexdigest()[:8]}.json" for folder in folders]


def _allowed(prompts: dict[str, str], start: dict[str, str]) -> bool:
    added = set(" ".join(prompts.values()).split()) - set(" ".join(start.values()).split())
    return len(without_blocked(added)) == len(added)


def _describe(setting: Any) -> Any:
    if isinstance(setting, Prior):
        return setting.settings()
    if isinstance(owner := getattr(setting, "__self__", None), Prior):
        return [setting.__name__, owner.settings()]
    raise TypeError(f"A search with the setting {setting!r} cannot be recorded.")
