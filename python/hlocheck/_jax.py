"""Lowers a JAX function, and finds the arrays that its module takes."""

import dataclasses
import functools
import inspect
from typing import Any

import jax
import numpy as np
from jax._src.interpreters import mlir
from jaxlib import _jax

from hlocheck._filtering import FilteredCall, is_array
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


def pytree_of(lowered: Any, arrays: list[Any]) -> Any:
    infos, tree = jax.tree.flatten(lowered.out_info)
    if len(arrays) != len(infos):
        raise TypeError("a function that writes to a Ref cannot be evaluated")
    return tree.unflatten(map(as_result, arrays, [info.dtype for info in infos]))


def proto_of(lowered: Any) -> bytes:
    if not lowered._lowering.compile_args["shape_poly_state"].uses_dim_vars:
        return bytes(lowered.compiler_ir("hlo").as_serialized_hlo_module_proto())
    # An exported function has symbolic sizes, which JAX settles only when it compiles.
    module = mlir.refine_polymorphic_shapes(lowered.compiler_ir("stablehlo"))
    computation = _jax.mlir.mlir_module_to_xla_computation(mlir.module_to_bytecode(module))
    return bytes(computation.as_serialized_hlo_module_proto())


def program_of_lowered(lowered: Any, arguments: Any) -> Program:
    platform = lowered._lowering._platforms[0]
    return Program(
        contents=proto_of(lowered),
        arrays=arrays_of(lowered, arguments),
        rebuild=functools.partial(pytree_of, lowered),
        backend="xla" if platform == "cpu" else f"xla:{platform}",
        compiler_options=lowered._lowering._compiler_options_kvs,
        callbacks=lowered._lowering.compile_args["host_callbacks"],
    )


def program_of_exported(exported: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Program:
    if not args and not kwargs:
        if any(jax.export.is_symbolic_dim(size) for it in exported.in_avals for size in it.shape):
            raise TypeError("it was exported with symbolic sizes, so give arrays or their shapes")
        shapes = [jax.ShapeDtypeStruct(it.shape, it.dtype) for it in exported.in_avals]
        args, kwargs = exported.in_tree.unflatten(shapes)
    here = jax.export.default_export_platform()
    platform = here if here in exported.platforms else exported.platforms[0]
    options = {}
    if exported.nr_devices > 1:
        # A mesh without devices, since those of this process may be too few.
        named = filter(None, exported._in_named_shardings + exported._out_named_shardings)
        flat = jax.sharding.AbstractMesh((exported.nr_devices,), ("devices",))
        mesh = next((it.mesh for it in named if it.mesh.size == exported.nr_devices), flat)
        options["out_shardings"] = exported.out_tree.unflatten(
            it or jax.NamedSharding(mesh, jax.P()) for it in exported._out_named_shardings
        )
    traced = jax.jit(exported.call, **options).trace(*args, **kwargs)
    return program_of_lowered(traced.lower(lowering_platforms=(platform,)), (args, kwargs))


def program_of_filtered(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Program:
    call = FilteredCall(function, args, kwargs)
    lowered = call.lower()
    return dataclasses.replace(
        program_of_lowered(lowered, (tuple(call.arrays), {})),
        rebuild=lambda arrays: call.result_of(pytree_of(lowered, arrays)),
    )


def program_of_wrapper(wrapper: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Program:
    """For a function that can lower itself."""
    if inspect.ismethod(wrapper):
        wrapper, args = wrapper.__func__, (wrapper.__self__, *args)
    lowered = wrapper.lower(*args, **kwargs)
    arguments = without_static(wrapper, args, kwargs)
    if isinstance(lowered, jax.stages.Lowered) and lowered.in_tree == jax.tree.structure(arguments):
        return program_of_lowered(lowered, arguments)
    # It rearranges its arguments in a way of its own.
    return program_of_filtered(wrapper, args, kwargs)


def program_of_function(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Program:
    if isinstance(function, functools.partial) and hasattr(function.func, "lower"):
        return program_of_wrapper(function.func, function.args + args, function.keywords | kwargs)
    if hasattr(function, "lower"):
        return program_of_wrapper(function, args, kwargs)
    # Keyword arguments without arrays are settings, such as an axis.
    arrays = {name: x for name, x in kwargs.items() if any(map(is_array, jax.tree.leaves(x)))}
    settings = {name: x for name, x in kwargs.items() if name not in arrays}
    suits_jit = jax.tree_util.all_leaves([function]) and all(
        is_array(leaf) or isinstance(leaf, int | float | complex)
        for leaf in jax.tree.leaves((args, arrays))
    )
    if not suits_jit:
        return program_of_filtered(function, args, kwargs)
    jitted = jax.jit(functools.partial(function, **settings) if settings else function)
    return program_of_wrapper(jitted, args, arrays)


def lowered_program(subject: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Program:
    if isinstance(subject, jax.stages.Traced):
        subject = subject.lower()
    if isinstance(subject, jax.stages.Lowered):
        return program_of_lowered(subject, (args, kwargs))
    if isinstance(subject, jax.export.Exported):
        return program_of_exported(subject, args, kwargs)
    if callable(subject) and not hasattr(subject, "as_text"):
        return program_of_function(subject, args, kwargs)
    for inner in getattr(subject, "__dict__", {}).values():
        if isinstance(inner, jax.stages.Lowered | jax.stages.Traced):
            if args or kwargs:
                raise TypeError(
                    "only the wrapper knows where its arguments go; give it, not lowered"
                )
            return lowered_program(inner, (), {})
    raise TypeError(
        f"cannot check a {type(subject).__name__}; give a function, what its lower() returns, "
        "an Exported, HLO text or a path"
    )
