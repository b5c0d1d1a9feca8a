"""The pixel hashes of files, remembered so that an unchanged file is not decoded again.

A file is recognised by a digest of its bytes. Its name, size and date can all survive a change.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL

from promptlib._files import cache_folder
from promptlib._workers import Job, by_shard
from promptlib.features.checksummed import read_checked, write_checked
from promptlib.images import pixels


def hash_image_files(paths: Sequence[str], job: Job) -> tuple[np.ndarray, dict[int, str]]:
    """The pixel hashes (n,) uint64, and {position: "path: why"} for the unreadable files."""
    decoder = f"pillow {PIL.__version__} rules {pixels.RULES_VERSION}"
    folder = cache_folder() / "pixel hashes" / decoder
    ids, problems = np.zeros(len(paths), np.uint64), {}
    share = job.share(len(paths))
    with job.bar(len(paths), "Reading images", delay=2) as bar:
        # Our own share comes first. By then the other processes have decoded most of the rest.
        for part in filter(len, [np.flatnonzero(share), np.flatnonzero(~share)]):
            known_digests, known_ids = _recall(folder)
            for positions in by_shard(part):
                learned: dict[np.uint64, int] = {}
                for position in positions.tolist():
                    try:
                        content = pixels.read_bytes(paths[position])
                        digest = np.frombuffer(hashlib.sha256(content).digest(), "<u8")[0]
                        place = known_digests.searchsorted(digest)
                        if place < len(known_digests) and known_digests[place] == digest:
                            ids[position] = known_ids[place]
                        else:
                            learned[digest] = pixels.pixel_hash(pixels.decode(content))
                            ids[position] = learned[digest]
                    except pixels.Unreadable as why:
                        problems[position] = f"{paths[position]}: {why}"
                    bar.update()
                if learned:
                    _remember(folder, learned)
    return ids, problems


def _remember(folder: Path, learned: dict[np.uint64, int]) -> None:
    digests, ids = np.array(list(learned), np.uint64), np.array(list(learned.values()), np.uint64)
    name = hashlib.sha256(digests.tobytes()).hexdigest()[:16]
    write_checked(folder / f"{name}.hashes", {"digests": digests, "ids": ids})


def _recall(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """The digests of all files seen so far, sorted, and their pixel hashes."""
    records = [{"digests": np.empty(0, np.uint64), "ids": np.empty(0, np.uint64)}]
    for path in folder.glob("*.hashes"):
        try:
            records.append(read_checked(path)[0])
        except (ValueError, OSError):  # these only save time: its files are decoded again
            continue
    digests, ids = (np.concatenate([r[key] for r in records]) for key in ("digests", "ids"))
    order = digests.argsort()
    return digests[order], ids[order]
