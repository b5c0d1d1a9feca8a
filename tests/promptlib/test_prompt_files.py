import csv
import json

import pytest

import promptlib as pl
from promptlib import _tables
from promptlib.images.class_names import read_class_names

pytestmark = pytest.mark.filterwarnings("error")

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
    "title of two cells": f"Author,Ada\nClass name,text\n{ROWS}",
    "bars, no header": SEMICOLONS.replace(";", "|"),
    "all quoted, no header": '"cat";"a cat"\n"crème brûlée";"a dessert, burnt"',
    "padded, no header": SEMICOLONS.replace("\n", ";;\n"),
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
        (
            "p.csv",
            "class,prompt\ncat,a {}\n\ncat,a cat",
            "'a cat' is there twice: line 2 and line 4",
        ),
        ("p.csv", "cat,\ndog,a dog", r"'cat' is empty \(line 1"),
        ("p.csv", "cat,a cat\nlabel,text\ndog,a dog", "line 2 looks like a header, but line 1"),
        ("p.csv", "Mine; v2,\ncat,a cat; small\ndog,a dog; big", "cannot tell"),
        ("p.csv", "a {},cat\nthe {},dog", "line 1 has .* in its class"),
        ("p.txt", "a {}\nno braces\nthe {}", "If these are templates"),
        ("p.txt", "a {}\nthe {}\na {}", "template 'a {}' is there twice: line 1 and line 3"),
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
        ("p.json", '{"cat": ["a"], "cat": ["b"]}', "'cat' is there twice"),
        ("p.json", '{"cat": ["a", "a"]}', "'a' is there twice"),
        ("p.json", '{"cat": [], "dog": "c"}', "'cat' is empty"),
        ("p.json", '{"cat": ["a", ["b"]], "dog": "c"}', "'cat'.* as text"),
        ("p.json", '["a cat", "a dog"]', "entry 1 is neither"),
        ("p.json", '{"cat": "a",\n}', "not JSON.* line"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, content, cause):
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    "content",
    [f"My prompts\n{ROWS}", f"My prompts;\n{SEMICOLONS}", f"Mine, second try\n\n{SEMICOLONS}"],
)
def test_a_title_without_a_header_is_passed_over_with_a_warning(tmp_path, content):
    with pytest.warns(UserWarning, match=r"Took 'M.*line 1.* for a title"):
        assert read(tmp_path, "p.csv", content) == PROMPTS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.csv", "class,prompt\ncat,the {}\ndog,a dog\ncat,a {}"),
        ("p.csv", "cat, the {}\ndog, a {}\ncat, a {}"),
        ("p.json", '{"cat": ["the {}", "a cat"], "dog": "a dog"}'),
        ("p.json", '[["cat", "the cat"], ["dog", "a dog"], {"class": "cat", "text": ["a {}"]}]'),
    ],
)
def test_several_texts_for_a_class_are_an_ensemble_in_file_order(tmp_path, name, content):
    assert read(tmp_path, name, content) == {"cat": ["the cat", "a cat"], "dog": "a dog"}


TEMPLATES = ["in fog, a {}", 'the "{}"', "a {}, a pet"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.txt", "\n\n".join(TEMPLATES)),
        ("p.csv", '\ufeffTemplate,\r\n"in fog, a {}",\r\n"the ""{}""",\r\n"a {}, a pet",\r\n,'),
        ("p.json", json.dumps(TEMPLATES)),
        ("p.json", json.dumps({"templates": TEMPLATES})),
    ],
)
def test_a_file_of_templates_gives_their_list(tmp_path, name, content):
    assert read(tmp_path, name, content) == TEMPLATES


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("n.csv", "folder,name\nn1,cat\nn1,dog", "'n1' is there twice"),
        ("n.json", '[["n1", "cat"], ["n1", "dog"]]', "'n1' is there twice"),
        ("n.json", '{"n1": ["cat", "kitten"], "n2": "dog"}', "as text"),
        ("n.txt", "n1 cat\nn1 dog", "line 2 must hold a new folder"),
    ],
)
def test_a_folder_has_only_one_name(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=cause):
        read_class_names(tmp_path / name)


def test_the_csv_modules_limit_is_ignored_and_kept(tmp_path):
    default = csv.field_size_limit(3)
    try:
        assert read(tmp_path, "p.csv", ROWS) == PROMPTS
    finally:
        assert csv.field_size_limit(default) == 3


def test_a_huge_file_is_refused(tmp_path):
    with pytest.raises(ValueError, match="limit of 16 MiB"):
        read(tmp_path, "p.csv", b"x" * (_tables.MAX_BYTES + 1))


def test_templates_with_commas_are_read_under_their_header_and_never_as_classes(tmp_path):
    path, templates = tmp_path / "templates.csv", ["a photo of a {}", "from above, a {}"]
    path.write_text("\n".join(["template", *templates]))
    assert pl.read_prompts(path) == templates
    path.write_text("\n".join(templates))
    with pytest.raises(ValueError, match='the header "template"'):
        pl.read_prompts(path)
