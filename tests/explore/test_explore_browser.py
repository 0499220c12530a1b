"""Drive the explorers in Chromium: on an awkward file as `sparse-ard explore` serves it, and in JupyterLab.

With SPARSE_ARD_STILLS=nbs/explore/stills this also retakes the screenshots that the documentation shows.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import ipywidgets
import nbformat
import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import Image

from tools.frames import add_sliders

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # The explorers must work offline
    "--enable-unsafe-swiftshader",  # WebGL with no graphics card
]
PATIENCE = 240  # Seconds: a new installation compiles its kernels first
pytestmark = [
    pytest.mark.skipif(BROWSER is None, reason="no Chromium or Chrome on PATH"),
    pytest.mark.skipif(ipywidgets.__version__ < "8", reason="the tests find controls by the markup of ipywidgets 8"),
]

# Canvases hold no text to look up, so the page keeps a list of what is written on them.
RECORD_CANVAS_TEXT = """
const write = CanvasRenderingContext2D.prototype.fillText;
window.written = new Set();
CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
  written.add(text);
  write.call(this, text, ...rest);
};"""


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=BROWSER, args=FLAGS) as browser:
        yield browser


@pytest.fixture
def page(browser):
    sharpness = 2 if "SPARSE_ARD_STILLS" in os.environ else 1
    with browser.new_page(viewport={"width": 1200, "height": 1200}, device_scale_factor=sharpness) as page:
        page.set_default_timeout(1000 * PATIENCE)
        expect.set_options(timeout=1000 * PATIENCE)
        page.add_init_script(RECORD_CANVAS_TEXT)
        yield page


@contextmanager
def serving(folder, *arguments):
    """A server on a free port, and the address that it prints."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", *arguments, f"--port={port}", "--no-browser"]
    own = {name: str(folder / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")}
    env = os.environ | own | {"PYTHONPATH": str(Path(__file__).parents[2])}
    log = folder / "server.log"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, env=env, cwd=folder) as server:
        try:
            address = until(lambda: re.search(r"http://127\.0\.0\.1\S+token=\w+\s", log.read_text()))
            yield psutil.Process(server.pid), address[0].strip()
        finally:
            server.terminate()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (outcome := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return outcome


class Tab:
    """One explorer, as its user sees it."""

    def __init__(self, page, title, still=None):
        page.get_by_role("tab", name=title).click()
        self.page, self.root = page, page.locator(".sparse-ard", has=page.get_by_role("heading", name=title))
        self.code, self.pictures = self.root.locator("pre").last, self.root.locator("img")
        self.canvas = self.root.locator("canvas").first
        expect(self.code).to_be_visible()
        self.settle()
        if still and (folder := os.environ.get("SPARSE_ARD_STILLS")):
            page.wait_for_timeout(2000)
            Image.open(BytesIO(self.root.screenshot())).quantize(method=Image.FASTOCTREE).save(f"{folder}/{still}.png")

    def settle(self):
        expect(self.root.locator(".stale:visible").or_(self.root.get_by_role("alert"))).to_have_count(0)
        for picture in self.pictures.all():
            expect(picture).not_to_have_js_property("naturalWidth", 0)

    def change(self, action, picture=0):
        """Act, and require a picture that looks different."""
        image = self.pictures.nth(picture)
        source, before = image.get_attribute("src"), image.screenshot()
        action()
        expect(image).not_to_have_attribute("src", source)
        self.settle()
        assert image.screenshot() != before

    def slide(self, slider, key, picture=0):
        self.change(lambda: self.root.locator(".noUi-handle").nth(slider).press(key), picture)

    def choose(self, label):
        self.change(lambda: self.root.locator("select").first.select_option(label=label))

    def places(self, *rows):
        """Where these rows are on the page, once the map has been drawn."""
        script = """(canvas, rows) => {
            const map = canvas.parentNode.parentNode.api, corner = canvas.getBoundingClientRect();
            if (!map?.get("isPointsDrawn")) return null;
            return rows.map(row => map.getScreenPosition(row)).map(([x, y]) => [corner.x + x, corner.y + y]);
        }"""
        return np.array(until(lambda: self.canvas.evaluate(script, list(map(int, rows)))))

    def lasso(self, low, high):
        self.root.get_by_role("button", name=re.compile("lasso", re.I)).click()
        self.page.mouse.move(*low)
        self.page.mouse.down()
        for corner in low + 1, (high[0], low[1]), high, (low[0], high[1]):  # Ending at the start would make it a click
            for _ in range(2):  # The lasso takes only so many points a second
                self.page.mouse.move(*corner)
                self.page.wait_for_timeout(50)
        self.page.mouse.up()


def paste(code):
    *reading, fit = code.splitlines()
    exec("\n".join(reading), namespace := {})
    return eval(fit, namespace)


SENSORS = [f"plant_sensor_{i:03}_temperature_mean" for i in range(8)]
LINES = [f"<b>Assembly line</b> number {i:02} of the northern plant" for i in range(26)]


def plant_table():
    """Long names, units from 1e-3 to 1e4, 26 classes, and a row that lies far from all others."""
    rng = np.random.default_rng(0)
    line = np.arange(312) % 26
    readings = 4 * rng.standard_normal((26, 8))[line] + 0.5 * rng.standard_normal((312, 8))
    readings[-1, 2:] = 60
    table = pd.DataFrame(readings * np.geomspace(1e-3, 1e4, 8), columns=SENSORS)
    output = 3 * readings[:, 0] + readings[:, 1] + rng.standard_normal(312)
    return table.assign(output=output, line=np.array(LINES)[line])


def check_regressions(page):
    tab = Tab(page, "Lasso path")
    handle = tab.root.locator(".noUi-handle")
    assert float(handle.get_attribute("aria-valuenow")) < 0.9 * float(handle.get_attribute("aria-valuemax"))
    expect(tab.root).to_contain_text(f"Kept, by effect: {SENSORS[0]} (")
    tab.slide(0, "ArrowLeft", picture=1)
    size = paste(tab.code.inner_text()).support_.sum()
    expect(tab.root).to_contain_text(f"This penalty gives {size} of")

    first, second = (picture.bounding_box() for picture in tab.pictures.all())
    assert second["x"] >= first["x"] + first["width"] - 1
    page.set_viewport_size({"width": 480, "height": 1200})
    until(lambda: tab.pictures.nth(1).bounding_box()["x"] < 100)
    first, second = (picture.bounding_box() for picture in tab.pictures.all())
    assert second["y"] >= first["y"] + first["height"] - 1
    assert 380 < first["width"] < 480
    page.set_viewport_size({"width": 1200, "height": 1200})

    tab = Tab(page, "Pruning")
    expect(tab.root).to_contain_text(re.compile(f"Kept, by effect: {SENSORS[0]} [^,]+, {SENSORS[1]}"))


def check_pointing(page):
    tab = Tab(page, "Perplexity")
    places, frame = tab.places(*range(311)), tab.canvas.bounding_box()
    assert frame["width"] > 400
    expect(tab.root.get_by_role("heading")).to_have_css("font-weight", "700")  # The map's styles stay within it
    assert np.ptp(places, axis=0).max() > 350
    until(lambda: page.evaluate("[...written].filter(text => /\\d\\d/.test(text)).length") > 13)

    gaps = np.sort(np.linalg.norm(places[:, None] - places, axis=2))[:, 1]
    row = int(gaps.argmax())
    name = f"Row {row} (index {row + 2})"  # The index of a file's table is its line number
    page.mouse.move(*places[row], steps=3)
    expect(tab.root.get_by_text(f"{name}, class {LINES[row % 26]}", exact=True)).to_be_visible()
    page.mouse.click(*places[row])
    expect(tab.root).to_contain_text(f"{name} has perplexity")

    worst = re.search("Row[^,]+", tab.root.locator("select").last.locator("option").first.inner_text())[0]
    tab.root.locator("select").last.select_option(index=0)
    expect(tab.root).to_contain_text(f"{worst} has perplexity".replace("\xa0", " "))

    page.mouse.move(*places[row])
    page.mouse.wheel(0, -300)
    until(lambda: np.ptp(tab.places(*range(311))) > 1.2 * np.ptp(places))


def test_a_served_file(page, tmp_path):
    plant_table().to_csv(tmp_path / "plant.csv", index=False)
    options = ["--target", "output", "--label", "line", "--standardize"]
    with serving(tmp_path, "sparse_ard", "explore", "plant.csv", *options) as (server, address):
        assert "login" in page.request.get(address.partition("?")[0]).url
        page.goto(address)
        expect(page.get_by_role("tab")).to_have_text(["Lasso path", "Pruning", "Perplexity"])
        check_regressions(page)
        check_pointing(page)

        (kernel,) = server.children()
        page.reload()
        expect(page.get_by_role("heading", name="Lasso path")).to_be_visible()
        kernel.wait(timeout=30)  # Sooner than one that is merely idle
        expect(page.get_by_role("alert")).to_have_count(0)

        (kernel,) = server.children()
        server.terminate()
        expect(page.get_by_role("alert")).to_contain_text("have stopped")
        kernel.wait(timeout=PATIENCE)


CELLS = [
    "import numpy as np, sparse_ard as sa\ngallery = sa.explore.gallery()\ngallery",
    """
from sklearn.datasets import load_breast_cancer
cancer = load_breast_cancer(as_frame=True)
X = y = "other data"
lasso = sa.explore.lasso_path(cancer.data, cancer["target"])
lasso""",
    'print("selected", gallery.children[2].children[0].selection.tolist())',
    "lasso.penalty.value = 1234.5\ncancer = None",
]


def run_cell(page, number):
    cell = page.locator(".jp-CodeCell").nth(number)
    cell.locator(".jp-InputPrompt").click()
    page.keyboard.press("Control+Enter")
    expect(cell.locator(".jp-InputPrompt")).to_contain_text(re.compile(r"\d"))
    return cell


def check_examples(page):
    tab = Tab(page, "Lasso path", "lasso")
    tab.choose("ARD")
    expect(tab.code).to_contain_text("lasso_weights_")

    tab = Tab(page, "Pruning", "pruning")
    tab.slide(0, "ArrowRight", picture=1)
    tab.slide(1, "ArrowRight")
    expect(tab.root).to_contain_text("Round 2 of")
    tab.choose("Inflation (ARDvi)")
    expect(tab.code).to_contain_text("sa.ARD(inflation=")

    tab = Tab(page, "Equations", "equations")
    code = tab.code.inner_text()
    tab.slide(0, "ArrowLeft", picture=1)
    expect(tab.code).not_to_have_text(code)


def check_selecting(page):
    tab = Tab(page, "Perplexity", "perplexity")
    before = tab.places(*range(1000))
    tab.root.locator(".noUi-handle").nth(2).press("End")
    expect(tab.code).to_contain_text("tradeoff_inter=1.0")
    tab.settle()
    until(lambda: not np.allclose(tab.places(*range(1000)), before))
    places = tab.places(*range(1000))
    low, high = np.quantile(places, [0.3, 0.7], axis=0)
    tab.lasso(low, high)
    expect(tab.root).to_contain_text("rows are selected")
    output = run_cell(page, 2).locator(".jp-OutputArea-output").inner_text()
    depth = np.minimum(places - low, high - places).min(axis=1)
    assert (
        set(np.flatnonzero(depth > 2)) <= set(map(int, re.findall(r"\d+", output))) <= set(np.flatnonzero(depth > -2))
    )


def check_code_line(page):
    cell = run_cell(page, 1).locator(".sparse-ard")
    expect(cell).to_contain_text(re.compile(r"held-out error of 0\.24[0-7]"))
    expect(cell.locator("pre")).to_contain_text(".fit(cancer.data, cancer['target'])")
    run_cell(page, 3)
    expect(cell.locator("pre")).to_contain_text(re.compile(r"penalty=1[1-3]\d0\.0\)\.fit\(\*sa\.explore\.kept"))
    return cell.locator("pre").inner_text()


def test_a_notebook_in_jupyterlab(page, tmp_path):
    pytest.importorskip("jupyterlab")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS], metadata=kernel)
    nbformat.write(notebook, tmp_path / "trial.ipynb")
    offline = ["--LabApp.news_url=", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    options = ["--ip=127.0.0.1", "--allow-root", "--LabApp.extension_manager=readonly", *offline]
    with serving(tmp_path, "jupyterlab", *options) as (server, address):
        page.set_viewport_size({"width": 1500, "height": 1300})
        page.goto(address.replace("/lab?", "/lab/tree/trial.ipynb?"))
        expect(page.get_by_text("| Idle")).to_be_visible()
        run_cell(page, 0)
        check_examples(page)
        check_selecting(page)
        code = check_code_line(page)

        stills = page.locator(".sparse-ard-still")
        expect(stills.last).to_contain_text(code)
        expect(stills.filter(visible=True)).to_have_count(0)
        page.keyboard.press("ControlOrMeta+s")
        until(lambda: "explore.kept" in (tmp_path / "trial.ipynb").read_text(encoding="utf-8"))
        shutil.copy(tmp_path / "trial.ipynb", tmp_path / "reopened.ipynb")  # Which gets a new kernel
        page.goto(address.replace("/lab?", "/lab/tree/reopened.ipynb?reset&"))
        expect(stills.filter(visible=True)).to_have_count(2)
        expect(stills.last).to_contain_text(code)
        for picture in stills.locator("img").all():
            expect(picture).not_to_have_js_property("naturalWidth", 0)
        expect(page.get_by_text("model not found")).to_have_count(2)
        expect(page.get_by_text("model not found").filter(visible=True)).to_have_count(0)


def test_the_sites_slider_needs_no_kernel(page, tmp_path, monkeypatch):
    monkeypatch.setattr("tools.frames.MOST_FRAMES", 5)
    (tmp_path / "guide").mkdir()
    (path := tmp_path / "guide" / "explorers.html").write_text('<body><p><img src="../explore/stills/pruning.png"></p>')
    add_sliders(tmp_path)
    page.goto(path.as_uri())
    frame = page.locator(".frame:visible")
    expect(frame).to_contain_text("Added: none. Missed: none.")
    page.get_by_role("slider").press("End")
    expect(frame).to_contain_text(f"threshold={page.locator('output').inner_text()}")
    expect(frame).not_to_contain_text("Missed: none.")
    for picture in frame.locator("img[alt]").all():
        expect(picture).not_to_have_js_property("naturalWidth", 0)
