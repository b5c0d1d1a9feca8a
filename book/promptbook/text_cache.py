"""Encode each prompt once, for work that certifies many sets of prompts that differ in one."""

import copy
from functools import cache

import promptlib as pl


def with_text_cache(model: pl.Model) -> pl.Model:
    """A copy of `model`, sharing its weights, that keeps the vectors of each list of texts."""
    encode, cached = cache(lambda texts: model.encode_text(list(texts))), copy.copy(model)
    cached.encode_text = lambda texts: encode(tuple(texts)).clone()  # type: ignore[method-assign]
    return cached
