"""What most notebooks need. The fork server imports this, so that it is loaded once for them all."""

import gc
import importlib
import io
import pkgutil

import matplotlib.pyplot as plt
from numba.core.registry import cpu_target

import sparse_ard

ours = [module.name for module in pkgutil.walk_packages(sparse_ard.__path__, "sparse_ard.")]
for name in "notebook_runner", "fastcore.test", "matplotlib_inline.backend_inline", "sklearn.linear_model", *ours:
    if not name.startswith("sparse_ard._") and name != "sparse_ard.cli.serve":
        importlib.import_module(name)

cpu_target.target_context.refresh()  # What numba does before its first kernel
plt.Figure().add_subplot().figure.savefig(io.BytesIO())  # Loads the fonts
gc.freeze()  # Or each notebook's first collection would copy all these pages
