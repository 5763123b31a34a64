"""Small JAX programs, written as their users would write them, and not chosen to pass."""

from . import callbacks, core, libraries, science, transforms
from .catalog import PROGRAMS

__all__ = ["PROGRAMS", "callbacks", "core", "libraries", "science", "transforms"]
