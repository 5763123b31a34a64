"""Measures how soon `fuzz` finds each fault of tests/faults/faults.toml, on one core.

./dev build //tests/faults:hlocheck && ./dev exec python3 bench/faults.py [FAULT...]

What it finds in a pass is then given to `check --prove` with inputs that are all zero, and must
never come out proved.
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
from typing import Any, NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
ROW = "{:36} {:>8} {:>7} {:>4}  {}"


class Detection(NamedTuple):
    programs: int
    seconds: float
    stage: str
    instructions: int
    is_proved: bool


def hunt(binary: Path, fault: dict[str, str], seed: int, seconds: int) -> Detection | None:
    is_codegen = fault["stage"] == "codegen"
    backend = fault.get("backend", "cpu") if is_codegen else "reference"
    flags = f"--backend {backend} --jobs 1 --seed {seed} --seconds {seconds} --max-findings 1"
    with tempfile.TemporaryDirectory() as folder:

        def run(*words: str | Path) -> Any:
            done = subprocess.run(
                [binary, *words, "--json"],
                cwd=folder,
                env=os.environ | {"HLOCHECK_FAULT": fault["name"]},
                capture_output=True,
                text=True,
                check=False,
            )
            if done.returncode not in (0, 1, 3):
                sys.exit(f"{fault['name']}: {words[0]} ended with {done.returncode}\n{done.stderr}")
            return json.loads(done.stdout)

        def is_proved(case: Path) -> bool:
            zeros = case / "zeros.npz"
            np.savez(zeros, *map(np.zeros_like, np.load(case / "inputs.npz").values()))
            saved = json.loads((case / "case.json").read_text())
            words = ["--backend", "reference", "--passes", ",".join(saved["passes"]), "--prove"]
            words += ["--devices", str(saved["devices"])] if saved.get("devices") else []
            report = run("check", case / "module.hlo", "--inputs", zeros, "--no-reduce", *words)
            return bool(report["proved"])

        findings = run("fuzz", *flags.split())["findings"]
        if not findings or findings[0]["seconds"] > seconds:
            return None
        first = findings[0]
        return Detection(
            first["programs"],
            first["seconds"],
            first["culprit"]["stage"],
            first["instructions"],
            not is_codegen and is_proved(Path(folder, first["case"])),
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
    proved = []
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
        proved += [fault["name"]] if found.is_proved else []

    print(f"\nfound within {args.seconds} s: {len(sizes)} of {len(faults)}")
    print(f"found and rightly blamed: {rightly_blamed} ({rightly_blamed / len(faults):.0%})")
    print(f"wrongly proved: {', '.join(proved) or 'none'}")
    if sizes:
        print(f"median reduced size: {statistics.median(sizes):g} instructions")


if __name__ == "__main__":
    main()
