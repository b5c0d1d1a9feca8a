"""Small whole numbers that decide every mistake, for any choice of one prompt per class.

Rounded scores would get close calls wrong. Ranks are exact, and they compress well, because most
prompts of other classes score below all those of an image's own class and so have rank 0.
"""

import torch

import promptlib as pl

TIE = 1e-12  # `pl.mistakes` counts a margin up to this as a tie, and a tie as an error


def rank_table(vectors: torch.Tensor, data: pl.Features) -> torch.Tensor:
    """From the (K, n, d) vectors of n prompts per class, one row of 1 + K·n bytes per image.

    A row holds the label and then each prompt's rank: how many of the true class's n prompts fail
    to beat it. An image is misclassified exactly if the chosen prompt of another class has a rank
    at least as high as the chosen prompt of its own.
    """
    scores = torch.einsum("md,knd->mkn", data.vectors.double(), vectors.double())
    if not scores.isfinite().all():
        raise ValueError("The scores hold NaN or infinity, so errors cannot be counted.")
    own_class = torch.arange(len(data)), data.labels
    own = scores[own_class]
    ranks = torch.zeros_like(scores, dtype=torch.uint8)
    for own_score in own.T:
        ranks += own_score[:, None, None] - scores <= TIE
    # The tolerance is for ties between classes. Within a class it would blur the order.
    ranks[own_class] = (own[:, None, :] <= own[:, :, None]).sum(dim=2, dtype=torch.uint8)
    return torch.cat([data.labels[:, None].to(torch.uint8), ranks.flatten(1)], dim=1)
