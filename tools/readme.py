"""Write what is read from a clone: README.md from nbs/index.ipynb, and the benchmarks with their tables.

No notebook is run: the pages show their saved outputs.
"""

import base64
import posixpath
import re
from pathlib import Path

import nbformat

ROOT = Path(__file__).resolve().parent.parent
# Each notebook, and its copy in Markdown.
PAGES = {"nbs/index.ipynb": "README.md", "nbs/guide/benchmarks.ipynb": "nbs/_readme/benchmarks.md"}
RELATIVE_LINK = re.compile(r"\]\((?![a-z]+:|#)([^)\s#]+)(#[^)\s]*)?\)")
INCLUDE = re.compile(r"\{\{< include (\S+) >\}\}")


def seen_from_copy(path, notebook):
    return posixpath.relpath(f"/{path}", posixpath.dirname(f"/{PAGES[notebook]}"))


def moved(link, notebook):
    """A link in a notebook, as seen from its copy."""
    target = posixpath.normpath(posixpath.join(posixpath.dirname(notebook), link))
    return seen_from_copy(PAGES.get(target, target), notebook)


def prose(cell, notebook, root):
    folder = (root / notebook).parent
    text = INCLUDE.sub(lambda include: (folder / include[1]).read_text(encoding="utf-8").strip(), cell.source)
    return RELATIVE_LINK.sub(lambda link: f"]({moved(link[1], notebook)}{link[2] or ''})", text)


def code_blocks(cell, notebook, figures):
    """The Markdown for a code cell and its outputs. Its pictures are added to `figures`."""
    directives = re.findall(r"^#\| *(.*?) *$", cell.source, flags=re.MULTILINE)
    if "hide" in directives:
        return
    if "echo: false" not in directives:
        source = re.sub(r"^#\|.*\n", "", cell.source, flags=re.MULTILINE)
        yield f"```python\n{source}\n```"
    for output in cell.outputs:
        data = output.get("data", {"text/plain": output.get("text", "")})
        if "image/png" in data:
            path = f"nbs/_readme/figure-{len(figures) + 1}.png"
            figures[path] = base64.b64decode(data["image/png"])
            alt = [line.removeprefix("fig-alt:").strip(" \"'") for line in directives if line.startswith("fig-alt:")]
            yield f"![{''.join(alt)}]({seen_from_copy(path, notebook)})"
        elif data["text/plain"].strip():
            yield f"```text\n{data['text/plain'].rstrip()}\n```"


def readme_files(root=ROOT, notebooks=PAGES):
    """The contents of the copies and of their figures, by their paths in the repository."""
    pages, figures = {}, {}
    for notebook in notebooks:
        blocks = [f"<!-- Written by tools/readme.py from {notebook}. Edit that notebook. -->"]
        for cell in nbformat.read(root / notebook, as_version=4).cells:
            if cell.cell_type == "markdown":
                blocks.append(prose(cell, notebook, root))
            elif cell.cell_type == "code":
                blocks.extend(code_blocks(cell, notebook, figures))
        pages[PAGES[notebook]] = ("\n\n".join(blocks) + "\n").encode()
    return pages | figures


if __name__ == "__main__":
    for name, content in readme_files().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_bytes(content)
