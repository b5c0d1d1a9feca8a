import json
from pathlib import Path

import pytest
from toys import clusters

import promptlib as pl
from promptlib import _tables
from promptlib.prompts import align_prompts

PROMPTS = {"cat": "a cat", "crème brûlée": "a dessert, burnt"}
ROWS = 'cat,a cat\ncrème brûlée,"a dessert, burnt"\n'
SEMICOLONS = "cat;a cat\ncrème brûlée;a dessert, burnt\n"
CSV_FORMS = {
    "plain": f"class,prompt\n{ROWS}",
    "no header": ROWS,
    "Excel": f"\ufeffClass Name;PROMPT\n{SEMICOLONS};\n;\n".replace("\n", "\r\n"),
    "old Mac": f"class,prompt\n{ROWS}".replace("\n", "\r"),
    "separator hint": f"sep=;\nclass;prompt\n{SEMICOLONS}",
    "semicolons, no header": SEMICOLONS,
    "tabs, no header": SEMICOLONS.replace(";", "\t"),
    "title": f"My prompts, second try\n\nclass,prompt\n\n{ROWS}",
    "title, no header": f"My prompts\n{ROWS}",
    "Excel's title, no header": f"My prompts;\n{SEMICOLONS}",
    "space after a quote": ROWS.replace("\n", " \n"),
    "other columns": "n;Prompt;label;class\n1;a cat;0;cat\n2;a dessert, burnt;1;crème brûlée",
    "typed": 'class, prompt\n cat , a {} \ncre\u0300me\xa0bru\u0302le\u0301e, "a dessert, burnt"',
}
JSON_FORMS = {
    "object": PROMPTS,
    "wrapped": {"prompts": PROMPTS},
    "pairs": list(PROMPTS.items()),
    "records": [{"Prompt": text, "n": 1, "Class": name} for name, text in PROMPTS.items()],
}


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return pl.read_prompts(folder / name)


@pytest.mark.parametrize("form", CSV_FORMS)
def test_csv_as_people_save_it(tmp_path, form):
    assert read(tmp_path, "p.csv", CSV_FORMS[form]) == PROMPTS


@pytest.mark.parametrize("form", JSON_FORMS)
def test_json_as_people_save_it(tmp_path, form):
    assert read(tmp_path, "p.JSON", "\ufeff" + json.dumps(JSON_FORMS[form])) == PROMPTS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.csv", "class,prompt\ncat,a\n\ncat,b", "'cat' is there twice: line 2 and line 4"),
        ("p.csv", "class,prompt\ncat,\ndog,b", r"'cat' is empty \(line 2"),
        ("p.csv", "class,prompt\n,a cat", "line 2 has no class"),
        ("p.csv", "class,prompt\ncat,a cat, sitting", "line 2 .* 'sitting' would be lost"),
        ("p.csv", "class,prompt,\ncat,a cat, sitting\ndog,a dog,", "'sitting' would be lost"),
        ("p.csv", "class\tprompt\ncat\ta cat".encode("utf-16"), 'save as "CSV UTF-8"'),
        ("p.csv", 'class,prompt\ncat,"a cat\ndog,a dog', "line 2 has a stray quotation mark"),
        ("p.csv", "class,prompt,Prompt\ncat,a,b", "two columns are called"),
        ("p.csv", "cat;a cat, small\ndog;a dog, big", "cannot tell .* header"),
        ("p.csv", "a cat\na dog", "cannot tell"),
        ("p.csv", "", "no class with a prompt"),
        ("p.csv", f"class,prompt\n{ROWS}".encode("cp1252"), "line 3 is not UTF-8"),
        ("p.json", '{"cat": "a", "cat": "b"}', "'cat' is there twice"),
        ("p.json", '{"cat": ["a", "b"], "dog": "c"}', "'cat'.* one prompt"),
        ("p.json", '{"cat": ["a", "b"]}', "'cat'.* one prompt"),
        ("p.json", '["a cat", "a dog"]', "entry 1 is neither"),
        ("p.json", '{"cat": "a",\n}', "not JSON.* line"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, content, cause):
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        read(tmp_path, name, content)


def test_a_huge_file_is_refused(tmp_path):
    with pytest.raises(ValueError, match="limit of 16 MiB"):
        read(tmp_path, "p.csv", b"x" * (_tables.MAX_BYTES + 1))


def test_a_path_never_becomes_every_classs_prompt(tmp_path):
    (tmp_path / "mine").touch()
    for path in "absent.CSV", Path("absent"), str(tmp_path / "mine"):
        with pytest.raises(ValueError, match="read_prompts"):
            align_prompts(path, ["cat", "dog"])
    assert align_prompts("a photo of", ["cat", "dog"]) == {"cat": "a photo of", "dog": "a photo of"}


def test_prompts_meet_classes_by_name_however_accents_are_stored():
    aligned = align_prompts({"the\u0301": "tea", "cat": "a cat"}, ["cat", "thé"])
    assert list(aligned.items()) == [("cat", "a cat"), ("thé", "tea")]
    with pytest.raises(ValueError, match="no class: .'the\u0301'"):
        align_prompts({"the\u0301": "tea", "thé": "more tea", "cat": "a cat"}, ["cat", "thé"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dog " * 255, "257 tokens long"),
        ("x" * 10**7, "10,000,000 characters, and the limit is 4,000"),
        ("a [SEP] dog", "special token"),
        ("a \ud83d dog", "surrogates"),
    ],
    ids=["tokens", "characters", "special", "surrogate"],
)
def test_a_prompt_that_the_encoder_refuses_names_its_class(resnet, text, cause):
    sample = clusters(resnet, m=9, names=("cat", "dog"))
    with pytest.raises(ValueError, match=f"Class 'dog': .*{cause}"):
        pl.certify({"cat": "cat", "dog": text}, resnet, sample, pl.UniformPrior(["a"]))


def test_a_prompt_that_the_prior_refuses_names_its_class(toy, sample, tiny_language_model):
    prior = pl.LanguageModelPrior(tiny_language_model)
    with pytest.raises(ValueError, match="Class 'dog': .*terminator"):
        pl.certify({"cat": "a", "dog": "a\nb", "eel": "b"}, toy, sample, prior)


def test_text_that_the_tokenizer_loses_is_named(resnet):
    prompts = {"cat": "a 🐈 purring\x00", "dog": "Crème brûlée, İstanbul!"}
    with pytest.warns(UserWarning) as caught:
        pl.error_rate(prompts, resnet, clusters(resnet, m=9, names=("cat", "dog")))
    assert str({"cat": ["🐈", "\x00"]}) in str(caught[0].message)


def test_each_set_of_twins_is_named(resnet):
    prompts = {"a": "Café", "b": "dog", "c": "cafe", "d": "DOG", "e": "eel"}
    prior = pl.UniformPrior(list(prompts.values()), start="")
    with pytest.warns(UserWarning, match=r"\['a', 'c'\] and for \['b', 'd'\] encode alike"):
        pl.certify(prompts, resnet, clusters(resnet, m=9, names=list(prompts)), prior)


def test_braces_that_were_not_filled_are_named(toy, sample):
    prompts = {"cat": "a {}", "dog": "a {label}", "eel": "an eel"}
    with pytest.warns(UserWarning, match=r"\['cat', 'dog'\] hold braces"):
        pl.certify(prompts, toy, sample, pl.UniformPrior(toy, start=prompts))


def test_an_invisible_prompt_is_empty(toy, sample):
    prompts = {"cat": "\u200b ", "dog": "a dog", "eel": "an eel"}
    with pytest.raises(ValueError, match=r"\['cat'\] are empty"):
        pl.certify(prompts, toy, sample, pl.UniformPrior(toy, start=prompts))
