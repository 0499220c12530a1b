"""Drive every explorer in Chromium, as `sparse-ard explore` serves them.

With SPARSE_ARD_STILLS=nbs/explore/stills this also retakes the screenshots that the documentation shows.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE = 240_000  # Milliseconds: a new installation compiles its kernels first
pytestmark = pytest.mark.skipif(BROWSER is None, reason="no Chromium or Chrome on PATH")


@pytest.fixture(scope="module")
def address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "sparse_ard", "explore", "--port", str(port), "--no-browser"]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def page(address):
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 1100, "height": 950}, device_scale_factor=2)
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        # The explorers must work offline.
        page.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", None), lambda route: route.abort())
        page.goto(address)
        yield page
        browser.close()


class Tab:
    """One explorer, as its user sees it."""

    def __init__(self, page, title, still):
        page.get_by_role("tab", name=title).click()
        self.root = page.locator(".sparse-ard", has=page.get_by_role("heading", name=title))
        self.code, self.pictures = self.root.locator("pre").last, self.root.locator("img")
        expect(self.code).to_be_visible()
        self.settle()
        if folder := os.environ.get("SPARSE_ARD_STILLS"):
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
        self.change(lambda: self.root.locator("select").select_option(label=label))


def test_lasso_path(page):
    tab = Tab(page, "Lasso path", "lasso")
    code = tab.code.inner_text()
    tab.slide(0, "ArrowRight")
    expect(tab.code).not_to_have_text(code)
    tab.choose("ARD")
    expect(tab.code).to_contain_text("lasso_weights_")


def test_pruning(page):
    tab = Tab(page, "Pruning", "pruning")
    tab.slide(0, "ArrowRight")
    tab.slide(1, "ArrowRight")
    expect(tab.root).to_contain_text("Round 2 of")
    tab.choose("Inflation (ARDvi)")
    expect(tab.code).to_contain_text("sa.ARD(inflation=")
    code = tab.code.inner_text()
    tab.slide(0, "ArrowLeft")
    expect(tab.code).not_to_have_text(code)


def test_perplexity(page):
    tab = Tab(page, "Perplexity", "perplexity")
    tab.slide(0, "ArrowRight")
    expect(tab.code).to_contain_text("perplexity=34.9")
    tab.slide(1, "Home", picture=1)
    expect(tab.root).to_contain_text("Point 0 has perplexity 34.9")
    tab.slide(3, "End", picture=1)
    expect(tab.code).to_contain_text("tradeoff_inter=1.0")


def test_equations(page):
    tab = Tab(page, "Equations", "equations")
    code = tab.code.inner_text()
    tab.slide(0, "ArrowLeft", picture=1)
    expect(tab.code).not_to_have_text(code)
    tab.slide(0, "ArrowRight")
    expect(tab.code).to_have_text(code)
