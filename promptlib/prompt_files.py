"""Prompts from a CSV or JSON file."""

from promptlib._files import PathLike
from promptlib._tables import read_pairs
from promptlib.prompts import fill

CLASS_HEADERS = ("class", "class name", "classes", "name", "label", "category", "folder")
PROMPT_HEADERS = ("prompt", "prompts", "prompt text", "text", "caption", "description")


def read_prompts(path: PathLike) -> dict[str, str]:
    """{class name: text} from a CSV or JSON file, as Excel or a person saves it.

    A CSV file has the columns "class" and "prompt". A JSON file holds {class name: text}, or a list
    of records with those two keys. In a prompt, "{}" stands for its class name.
    """
    pairs = read_pairs(path, CLASS_HEADERS, PROMPT_HEADERS)
    return {name: fill(text, name) for name, text in pairs.items()}
