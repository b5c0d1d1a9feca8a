"""−ln P of many continuations of one text, from a language model's key-value cache."""

import copy
from collections.abc import Iterator
from typing import Any

import torch

from promptlib._runtime import full_precision, to_device

# Each token of a batch holds a row of logits, and each continuation a copy of the cache.
TOKENS_AT_ONCE = {"cpu": 256, "gpu": 2048}


class CachedPrefix:
    """A `context` and the first `tokens` of a text, run through the network once."""

    def __init__(self, network: Any, context: list[int], tokens: list[int]) -> None:
        self.network = network
        self.sequence = to_device([context + tokens], network.device)
        self.reuses = _has_only_attention(network)
        with full_precision():
            output = network(self.sequence, use_cache=self.reuses)
        # transformers is renaming this field and the argument that takes it back.
        self.field = "cache" if "cache" in output else "past_key_values"
        self.cache = output.get(self.field)
        surprisals = -output.logits[0, len(context) - 1 :].log_softmax(dim=-1)
        so_far = surprisals[:-1].gather(1, self.sequence[0, len(context) :, None]).sum()
        self.with_next_token = so_far + surprisals[-1]

    def nats_to_first(self, tails: torch.Tensor) -> torch.Tensor:
        """The nats (n,) of the text up to the first token of each of `tails` (n, L)."""
        return self.with_next_token[tails[:, 0]]

    def nats(self, tails: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        """The nats (n,) of the text with each of the padded `tails` (n, L), of these `lengths`."""
        nats = self.nats_to_first(tails)
        for rows, width in _batches(lengths, tails.shape[1]):
            if width > 1:
                tokens = tails[rows, :width]
                later = self._logits(tokens[:, :-1]).log_softmax(-1).gather(2, tokens[:, 1:, None])
                used = torch.arange(1, width, device=rows.device) < lengths[rows, None]
                nats[rows] -= torch.where(used, later[..., 0], 0).sum(dim=1)
        return nats

    def _logits(self, tokens: torch.Tensor) -> torch.Tensor:
        with full_precision():
            if not (self.reuses and hasattr(self.cache, "batch_repeat_interleave")):
                whole = torch.cat([self.sequence.expand(len(tokens), -1), tokens], dim=1)
                return self.network(whole, use_cache=False).logits[:, -tokens.shape[1] :]
            copies = copy.deepcopy(self.cache)
            copies.batch_repeat_interleave(len(tokens))
            return self.network(tokens, **{self.field: copies}).logits


def _has_only_attention(network: Any) -> bool:
    """A recurrent layer's state cannot be repeated for a batch, so such models run whole texts."""
    kinds = getattr(network.config, "layer_types", None) or []
    recurrent = getattr(network, "_is_stateful", False)
    return not recurrent and set(kinds) <= {"full_attention", "sliding_attention"}


def _batches(lengths: torch.Tensor, width: int) -> Iterator[tuple[torch.Tensor, int]]:
    """(rows, tokens a row). A GPU keeps the padding, since to measure it would mean waiting."""
    if not lengths.is_cpu:
        everything = torch.arange(len(lengths), device=lengths.device)
        for rows in everything.split(max(1, TOKENS_AT_ONCE["gpu"] // max(4, width))):
            yield rows, width
        return
    for length in lengths.unique().tolist():
        group = (lengths == length).nonzero()[:, 0]
        for rows in group.split(max(1, TOKENS_AT_ONCE["cpu"] // max(4, length))):
            yield rows, length
