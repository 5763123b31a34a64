"""A module, with all that the binary needs to run it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Program:
    path: str = "-"
    contents: bytes = b""
    """Of a module that has no path."""
    arrays: Sequence[Any] | None = None
    """None to take them from a snapshot or the seed."""
    rebuild: Callable[[list[Any]], Any] | None = None
    """Makes the result's pytree from its arrays."""
    backend: str = "xla"
    compiler_options: Sequence[tuple[str, Any]] = ()
    callbacks: Sequence[Callable[..., Any]] = ()
    """The functions that the module's host callbacks name by their index."""

    def xla_flags(self) -> list[str]:
        for name, _ in self.compiler_options:
            if not name.startswith("xla_"):
                raise TypeError(f"the compiler option {name} is no XLA flag, and cannot be checked")
        return [
            f"--{name}={str(value).lower() if isinstance(value, bool) else value}"
            for name, value in self.compiler_options
        ]
