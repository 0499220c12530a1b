"""What every notebook owes to its readers."""

import json
import re
from pathlib import Path

import pytest

from tools.readme import RELATIVE_LINK

NBS = Path(__file__).parents[2] / "nbs"


@pytest.fixture(scope="module")
def cells():
    paths = [path for path in sorted(NBS.rglob("*.ipynb")) if ".ipynb_checkpoints" not in path.parts]
    return [
        (path.relative_to(NBS).as_posix(), "".join(cell["source"]), cell.get("outputs", []))
        for path in paths
        for cell in json.loads(path.read_bytes())["cells"]
    ]


def test_every_figure_has_alt_text(cells):
    def lacks_it(source, outputs):
        drawn = any(kind.startswith("image/") for output in outputs for kind in output.get("data", {}))
        return (drawn or "![](" in source) and not re.search(r"fig-alt[:=] *\S|^#\| *hide", source, re.MULTILINE)

    assert [name for name, source, outputs in cells if lacks_it(source, outputs)] == []


def test_derivatives_are_primes_since_browsers_draw_a_dot_too_faintly(cells):
    assert [name for name, source, _ in cells if re.search(r"\\d?dot(?![a-z])", source)] == []


def test_links_lead_to_files(cells):
    links = [(name, link) for name, source, _ in cells for link, _ in RELATIVE_LINK.findall(source)]
    pages = [(name, link) for name, link in links if link.endswith((".ipynb", ".md"))]
    assert pages
    assert [(name, link) for name, link in pages if not ((NBS / name).parent / link).exists()] == []
