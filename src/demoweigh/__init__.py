"""Audit, weight and curate imperfect demonstrations, and train policies on them.

The public names are listed in `__init__.pyi` and imported on first use, so that a job loads only the
libraries it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
