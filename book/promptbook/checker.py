"""Check an exercise's answer, and name the likely mistake when it is wrong."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, repr=False)
class Feedback:
    correct: bool
    message: str

    def __repr__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Exercise:
    """An answer is a value or, if there are `cases`, a function that is tried on each of them.

    mistakes: {what to tell the reader: the wrong value or function that earns it}.
    nudge: what to say about any other wrong answer.
    cases: tuples of arguments.
    tolerance: relative, for numbers.
    """

    solution: Any
    mistakes: Mapping[str, Any]
    nudge: str
    cases: Sequence[tuple[Any, ...]] = ()
    tolerance: float = 0.005

    def check(self, answer: Any) -> Feedback:
        """Feedback on `answer`. It never raises, so Run All works with no exercise done."""
        blank = Feedback(False, "Not attempted yet. Replace the ... and run the cell again.")
        if _is_blank(answer):
            return blank
        if bool(self.cases) != callable(answer):
            wanted = "the function itself, without calling it" if self.cases else "a value"
            return Feedback(False, f"Not yet. Pass {wanted}.")
        try:
            results = self._results(answer)
        except Exception as error:  # a reader's function may raise anything
            return Feedback(False, f"Not yet. Your function raised {error!r}.")
        if all(map(_is_blank, results)):
            return blank
        if self._agree(results, self._results(self.solution)):
            return Feedback(True, "Correct.")
        for message, wrong in self.mistakes.items():
            if self._agree(results, self._results(wrong)):
                return Feedback(False, f"Not yet. {message}")
        return Feedback(False, f"Not yet. {self.nudge}")

    def _results(self, answer: Any) -> list[Any]:
        return [answer(*copy.deepcopy(case)) for case in self.cases] or [answer]

    def _agree(self, results: list[Any], expected: list[Any]) -> bool:
        for result, wanted in zip(results, expected, strict=True):
            try:
                found, target = np.asarray(result, float), np.asarray(wanted, float)
            except (TypeError, ValueError, RuntimeError, OverflowError):
                if type(result) is not type(wanted) or result != wanted:
                    return False
                continue
            if found.shape != target.shape or not np.allclose(found, target, self.tolerance, 1e-12):
                return False
        return True


def _is_blank(answer: Any) -> bool:
    return answer is None or answer is ...
