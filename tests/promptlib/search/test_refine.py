import itertools

import numpy as np
import pytest
import torch
from toys import WORDS, clusters, count_errors, small_clip

import promptlib as pl
from promptlib.classifier import prompt_weights
from promptlib.priors.bag_of_words import BagOfWordsPrior
from promptlib.search import refine, smoothing
from promptlib.search.scoreboard import Scoreboard


def refined(prompts, model, train, prior, **options):
    return refine.refine_prompts(prompts, model, train, prior, progress=False, **options)


def bound(prompts, model, train, prior):
    errors = count_errors(model, train, prompts)
    return pl.bounds.occam(errors, prior.nats(prompts), len(train), 0.01)


def test_smoothed_errors_are_the_softmaxs_expected_errors_up_to_a_constant(
    toy, sample, monkeypatch
):
    monkeypatch.setattr(smoothing, "LEAST_STAKE", 0)
    weights = prompt_weights("{}", toy, sample).float()
    tried, expected = toy.encode_text(["dog abc", "eel", "hid"]), []
    for candidate in tried:
        scores = sample.vectors @ torch.stack([weights[0], candidate, weights[2]]).T
        expected.append((1 - (scores / 0.1).softmax(1)[range(len(sample)), sample.labels]).sum())
    contest = smoothing.soft_contest(Scoreboard(sample, weights), 1, 0.1)
    found = smoothing.smoothed_errors(contest, tried)
    np.testing.assert_allclose(np.diff(found), np.diff(expected), atol=1e-3)


def test_edits_remove_words_that_do_not_pay(toy):
    train, words = clusters(toy, m=1000), WORDS[:1]
    padded, prior = "{} " + " ".join(words * 15), pl.UniformPrior(WORDS)
    options = {"vocabulary": words, "rounds": 15, "smoothing": 0}
    assert refined(padded, toy, train, prior, edits=False, **options)["cat"].count(" ") == 15
    assert refined(padded, toy, train, prior, **options)["cat"].count(" ") <= 2


def test_a_full_beam_finds_the_best_pair_of_words(toy):
    train, words = clusters(toy, m=4000), WORDS[10:16]
    prior, names = pl.UniformPrior(words), dict(zip(*[train.class_names] * 2, strict=True))
    editor = refine.Editor(toy, prior, words, names)
    board = Scoreboard(train, prompt_weights("{}", toy, train).float())
    turn = refine.Turn(editor, "dog", board.withdraw(1), rate=0.5)
    endings = (e for n in range(3) for e in itertools.product(words, repeat=n))
    best = min(
        (" ".join(["dog", *ending]) for ending in endings),
        key=lambda text: (
            count_errors(toy, train, names | {"dog": text}) + 0.5 * prior.prompt_nats(text, "dog")
        ),
    )
    assert best.count(" ") == 2
    assert turn.best_edit("dog", False, len(words), np.random.default_rng(0)) == best


@pytest.mark.parametrize("alphabetical", [False, True])
def test_refining_beats_greedy_search_and_its_certificate_verifies(toy, alphabetical, tmp_path):
    train, prior = clusters(toy, m=5000), BagOfWordsPrior(toy, alphabetical=alphabetical)
    greedy = pl.greedy_search(toy, train, 3, prior=prior, progress=False).prompts
    better = refined(greedy, toy, train, prior, beam=2)
    assert bound(better, toy, train, prior) < bound(greedy, toy, train, prior)
    certificate = pl.certify(better, toy, train, prior)
    certificate.save(tmp_path / "cert.json")
    assert pl.verify(tmp_path / "cert.json", train, model=toy) == certificate


def test_an_interrupt_returns_the_best_prompts_so_far(toy, monkeypatch):
    train, prior = clusters(toy, m=3000), pl.UniformPrior(toy)
    one_round, best_edit = refined("{}", toy, train, prior, rounds=1), refine.Turn.best_edit
    turns = iter(range(3))

    def interrupted(*arguments):
        if next(turns, None) is None:
            raise KeyboardInterrupt
        return best_edit(*arguments)

    monkeypatch.setattr(refine.Turn, "best_edit", interrupted)
    with pytest.warns(UserWarning, match="Interrupted"):
        assert refined("{}", toy, train, prior, rounds=5, smoothing=0) == one_round


def test_the_priors_start_is_kept_and_an_error_loses_nothing():
    model = small_clip()
    start = {name: "a " * 74 + name for name in ("cat", "dog", "eel")}
    with pytest.raises(ValueError, match="77") as caught:
        refined(
            start, model, clusters(model), pl.UniformPrior(model, start=start), vocabulary=["red"]
        )
    assert caught.value.prompts == start
