"""The figure that compares the inequalities. calculator.js is its other half."""

import math

import numpy as np
from matplotlib.figure import Figure

import promptlib as pl
from promptbook.interactive.embed import embed
from promptbook.style import COLOURS, ROLES, figure

MOST_EXAMPLES = MOST_NATS = 10**7  # beyond this many examples, a curve takes too long to draw
# Dashes and markers tell the curves apart without their colours.
CURVES = {
    "mcallester": {"color": COLOURS["orange"], "dashes": (7, 3), "marker": "s"},
    "pac_bayes_kl": {"color": COLOURS["purple"], "dashes": (4, 2), "marker": "D"},
    "occam": {"color": ROLES["bound"]["color"], "dashes": (), "marker": ROLES["bound"]["marker"]},
    "hoeffding": {"color": ROLES["guide"]["color"], "dashes": (1, 2), "marker": "v"},
}
ALT = (
    "Four bounds on the true error against the number of examples m. All fall towards the training "
    "error as m grows."
)


class BoundCalculator:
    """Controls for m, the training error, KL and δ, with the value and curve of each inequality.

    The arguments are the values at the start. `occam` needs a count, so every inequality is given
    ⌈train_error · m⌉ errors, as in `pl.bounds.examples_needed`.
    """

    def __init__(
        self, m: int = 10_000, train_error: float = 0.05, kl: float = 100, delta: float = 0.01
    ) -> None:
        pl.bounds.mcallester(train_error, kl, m, delta)  # refuses bad values, and says why
        if m > MOST_EXAMPLES or kl > MOST_NATS:
            raise ValueError(f"Give at most {MOST_EXAMPLES:,} examples and {MOST_NATS:,} nats.")
        setup = {
            "first": {"m": int(m), "q": float(train_error), "kl": float(kl), "delta": float(delta)},
            "mostExamples": MOST_EXAMPLES,
            "mostNats": MOST_NATS,
            "curves": CURVES,
            "train": ROLES["train"],
        }
        self._html = embed("calculator", setup, _picture(int(m), train_error, kl, delta), ALT)

    def _repr_html_(self) -> str:
        return self._html

    def __repr__(self) -> str:
        return "<BoundCalculator>"


def _bound(name: str, m: int, train_error: float, kl: float, delta: float) -> float:
    errors = math.ceil(round(train_error * m, 6))
    if name == "hoeffding":
        return pl.bounds.hoeffding(errors / m, m, delta)
    return pl.bounds.by_name(name, errors, kl, m, delta)


def _picture(m: int, train_error: float, kl: float, delta: float) -> Figure:
    fig, ax = figure(height=3.8)
    sizes = sorted({m, *np.geomspace(10, MOST_EXAMPLES, 40).astype(int).tolist()})
    for name, look in CURVES.items():
        values = [min(1, _bound(name, size, train_error, kl, delta)) for size in sizes]
        label = f"{name}: {pl.round_up(_bound(name, m, train_error, kl, delta))}"
        ax.plot(sizes, values, markevery=[sizes.index(m)], label=label, **look)
    ax.axvline(m, **ROLES["guide"])
    ax.set(xscale="log", xlabel="examples m", ylabel="bound on the true error", ylim=(0, 1.02))
    fig.suptitle(f"m = {m:,}, training error {train_error:g},\nKL = {kl:g} nats, δ = {delta:g}")
    fig.legend(loc="outside lower center", ncols=2)
    return fig
