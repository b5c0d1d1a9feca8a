"""A slider in a real JupyterLab, where a widget can fail in ways that Python never hears of."""

import json
import os
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

CELL = """
from promptbook import Slider, figure
Slider(lambda height: figure(height=height)[0], [1, 2], label="height", alt="Empty axes")
"""


@pytest.fixture
def notebook_address(browser, tmp_path):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)], metadata=kernel)
    nbformat.write(notebook, tmp_path / "slider.ipynb")
    folders = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "RUNTIME")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"]
    options += ["--LabApp.extension_manager=readonly"]  # the default one asks PyPI
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders) as server:
        try:
            # The server writes this page last, after the file that holds its address.
            while server.poll() is None and not list(tmp_path.glob("RUNTIME/*-open.html")):
                time.sleep(0.2)
            time.sleep(1)
            details = json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_text())
            yield f"{details['url']}lab/tree/slider.ipynb?token={details['token']}"
        finally:
            server.terminate()


def test_a_slider_is_live_in_jupyterlab(browser, notebook_address):
    page = browser.new_page()
    page.route(lambda url: "127.0.0.1" not in url, lambda route: route.abort())
    page.goto(notebook_address)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'",
        timeout=120_000,
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    picture = page.locator(".widget-vbox img")
    expect(picture).to_have_attribute("alt", "Empty axes (height: 1)", timeout=60_000)
    page.locator(".noUi-handle").press("ArrowRight")
    expect(picture).to_have_attribute("alt", "Empty axes (height: 2)", timeout=60_000)
