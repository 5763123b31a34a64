"""Runs module.hlo, from this folder, on XLA, and compares the result with expected.npz.

Needs only jax, for the platform in case.json. Exits with 1 if the result is still the wrong one
that observed.npz holds.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import xla_runner

FOLDER = Path(__file__).parent


def load(name: str, types: list[Any]) -> list[Any]:
    with np.load(FOLDER / name) as archive:
        return [archive[f"arr_{i}"].view(dtype) for i, dtype in enumerate(types)]


def run_case() -> list[Any]:
    case = json.loads((FOLDER / "case.json").read_text())
    grid = case["replicas"], case["partitions"]
    flags = f"{case['xla_flags']} {os.environ.get('XLA_FLAGS', '')}"
    xla_runner.start_jax(case["backend"].partition(":")[2] or "cpu", grid[0] * grid[1], flags)

    text = (FOLDER / "module.hlo").read_text(errors="replace")
    takes, gives = ([s for s in it if not s.is_token()] for it in xla_runner.signature_of(text))
    inputs = load("inputs.npz", [shape.numpy_dtype() for shape in takes])
    inputs, dims = xla_runner.with_tokens(text, inputs, [shape.dimensions() for shape in gives])
    device_axis = case["devices"] > 0
    executable = xla_runner.compile_hlo(text, *grid)
    results = xla_runner.execute(executable, xla_runner.place(executable, inputs, device_axis))
    return xla_runner.collect(executable, results, dims, device_axis)


def main() -> int:
    results = run_case()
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
