"""The record of a search."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from promptlib._files import PathLike, read_record, write_record
from promptlib.features.sample import Features
from promptlib.models import Model
from promptlib.vocabulary import NextWords, append_word

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Step:
    """One class's turn. Its figures describe all the prompts together after that turn.

    They come from the search's float32 arithmetic. `certify` counts again, and its count rules.
    """

    round: int  # from 1
    class_name: str
    word: str | None  # None if no word lowered the bound
    errors: int
    kl: float | None = None  # these two only if the search had a prior
    bound: float | None = None


@dataclass
class SearchRun:
    """Where a search started, each step that it took, and its settings.

    >>> run = pl.greedy_search(model, train, length=1, vocabulary=["small"])
    >>> run.history[0].word, run.prompts["cat"], run.finished
    ('small', 'cat small', True)
    """

    start: dict[str, str]
    settings: dict[str, Any]
    provenance: dict[str, str]
    history: list[Step] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<SearchRun: {len(self.history)} steps over {len(self.start)} classes>"

    @property
    def prompts(self) -> dict[str, str]:
        """{class name: text} after the last step."""
        return self.prompts_after(len(self.history))

    @property
    def finished(self) -> bool:
        """False if the search was interrupted. Pass it as `resume=` to go on."""
        return len(self.history) >= self.settings["length"] * len(self.start)

    def prompts_at(self, length: int) -> dict[str, str]:
        """The prompts after `length` rounds, which a search of that length would have returned.

        :param length: from 0 to the number of finished rounds.

        >>> run = pl.greedy_search(model, train, length=2, vocabulary=["small"])
        >>> run.prompts_at(1)["cat"]
        'cat small'
        """
        return self.prompts_after(length * len(self.start))

    def prompts_after(self, steps: int) -> dict[str, str]:
        """The prompts after the first `steps` steps.

        :param steps: from 0 to the length of `history`.

        >>> run = pl.greedy_search(model, train, length=2, vocabulary=["small"])
        >>> run.prompts_after(0)["cat"]
        'cat'
        """
        if not 0 <= steps <= len(self.history):
            raise ValueError(f"This run has {len(self.history)} steps, and you asked for {steps}.")
        prompts = dict(self.start)
        for step in self.history[:steps]:
            if step.word is not None:
                prompts[step.class_name] = append_word(prompts[step.class_name], step.word)
        return prompts

    def save(self, path: PathLike) -> None:
        """Write the run as versioned JSON. The final prompts are there for people to read.

        :param path: the file.

        >>> pl.greedy_search(model, train, length=0).save("run.json")
        """
        write_record(path, "run", FORMAT_VERSION, {"prompts": self.prompts, **asdict(self)})

    @classmethod
    def load(cls, path: PathLike) -> "SearchRun":
        """Read what `save` wrote.

        :param path: the file.

        >>> pl.greedy_search(model, train, length=0).save("run.json")
        >>> pl.SearchRun.load("run.json")
        <SearchRun: 0 steps over 10 classes>
        """
        record = read_record(path, "run", FORMAT_VERSION)
        try:
            history = [Step(**step) for step in record["history"]]
            return cls(record["start"], record["settings"], record["provenance"], history)
        except (KeyError, TypeError) as error:
            raise ValueError(f"{path} is not a whole run record: {error!r}") from error


def search_settings(
    model: Model, train: Features, vocabulary: Any, words: list[str] | NextWords, seed: int
) -> dict[str, Any]:
    """What every search records, so that it is resumed only with the same."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"seed must be a whole number, at least 0, not {seed!r}.")
    if callable(words):
        function = getattr(words, "func", words)  # see through functools.partial
        described: dict[str, Any] = {
            "name": getattr(function, "__qualname__", type(function).__name__)
        }
    else:
        described = {
            "name": vocabulary if isinstance(vocabulary, str) else "list",
            "size": len(words),
            "sha256": hashlib.sha256(" ".join(words).encode()).hexdigest(),
        }
    return {
        "model": model.name,
        "model_revision": model.revision,
        "dataset": train.dataset,
        "m": len(train),
        "fingerprint": train.fingerprint(),
        "seed": int(seed),
        "vocabulary": described,
    }


def check_same_settings(earlier: dict[str, Any], now: dict[str, Any]) -> None:
    earlier, now = json.loads(json.dumps([earlier, now], default=repr))  # as a file holds them
    if differing := [name for name in now if earlier.get(name) != now[name]]:
        raise ValueError(f"Cannot resume a run with another {', '.join(differing)}.")
