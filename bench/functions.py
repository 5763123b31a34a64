"""Measures the error of a backend's functions, in ulps.

    ./dev build && ./dev exec python3 bench/functions.py [--backend cpu:x86-64|gpu|xla:cuda]

The inputs are random bit patterns, and normal numbers at scales from 1/64 to 128. The true values
are NumPy's, in a wider type. For XLA, which flushes them, subnormals are left out.
"""

import argparse
import math
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

FUNCTIONS: dict[str, Callable[..., Array]] = {
    "exponential(x)": lambda x, _: np.exp(x),
    "exponential-minus-one(x)": lambda x, _: np.expm1(x),
    "exp2(x)": lambda x, _: np.exp2(x),
    "log(x)": lambda x, _: np.log(x),
    "log-plus-one(x)": lambda x, _: np.log1p(x),
    "log2(x)": lambda x, _: np.log2(x),
    "logistic(x)": lambda x, _: 1 / (1 + np.exp(-x)),
    "tanh(x)": lambda x, _: np.tanh(x),
    "sine(x)": lambda x, _: np.sin(x),
    "cosine(x)": lambda x, _: np.cos(x),
    "tan(x)": lambda x, _: np.tan(x),
    "erf(x)": lambda x, _: np.vectorize(math.erf)(x),
    "sinh(x)": lambda x, _: np.sinh(x),
    "cosh(x)": lambda x, _: np.cosh(x),
    "asin(x)": lambda x, _: np.arcsin(x),
    "acos(x)": lambda x, _: np.arccos(x),
    "asinh(x)": lambda x, _: np.arcsinh(x),
    "acosh(x)": lambda x, _: np.arccosh(x),
    "atanh(x)": lambda x, _: np.arctanh(x),
    "cbrt(x)": lambda x, _: np.cbrt(x),
    "sqrt(x)": lambda x, _: np.sqrt(x),
    "rsqrt(x)": lambda x, _: 1 / np.sqrt(x),
    "divide(x, y)": np.divide,
    "power(x, y)": np.power,
    "atan2(x, y)": np.arctan2,
}


def inputs(size: int, count: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    patterns = np.frombuffer(rng.bytes(count // 2 * size), f"f{size}")
    scaled = rng.normal(size=count // 2) * 2.0 ** rng.integers(-6, 8, count // 2)
    numbers = np.concatenate([patterns, scaled.astype(patterns.dtype)])
    return np.where(np.isnan(numbers), 0, numbers)


def worst_ulps(args: argparse.Namespace, call: str, size: int, folder: Path) -> str:
    """Empty if the backend declines it, or if there is no true value to be had."""
    if (call, size) == ("erf(x)", 8):
        return ""
    x, y = inputs(size, args.count, 0), inputs(size, args.count, 1)
    shape = f"f{8 * size}[{x.size}]"
    module, given, result = folder / "m.hlo", folder / "in.npz", folder / "out.npz"
    module.write_text(f"ENTRY e {{ x = {shape} parameter(0) y = {shape} parameter(1) r = {call} }}")
    np.savez(given, x, y)
    files = [str(module), "--inputs", str(given), "--output", str(result)]
    command = [args.hlocheck, "run", *files, "--backend", args.backend]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode == 4:
        return ""
    done.check_returncode()
    actual = np.load(result)["arr_0"]
    wide = np.float64 if size == 4 else np.longdouble
    true = FUNCTIONS[call](x.astype(wide), y.astype(wide))
    rounded = true.astype(x.dtype)
    errors = np.abs(actual - true) / np.spacing(np.abs(rounded))
    errors[(actual == rounded) & np.isinf(actual) | np.isnan(actual) & np.isnan(rounded)] = 0
    for values in (x, y, true) if args.backend.startswith("xla") else ():
        errors[(values != 0) & (np.abs(values) < np.finfo(x.dtype).tiny)] = 0
    return f"{np.where(np.isnan(errors), np.inf, errors).max():.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--hlocheck", default="bazel-bin/cli/hlocheck")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--count", type=int, default=1 << 22, help="inputs for each function")
    parser.add_argument("functions", nargs="*", help="only these opcodes")
    args = parser.parse_args()
    print("| Function | f32 | f64 |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        for call in FUNCTIONS:
            name = call.partition("(")[0]
            if name in args.functions or not args.functions:
                single, double = (worst_ulps(args, call, size, Path(folder)) for size in (4, 8))
                print(f"| `{name}` | {single} | {double} |", flush=True)


if __name__ == "__main__":
    main()
