from promptbook.checker import Exercise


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
