"""Compiles and runs HLO text through jaxlib. The worker and repro.py each have a copy in them."""

import functools
import importlib
import os
from typing import Any

import jax
import jax.extend.xla
import ml_dtypes
import numpy as np
from jaxlib import _hlo, _jax, xla_client

ML_DTYPES = {"bf16": "bfloat16", "f4e2m1fn": "float4_e2m1fn", "s": "int", "u": "uint"}


def start_jax(platform: str, host_devices: int, xla_flags: str) -> None:
    # With the platform named, JAX does not look for any other.
    jax.config.update("jax_platforms", platform)
    jax.config.update("jax_enable_x64", True)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={host_devices} {xla_flags}"
    jax.devices()


def typed(array: Any, element: str) -> Any:
    """Gives a void array the type that HLO names."""
    if array.dtype.kind != "V":
        return array
    if element[0] in "su":
        return array.view(getattr(ml_dtypes, ML_DTYPES[element[0]] + element[1:]))
    name = ML_DTYPES.get(element, f"float{element[1]}_{element[2:]}")
    return array.view(getattr(ml_dtypes, name))


def to_proto(text: str) -> bytes:
    return bytes(_hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto())


def load_libraries(text: str) -> None:
    # On first use, as JAX's own lowering does it.
    if "lapack_" in text:
        importlib.import_module("jaxlib.cpu._lapack").initialize()


def compile_hlo(text: str, replicas: int, partitions: int, **debug_options: object) -> Any:
    devices = jax.devices()[: replicas * partitions]
    if len(devices) < replicas * partitions:
        raise NotImplementedError(
            f"the module needs {replicas * partitions} devices, and there are {len(devices)}"
        )
    load_libraries(text)
    options = xla_client.CompileOptions()
    options.num_replicas, options.num_partitions = replicas, partitions
    ids = np.reshape([device.id for device in devices], (replicas, partitions))
    options.device_assignment = xla_client.DeviceAssignment.create(ids)
    build = options.executable_build_options
    build.use_spmd_partitioning = partitions > 1
    build.use_shardy_partitioner = partitions > 1 and "xla.sdy" in text
    for name, value in debug_options.items():
        setattr(build.debug_options, name, value)
    code = _jax.mlir.hlo_to_stablehlo(to_proto(text))
    return devices[0].client.compile_and_load(code, devices, options)


def carrier_for(proto: bytes) -> str:
    """A module with the same parameters and results, which gives zeros."""
    signature = xla_client.XlaComputation(proto).program_shape()
    lines = [f"p{i} = {s} parameter({i})" for i, s in enumerate(signature.parameter_shapes())]
    result = signature.result_shape()
    results = result.tuple_shapes() if result.is_tuple() else [result]
    lines.append("zero = f32[] constant(0)")
    for i, shape in enumerate(results):
        lines.append(f"z{i} = {str(shape).split('[')[0]}[] convert(zero)")
        lines.append(f"r{i} = {shape} broadcast(z{i}), dimensions={{}}")
    lines.append(f"ROOT r = tuple({', '.join(f'r{i}' for i in range(len(results)))})")
    return "HloModule hlocheck_carrier\nENTRY e {\n" + "\n".join(lines) + "\n}"


@functools.lru_cache(maxsize=16)
def compile_as_it_is(text: str, replicas: int, partitions: int) -> Any:
    """jaxlib takes only StableHLO, but lets a hook swap the module after optimization."""
    proto = to_proto(text)
    load_libraries(text)
    platform = jax.config.jax_platforms
    is_scheduled = "is_scheduled=true" in text.partition("\n")[0]
    if platform != "cpu" and not is_scheduled:
        raise NotImplementedError(f"on {platform}, an optimized module must be scheduled")
    swaps = []

    def swap(carrier: bytes) -> bytes | None:
        # An autotuner compiles modules of its own meanwhile.
        if b"hlocheck_carrier" not in carrier:
            return None
        swaps.append(carrier)
        return proto

    stage = jax.extend.xla.PipelineStage(int(is_scheduled))
    hook = {"name": "hlocheck", "stage": stage, "platforms": platform}
    jax.extend.xla.register_hlo_module_transformation(swap, **hook)
    try:
        executable = compile_hlo(carrier_for(proto), replicas, partitions)
    finally:
        jax.extend.xla.clear_hlo_module_transformation(**hook)
    if not swaps:
        raise NotImplementedError(
            f"XLA on {platform} never called the hook that takes an optimized module"
        )
    return executable


def on_each_device(stacked: Any, devices: list[Any]) -> Any:
    everywhere = jax.NamedSharding(jax.sharding.Mesh(devices, "d"), jax.sharding.PartitionSpec())
    parts = [jax.device_put(part, device) for part, device in zip(stacked, devices, strict=True)]
    return jax.make_array_from_single_device_arrays(stacked.shape[1:], everywhere, parts)


def shardings_of(protos: list[Any] | None, devices: list[Any]) -> list[Any]:
    return [jax._src.sharding_impls.GSPMDSharding(devices, proto) for proto in protos or []]


def place(executable: Any, inputs: list[Any], device_axis: bool) -> list[Any]:
    """Puts the inputs on the devices. Each run needs its own, as it may take them over."""
    devices = executable.local_devices()
    if device_axis:
        return [on_each_device(x, devices) for x in inputs]
    if len(devices) == 1:
        return [jax.device_put(x, may_alias=False) for x in inputs]
    places = shardings_of(executable.get_parameter_shardings(), devices)
    return [jax.device_put(x, s) for x, s in zip(inputs, places, strict=True)]


def execute(executable: Any, arguments: list[Any]) -> Any:
    results = executable.execute_sharded(arguments).disassemble_into_single_device_arrays()
    return jax.block_until_ready(results)


def assemble(parts: list[Any], sharding: Any, dims: list[int]) -> Any:
    whole = np.empty(dims, parts[0].dtype)
    for part, index in zip(parts, sharding.devices_indices_map(tuple(dims)).values(), strict=True):
        whole[index] = part
    return whole


def collect(executable: Any, results: Any, dims: list[list[int]], device_axis: bool) -> list[Any]:
    """Joins what `execute` gave into one array for each result."""
    devices = executable.local_devices()
    parts = [[np.asarray(part) for part in result] for result in results]
    if device_axis or len(devices) == 1:
        return [np.stack(p) if device_axis else p[0] for p in parts]
    places = shardings_of(executable.get_output_shardings(), devices)
    return [assemble(*each) for each in zip(parts, places, dims, strict=True)]
