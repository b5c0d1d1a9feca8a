"""Two columns of a CSV or JSON file, as Excel or a person saves it."""

import csv
import io
import json
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

from promptlib._files import PathLike

MAX_BYTES = 16 * 2**20  # 700 characters for each of ImageNet-21k's classes
MAX_CELL_CHARACTERS = 2**17
DELIMITERS = "\t;|,"  # the least likely inside a text comes first
TITLE_ROWS = 10  # how far down a header may be
QUOTED_CELL = r'(?<![^\t;|,\n ])"[^"]*(?:""[^"]*)*"'

Row = tuple[str, list[Any]]  # where it is, such as "line 3", and its cells
Headers = tuple[Sequence[str], Sequence[str]]  # the key column's titles, and the value column's


@contextmanager
def reading(path: PathLike) -> Iterator[str]:
    """The text of a UTF-8 file. A ValueError inside the block gains the file's name."""
    with Path(path).expanduser().open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"the file is larger than the limit of {MAX_BYTES // 2**20} MiB.")
        text = re.sub("\r\n?", "\n", content.decode("utf-8-sig"))
        yield re.sub(r"\Asep=.(?=\n)", "", text)  # a hint that is meant for Excel
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f'{path}: line {line} is not UTF-8 text. In Excel, save as "CSV UTF-8".'
        ) from error
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def checked_pairs(rows: list[Row], headers: Headers) -> Iterator[tuple[str, str, str]]:
    """Each row's place, key and value, none of them empty."""
    key_name, value_name = headers[0][0], headers[1][0]
    if not rows:
        raise ValueError(f"there is no {key_name} with a {value_name} in the file.")
    for place, cells in rows:
        if not all(isinstance(cell, str | None) for cell in cells):
            raise ValueError(f"{place} must give the {key_name} and the {value_name} as text.")
        key, value = (tidy(cell or "") for cell in cells)
        if not key:
            raise ValueError(f"{place} has no {key_name}.")
        if not value:
            raise ValueError(f"the {value_name} for {key!r} is empty ({place}).")
        yield place, key, value


def refuse_repeats(what: str, entries: Sequence[tuple[str, str]]) -> None:
    """Refuse a text that two of these (place, text) share."""
    places: dict[str, str] = {}
    for place, text in entries:
        if text in places:
            raise ValueError(f"the {what} {text!r} is there twice: {places[text]} and {place}.")
        places[text] = place


def tidy(text: str) -> str:
    """Stripped, composed (NFC), and without the no-break spaces that word processors leave."""
    return unicodedata.normalize("NFC", text.replace("\xa0", " ").strip())


def csv_rows(text: str, headers: Headers) -> list[Row]:
    """The key and value of each row of a table that has a header, or else exactly two columns."""
    text = re.sub(r'(?<=") +$', "", text, flags=re.MULTILINE)  # csv would call these stray
    for delimiter in DELIMITERS:  # a header is split into known titles by its own delimiter only
        rows, error = _split(text, delimiter)
        for top, (_, header) in enumerate(rows[: TITLE_ROWS + 1]):
            if columns := _columns(header, headers):
                if error:
                    raise ValueError(error)
                # Excel pads the header if an unquoted comma has split a prompt.
                width = max(place for place, cell in enumerate(header, 1) if cell)
                if width == 2:
                    _refuse_entries_above(rows[top], rows[:top], headers)
                return [_pick(row, columns, width) for row in rows[top:] if row[1] != header]
    return _headerless_rows(text, headers) if rows or error else []


def json_rows(text: str, headers: Headers) -> list[Row]:
    """The key and value of each entry of an object, a list of pairs or a list of records."""
    # Objects become tuples of pairs, since a dict would drop a repeated key. 7 may name a folder.
    found = json.loads(text, object_pairs_hook=tuple, parse_int=str)
    if isinstance(found, tuple) and len(found) == 1 and _holds_entries(found[0][1]):
        found = found[0][1]  # {"prompts": …}
    if not isinstance(found, tuple | list):
        raise ValueError(f'expected an object such as {{"{headers[0][0]}": "{headers[1][0]}"}}.')
    if isinstance(found, tuple):
        rows = [(f"entry {n} ({p[0]!r})", list(p)) for n, p in enumerate(found, 1)]
        refuse_repeats(headers[0][0], [(place, tidy(key)) for place, (key, _) in rows])
        return rows
    rows = []
    for number, entry in enumerate(found, 1):
        if isinstance(entry, tuple) and (columns := _columns([k for k, _ in entry], headers)):
            entry = [entry[i][1] for i in columns]
        if not (isinstance(entry, list) and len(entry) == 2):
            raise ValueError(
                f'entry {number} is neither a pair nor a record with "{headers[0][0]}" and '
                f'"{headers[1][0]}".'
            )
        rows.append((f"entry {number}", entry))
    return rows


def _headerless_rows(text: str, headers: Headers) -> list[Row]:
    advice = f'Put the header "{headers[0][0]},{headers[1][0]}" above the two columns.'
    # Sniffer is misled by quotation marks and by a title that is not padded like the other rows.
    lines = re.sub(f"{QUOTED_CELL}|['\"]", "x", text).split("\n")
    lines = [s for s in lines if s.strip(f" {DELIMITERS}") and set(s) & set(DELIMITERS)]
    skip_first = len(lines) > 2 and lines[0].rstrip(" ")[-1] not in DELIMITERS
    sample = lines[skip_first:][:10]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    unclear = ValueError(f"cannot tell where the first column ends. {advice}")
    try:
        delimiter = sniffer.sniff("\n".join(sample), DELIMITERS).delimiter
    except csv.Error:
        raise unclear from None
    for other in set(DELIMITERS) - {delimiter} if delimiter != "\t" else ():
        entries = (line for line in lines if delimiter in line)
        if all(other in line and line.rstrip(f" {other}").count(other) < 2 for line in entries):
            raise unclear  # it gives two columns as well
    rows, error = _split(text, delimiter)
    if error:
        raise ValueError(f"{error} No header was found. {advice}")
    titles = list(takewhile(lambda row: _may_be_title(row[1]), rows))
    try:
        picked = [_pick(row, [0, 1], 2) for row in rows[len(titles) :]]
    except ValueError as cause:
        raise ValueError(f"{cause} No header was found. {advice}") from None
    for place, cells in titles:
        warnings.warn(
            f"Took {cells[0]!r} ({place}) for a title, and not for a {headers[0][0]} whose "
            f"{headers[1][0]} is missing. {advice}",
            stacklevel=2,
        )
    return picked


def _may_be_title(cells: list[str]) -> bool:
    """Excel pads a title with empty cells, but "cat," is an entry that lacks its value."""
    one_word_entry = len(cells) > 1 and cells[0].islower() and " " not in cells[0]
    return not (any(cells[1:]) or one_word_entry)


def _refuse_entries_above(header: Row, above: list[Row], headers: Headers) -> None:
    """Below other pairs, a row such as "label,text" may be one more entry and no header."""
    place, cells = header
    if any(_plain(cell).startswith(names[0]) for names in headers for cell in cells):
        return  # such as "class" or "prompt", which nobody means as an entry
    if pairs := [row for row in above if len(row[1]) > 1 and all(row[1][:2])]:
        raise ValueError(
            f"{place} looks like a header, but {pairs[0][0]} above it looks like an entry. Put "
            f'the header "{headers[0][0]},{headers[1][0]}" just above the first entry.'
        )


def _columns(cells: Sequence[str], headers: Headers) -> list[int] | None:
    """The key's and the value's positions, if `cells` is a header. Earlier titles win."""
    found: list[int] = []
    titles = [_plain(cell) for cell in cells]
    for names in headers:
        places = [i for n in names for i, t in enumerate(titles) if t == _plain(n)]
        if not (places := [i for i in places if i not in found]):
            return None
        found.append(places[0])
    if twice := [cells[i] for i in found if titles.count(titles[i]) > 1]:
        raise ValueError(f"two columns are called {twice[0]!r}. Rename one of them.")
    return found


def _plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def _split(text: str, delimiter: str) -> tuple[list[Row], str | None]:
    """The rows that are not blank, and what stopped the reading, if anything did."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], 1
    users_limit = csv.field_size_limit(MAX_CELL_CHARACTERS)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                rows.append((f"line {line}", cells))
            line = reader.line_num + 1
    except csv.Error as error:
        return rows, f"line {line} has a stray quotation mark or a huge cell ({error})."
    finally:
        csv.field_size_limit(users_limit)
    return rows, None


def _pick(row: Row, columns: list[int], width: int) -> Row:
    place, cells = row
    if any(cells[width:]):
        raise ValueError(
            f"{place} has more than {width} cells, and {next(filter(None, cells[width:]))[:60]!r} "
            "would be lost. Put text that holds a comma or a semicolon in double quotes, and give "
            "any further column a header."
        )
    return place, [cells[i] if i < len(cells) else "" for i in columns]


def _holds_entries(value: Any) -> bool:
    return isinstance(value, tuple | list) and all(isinstance(v, tuple | list) for v in value)
