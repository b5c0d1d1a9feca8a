"""A certificate in words, as plain text and as an HTML card."""

from decimal import Decimal
from html import escape
from typing import Any

from promptlib._display import DECIMALS, printable, round_up
from promptlib.certificate.assumptions import assumptions, starting_texts
from promptlib.certificate.claim import Claim, paired_counts
from promptlib.priors.fixed import FIXED
from promptlib.prompts import texts_of

INEQUALITY_NAMES = {
    "occam": "occam (exact binomial tail)",
    "pac_bayes_kl": "pac_bayes_kl (relative entropy)",
    "mcallester": "mcallester (square root)",
    "paired": "paired (with the reference as a control variate)",
}
OPEN_UP_TO = 12  # texts; a longer list starts folded

Rows = list[tuple[str, str]]


def confidence(delta: float) -> str:
    """1 − δ as a percentage, with no rounding."""
    percent = DECIMALS.subtract(1, Decimal(repr(delta))).scaleb(2, DECIMALS)
    return f"{percent.normalize(DECIMALS):f}%"


def headline(cert: Claim) -> str:
    claim = f"at most {round_up(cert.bound)}, with {confidence(cert.delta)} confidence"
    if cert.prior.get("kind") == FIXED:
        chosen = "candidates were written" if "prompts" in cert.choices else "prompts were chosen"
        return f"If the {chosen} without these examples: true error {claim}"
    return f"True error {claim}"


def advice(cert: Claim) -> str:
    """Why a vacuous bound is vacuous, and what would help. Empty for any other."""
    if not cert.vacuous:
        return ""
    chance = 1 - 1 / len(cert.prompts)
    if cert.train_error >= chance:
        remedy = "The training error is that high already: try better prompts or another model."
    else:
        remedy = "More examples, shorter prompts or a prior that finds them likelier would help."
    return f"This bound is vacuous: guessing at random errs {chance:.3g}. {remedy}"


def facts(cert: Claim) -> Rows:
    source = " ".join(filter(None, [cert.data["dataset"], cert.data["split"]]))
    source = source if cert.data["dataset"] else ""
    if cert.data.get("subset"):
        source = f"a subset of {source}" if source else "a subset"
    elif source and cert.data.get("parts"):
        source = f"a random part of {source}"
    terms = " and ".join(f"ln {n} for the choice of {what}" for what, n in cert.choices.items())
    rates = {name: errors / m for name, (errors, m) in cert.by_class.items() if m}
    worst = [max(rates, key=rates.__getitem__)] if rates else []
    weight = cert.model.get("weight")
    return [
        ("Errors", f"{cert.errors:,} (a rate of {cert.train_error:.4f})"),
        *(("Worst class", f"{name} ({_wrong(cert, name)})") for name in worst),
        *_about_the_reference(cert),
        ("Examples, m", f"{cert.m:,}" + (f" ({source})" if source else "")),
        ("KL", f"{cert.kl:.1f} nats" + (f", including {terms}" if terms else "")),
        ("Delta", f"{cert.delta:g}"),  # spelt out, since Windows' code page has no δ
        ("Inequality", INEQUALITY_NAMES[cert.inequality]),
        ("Prior", cert.prior["description"]),
        ("Model", cert.model["name"] + (f", the second with weight {weight}" if weight else "")),
    ]


def lists(cert: Claim) -> dict[str, Rows]:
    """What has a row for each class. These come last, since there may be a thousand."""
    found = {
        "Prompts": _texts(cert.prompts),
        "Errors by class": [(name, _wrong(cert, name)) for name in cert.by_class],
        "Starting texts": starting_texts(cert),
        "Reference prompts": _texts(cert.reference["prompts"]) if cert.reference else [],
    }
    return {title: rows for title, rows in found.items() if rows}


def as_text(cert: Claim) -> str:
    lines = [headline(cert), *filter(None, [advice(cert)])]
    lines += [f"  {label}: {value}" for label, value in facts(cert)]
    lines += ["Assumptions", *(f"  - {text}" for text in assumptions(cert))]
    for title, rows in lists(cert).items():
        lines += [title, *(f"  {name}: {text}" for name, text in rows)]
    return "\n".join(map(printable, lines))


def as_html(cert: Claim) -> str:
    """Colours are inherited, so the card reads on light and dark pages."""
    warning = f"<p>{_literal(advice(cert))}</p>" if cert.vacuous else ""
    items = "".join(f"<li>{_literal(text)}</li>" for text in assumptions(cert))
    sections = "".join(
        f"<details{' open' if len(rows) <= OPEN_UP_TO else ''}>"
        f"<summary>{title}</summary>{_grid(rows)}</details>"
        for title, rows in lists(cert).items()
    )
    # The classes keep MathJax, in the book and in JupyterLab, away from a "$" in a prompt.
    return (
        '<div class="promptlib-card tex2jax_ignore mathjax_ignore" style="max-width:44em;'
        "border:1px solid #8888;border-left:5px solid #0072b2;border-radius:6px;"
        'padding:.8em 1em;overflow-wrap:anywhere">'
        f'<div style="font-size:1.15em;font-weight:600">{_literal(headline(cert))}</div>{warning}'
        f"{_grid(facts(cert))}"
        f"<details open><summary>Assumptions</summary><ul>{items}</ul></details>{sections}</div>"
    )


def _about_the_reference(cert: Claim) -> Rows:
    if not cert.reference:
        return []
    errors, (both, only_new, _) = cert.reference["errors"], paired_counts(cert)
    return [
        ("Reference's errors", f"{errors:,} (a rate of {errors / cert.m:.4f})"),
        ("Shared errors", f"{both:,}, which leaves {only_new:,} of the prompts alone"),
    ]


def _texts(prompts: dict[str, Any]) -> Rows:
    return [(name, text) for name, prompt in prompts.items() for text in texts_of(prompt)]


def _wrong(cert: Claim, name: str) -> str:
    return "{:,} of {:,} wrong".format(*cert.by_class[name])


def _grid(rows: Rows) -> str:
    cells = "".join(
        f'<span style="opacity:.75">{_literal(label)}</span><span>{_literal(value)}</span>'
        for label, value in rows
    )
    layout = "display:grid;grid-template-columns:fit-content(40%) 1fr;gap:.1em 1.2em;margin:.5em 0"
    return f'<div style="{layout}">{cells}</div>'


def _literal(text: str) -> str:
    return escape(printable(str(text))).replace("$", "<span>$</span>")  # maths cannot span elements
