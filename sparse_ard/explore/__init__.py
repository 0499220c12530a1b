"""Widgets in which a slider shows what a method does, on your data or on a built-in example."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
