"""Runs module.hlo, from this folder, on XLA, and compares the result with expected.npz.

Needs only jax. Exits with 1 if the result is still the wrong one that observed.npz holds.
"""

import importlib
import json
import os
import sys
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
SAVED_FLAGS = json.loads((FOLDER / "case.json").read_text())["xla_flags"]

os.environ["XLA_FLAGS"] = f"{SAVED_FLAGS} {os.environ.get('XLA_FLAGS', '')}".strip()
os.environ["JAX_ENABLE_X64"] = "1"
os.environ.setdefault("JAX_PLATFORMS", "cpu")

import jax
import numpy as np
from jaxlib import _hlo, _jax, xla_client


def load(name: str, types: list[Any]) -> list[Any]:
    with np.load(FOLDER / name) as archive:
        return [archive[f"arr_{i}"].view(dtype) for i, dtype in enumerate(types)]


def leaf_types(shape: Any) -> list[Any]:
    if not shape.is_tuple():
        return [shape.numpy_dtype()]
    return [dtype for element in shape.tuple_shapes() for dtype in leaf_types(element)]


def main() -> int:
    text = (FOLDER / "module.hlo").read_text()
    if "lapack_" in text:
        importlib.import_module("jaxlib.cpu._lapack").initialize()
    proto = _hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()
    parameters = xla_client.XlaComputation(proto).program_shape().parameter_shapes()
    inputs = load("inputs.npz", [dtype for shape in parameters for dtype in leaf_types(shape)])
    device = jax.devices()[0]
    code = _jax.mlir.hlo_to_stablehlo(proto)
    executable = device.client.compile_and_load(code, [device], xla_client.CompileOptions())
    results = [np.asarray(r) for r in executable.execute([jax.device_put(x) for x in inputs])]
    types = [result.dtype for result in results]
    for i, (got, expected) in enumerate(zip(results, load("expected.npz", types), strict=True)):
        print(f"output {i}\n  XLA:      {got!r}\n  expected: {expected!r}")
    if not (FOLDER / "observed.npz").exists():
        return 0
    pairs = zip(results, load("observed.npz", types), strict=True)
    still_wrong = all(got.tobytes() == observed.tobytes() for got, observed in pairs)
    print("reproduced" if still_wrong else "XLA no longer gives the result that was saved")
    return int(still_wrong)


if __name__ == "__main__":
    sys.exit(main())
