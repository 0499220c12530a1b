"""The site's search, in a browser, from files and with no server."""

import shutil

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect, sync_playwright

from tools import docs, reference

SHELL = """<meta charset="utf-8"><nav id="quarto-sidebar"><div class="sidebar-menu-container"></div></nav>
<main>{}</main><script src="{}search.js"></script>"""
FIRST_HITS = """async (queries) => {
    const box = document.querySelector("#search input"), titles = [];
    for (box.value of queries) {
        box.dispatchEvent(new Event("input"));
        await Promise.resolve().then().then();
        titles.push(document.querySelector("#search-hits b")?.textContent);
    }
    return titles;
}"""


@pytest.fixture(scope="module")
def entries():
    return reference.entries()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(tmp_path, entries, browser):
    """A page of the guide, in a site that is laid out as Quarto would."""
    (tmp_path / "guide").mkdir()
    guide = '<h1>Limits</h1><section id="odd"><h2>Odd names</h2><p>A zebra called &lt;img src=x&gt;</p></section>'
    (tmp_path / "guide" / "limits.html").write_text(SHELL.format(guide, "../"), "utf-8")
    (tmp_path / "api.html").write_text(SHELL.format(MarkdownIt().render(reference.page(entries)), ""), "utf-8")
    shutil.copy(docs.ROOT / "nbs" / "search.js", tmp_path)
    docs.write_search_index(tmp_path, docs.read_pages(tmp_path))
    with browser.new_page(offline=True) as page:
        page.goto((tmp_path / "guide" / "limits.html").as_uri())
        page.keyboard.press("/")
        page.wait_for_function("window.searchIndex")
        yield page


def test_each_public_name_is_its_own_first_hit(page, entries):
    listed = [(entry, items) for entry in entries for title, items in entry.sections.items() if title != "Returns"]
    names = [entry.name for entry in entries]
    members = [f"{entry.name}.{name}" for entry, items in listed for item in items for name in item.names]
    assert page.evaluate(FIRST_HITS, names + members) == names + members
    short = sorted({name.rpartition(".")[2] for name in names + members})
    assert [hit.rpartition(".")[2] for hit in page.evaluate(FIRST_HITS, short)] == short
    assert page.evaluate(FIRST_HITS, ["lasso_path", "sparseard", "sa.discover_ode(x, t)"]) == [
        "sa.lasso_path",
        "sa.SparseARD",
        "sa.discover_ode",
    ]


def test_enter_lands_on_the_name(page):
    page.keyboard.type("simulate\n")
    expect(page.locator("li:has(> a:target)")).to_be_in_viewport()
    assert page.url.endswith("/api.html#sa.Equations.simulate")


def test_prose_is_found_and_stays_text(page):
    page.keyboard.type("ZEBRA odd")
    expect(page.locator("#search-hits a")).to_have_text(["Limits › Odd namesA zebra called <img src=x>"])
