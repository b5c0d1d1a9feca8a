"""Run notebooks and store their outputs: `python -m promptbook.store_outputs NOTEBOOK…`."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

WIDGET = "application/vnd.jupyter.widget-view+json"


def store_outputs(path: Path) -> None:
    """Rewrite the notebook only if every cell succeeds."""
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(
        notebook, record_timing=False, store_widget_state=False, coalesce_streams=True
    )
    client.execute(cwd=path.parent)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            # A widget dies with its kernel. Without this, JupyterLab shows the slider's twin.
            output.get("data", {}).pop(WIDGET, None)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, flush=True)
        store_outputs(Path(name))
