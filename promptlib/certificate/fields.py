"""A certificate's fields one by one, so that a change can be named."""

import hashlib
import json
from typing import Any

# What `certify` was given. The errors, the KL and the bound follow from these.
INPUTS = ("prompts", "m", "delta", "inequality", "choices", "prior", "model", "data")
WORDING = "prior.description"  # may change between versions, and `verify` writes it afresh


def leaves(value: Any, path: str) -> dict[str, Any]:
    """{dotted path: value}, such as "prior.priors.0.max_words". A list of words is one value."""
    if isinstance(value, list | tuple) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {} if path == WORDING else {path: value}
    return {p: v for key, item in value.items() for p, v in leaves(item, f"{path}.{key}").items()}


def canonical(value: Any) -> str:
    """The value as text in which 1 equals 1.0, as in JSON, and does not equal true."""
    return json.dumps(json.loads(json.dumps(value), parse_int=float))


def checksums(record: dict[str, Any]) -> dict[str, str]:
    """A short hash of each input. It says which was edited, and is no signature.

    Recomputing shows only that the fields disagree: a wrong bound may be a changed δ.
    """
    inputs = {name: record[name] for name in INPUTS}
    if record.get("reference"):
        inputs["reference.prompts"] = record["reference"]["prompts"]
    return {
        path: hashlib.sha256(canonical(value).encode()).hexdigest()[:8]
        for name, given in inputs.items()
        for path, value in leaves(given, name).items()
    }
