"""Runs HLO on XLA through jaxlib, for `--backend xla`. docs/backends.md gives the protocol.

usage: xla_worker.py PLATFORM. The binary carries this file, so it imports nothing of ours.
"""

import functools
import importlib
import json
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

Message = dict[str, Any]

# XLA writes to standard output too, so the protocol gets a descriptor of its own.
REPLIES = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

HOST_DEVICES = 8
ML_DTYPES = {"bf16": "bfloat16", "f4e2m1fn": "float4_e2m1fn", "s": "int", "u": "uint"}


def reply(**message: object) -> None:
    print(json.dumps(message), file=REPLIES, flush=True)


# With the platform named, JAX does not look for any other.
os.environ["JAX_PLATFORMS"] = sys.argv[1]
os.environ["JAX_ENABLE_X64"] = "1"
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# A user's filter on dumps would hide the pass at fault.
DUMP_FILTER = r"--xla_dump_(hlo_module_re|hlo_pipeline_re|max_hlo_modules)=\S*"
os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={HOST_DEVICES} " + re.sub(
    DUMP_FILTER, "", os.environ.get("XLA_FLAGS", "")
)
try:
    import jax
    import jaxlib
    import ml_dtypes
    import numpy as np
    from jaxlib import _hlo, _jax, _xla, xla_client
except ImportError as error:
    reply(error=f"{sys.executable}: {error}; pip install 'jax>=0.10.2', or set HLOCHECK_PYTHON")
    sys.exit(1)


def typed(array: Any, element: str) -> Any:
    """Gives a void array the type that HLO names."""
    if array.dtype.kind != "V":
        return array
    if element[0] in "su":
        return array.view(getattr(ml_dtypes, ML_DTYPES[element[0]] + element[1:]))
    name = ML_DTYPES.get(element, f"float{element[1]}_{element[2:]}")
    return array.view(getattr(ml_dtypes, name))


def untyped(array: Any) -> Any:
    is_numpys = array.dtype.type.__module__ == "numpy"
    return array if is_numpys else array.view(f"V{array.itemsize}")


def to_proto(text: str) -> bytes:
    return bytes(_hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto())


def compile_hlo(text: str, replicas: int, partitions: int, dump: Message | None) -> Any:
    options = xla_client.CompileOptions()
    options.num_replicas, options.num_partitions = replicas, partitions
    devices = jax.devices()[: replicas * partitions]
    if len(devices) < replicas * partitions:
        raise ValueError(f"there are only {len(devices)} devices")
    ids = np.reshape([device.id for device in devices], (replicas, partitions))
    options.device_assignment = xla_client.DeviceAssignment.create(ids)
    build = options.executable_build_options
    build.use_spmd_partitioning = partitions > 1
    build.use_shardy_partitioner = partitions > 1 and "xla.sdy" in text
    if dump:
        build.debug_options.xla_dump_to = dump["dump"]
        build.debug_options.xla_dump_hlo_pass_re = ".+" if dump["dump_unchanged"] else ".*"
        # Text would show a subnormal constant as zero, since XLA prints with flushing on.
        build.debug_options.xla_dump_hlo_as_proto = True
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
    return "HloModule carrier\nENTRY e {\n" + "\n".join(lines) + "\n}"


@functools.lru_cache(maxsize=16)
def compile_as_it_is(text: str, replicas: int, partitions: int) -> Any:
    """jaxlib takes only StableHLO, but lets a hook swap the module after optimization."""
    proto = to_proto(text)
    stage = 1 if "is_scheduled=true" in text.partition("\n")[0] else 0
    _xla.register_xla_transform("hlocheck", stage, lambda _: proto)
    try:
        return compile_hlo(carrier_for(proto), replicas, partitions, None)
    finally:
        _xla.clear_xla_transform("hlocheck", stage)


def on_each_device(stacked: Any, devices: list[Any]) -> Any:
    everywhere = jax.NamedSharding(jax.sharding.Mesh(devices, "d"), jax.sharding.PartitionSpec())
    parts = [jax.device_put(part, device) for part, device in zip(stacked, devices, strict=True)]
    return jax.make_array_from_single_device_arrays(stacked.shape[1:], everywhere, parts)


def shardings_of(protos: list[Any] | None, devices: list[Any]) -> list[Any]:
    return [jax._src.sharding_impls.GSPMDSharding(devices, proto) for proto in protos or []]


def assemble(parts: list[Any], sharding: Any, dims: list[int]) -> Any:
    whole = np.empty(dims, parts[0].dtype)
    for part, index in zip(parts, sharding.devices_indices_map(tuple(dims)).values(), strict=True):
        whole[index] = part
    return whole


def run(request: Message) -> Message:
    text = Path(request["module"]).read_text(errors="replace")
    if "lapack_" in text:
        # Loaded on first use, as JAX's own lowering does it.
        importlib.import_module("jaxlib.cpu._lapack").initialize()
    grid = request["replicas"], request["partitions"]
    with np.load(request["inputs"]) as archive:
        inputs = [
            typed(archive[f"arr_{i}"], p["type"]) for i, p in enumerate(request["parameters"])
        ]
    start = time.perf_counter()
    if request["optimize"]:
        executable = compile_hlo(text, *grid, request if request["dump"] else None)
    else:
        executable = compile_as_it_is(text, *grid)
    compile_ms = 1e3 * (time.perf_counter() - start)

    devices = executable.local_devices()
    is_sharded = len(devices) > 1 and not request["device_axis"]
    times = []
    for _ in range(request["repeat"]):
        # Anew each time, since a module may take over its arguments.
        if request["device_axis"]:
            arguments = [on_each_device(x, devices) for x in inputs]
        elif is_sharded:
            places = shardings_of(executable.get_parameter_shardings(), devices)
            arguments = [jax.device_put(x, s) for x, s in zip(inputs, places, strict=True)]
        else:
            arguments = [jax.device_put(x, may_alias=False) for x in inputs]
        jax.block_until_ready(arguments)
        start = time.perf_counter()
        results = executable.execute_sharded(arguments).disassemble_into_single_device_arrays()
        jax.block_until_ready(results)
        times.append(1e3 * (time.perf_counter() - start))

    parts = [[np.asarray(part) for part in result] for result in results]
    if is_sharded:
        places = shardings_of(executable.get_output_shardings(), devices)
        outputs = [
            assemble(p, s, r["dims"])
            for p, s, r in zip(parts, places, request["results"], strict=True)
        ]
    else:
        outputs = [np.stack(p) if request["device_axis"] else p[0] for p in parts]
    np.savez(request["output"], *map(untyped, outputs))
    return {"compile_ms": compile_ms, "run_ms": min(times)}


def translate(request: Message) -> Message:
    text = Path(request["module"]).read_text(errors="replace")
    computation = _jax.mlir.mlir_module_to_xla_computation(text)
    Path(request["output"]).write_bytes(computation.as_serialized_hlo_module_proto())
    return {}


def main() -> None:
    try:
        kind = jax.devices()[0].device_kind
    except (RuntimeError, AssertionError) as error:
        return reply(error=f"JAX cannot start the platform {sys.argv[1]}: {error}")
    reply(protocol=1, version=f"jaxlib {jaxlib.__version__} on {kind}")
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply(status="ok", **{"run": run, "translate": translate}[request["op"]](request))
        except Exception as error:  # XLA raises many kinds, and none must end the worker.
            # A failed internal check is a bug of the compiler; anything else is a refusal.
            broke = "RET_CHECK" in str(error) and request["op"] == "run"
            reply(status="error" if broke else "unsupported", message=str(error)[:2000])


if __name__ == "__main__":
    main()
