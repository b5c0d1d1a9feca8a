import json
import os
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

PANEL = "window.jupyterapp?.shell.currentWidget"

# On a busy machine, typesetting a page can outlast the default of 5 seconds.
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    names = os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("no Chromium on PATH or in $CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """(the folder that it serves, its details)."""
    home = tmp_path_factory.mktemp("lab")
    kinds = "CONFIG", "RUNTIME", "DATA"  # a new data folder trusts no notebook
    folders = {f"JUPYTER_{kind}_DIR": str(home / kind) for kind in kinds}
    settings = home / "CONFIG/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"]
    options += ["--LabApp.extension_manager=readonly"]  # the default one asks PyPI
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=home, env=os.environ | folders) as process:
        try:
            # The server writes this page last, after the file that holds its address.
            while process.poll() is None and not list(home.glob("RUNTIME/*-open.html")):
                time.sleep(0.2)
            time.sleep(1)
            yield home, json.loads(next(home.glob("RUNTIME/jpserver-*.json")).read_text())
        finally:
            process.terminate()


class Lab:
    """A browser's page on JupyterLab, which serves `folder`."""

    def __init__(self, page, folder, details):
        self.page, self.folder, self.details = page, folder, details

    def open(self, name):
        url, token = self.details["url"], self.details["token"]
        self.page.goto(f"{url}lab/tree/{name}?token={token}&reset")
        self.wait_until_idle()

    def open_cells(self, cells):
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        notebook = nbformat.v4.new_notebook(cells=cells, metadata=kernel)
        nbformat.write(notebook, self.folder / "cells.ipynb")
        self.open("cells.ipynb")

    def wait_until_idle(self):
        idle = f"{PANEL}?.sessionContext?.session?.kernel?.status == 'idle'"
        self.page.wait_for_function(idle, timeout=120_000)

    def do(self, command):
        self.page.evaluate("async name => { await jupyterapp.commands.execute(name) }", command)

    def restart_kernel(self):
        self.page.evaluate(f"async () => {{ await {PANEL}.sessionContext.restartKernel() }}")
        self.wait_until_idle()

    def shut_down_kernel(self):
        self.page.evaluate(f"async () => {{ await {PANEL}.sessionContext.shutdown() }}")

    def cell(self, text):
        return self.page.locator(".jp-CodeCell", has_text=text)

    def pictures(self):
        shown = self.page.locator(".jp-OutputArea img:visible")
        return shown.evaluate_all("all => all.filter(image => image.naturalWidth).length")


@pytest.fixture
def lab(browser, server):
    page = browser.new_page(viewport={"width": 1280, "height": 1500})
    page.route(lambda url: "127.0.0.1" not in url, lambda route: route.abort())
    lab = Lab(page, *server)
    yield lab
    lab.shut_down_kernel()
    page.close()
