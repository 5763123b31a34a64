"""Where the binary is, and what it needs to know."""

import importlib.util
import os
import sys


def binary() -> str:
    packaged = os.path.join(os.path.dirname(__file__), "native/bin/hlocheck")
    return os.environ.get("HLOCHECK_BINARY", packaged)


def environment() -> dict[str, str]:
    """Points the xla backend at this Python's JAX, even if its environment is not activated."""
    own = {"HLOCHECK_PYTHON": sys.executable} if importlib.util.find_spec("jax") else {}
    return own | os.environ
