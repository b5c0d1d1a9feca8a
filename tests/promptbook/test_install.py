"""The book's package as a reader installs it, used from another folder."""

import json
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]

# Run with -S, so that no other editable install of promptbook can answer first.
USE = """
import json, site, sys
site.addsitedir(sys.argv[1])
sys.path += sys.argv[2:]
from promptbook import records, siglip2
paths = records.__file__, records.BOOK_RUNS, records.best_file("eurosat"), siglip2.STORE
print(json.dumps(paths, default=str))
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def contents(folder, *endings):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.suffix in endings}


@pytest.fixture
def source(tmp_path):
    """A copy to build in, since setuptools leaves files where it builds."""
    folder = tmp_path / "source"
    litter = shutil.ignore_patterns("__pycache__", "*.ipynb", "*.egg-info", "build", "my-results")
    shutil.copytree(ROOT / "book", folder / "book", ignore=litter)
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    git += ["-c", "core.compression=0"]  # the features are large
    for command in ["init"], ["add", "."], ["commit", "--message", "Copy the package"]:
        run(*git, *command, cwd=folder)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git", "editable"])
def test_the_installed_package_finds_its_records_and_never_asks_for_promptlib(
    source, tmp_path, origin
):
    pip, site = [sys.executable, "-m", "pip"], tmp_path / "site"
    address = [f"git+{source.as_uri()}#subdirectory=book"]
    if origin == "editable":
        address = ["--editable", source / "book"]
    elif origin == "wheel":
        run(*pip, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source / "book")
        address = list(tmp_path.glob("promptbook-*.whl"))
    run(*pip, "install", *OFFLINE, "--no-compile", "--target", site, *address)
    (installed,) = metadata.distributions(path=[str(site)])
    assert not any("promptlib" in requirement for requirement in installed.requires)

    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PROMPTLIB_RUNS")}
    others = [ROOT, *(path for path in sys.path if Path(path) != ROOT / "book")]
    shown = run(sys.executable, "-S", "-c", USE, site, *others, cwd=tmp_path, env=env)
    module, runs, best, store = map(Path, json.loads(shown))
    home = source if origin == "editable" else site
    assert module.is_relative_to(home) and best.is_relative_to(home) and best.exists()
    assert contents(runs, ".json") == contents(ROOT / "book" / "runs", ".json")
    assert store.is_relative_to(home)
    assert contents(store, ".safetensors") == contents(ROOT / "book" / "features", ".safetensors")
    code = ".py", ".txt", ".js", ".css"
    assert contents(module.parent, *code) == contents(ROOT / "book" / "promptbook", *code)
