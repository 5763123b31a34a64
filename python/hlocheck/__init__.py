"""Did the compiler change what this program means, and if so, where?

report = hlocheck.check(jax.jit(f), x, y)
hlocheck.assert_compiles_correctly(f, x, y)
exact = hlocheck.evaluate(f, x, y)
"""

import importlib
from typing import TYPE_CHECKING

__all__ = [
    "Campaign",
    "Culprit",
    "Error",
    "Finding",
    "Report",
    "assert_compiles_correctly",
    "check",
    "evaluate",
    "fuzz",
    "replay",
]

if TYPE_CHECKING:
    from hlocheck._api import assert_compiles_correctly, check, evaluate, fuzz, replay
    from hlocheck._results import Campaign, Culprit, Error, Finding, Report
else:
    # On first use, or each run of the command line would wait for NumPy.
    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("hlocheck")
        if name not in __all__:
            raise AttributeError(f"module 'hlocheck' has no attribute {name!r}")
        home = "hlocheck._results" if name[0].isupper() else "hlocheck._api"
        return getattr(importlib.import_module(home), name)

    def __dir__() -> list[str]:
        return __all__
