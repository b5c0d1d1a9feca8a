"""Run notebooks and store their outputs: `python -m promptbook.store_outputs NOTEBOOK…`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

from promptbook.solutions import with_solutions, without_solutions


def store_outputs(path: Path) -> None:
    """Rewrite the notebook only if every cell and every solution succeeds."""
    notebook = with_solutions(nbformat.read(path, as_version=4))
    client = NotebookClient(
        notebook, record_timing=False, store_widget_state=False, coalesce_streams=True
    )
    with TemporaryDirectory() as empty:  # as for a reader who downloads the notebook
        client.execute(cwd=empty)
    for cell in notebook.cells:
        if "remove-output" in cell.metadata.get("tags", []):  # it names the reader's own paths
            cell.outputs = []
    nbformat.write(without_solutions(notebook), path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, flush=True)
        store_outputs(Path(name))
