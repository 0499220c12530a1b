"""The README is current, and the site's checker notices each kind of fault."""

import base64
import runpy

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import sparse_ard as sa
from tools.docs import faults
from tools.readme import RELATIVE_LINK, ROOT, readme_files


def test_readme_is_what_the_index_notebook_gives():
    for name, content in readme_files().items():
        assert (ROOT / name).read_bytes() == content, "Run python tools/readme.py"


def test_readme_links_lead_to_files_in_the_repository():
    links = RELATIVE_LINK.findall((ROOT / "README.md").read_text(encoding="utf-8"))
    assert links
    assert [link for link in links if not (ROOT / link.partition("#")[0]).exists()] == []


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
    files = readme_files(tmp_path)
    assert files["README.md"].decode().split("\n\n")[1:] == [
        "[a](nbs/guide/a.ipynb) [b](LICENSE) [c](https://example.org) [d](#top)",
        "```python\nprint(2)\n```",
        "```text\n2\n```",
        "![A map](nbs/_readme/figure-1.png)\n",
    ]
    assert files["nbs/_readme/figure-1.png"] == b"dots"


def test_the_api_reference_has_every_public_name(capsys):
    runpy.run_path(ROOT / "nbs" / "api.qmd.py")
    page = capsys.readouterr().out
    for prefix, package in {"sa": sa, "sa.plot": sa.plot, "sa.explore": sa.explore, "sa.datasets": sa.datasets}.items():
        names = [name for name in package.__all__ if callable(getattr(package, name))]
        assert [name for name in names if f"### {prefix}.{name} " not in page] == []


def site_with(folder, body, css=""):
    sidebar = '<nav id="quarto-sidebar"><a href="./index.html" id="home"></a></nav>'
    (folder / "index.html").write_text(f'<link href="style.css">{sidebar}{body}')
    (folder / "style.css").write_text(css)
    return folder.resolve()


def test_a_sound_site_has_no_faults(tmp_path):
    body = '<a href="#home"></a><a href="https://example.org"></a><img src="data:image/png;base64,">'
    assert faults(site_with(tmp_path, body, 'a { background: url("data:image/png;base64,") }')) == []


@pytest.mark.parametrize(
    ("body", "css", "complaint"),
    [
        ('<a href="gone.html"></a>', "", "not in the site"),
        ('<a href="index.html#gone"></a>', "", "no such section"),
        ('<img src="gone.png">', "", "missing"),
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
