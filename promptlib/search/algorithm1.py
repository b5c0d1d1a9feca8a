"""The talk's Algorithm 1: grow each class's prompt by the best word, one class at a time."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from promptlib.search.candidates import Candidates
from promptlib.search.counting import CountErrors
from promptlib.search.margins import Margins
from promptlib.search.objective import Objective
from promptlib.search.run import Step
from promptlib.vocabulary import append_word


def algorithm_1(
    prompts: dict[str, str],
    turns: Iterable[tuple[int, int]],
    vocabulary: Callable[[str, str], Candidates],
    count_errors: CountErrors,
    objective: Objective,
    margins: Margins,
    errors: int,
) -> Iterator[Step]:
    """Take one step for each (round, class k) of `turns`, updating `prompts` as it goes.

    `margins` and `errors` describe the training sample under `prompts` at the start.
    """
    names = list(prompts)
    for round_number, k in turns:
        name, prompt = names[k], prompts[names[k]]
        # With the other classes fixed, each example is right if k's score clears a threshold.
        thresholds = margins.remove_class(k)
        candidates = vocabulary(prompt, name)
        penalty = objective.penalty(candidates, prompt, name, errors)
        rows, counts = count_errors(candidates, prompt, thresholds, penalty)

        word = None
        if (best := objective.choose(name, counts, penalty.nats.exact(rows), errors)) is not None:
            word, errors = candidates.words[int(rows[best])], int(counts[best])
            prompts[name] = append_word(prompt, word)
        margins.set_class(k, prompts[name])
        objective.set_class(name, prompts[name])
        yield Step(round_number, name, word, errors, *objective.kl_and_bound(errors))


def random_turns(classes: int, rounds: int, seed: int) -> Iterator[tuple[int, int]]:
    """(round, class): each round visits every class once, in a new random order."""
    generator = np.random.default_rng(seed)
    for round_number in range(1, rounds + 1):
        for k in generator.permutation(classes).tolist():
            yield round_number, k
