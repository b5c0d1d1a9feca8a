import numpy as np
from promptbook.scoring import wrong_answers


def test_an_exact_tie_and_one_within_rounding_are_mistakes():
    scores = np.array([[0.5, 0.1, 0.2], [0.5, 0.5, 0.2], [0.5, 0.1, 0.5 - 1e-15], [0.1, 0.5, 0.2]])
    assert wrong_answers(scores, np.zeros(4, int)).tolist() == [False, True, True, True]
