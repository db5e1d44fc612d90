"""From files or arrays to tf.data. Only preparing and batching views imports TensorFlow."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from viewgen.data.readers import read
    from viewgen.data.split_rule import SplitRule
    from viewgen.data.splits import split_views
    from viewgen.data.views import Views

# What an image that is prepared with a mask holds where there is no object: white, and a mask of 0.
BACKGROUND = (1.0, 1.0, 1.0, 0.0)

__all__ = ["SplitRule", "Views", "read", "split_views"]
_MODULES = {"SplitRule": "split_rule", "Views": "views", "read": "readers", "split_views": "splits"}


def __getattr__(name: str) -> Any:
    """Import on first use, since the command line's help needs this package and none of its libraries."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
