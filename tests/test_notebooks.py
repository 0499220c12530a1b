"""The notebooks run, and the package is what they export."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted(path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def nbdev(command, *args, cwd):
    program = shutil.which(command, path=Path(sys.executable).parent) or command
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([program, *args], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def modules(root):
    paths = (root / "sparse_ard").rglob("[!_]*.py")
    return {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in paths}


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.relative_to(ROOT / "nbs").as_posix())
def test_notebook_runs(notebook):
    nbdev("nbdev-test", notebook, cwd=ROOT)


def test_package_is_what_the_notebooks_export(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / "sparse_ard").mkdir()
    shutil.copy(ROOT / "sparse_ard" / "__init__.py", tmp_path / "sparse_ard")
    nbdev("nbdev-export", cwd=tmp_path)
    assert modules(ROOT) == modules(tmp_path)
