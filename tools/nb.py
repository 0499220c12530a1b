"""Edit notebooks from a shell, as plain Python files under .scratch/.

    python tools/nb.py open nbs/regression/02_lasso.ipynb    # writes .scratch/regression/02_lasso.py
    python tools/nb.py save .scratch/regression/02_lasso.py  # updates, formats, exports and runs the notebook

`save --no-run` skips the run, and leaves the saved outputs as they were.
"""

import argparse
import base64
import io
import os
import subprocess
from pathlib import Path

import jupytext
from jupytext.combine import combine_inputs_with_outputs
from nbdev.clean import nbdev_clean
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
NOTEBOOKS, SCRATCH = ROOT / "nbs", ROOT / ".scratch"
METADATA = {"kernelspec": {"display_name": "python3", "language": "python", "name": "python3"}}


def run(*command):
    # The notebooks must import this checkout, whichever one is installed.
    status = subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(ROOT)}).returncode
    if status:
        raise SystemExit(status)


def open_notebook(path):
    script = (SCRATCH / path.relative_to(NOTEBOOKS)).with_suffix(".py")
    notebook = jupytext.read(path)
    notebook.metadata["jupytext"] = {"notebook_metadata_filter": "-all"}
    script.parent.mkdir(parents=True, exist_ok=True)
    jupytext.write(notebook, script, fmt="py:percent")
    return script


def write_notebook(script):
    path = (NOTEBOOKS / script.relative_to(SCRATCH)).with_suffix(".ipynb")
    notebook = jupytext.read(script, fmt="py:percent")
    if path.exists():
        notebook = combine_inputs_with_outputs(notebook, jupytext.read(path))
    notebook.metadata = METADATA
    path.parent.mkdir(parents=True, exist_ok=True)
    jupytext.write(notebook, path)
    return path


def shrink_figures(path):
    """Store each figure with 256 colours, which looks the same at a third of the size."""
    notebook = jupytext.read(path)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if png := output.get("data", {}).get("image/png"):
            picture, small = Image.open(io.BytesIO(base64.b64decode(png))), io.BytesIO()
            picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(small, "png")
            output.data["image/png"] = base64.b64encode(small.getvalue()).decode()
    jupytext.write(notebook, path)


def save(scripts, execute):
    paths = [write_notebook(script) for script in scripts]
    run("ruff", "check", "--quiet", "--fix-only", "--select", "I", *paths)
    run("ruff", "format", "--quiet", *paths)
    run("nbdev-export")
    for path in paths:
        if execute:
            run("nbdev-test", "--save", path)
            shrink_figures(path)
        nbdev_clean(str(path))
        open_notebook(path)
    run("ruff", "check", "--quiet", "--output-format", "concise", *paths)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["open", "save"])
    parser.add_argument("files", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--no-run", action="store_true")
    args = parser.parse_args()
    if args.action == "save":
        save(args.files, execute=not args.no_run)
    else:
        print(*map(open_notebook, args.files), sep="\n")
