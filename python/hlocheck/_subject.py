"""From what a user has at hand to a module and its arrays."""

import importlib.util
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from hlocheck._program import Program


class Lowered(Protocol):
    def as_text(self) -> str: ...


class Traced(Protocol):
    def lower(self) -> Any: ...


class Exported(Protocol):
    def mlir_module(self) -> Any: ...


Subject = Callable[..., Any] | Lowered | Traced | Exported | str | bytes | os.PathLike[str]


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
        if not importlib.util.find_spec("jax"):
            raise ImportError("only HLO can be checked without JAX; install the [jax] extra")
        from hlocheck._jax import lowered_program

        return lowered_program(subject, tuple(args), dict(kwargs))
    given = leaves((args, dict(kwargs)))
    arrays = None if all(type(leaf).__name__ == "ShapeDtypeStruct" for leaf in given) else given
    if isinstance(subject, bytes):
        return Program(contents=subject, arrays=arrays)
    if isinstance(subject, str) and set(subject) & set("\n[") and not os.path.exists(subject):
        return Program(contents=subject.encode(), arrays=arrays)
    return Program(path=os.path.abspath(subject), arrays=arrays)
