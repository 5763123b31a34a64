"""A compiler behind --backend-command: hlocheck's reference, on a module that it may spoil first.

usage: reference_worker.py HLOCHECK [--replace PATTERN TEXT] [--lacks OPCODE]
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

parser = argparse.ArgumentParser()
parser.add_argument("hlocheck")
parser.add_argument("--replace", nargs=2, default=["^$", ""])
parser.add_argument("--lacks", default="nothing")
args = parser.parse_args()


def run(request: dict[str, Any]) -> dict[str, str]:
    module = Path(request["module"])
    text = module.read_text()
    if f" {args.lacks}(" in text:
        return {"status": "unsupported", "message": args.lacks}
    module.write_text(re.sub(args.replace[0], args.replace[1], text))
    command = [args.hlocheck, "run", module, "--backend", "reference"]
    command += ["--inputs", request["inputs"], "--output", request["output"]]
    if request["device_axis"]:
        command += ["--devices", str(request["replicas"] * request["partitions"])]
    done = subprocess.run(command, capture_output=True, text=True)
    return {"status": "error" if done.returncode else "ok", "message": done.stderr}


print(json.dumps({"protocol": 1, "version": "the reference"}), flush=True)
for line in sys.stdin:
    print(json.dumps(run(json.loads(line))), flush=True)
