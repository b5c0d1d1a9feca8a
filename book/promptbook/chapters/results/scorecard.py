"""A table of the paper's claims beside our measurements, and the rows on its tables of results."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import promptlib as pl
from promptbook import paper
from promptbook.chapters.results.study import NAMES
from promptbook.text import listed

NOT_COMPARABLE = "not comparable"
NOT_RUN = "not run"


class Claim(NamedTuple):
    """One row. `chapter` is the stem of the notebook with the evidence, if it is another one."""

    published: str
    measured: str
    verdict: str
    chapter: str | None = None


UNDECIDED = (
    Claim(
        "ImageNet is certified at 0.319",
        "Only a small sample of the validation set, which seems to favour easy images",
        NOT_COMPARABLE,
        "07-written-prompts",
    ),
    Claim(
        "Prompts beat the earlier bounds, starred or not",
        "Ours are smaller, but rest on another pretrained model",
        NOT_COMPARABLE,
    ),
    Claim("The results for ViT-L/14, fMoW and OfficeHome, and the probe's bound", "", NOT_RUN),
)


def as_markdown(claims: Iterable[Claim]) -> str:
    """A Markdown table, since its cells hold links."""
    lines = ["| The paper's claim | What we measured | Verdict |", "|---|---|---|"]
    for published, measured, outcome, stem in claims:
        link = f" ([chapter {int(stem[:2])}]({stem}.ipynb))" if stem else ""
        lines.append(f"| {published} | {measured}{link} | {outcome} |")
    return "\n".join(lines)


def verdict(cases: Mapping[str, bool]) -> str:
    """From {where: whether the claim held there}. The places are named only if they disagree."""
    held = [where for where, holds in cases.items() if holds]
    differed = [where for where, holds in cases.items() if not holds]
    if held and differed:
        return f"held {listed(held)}; differed {listed(differed)}"
    return "held" if held else "differed"


def on_the_tables(
    greedy: Mapping[str, paper.Published],
    small: Mapping[str, paper.Published],
    newer: Mapping[str, paper.Published],
    name: str,
) -> Iterator[Claim]:
    """Each mapping is {data set: our row} for greedy search.

    The first two are for the model called `name`. `newer` is SigLIP 2's, on the whole sample.
    """

    def shown(bounds: Iterable[float]) -> str:
        return " and ".join(pl.round_up(bound, 3) for bound in bounds)

    yield Claim(
        "Uniform convergence is non-vacuous on CIFAR-10 and CIFAR-100",
        shown(row.uniform for row in greedy.values()),
        verdict({f"on {NAMES[d]}": row.uniform < 1 for d, row in greedy.items()}),
    )
    yield Claim(
        "PAC-Bayes improves on uniform convergence over ten tokens per class",
        shown(row.bound for row in greedy.values()),
        verdict({f"on {NAMES[d]}": row.bound < row.uniform for d, row in greedy.items()}),
    )
    matched = {
        f"on {NAMES[d]} with {model}": row.bound <= paper.B16[d].bound
        for model, rows in {name: greedy, "SigLIP 2": newer}.items()
        for d, row in rows.items()
    }
    yield Claim(
        f"With a B/16 model it certifies {' and '.join(str(paper.B16[d].bound) for d in greedy)}",
        f"{shown(row.bound for row in greedy.values())}; "
        f"with SigLIP 2, {shown(row.bound for row in newer.values())}",
        verdict(matched),
    )
    yield Claim(
        "It is non-vacuous with 20 examples per class",
        shown(row.bound for row in small.values()),
        verdict({f"on {NAMES[d]}": row.bound < 1 for d, row in small.items()}),
    )
