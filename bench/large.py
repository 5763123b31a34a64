"""Measures the CPU time and memory of checking real models, with all processes counted.

./dev exec --jax newest python3 bench/large.py [check] [faults] [dumps] [--weights FILE]
"""

import argparse
import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

BENCH = Path(__file__).resolve().parent
TYPES = ("float32", "bfloat16")


class Usage(NamedTuple):
    seconds: float
    mebibytes: float
    verdict: str


def mebibytes_of(pid: str) -> float:
    """With its descendants. Pages that processes share are dealt out among them."""
    with contextlib.suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
        lists = [it.read_text() for it in Path(f"/proc/{pid}/task").glob("*/children")]
        return own + sum(map(mebibytes_of, " ".join(lists).split()))
    return 0


def measure(*words: str | Path, statuses: tuple[int, ...] = (0,)) -> Usage:
    with tempfile.TemporaryFile("w+") as output:
        pid = subprocess.Popen(words, stdout=output).pid
        peak = 0.0
        while not (ended := os.wait4(pid, os.WNOHANG))[0]:
            peak = max(peak, mebibytes_of(str(pid)))
            time.sleep(0.1)
        if (status := os.waitstatus_to_exitcode(ended[1])) not in statuses:
            sys.exit(f"{' '.join(map(str, words))} ended with {status}")
        output.seek(0)
        verdict = "".join(output.read().partition("verdict: ")[2].splitlines(keepends=True)[:6])
    return Usage(ended[2].ru_utime + ended[2].ru_stime, peak, verdict)


def model(*words: str) -> Usage:
    return measure(sys.executable, BENCH / "big_models.py", *words)


def show(job: str, usage: Usage, peer: Usage | None = None) -> None:
    line = f"{job}: {usage.seconds:.1f} s, {usage.mebibytes:.0f} MiB"
    if peer:
        line += f"; {usage.seconds / peer.seconds:.1f} and {usage.mebibytes / peer.mebibytes:.1f}"
        line += f" times XLA's {peer.seconds:.1f} s and {peer.mebibytes:.0f} MiB"
    print(line, usage.verdict, sep="\n", flush=True)


def check(weights: list[str]) -> None:
    jobs = [("gpt2", it) for it in TYPES] + [("resnet", "float32"), ("train", "float32")]
    for name, dtype in jobs:
        flags = ["--dtype", dtype, *weights]
        show(f"{name} {dtype}", model(name, "check", *flags), model(name, "xla", *flags))


def faults(weights: list[str]) -> None:
    for action, dtype, fault in itertools.product(
        ("after", "actual"), TYPES, ("", "mask", "scale")
    ):
        flags = ["--dtype", dtype, *weights, *(["--fault", fault] if fault else [])]
        show(f"--{action} {dtype} {fault}", model("gpt2", action, *flags))


def dumps() -> None:
    faults = "", "mask", "heads", "gate"
    for size, devices, fault in itertools.product(("405b", "405b-scan"), ("1", "8"), faults):
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--devices", devices, *(["--fault", fault] if fault else [])]
            dump = Path(folder, "dump")
            script = BENCH / "huge_dump.py"
            subprocess.run([sys.executable, script, size, dump, *flags], check=True)
            usage = measure("hlocheck", "blame", dump, "--out", folder, statuses=(0, 1, 3))
            show(f"{size} on {devices} {fault}", usage)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["check", "faults", "dumps"])
    parser.add_argument("--weights", help="the safetensors file of distilgpt2")
    args = parser.parse_args()
    os.environ["JAX_PLATFORMS"] = "cpu"
    weights = ["--weights", args.weights] if args.weights else []
    if "check" in args.parts:
        check(weights)
    if "faults" in args.parts:
        faults(weights)
    if "dumps" in args.parts:
        dumps()


if __name__ == "__main__":
    main()
