"""From what a user has at hand to a module and its arrays."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


class Lowered(Protocol):
    def compiler_ir(self, dialect: str | None = None) -> Any: ...


Subject = Callable[..., Any] | Lowered | str | bytes | os.PathLike[str]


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
    xla_flags: Sequence[str] = ()


def leaves(tree: Any) -> list[Any]:
    """In JAX's order. Without JAX loaded, there can be none but the built-in containers."""
    if jax := sys.modules.get("jax"):
        return list(jax.tree.leaves(tree))
    if isinstance(tree, dict):
        tree = [tree[key] for key in sorted(tree)]
    if isinstance(tree, list | tuple):
        return [leaf for element in tree for leaf in leaves(element)]
    return [] if tree is None else [tree]


def program_of(subject: Subject, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Program:
    if not isinstance(subject, str | bytes | os.PathLike):
        from hlocheck._jax import lowered_program  # JAX is an extra.

        return lowered_program(subject, tuple(args), dict(kwargs))
    arrays = leaves((args, dict(kwargs))) if args or kwargs else None
    if isinstance(subject, bytes):
        return Program(contents=subject, arrays=arrays)
    if isinstance(subject, str) and ("\n" in subject or subject.rstrip().endswith("}")):
        return Program(contents=subject.encode(), arrays=arrays)
    return Program(path=os.path.abspath(subject), arrays=arrays)
