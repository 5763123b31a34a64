"""Jits what jax.jit does not take: models that are pytrees, with leaves that are no arrays and
state that a call changes, and the wrappers that libraries have for them."""

from collections.abc import Callable, Iterator
from typing import Any

import jax


def is_array(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and hasattr(leaf, "shape") and not isinstance(leaf, type)


def with_arrays(tree: Any, replace: Callable[[Any], Any]) -> Any:
    """A copy. An object that is in it twice, as a tied weight is, stays one object."""
    # With each original, so that its id is not used again.
    copies: dict[int, tuple[Any, Any]] = {}

    def copy(node: Any) -> Any:
        children, structure = jax.tree.flatten(node, is_leaf=lambda child: child is not node)
        if children and children[0] is node:
            return replace(node) if is_array(node) else node
        if id(node) not in copies or isinstance(node, tuple | list | dict):
            copies[id(node)] = node, structure.unflatten([copy(child) for child in children])
        return copies[id(node)][1]

    return copy(tree)


def arrays_in(tree: Any) -> list[Any]:
    arrays: list[Any] = []

    def note(array: Any) -> Any:
        arrays.append(array)
        return array

    with_arrays(tree, note)
    return arrays


def filled(tree: Any, arrays: Iterator[Any]) -> Any:
    return with_arrays(tree, lambda _: next(arrays))


def donated(jaxpr: Any) -> list[int]:
    """The inputs that it hands to a jit which may overwrite them."""
    given = {
        id(variable)
        for call in jaxpr.eqns
        for variable, is_donated in zip(
            call.invars, call.params.get("donated_invars", ()), strict=False
        )
        if is_donated
    }
    return [i for i, variable in enumerate(jaxpr.invars) if id(variable) in given]


class FilteredCall:
    """A call as a function from its arrays to arrays. All else is static.

    It runs on a copy of the arguments. What it changes in them follows its result, so that an
    update of a model in place is compiled and checked too.
    """

    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.function = function
        # The weights of a model that is the function are inputs, unless inputs are to be drawn.
        draws = any(isinstance(it, jax.ShapeDtypeStruct) for it in arrays_in((args, kwargs)))
        self.inputs = None if draws else function, args, kwargs
        self.arrays = arrays_in(self.inputs)
        self.result: Any = None

    def lower(self) -> Any:
        def call(*arrays: Any) -> Any:
            function, args, kwargs = inputs = filled(self.inputs, iter(arrays))
            if function is None:
                function = with_arrays(self.function, lambda array: array)
            self.result = function(*args, **kwargs)
            given = set(map(id, arrays))
            return arrays_in(self.result), [it for it in arrays_in(inputs) if id(it) not in given]

        call.__name__ = getattr(self.function, "__name__", type(self.function).__name__)
        traced = jax.jit(call).trace(*self.arrays)
        if numbers := donated(traced.jaxpr):
            traced = jax.jit(call, donate_argnums=numbers).trace(*self.arrays)
        return traced.lower()

    def result_of(self, outputs: Any) -> Any:
        return filled(self.result, iter(outputs[0]))
