"""The repository's address, and the links, buttons and downloads that are made from it."""

import os
import re
import subprocess
from pathlib import Path
from urllib.parse import quote, urlsplit

import nbformat
from sphinx.application import Sphinx
from sphinx.config import Config

# Colab and Binder open a notebook from git, where the source has no address. So the Pages workflow
# pushes the downloads, which have one, to this branch.
NOTEBOOK_BRANCH = "book-notebooks"
BLANK = 'REPOSITORY = ""'


def find_address(checkout: os.PathLike[str]) -> str:
    """$BOOK_REPOSITORY, or else git's remote "origin", as a URL. It is "" if there is neither."""
    address = os.environ.get("BOOK_REPOSITORY")
    if address is None and Path(checkout, ".git").exists():
        command = ["git", "config", "--get", "remote.origin.url"]
        address = subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout
    return as_url(address.strip(), checkout) if address and address.strip() else ""


def as_url(address: str, checkout: os.PathLike[str]) -> str:
    """A git address as a reader can use it: with HTTPS for SSH, and with no name or password."""
    if "://" not in address:
        if not (ssh := re.fullmatch(r"([^/\\:]{2,}):/?(.+)", address)):
            return Path(checkout, address).resolve().as_uri()
        address = f"ssh://{ssh[1]}/{ssh[2]}"
    parts = urlsplit(address)
    scheme, host = parts.scheme, parts.netloc.rpartition("@")[2]
    if scheme == "ssh":
        scheme, host = "https", parts.hostname or ""
    path = parts.path.rstrip("/")
    path = path.removesuffix(".git") if host == "github.com" else path
    return f"{scheme}://{quote(host, safe=':[]')}{quote(path, safe='/%')}"


def launch_links(address: str, page: str) -> dict[str, str]:
    """{service: the URL that opens the notebook `page` there}. They need GitHub."""
    if not address.startswith(github := "https://github.com/"):
        return {}
    name, file = address.removeprefix(github), f"{page}.ipynb"
    return {
        "Colab": f"https://colab.research.google.com/github/{name}/blob/{NOTEBOOK_BRANCH}/{file}",
        "Binder": f"https://mybinder.org/v2/gh/{name}/{NOTEBOOK_BRANCH}?urlpath=lab/tree/{file}",
    }


def add_buttons(app: Sphinx, config: Config) -> None:
    """Give the address to the pages as {{ repository }}, and to the theme for its header."""
    address = config.book_repository
    config.myst_substitutions = {"repository": address}
    if launch_links(address, ""):
        config.html_theme_options |= {
            "repository_url": address,
            "repository_branch": NOTEBOOK_BRANCH,
            "use_repository_button": True,
            "launch_buttons": {
                "colab_url": "https://colab.research.google.com",
                "binderhub_url": "https://mybinder.org",
                "notebook_interface": "jupyterlab",
            },
        }


def fill_in_downloads(app: Sphinx, error: Exception | None) -> None:
    """Write the address into the first cell of each notebook that the site offers."""
    for path in Path(app.outdir, "_sources").rglob("*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        for cell in notebook.cells:
            cell.source = cell.source.replace(BLANK, f'REPOSITORY = "{app.config.book_repository}"')
        nbformat.write(notebook, path)
