import importlib
import pkgutil

import pytest
from promptbook import exercises
from promptbook.checker import Exercise

EXERCISES = {
    f"{module.name}.{name}": value
    for module in pkgutil.iter_modules(exercises.__path__)
    for name, value in vars(importlib.import_module(f"{exercises.__name__}.{module.name}")).items()
    if isinstance(value, Exercise)
}


@pytest.mark.parametrize("name", EXERCISES)
def test_checker_accepts_the_solution_and_rejects_the_blank_and_each_mistake(name):
    exercise = EXERCISES[name]
    assert exercise.check(exercise.solution).correct
    for blank in [..., None] + [lambda *_: ..., lambda *_: None] * bool(exercise.cases):
        assert exercise.check(blank).message.startswith("Not attempted")
    assert exercise.mistakes
    for message, wrong in exercise.mistakes.items():
        feedback = exercise.check(wrong)
        assert not feedback.correct and feedback.message == f"Not yet. {message}"


def test_odd_answers_get_feedback_and_never_raise():
    value = Exercise(2.0, {"Halved.": 1.0}, "Look again.")
    for answer in "two", [2.0, 2.0], float("nan"), {}, 10**400, 2.1:
        assert value.check(answer).message == "Not yet. Look again."
    assert value.check(2.001).correct and "a value" in value.check(len).message

    function = Exercise(
        lambda x: 2 * x, {"Halved.": lambda x: x}, "Look again.", cases=[(0,), (3,)]
    )
    assert "ZeroDivisionError" in function.check(lambda x: 1 / x).message
    assert "function itself" in function.check(6).message
