"""Checks and padding that all text encoders share. They assume nothing about markers."""

from collections.abc import Callable, Iterable, Sequence

import torch

MAX_CHARACTERS = 4_000  # far past any encoder's tokens, and refused before it is tokenised


def check_texts(texts: Sequence[str]) -> list[str]:
    """Refuse huge text, and a bare string, which would be encoded letter by letter."""
    if isinstance(texts, str):
        raise TypeError(f"Expected a list of strings, such as [{texts!r}], not one string.")
    texts = list(texts)
    for text in texts:
        if len(text) > MAX_CHARACTERS:
            raise ValueError(
                f"The prompt {text[:60]!r}… is too long: it has {len(text):,} characters, and the "
                f"limit is {MAX_CHARACTERS:,}."
            )
        text.encode()  # half a surrogate pair is named here, and baffles a tokenizer
    return texts


def check_tokens(text: str, tokens: Sequence[int], special: set[int], room: int) -> None:
    """Refuse text that the encoder would cut or misread. `tokens` and `room` exclude markers."""
    if len(tokens) > room:
        raise ValueError(
            f"The prompt {text[:60]!r}… is {len(tokens)} tokens long and the encoder reads {room}."
        )
    if special.intersection(tokens):
        raise ValueError(f"The prompt {text!r} holds one of the encoder's special tokens.")


def check_room(prompt: str, length: int, limit: int) -> None:
    """Refuse to append a word that would bring the prompt to `length` tokens, past the limit."""
    if length > limit:
        raise ValueError(
            f"One more word could take the prompt {prompt[:60]!r}… past the encoder's {limit} "
            "tokens. Search for fewer words."
        )


def pad_rows(rows: Sequence[list[int]], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Token lists as one (n, longest) tensor, and their lengths (n,).

    The zeros past a row's length are not tokens: an encoder masks them or pads in its own way.
    """
    lengths = [len(row) for row in rows]
    longest = max(lengths)
    padded = [row + [0] * (longest - len(row)) for row in rows]
    return torch.tensor(padded, device=device), torch.tensor(lengths, device=device)


def whole_words(pieces: Iterable[str], tokenize: Callable[[str], list[int]]) -> list[str]:
    """The lower-case ASCII words among a tokenizer's `pieces` that are one token, sorted."""
    found = {piece.lstrip("Ġ▁").removesuffix("</w>") for piece in pieces}  # marks of a word's edge
    plain = (word for word in found if word.isascii() and word.isalpha() and word.islower())
    return sorted(word for word in plain if len(tokenize(word)) == 1)
