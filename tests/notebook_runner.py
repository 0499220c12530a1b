"""Runs one notebook, with the kernels that the package has already compiled."""

import importlib
import os
import sys

from execnb.shell import CaptureShell
from fastcore.nbio import read_nb


def module_with_kernels(cells):
    """The module that these cells export, if they define a kernel."""
    names = [cell.directives["default_exp"] for cell in cells if "default_exp" in cell.directives]
    has_kernel = any("@kernel" in cell.source or "@subroutine" in cell.source for cell in cells)
    return importlib.import_module(f"sparse_ard.{names[0]}") if names and has_kernel else None


def run(path):
    """Run every cell, and exit with the traceback of the first that fails.

    numba cannot cache a kernel that a notebook defines. So once an exported cell has run, what it defined is exchanged
    for the package's copy, which another test holds to be the same code.
    """
    cells = [cell for cell in read_nb(path).cells if cell.cell_type == "code"]
    shell, module = CaptureShell(path, mpl_format="png"), module_with_kernels(cells)
    os.chdir(path.parent)
    for cell in cells:
        before = dict(shell.user_ns)
        shell.cell(cell)
        if shell.exc:
            sys.exit(shell.prettytb(fname=path))
        if module and "export" in cell.directives:
            defined = [name for name, value in shell.user_ns.items() if value is not before.get(name)]
            shell.push({name: vars(module)[name] for name in defined if name in vars(module) and name[:2] != "__"})
