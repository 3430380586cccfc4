"""Runs the tutorials and saves them with their outputs: `make tutorials`."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from polynb.views.explorer.saved import MIME

TUTORIALS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def save(path):
    """Whatever would differ from run to run is left out: timings, versions and the ids of live widgets."""
    notebook = nbformat.read(path, as_version=4)
    resources = {"metadata": {"path": str(path.parent)}}
    NotebookClient(notebook, record_timing=False, store_widget_state=False, resources=resources).execute()
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        cell.metadata.clear()
        for output in cell.get("outputs", ()):
            output.get("metadata", {}).pop(MIME, None)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for tutorial in map(Path, sys.argv[1:]) if sys.argv[1:] else TUTORIALS:
        save(tutorial)
        print(f"saved {tutorial.name}")
