"""Sparse Bayesian regression, equation discovery and supervised maps, with no tuning."""

__version__ = "0.1.0"

import lazy_loader

# Each name in __init__.pyi is imported on first use, so nobody waits for a part that they do not need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
