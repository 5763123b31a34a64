"""Lowers a JAX function, and finds the arrays that its module takes."""

import functools
import inspect
from typing import Any

import jax
import numpy as np

from hlocheck._program import Program


def without_static(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if info := getattr(function, "_jit_info", None):
        numbers, names = info.static_argnums, info.static_argnames
    else:
        numbers, names = (), ()
    return (
        tuple(x for i, x in enumerate(args) if i not in numbers and i - len(args) not in numbers),
        {name: x for name, x in kwargs.items() if name not in names},
    )


def is_key(dtype: Any) -> bool:
    return bool(jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key))


def as_array(value: Any, dtype: Any) -> Any:
    """As jit takes it: a 64-bit number is narrowed unless x64 is on."""
    if is_key(dtype):
        return jax.random.key_data(value)
    if dtype == jax.dtypes.float0:
        return np.zeros(np.shape(value), bool)
    if isinstance(value, np.ndarray | np.generic):
        return value.astype(jax.dtypes.canonicalize_dtype(value.dtype))
    return value if hasattr(value, "dtype") else np.asarray(value, dtype)


def as_result(array: Any, dtype: Any) -> Any:
    if is_key(dtype):
        return jax.random.wrap_key_data(array, dtype=dtype)
    return np.zeros(array.shape, dtype) if dtype == jax.dtypes.float0 else array


def arrays_of(lowered: Any, arguments: Any) -> list[Any] | None:
    values, tree = jax.tree.flatten(arguments)
    if all(isinstance(value, jax.ShapeDtypeStruct) for value in values):
        return None
    if any(isinstance(value, jax.ShapeDtypeStruct) for value in values):
        raise TypeError("give either arrays or ShapeDtypeStructs, and not both")
    if tree != lowered.in_tree:
        raise TypeError(f"it was lowered for {lowered.in_tree}, and given {tree}")
    types = [info.dtype for info in jax.tree.leaves(lowered.args_info)]
    arrays = [*lowered._lowering.const_args, *map(as_array, values, types)]
    # JAX leaves out the arguments that nothing uses.
    return [arrays[i] for i in sorted(lowered._lowering.compile_args["kept_var_idx"])]


def jitted(function: Any, args: Any, kwargs: Any) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    if not hasattr(function, "lower"):
        # Keyword arguments without arrays are settings, such as an axis.
        arrays = {
            name: x
            for name, x in kwargs.items()
            if any(hasattr(it, "dtype") for it in jax.tree.leaves(x))
        }
        settings = {name: x for name, x in kwargs.items() if name not in arrays}
        return (
            jax.jit(functools.partial(function, **settings) if settings else function),
            args,
            arrays,
        )
    if inspect.ismethod(function):
        return function.__func__, (function.__self__, *args), kwargs
    return function, args, kwargs


def pytree_of(lowered: Any, arrays: list[Any]) -> Any:
    infos, tree = jax.tree.flatten(lowered.out_info)
    if len(arrays) != len(infos):
        raise TypeError("a function that writes to a Ref cannot be evaluated")
    return tree.unflatten(map(as_result, arrays, [info.dtype for info in infos]))


def lowered_program(subject: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Program:
    if isinstance(subject, jax.stages.Traced):
        subject = subject.lower()
    if isinstance(subject, jax.stages.Lowered):
        lowered = subject
    elif callable(subject) and not isinstance(subject, jax.stages.Compiled):
        subject, args, kwargs = jitted(subject, args, kwargs)
        lowered = subject.lower(*args, **kwargs)
    else:
        raise TypeError(
            f"cannot check a {type(subject).__name__}; give a function, what its lower() returns, "
            "HLO text or a path"
        )
    platform = lowered._lowering._platforms[0]
    return Program(
        contents=lowered.compiler_ir("hlo").as_serialized_hlo_module_proto(),
        arrays=arrays_of(lowered, without_static(subject, args, kwargs)),
        rebuild=functools.partial(pytree_of, lowered),
        backend="xla" if platform == "cpu" else f"xla:{platform}",
        compiler_options=lowered._lowering._compiler_options_kvs,
    )
