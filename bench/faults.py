"""Measures how soon `fuzz` finds each fault of tests/faults/faults.toml, on one core.

./dev build //tests/faults:hlocheck && ./dev exec python3 bench/faults.py [FAULT...]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
ROW = "{:36} {:>8} {:>7} {:>4}  {}"


class Detection(NamedTuple):
    programs: int
    seconds: float
    stage: str
    instructions: int


def hunt(binary: Path, fault: dict[str, str], seed: int, seconds: int) -> Detection | None:
    backend = fault.get("backend", "cpu") if fault["stage"] == "codegen" else "reference"
    flags = f"--backend {backend} --jobs 1 --seed {seed} --seconds {seconds} --max-findings 1"
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [str(binary), "fuzz", *flags.split(), "--json"],
            cwd=folder,
            env=os.environ | {"HLOCHECK_FAULT": fault["name"]},
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode not in (0, 1, 3):
        sys.exit(f"{fault['name']}: fuzz exited with {done.returncode}\n{done.stderr}")
    findings = json.loads(done.stdout)["findings"]
    if not findings or findings[0]["seconds"] > seconds:
        return None
    first = findings[0]
    return Detection(
        first["programs"], first["seconds"], first["culprit"]["stage"], first["instructions"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", help="names from the table; by default all")
    parser.add_argument("--binary", type=Path, default=ROOT / "bazel-bin/tests/faults/hlocheck")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=60, help="the limit for each fault")
    args = parser.parse_args()

    table = tomllib.loads((ROOT / "tests/faults/faults.toml").read_text())["fault"]
    if unknown := set(args.faults) - {fault["name"] for fault in table}:
        parser.error(f"no such fault: {', '.join(sorted(unknown))}")
    faults = [fault for fault in table if not args.faults or fault["name"] in args.faults]

    print(ROW.format("fault", "programs", "seconds", "size", "blamed"))
    sizes = []
    rightly_blamed = 0
    for fault in faults:
        found = hunt(args.binary.resolve(), fault, args.seed, args.seconds)
        if found is None:
            print(ROW.format(fault["name"], "-", "-", "-", "missed"), flush=True)
            continue
        is_right = found.stage == fault["stage"]
        blamed = found.stage if is_right else f"{found.stage}, should be {fault['stage']}"
        row = fault["name"], found.programs, f"{found.seconds:.1f}", found.instructions, blamed
        print(ROW.format(*row), flush=True)
        sizes.append(found.instructions)
        rightly_blamed += is_right

    print(f"\nfound within {args.seconds} s: {len(sizes)} of {len(faults)}")
    print(f"found and rightly blamed: {rightly_blamed} ({rightly_blamed / len(faults):.0%})")
    if sizes:
        print(f"median reduced size: {statistics.median(sizes):g} instructions")


if __name__ == "__main__":
    main()
