"""Put off the fifth of `import torch` that registers kernels for its shape-only "meta" device.

They serve torch's compiler and exporter. xlnn's own models never need them.
"""

import importlib
import sys
from types import ModuleType

_NAME = "torch._meta_registrations"


class _Deferred(ModuleType):
    """Stands in for the module, and imports it if anything in it is asked for."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(load_meta_kernels(), name)


def defer_meta_kernels() -> None:
    """Call this before torch is imported, and only in a process that is xlnn's own."""
    sys.modules.setdefault(_NAME, _Deferred(_NAME))


def load_meta_kernels() -> ModuleType:
    """Make torch whole, as code that is not xlnn's may expect."""
    if isinstance(sys.modules.get(_NAME), _Deferred):
        del sys.modules[_NAME]
    return importlib.import_module(_NAME)
