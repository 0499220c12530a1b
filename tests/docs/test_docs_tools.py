"""The README is current, and the site's checker notices each kind of fault."""

import base64
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools import docs
from tools.readme import RELATIVE_LINK, ROOT, readme_files


def test_readme_is_what_the_index_notebook_gives():
    for name, content in readme_files().items():
        assert (ROOT / name).read_bytes() == content, "Run python tools/readme.py"


def anchors(markdown):
    """Those that are written out, and those that GitHub makes of the headings."""
    headings = re.findall(r"^#+ (.*)", markdown, re.MULTILINE)
    made = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return made | set(re.findall(r'<a id="(.*?)"', markdown))


def test_links_in_markdown_lead_to_files_and_sections_of_a_clone():
    checked = 0
    for page in [ROOT / "README.md", *(ROOT / "nbs").rglob("*.md")]:
        for link, fragment in RELATIVE_LINK.findall(page.read_text(encoding="utf-8")):
            target, checked = page.parent / link, checked + 1
            assert target.exists(), f"{page} links to {link}"
            if fragment and target.suffix == ".md":
                assert fragment[1:] in anchors(target.read_text(encoding="utf-8")), f"{page} links to {fragment}"
    assert checked


def test_the_copy_of_the_benchmarks_holds_its_tables(tmp_path):
    guide = tmp_path / "nbs" / "guide"
    guide.mkdir(parents=True)
    (guide / "table.md").write_text("| 1 |\n")
    cell = new_markdown_cell("{{< include table.md >}} [a](limits.ipynb#maps)")
    nbformat.write(new_notebook(cells=[cell]), guide / "benchmarks.ipynb")
    (copy,) = readme_files(tmp_path, ["nbs/guide/benchmarks.ipynb"]).values()
    assert copy.endswith(b"| 1 | [a](../guide/limits.ipynb#maps)\n")


def test_readme_shows_outputs_and_leaves_out_hidden_cells(tmp_path):
    picture = new_output("display_data", {"image/png": base64.b64encode(b"dots").decode()})
    cells = [
        new_markdown_cell("[a](guide/a.ipynb) [b](../LICENSE) [c](https://example.org) [d](#top)"),
        new_code_cell("#| hide\nsecret = 1"),
        new_code_cell("print(2)", outputs=[new_output("stream", text="2\n")]),
        new_code_cell("#| echo: false\n#| fig-alt: A map\ndraw()", outputs=[picture]),
    ]
    (tmp_path / "nbs").mkdir()
    nbformat.write(new_notebook(cells=cells), tmp_path / "nbs" / "index.ipynb")
    files = readme_files(tmp_path, ["nbs/index.ipynb"])
    assert files["README.md"].decode().split("\n\n")[1:] == [
        "[a](nbs/guide/a.ipynb) [b](LICENSE) [c](https://example.org) [d](#top)",
        "```python\nprint(2)\n```",
        "```text\n2\n```",
        "![A map](nbs/_readme/figure-1.png)\n",
    ]
    assert files["nbs/_readme/figure-1.png"] == b"dots"


def faults(site):
    return docs.faults(site, docs.read_pages(site))


def site_with(folder, body, css=""):
    sidebar = '<nav id="quarto-sidebar"><a href="./index.html" id="home"></a></nav>'
    (folder / "index.html").write_text(f'<link href="style.css">{sidebar}{body}')
    (folder / "style.css").write_text(css)
    return folder.resolve()


def test_a_sound_site_has_no_faults(tmp_path):
    body = '<a href="#home"></a><a href="https://example.org"></a><img src="data:image/png;base64," alt="A">'
    assert faults(site_with(tmp_path, body, 'a { background: url("data:image/png;base64,") }')) == []


@pytest.mark.parametrize(
    ("body", "css", "complaint"),
    [
        ('<a href="gone.html"></a>', "", "not in the site"),
        ('<a href="index.html#gone"></a>', "", "no such section"),
        ('<img src="gone.png" alt="A">', "", "missing"),
        ('<img src="data:image/png;base64,">', "", "no alt text"),
        ('<script src="style.css" type="module"></script>', "", "needs a server"),
        ('<script src="https://example.org/a.js"></script>', "", "network"),
        ('<link href="//example.org/a.css">', "", "network"),
        ("", '@import url("https://example.org/font");', "network"),
        ("", '@import "https://example.org/font";', "network"),
        ('<nav id="quarto-sidebar"><li class="sidebar-item">gone.ipynb</li></nav>', "", "leads nowhere"),
        (r'<span class="math inline">$\oops$</span>', "", "raw LaTeX"),
    ],
)
def test_each_fault_is_found(tmp_path, body, css, complaint):
    (fault,) = faults(site_with(tmp_path, body, css))
    assert complaint in fault


def test_a_page_that_the_sidebar_omits_is_found(tmp_path):
    (tmp_path / "lost.html").write_text("")
    assert faults(site_with(tmp_path, "")) == ["lost.html is not in the sidebar (nbs/_quarto.yml)"]
