import itertools
import math

import numpy as np
import pytest
import torch
from scipy.stats import poisson
from toys import save_tiny_language_model

import promptlib as pl
from promptlib.vocabulary import without_blocked


def total_probability(prior, texts):
    total = 0.0
    for text in texts:
        try:
            total += math.exp(-prior.prompt_nats(text, "a"))
        except ValueError:
            continue
    return total


def strings(alphabet, longest):
    return ["".join(s) for n in range(longest + 1) for s in itertools.product(alphabet, repeat=n)]


@pytest.mark.parametrize("start", ["", "{}", "b {}"])
def test_uniform_prior_sums_to_one_over_all_strings(start):
    prior = pl.UniformPrior(["a", "b", "a"], start=start, max_words=2)
    assert total_probability(prior, strings("ab \n", 7)) == pytest.approx(1, abs=1e-12)


def test_uniform_prior_charges_for_words_and_length_only():
    prior = pl.UniformPrior(["red", "big", "old"], start="a {}", max_words=4)
    nats = prior.nats({"cat": "a cat red red", "pine tree": "a pine tree"})
    assert nats == pytest.approx(2 * math.log(5) + 2 * math.log(3))
    for text, cause in ("the cat", "begin"), ("a cat blue", "blue"), ("a cat" + " red" * 5, "max_"):
        with pytest.raises(ValueError, match=cause):
            prior.nats({"cat": text})


@pytest.mark.parametrize("context", ["", "{}\n", "b {} "])
def test_language_model_prior_sums_to_at_most_one(tiny_language_model, context):
    """Texts, terminator and unknown letter included, against every path that the model can take."""
    prior = pl.LanguageModelPrior(tiny_language_model, context=context, device="cpu")
    total = total_probability(prior, strings("ab z", 4))
    with_lines = total_probability(prior, [text for text in strings("ab \n", 4) if "\n" in text])

    given = [0, *prior.tokenizer.encode(context.format("a").removesuffix(" "))]
    finished = still_writing = 0.0
    for n in range(6):
        paths = torch.tensor(
            [given + list(p) for p in itertools.product([0, 1, 3, 4, 5, 6], repeat=n)]
        )
        steps = prior.network(paths).logits.double().softmax(-1)[:, len(given) - 1 :]
        reach = steps[:, :-1].gather(2, paths[:, len(given) :, None]).prod(dim=1)[:, 0]
        finished += float(reach @ steps[:, -1, 2])
        still_writing = float(reach @ (1 - steps[:, -1, 2]))
    assert finished + still_writing == pytest.approx(1, abs=1e-6)
    unused = float(steps[0, 0, 0])  # that the first token is <s>, as no text of one line has it
    assert 0.01 < total <= finished and 0 < with_lines <= unused
    assert total + unused <= 1


def test_price_is_the_models_own_loss_summed_with_the_terminator(smollm):
    tokens = torch.tensor([[0, *smollm.tokenizer.encode("a photo of a cat\n")]])
    expected = float(smollm.network(tokens, labels=tokens).loss) * (tokens.shape[1] - 1)
    assert smollm.nats({"cat": "a photo of a cat"}) == pytest.approx(expected, abs=1e-3)
    pieces = [token for token, _ in smollm.surprisal("a photo of a cat")]
    assert pieces == ["a", " photo", " of", " a", " cat", "\n"]


def test_a_context_that_names_the_class_lowers_its_price(smollm):
    informed = smollm.with_context("Class: dog\na photo of a dog\nClass: {}\n")
    text = "a photo of a frog"
    assert informed.prompt_nats(text, "frog") < informed.prompt_nats(text, "ship")
    assert smollm.context == ""


def test_an_instruction_of_several_lines_ends_with_the_end_of_the_text(smollm):
    text = "Answer briefly.\nThink first.\n\nThen reply."
    tokens = torch.tensor([[0, *smollm.tokenizer.encode(text), 0]])
    output = smollm.network(tokens, labels=tokens)
    unused = -float(output.logits[0, 0].log_softmax(-1)[0])
    expected = float(output.loss) * (tokens.shape[1] - 1) + unused
    assert smollm.nats(text) == pytest.approx(expected, abs=1e-3)
    assert smollm.nats("Answer briefly.") == smollm.nats({"any": "Answer briefly."})


def test_a_bag_of_words_runs_its_language_model_once_for_each_context(tiny_language_model):
    language, runs = pl.LanguageModelPrior(tiny_language_model, context="{}"), []
    language.network.register_forward_hook(lambda *_: runs.append(1))
    names = ["a" * n for n in range(1, 41)]
    for mean in 1, 2:
        pl.BagOfWordsPrior(["b"], mean_words=mean, language=language).nats({n: n for n in names})
    assert len(runs) == 40


def test_likely_words_come_likeliest_first(smollm):
    words = smollm.likely_words("the cat sat on the", count=4)
    costs = [smollm.surprisal(f"the cat sat on the {word}")[-2][1] for word in words]
    assert len(words) == 4 and costs == sorted(costs)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\n<s>", "special"),
        ("a<s>", "special"),
        ("z", "unknown"),
        (" a", "space"),
        ("a" * 70, "longer"),
    ],
)
def test_text_that_would_break_the_sum_is_refused(tiny_language_model, text, cause):
    with pytest.raises(ValueError, match=cause):
        pl.LanguageModelPrior(tiny_language_model).nats({"x": text})


def test_a_masked_language_model_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not a causal model"):
        pl.LanguageModelPrior(save_tiny_language_model(tmp_path, masked=True))


def test_a_language_model_that_cannot_load_is_named(tmp_path):
    with pytest.raises(pl.ModelUnavailable, match=tmp_path.name):
        pl.LanguageModelPrior(tmp_path)


def test_block_list_spares_innocent_words():
    words = ["Damn", "dam", "crap", "scrap", "class", "cockroach", "raccoon", "grape", "sextant"]
    assert without_blocked(words) == [w for w in words if w not in {"Damn", "crap"}]


def test_siglip_2s_own_words_are_filtered_too(siglip2):
    unfit = {"erectile", "foreigner", "manslaughter", "moron"}  # SigLIP has none as one token
    assert unfit <= set(siglip2.words()) - set(pl.list_words("model", siglip2))


def test_built_in_vocabularies_are_filtered_and_a_users_is_not(tiny):
    assert "damn" in tiny.words() and "damn" not in pl.list_words("model", tiny)
    assert "damn" in pl.UniformPrior(tiny).words  # so a longer block list breaks no certificate
    english = pl.list_words("english-words")
    assert len(english) > 200_000 and "aviarist" in english and "damn" not in english
    assert pl.list_words(["damn", "b", "damn"]) == ["damn", "b"]


def test_a_start_may_differ_by_class():
    prior = pl.UniformPrior(["red", "big"], start={"cat": "my {} pet", "dog": "hound"}, max_words=1)
    assert prior.nats({"cat": "my cat pet red", "dog": "hound"}) == pytest.approx(3 * math.log(2))
    assert prior.prompt_nats("hound", "dog ") == math.log(2)  # as prompts meet such a folder
    with pytest.raises(ValueError, match="no start for the class 'eel'"):
        prior.nats({"eel": "hound"})


def test_a_mixture_is_the_weighted_average_of_its_parts():
    short, long = pl.UniformPrior(["a"], max_words=1), pl.UniformPrior(["a", "b"], max_words=2)
    mixture = pl.MixturePrior([short, long], weights=[3, 1])
    assert total_probability(mixture, strings("ab ", 5)) == pytest.approx(1, abs=1e-12)
    assert math.exp(-mixture.prompt_nats("a a", "a")) == pytest.approx(3 / 4 / 2 + 1 / 4 / 6)
    assert math.exp(-mixture.prompt_nats("a b", "a")) == pytest.approx(1 / 4 / 6)
    with pytest.raises(ValueError, match="No prior in the mixture.*outside"):
        mixture.prompt_nats("a c", "a")
    for weights in [1], [1, 0], [1, math.nan], [math.nan, 1], [1, math.inf]:
        with pytest.raises(ValueError, match="weight"):
            pl.MixturePrior([short, long], weights)


@pytest.mark.parametrize("prompt", ["", "cat", "cat on a"])
@pytest.mark.parametrize("kind", ["uniform", "language", "mixture"])
def test_a_searchs_quotes_are_the_prices_of_the_whole_strings(smollm, prompt, kind):
    words = ["cat", "antidisestablishment", "<|endoftext|>", "on", "café", "a"]
    uniform = pl.UniformPrior(words[2:] + ["cat"], start="", max_words=3)
    language = smollm.with_context("Caption of a {}: ")
    priors = {"uniform": uniform, "language": language}
    prior = priors.get(kind) or pl.MixturePrior([uniform, language])
    expected = [prior.nats_or_infinity(f"{prompt} {word}".strip(), "cat") for word in words]
    nats = prior.word_nats(words, torch.device("cpu"))(prompt, "cat")
    np.testing.assert_allclose(nats.exact(torch.arange(6).flip(0)), expected[::-1], atol=1e-3)
    assert nats.estimate.isinf().tolist() == [price == math.inf for price in expected]


@pytest.mark.parametrize("alphabetical", [False, True])
def test_a_bag_of_words_gives_each_length_its_poisson_probability(smollm, alphabetical):
    words, language = ["a", "cat", "zzxq"], smollm.with_context("I stroked the {}")
    prior = pl.BagOfWordsPrior(words, mean_words=1.5, language=language, alphabetical=alphabetical)
    for n in range(5):
        texts = [" ".join(["a", *added]) for added in itertools.product(words, repeat=n)]
        assert total_probability(prior, texts) == pytest.approx(poisson.pmf(n, 1.5))
    odd_word = prior.prompt_nats("a zzxq", "a") - prior.prompt_nats("a", "a")
    assert odd_word == pytest.approx(math.log(2 * len(words)) - math.log(1.5))


@pytest.mark.parametrize("alphabetical", [False, True])
@pytest.mark.parametrize("prompt", ["x", "x a b b", "x c a", "y"])
def test_a_bag_of_words_quotes_the_prices_of_the_whole_strings(alphabetical, prompt):
    prior, words = (
        pl.BagOfWordsPrior(["a", "b", "c"], alphabetical=alphabetical),
        ["c", "z", "a", "b"],
    )
    expected = [prior.nats_or_infinity(f"{prompt} {word}", "x") for word in words]
    nats = prior.word_nats(words, torch.device("cpu"))(prompt, "x")
    np.testing.assert_allclose(nats.estimate, expected, rtol=1e-6)


def test_a_mixture_quotes_a_prompt_that_one_part_refuses(tiny_language_model):
    mixture = pl.MixturePrior([pl.UniformPrior(["a"]), pl.LanguageModelPrior(tiny_language_model)])
    nats = mixture.word_nats(["a"], torch.device("cpu"))("z", "z")
    assert float(nats.exact(torch.tensor([0]))) == pytest.approx(math.log(2 * 16))
