"""Our rows of the paper's tables, against its published figures and against fresh counts."""

import math

import pytest
from promptbook import paper, siglip2
from promptbook.chapters.results import paper_table
from toys import clusters

import promptlib as pl


def test_the_columns_give_a_published_row_from_its_inputs():
    kl = (0.086 - 0.050) ** 2 * 99_999 - math.log(50_000 / 0.01) - 2
    counts = paper_table.Counts(dict.fromkeys("abcdefghij", ""), 2500, 50_000, kl, 0.060, 1)
    assert counts.columns() == pytest.approx(paper.B16["cifar10"], abs=0.001)


def test_the_small_sample_is_the_first_twenty_of_each_class(toy):
    train, expected = clusters(toy), []
    labels = train.labels.tolist()
    for row, label in enumerate(labels):
        if labels[:row].count(label) < 20:
            expected.append(train.ids[row])
    assert list(paper_table.small_sample(train).ids) == expected and len(expected) == 60


@pytest.mark.parametrize("text", ["cat " * 10 + "cat", "Cat"])
def test_a_prompt_outside_the_class_of_uniform_convergence_is_refused(text):
    paper_table.check_in_papers_class({"cat": "cat " * 9 + "cat"})
    with pytest.raises(ValueError, match="CLIP tokens"):
        paper_table.check_in_papers_class({"cat": text})


@pytest.mark.parametrize(("fixture", "n_models"), [("siglip", 9), ("bicubic", 22)])
def test_the_recorded_counts_are_those_of_their_prompts(fixture, n_models, smollm, request):
    model = request.getfixturevalue(fixture)
    train, test = siglip2.load_features("cifar10", model)
    counts = paper_table.greedy(model, train, test)
    assert counts.errors == pytest.approx(
        int(pl.mistakes(counts.prompts, model, train).sum()), abs=2
    )
    assert counts.test_error == pytest.approx(pl.error_rate(counts.prompts, model, test), abs=2e-4)
    nats = min(smollm.with_context(text).nats(counts.prompts) for text in paper_table.CONTEXTS)
    assert counts.kl == pytest.approx(nats + math.log(n_models * 2), abs=0.01)
    assert counts.n_models == n_models
