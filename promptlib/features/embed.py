"""Run images through a model into a store, skipping those that it already holds."""

from collections.abc import Iterator

import numpy as np
import torch
from PIL.Image import Image

from promptlib._provenance import provenance
from promptlib._runtime import full_precision
from promptlib._workers import Job, by_shard
from promptlib.features.store import FeatureStore
from promptlib.images.image_set import ImageSet
from promptlib.images.pillow_settings import fixed_settings
from promptlib.models import Model

GPU_BATCH_SIZE = 128
BATCH_PIXELS = 100_000_000  # a batch of large photographs ends early, to bound its memory


def embed_images(
    images: ImageSet, model: Model, store: FeatureStore, job: Job, *, cpu_batch_size: int = 1
) -> None:
    """Add this job's share of the missing `images` to `store`, one shard at a time.

    A network's last bits depend on the size of its batch, and now and then they decide how an
    int8 rounds. So a CPU, which gains little from batches, does not use `job.batch_size`.
    """
    todo = np.flatnonzero(job.share(len(images.ids)) & ~np.isin(images.ids, store.ids()))
    if not len(todo):
        return
    batch_size = cpu_batch_size if model.device.type == "cpu" else job.batch_size or GPU_BATCH_SIZE
    made_by = provenance(model.device)
    with job.bar(len(todo), f"Embedding with {model.name}") as bar:
        for rows in by_shard(todo):
            vectors = []
            for batch in _batches(images, rows, batch_size):
                with fixed_settings(), full_precision():
                    vectors.append(torch.as_tensor(model.encode_images(batch)).float().cpu())
                bar.update(len(batch))
                batch.clear()  # frees the pixels before the next ones are decoded
            store.add_shard(images.ids[rows], torch.cat(vectors).numpy(), made_by)


def _batches(images: ImageSet, rows: np.ndarray, batch_size: int) -> Iterator[list[Image]]:
    batch, pixels = [], 0
    for row in rows:
        batch.append(images.image(row))
        pixels += batch[-1].width * batch[-1].height
        if len(batch) == batch_size or pixels >= BATCH_PIXELS or row == rows[-1]:
            yield batch
            batch, pixels = [], 0
