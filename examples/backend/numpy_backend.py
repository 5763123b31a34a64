"""A compiler behind --backend-command. It gets subtract wrong, dies on negate and hangs on abs."""

import json
import os
import re
import sys
import time
from typing import Any

import numpy as np

OPS = {"add": np.add, "multiply": np.multiply, "subtract": np.add}


def run(request: dict[str, Any]) -> dict[str, str]:
    inputs, values = np.load(request["inputs"]), {}
    with open(request["module"]) as module:
        text = module.read()
    instructions = re.findall(r"(%\S+) = .+? ([\w-]+)\((.*?)\)", text)
    if lacking := {opcode for _, opcode, _ in instructions} - {*OPS, "parameter", "negate", "abs"}:
        return {"status": "unsupported", "message": ", ".join(sorted(lacking))}
    for name, opcode, operands in instructions:
        if opcode == "negate":
            os.abort()
        if opcode == "abs":
            time.sleep(600)
        if opcode == "parameter":
            values[name] = inputs[f"arr_{operands}"]
        else:
            values[name] = OPS[opcode](*(values[x] for x in operands.split(", ")))
    np.savez(request["output"], values[re.findall(r"ROOT (%\S+)", text)[0]])
    return {"status": "ok"}


print(json.dumps({"protocol": 1, "version": f"NumPy {np.__version__}"}), flush=True)
for line in sys.stdin:
    print(json.dumps(run(json.loads(line))), flush=True)
