"""Write README.md, and the figures that it shows, from the saved cells of nbs/index.ipynb."""

import base64
import posixpath
import re
from pathlib import Path

import nbformat

ROOT = Path(__file__).resolve().parent.parent
HEADER = "<!-- Written by tools/readme.py from nbs/index.ipynb. Edit that notebook. -->"
RELATIVE_LINK = re.compile(r"\]\((?![a-z]+:|#)([^)\s]+)\)")


def from_root(link):
    """A link in the notebook, as seen from the top of the repository."""
    # The API reference exists only on the site; in the repository, the list of public names stands in for it.
    return "sparse_ard/__init__.pyi" if link.startswith("api.qmd") else posixpath.normpath(f"nbs/{link}")


def code_blocks(cell, figures):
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
            yield f"![{''.join(alt)}]({path})"
        elif data["text/plain"].strip():
            yield f"```text\n{data['text/plain'].rstrip()}\n```"


def readme_files(root=ROOT):
    """The contents of the README and of its figures, by their paths in the repository."""
    blocks, figures = [HEADER], {}
    for cell in nbformat.read(root / "nbs" / "index.ipynb", as_version=4).cells:
        if cell.cell_type == "markdown":
            blocks.append(RELATIVE_LINK.sub(lambda link: f"]({from_root(link[1])})", cell.source))
        elif cell.cell_type == "code":
            blocks.extend(code_blocks(cell, figures))
    return {"README.md": ("\n\n".join(blocks) + "\n").encode(), **figures}


if __name__ == "__main__":
    for name, content in readme_files().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_bytes(content)
