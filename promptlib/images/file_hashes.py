"""The pixel hashes of files, cached so that an unchanged file is not decoded again.

A file is recognised by a digest of its bytes. Its name, size and date can all survive a change.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import PIL

from promptlib._cache import read_cached, write_cached
from promptlib._workers import Job, by_shard
from promptlib.images import pixels


def hash_image_files(paths: Sequence[str], job: Job) -> tuple[np.ndarray, dict[int, str]]:
    """The pixel hashes (n,) uint64, and {position: why} for the unreadable files."""
    cache = f"pixel hashes/pillow {PIL.__version__} rules {pixels.RULES_VERSION}"
    ids, problems = np.zeros(len(paths), np.uint64), {}
    share = job.share(len(paths))
    with job.bar(len(paths), "Reading images", delay=2) as bar:
        # Our own share comes first. By then the other processes have decoded most of the rest.
        for shard in by_shard(np.flatnonzero(share)) + by_shard(np.flatnonzero(~share)):
            digests, new = {}, {}
            for position in shard.tolist():
                with suppress(pixels.Unreadable):  # it is reported below
                    digests[position] = _digest(pixels.read_bytes(paths[position]))
            cached = read_cached(cache, list(digests.values()))
            for position in shard.tolist():
                try:
                    if not (value := cached.get(digests.get(position, ""))):
                        content = pixels.read_bytes(paths[position])
                        value = pixels.pixel_hash(pixels.decode(content)).to_bytes(8)
                        new[_digest(content)] = value  # the file may have changed meanwhile
                    ids[position] = int.from_bytes(value)
                except pixels.Unreadable as why:
                    problems[position] = str(why)
                bar.update()
            write_cached(cache, new)
    return ids, problems


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
