"""Times the reference beside XLA's HloEvaluator, on one core, and prints a Markdown table.

jaxlib does not expose the evaluator, so it is reached through constant folding: the inputs become
constants, and XLA's profiler times that pass. Its time on a module that only returns the constants
is subtracted.
"""

import argparse
import ctypes
import io
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

# Before JAX starts: its idle threads spin, and without the flag it does not fold loops.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["XLA_FLAGS"] = "--xla_backend_extra_options=xla_cpu_fold_all_constants"
# M_MMAP_THRESHOLD and M_TRIM_THRESHOLD, as hlocheck sets them, so that neither side pays for pages.
ctypes.CDLL(None).mallopt(-3, 32 << 20)
ctypes.CDLL(None).mallopt(-1, 64 << 20)

import jax
import numpy as np
from jax.interpreters import mlir
from jaxlib import _hlo, _jax, _profiler, xla_client
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from workloads import Array, Workload, all_workloads, chain, workload

REPEATS = 5
OWN_REPEATS = 20
IDLE_OPS = {"kConstant", "kCopy", "kParameter", "kFusion", "kBitcast", "kBroadcast", "kTuple"}


def with_constant_inputs(case: Workload) -> bytes:
    proto = _hlo.hlo_module_from_text(case.text).as_serialized_hlo_module_proto()
    with mlir.make_ir_context(), ir.Location.unknown():
        module = ir.Module.parse(_jax.mlir.hlo_to_stablehlo(proto))
        block = ir.SymbolTable(module.operation)["main"].regions[0].blocks[0]
        with ir.InsertionPoint.at_block_begin(block):
            for parameter, array in zip(block.arguments, case.inputs, strict=True):
                # As bits, or MLIR folds the simple ops before XLA sees them.
                bits = ir.DenseElementsAttr.get(array.view(np.uint32), shape=list(array.shape))
                value = stablehlo.bitcast_convert(parameter.type, stablehlo.constant(bits))
                parameter.replace_all_uses_with(value)
        code = io.BytesIO()
        module.operation.write_bytecode(code)
        return code.getvalue()


def fold(case: Workload) -> tuple[float, Array]:
    """The least milliseconds that folding takes, and the folded result."""
    code, device = with_constant_inputs(case), jax.devices()[0]
    options = _profiler.ProfileOptions()
    options.python_tracer_level = 0
    times: list[float] = []
    while len(times) < REPEATS or (len(times) < OWN_REPEATS and sum(times) < 200):
        session = _profiler.ProfilerSession(options)
        folded = device.client.compile_and_load(code, [device], xla_client.CompileOptions())
        planes = jax.profiler.ProfileData.from_serialized_xspace(session.stop()).planes
        events = (event for plane in planes for line in plane.lines for event in line.events)
        times.append(sum(e.duration_ns for e in events if e.name == "constant_folding") / 1e6)
    left = {i.opcode.name for c in folded.hlo_modules()[0].computations() for i in c.instructions()}
    if left - IDLE_OPS:
        raise RuntimeError(f"{case.name} was not folded: {left}")
    return min(times), np.asarray(folded.execute([jax.device_put(x) for x in case.inputs])[0])


def time_evaluator(case: Workload) -> tuple[float, Array]:
    total, result = fold(case)
    body = f"r = tuple({', '.join(f'x{i}' for i in range(len(case.inputs)))})"
    return total - fold(workload("floor", case.inputs, body))[0], result


def hlocheck(binary: Path, *args: object) -> Any:
    return json.loads(subprocess.check_output([str(binary), *map(str, args), "--json"]))


def time_reference(binary: Path, case: Workload, folder: Path) -> tuple[float, Array]:
    module, inputs, output = (folder / name for name in ("m.hlo", "in.npz", "out.npz"))
    module.write_text(case.text)
    np.savez(inputs, *case.inputs)
    flags = ["--inputs", inputs, "--output", output, "--threads", 1, "--repeat", OWN_REPEATS]
    return hlocheck(binary, "run", module, *flags)["run_ms"], np.load(output)["arr_0"]


def time_chain(binary: Path, length: int, folder: Path) -> float:
    """Seconds for the whole process: reading, verifying and running."""
    (folder / "chain.hlo").write_text(chain(length))
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        hlocheck(binary, "run", folder / "chain.hlo")
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hlocheck", type=Path, default=Path("bazel-bin/cli/hlocheck"))
    binary = parser.parse_args().hlocheck
    print("| Workload | HloEvaluator, ms | Reference, ms | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in all_workloads():
            theirs, their_result = time_evaluator(case)
            ours, our_result = time_reference(binary, case, Path(scratch))
            slack = (0.2 if "bf16" in case.name else 1e-3) * np.abs(our_result).max()
            np.testing.assert_allclose(their_result, our_result, rtol=0, atol=slack)
            ratios.append(theirs / ours)
            print(f"| {case.name} | {theirs:.1f} | {ours:.3f} | {ratios[-1]:.0f} |", flush=True)
        print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.0f} |\n")
        for length in (20_000, 200_000):
            print(f"{length} instructions: {time_chain(binary, length, Path(scratch)):.2f} s")


if __name__ == "__main__":
    main()
