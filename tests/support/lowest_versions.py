"""Print each requirement of the library, pinned to its lower bound, for `make lowest`."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
for requirement in project["project"]["dependencies"]:
    name, versions = requirement.split(">=")
    print(f"{name}=={versions.split(',')[0]}")
print("pyarrow<22")  # the tests need it, and later ones refuse NumPy 1 only when imported
