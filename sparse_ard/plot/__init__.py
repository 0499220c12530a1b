"""Pictures of fitted results. Each function draws on given or new matplotlib axes, and returns them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
