import json

import pytest

import promptlib as pl
from promptlib import _tables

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
