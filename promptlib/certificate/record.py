"""The certificate as users meet it: shown, saved, loaded and put in a table."""

import json
import math
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

from promptlib._display import round_up
from promptlib._files import PathLike, read_record, write_record
from promptlib.certificate import card, fields
from promptlib.certificate.assumptions import assumptions
from promptlib.certificate.claim import Claim

FORMAT_VERSION = 2  # version 1 has no `by_class`, `reference` or ensembles, and less in `data`


class Certificate(Claim):
    """The claim that these prompts' true error is at most `bound`, and all that it rests on.

    The procedure that made it gives a false claim for at most a share `delta` of samples. It has
    `prompts`, `errors`, `m`, `kl`, `delta`, `inequality`, `bound`, `choices`, `prior`, `model`,
    `data`, and `by_class`, which is {class name: (errors, examples)}. Print it to read its card.
    With the paired bound, `reference` holds the reference's "prompts", its "errors", and how many
    examples "both" get wrong. Otherwise it is None.

    >>> pl.certify_fixed("{}", model, train).by_class["cat"][1]
    5000
    """

    def save(self, path: PathLike) -> None:
        """Write the certificate as versioned JSON, for `verify`.

        :param path: a file whose name ends in ".json".

        >>> pl.certify_fixed("{}", model, train).save("cert.json")
        """
        if self.kl == math.inf:
            raise ValueError(
                f"The prior ({self.prior['description']}) gives these prompts probability 0, so "
                "there is no bound to save."
            )
        if Path(path).suffix.lower() not in ("", ".json"):
            warnings.warn(
                f"{path} will hold JSON, whatever it is called. For a table, use "
                "pandas.DataFrame([cert.to_dict()]).",
                stacklevel=2,
            )
        record = {name: value for name, value in asdict(self).items() if value is not None}
        extras = {"assumptions": assumptions(self), "checksums": fields.checksums(record)}
        write_record(path, "certificate", FORMAT_VERSION, record | extras)

    @classmethod
    def load(cls, path: PathLike) -> "Certificate":
        """Read a saved certificate WITHOUT checking its claim. `verify` reads and checks.

        :param path: a file that `save` wrote, in this version or an earlier one.

        >>> pl.certify_fixed("{}", model, train).save("cert.json")
        >>> pl.Certificate.load("cert.json").m
        50000
        """
        record = read_record(path, "certificate", FORMAT_VERSION)
        record.setdefault("by_class", {})
        kinds: dict[str, Any] = {"errors": int, "m": int, "inequality": str}
        kinds |= dict.fromkeys(("kl", "delta", "bound"), int | float)
        kinds |= dict.fromkeys(("prompts", "choices", "prior", "model", "data", "by_class"), dict)
        for name, kind in kinds.items():
            if not isinstance(record.get(name), kind) or isinstance(record[name], bool):
                raise ValueError(f"In {path}, the field {name!r} is missing or of the wrong type.")
        for name, pair in record["by_class"].items():
            if not (isinstance(pair, list) and list(map(type, pair)) == [int, int]):
                raise ValueError(f"In {path}, the field 'by_class.{name}' is not two counts.")
            record["by_class"][name] = tuple(pair)
        if (reference := record.get("reference")) is not None:
            for name, kind in ("prompts", dict), ("errors", int), ("both", int):
                if not (isinstance(reference, dict) and type(reference.get(name)) is kind):
                    raise ValueError(
                        f"In {path}, the field 'reference.{name}' is missing or of the wrong type."
                    )
        return cls(**{name: record[name] for name in kinds}, reference=reference)

    def to_dict(self) -> dict[str, Any]:
        """One flat row for a table, such as `pandas.DataFrame([cert.to_dict()])`.

        The bound is rounded up to four places, and the prompts are JSON. Text that a spreadsheet
        would run as a formula gets an apostrophe in front. A paired certificate also has the
        columns `reference`, `reference_errors` and `shared_errors`, and a combined model's has
        `model_weight`.

        >>> row = pl.certify_fixed("{}", model, train).to_dict()
        >>> row["model"], row["m"], row["bound"] == round(row["bound"], 4)
        ('resnet50', 50000, True)
        """
        row = {
            "bound": float(round_up(self.bound)),
            **{name: getattr(self, name) for name in "train_error errors m kl delta".split()},
            "inequality": self.inequality,
            "model": self.model["name"],
            "dataset": self.data["dataset"],
            "split": self.data["split"],
            "prior": self.prior["description"],
            "prompts": json.dumps(self.prompts, ensure_ascii=False),
            "assumptions": " ".join(assumptions(self)),
        }
        if "weight" in self.model:
            row["model_weight"] = self.model["weight"]
        if self.reference:
            row["reference"] = json.dumps(self.reference["prompts"], ensure_ascii=False)
            row["reference_errors"] = self.reference["errors"]
            row["shared_errors"] = self.reference["both"]
        return {k: f"'{v}" if _is_formula(v) else v for k, v in row.items()}

    def __repr__(self) -> str:
        return card.as_text(self)

    def _repr_html_(self) -> str:
        return card.as_html(self)


def _is_formula(cell: Any) -> bool:
    return isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
