"""What the worker makes of XLA's errors, and what repro.py runs on."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

EMBEDDED = Path.cwd() / "python/embedded"
OPTIMIZED = """HloModule m, is_scheduled=true
f { x = f32[2] parameter(0) r = negate(x) }
ENTRY e { x = f32[2] parameter(0) r = f32[2] fusion(x), kind=kLoop, calls=f }"""
ERRORS = {
    "UNIMPLEMENTED: HLO opcode `ragged-dot` is not supported": "unsupported",
    "NOT_FOUND: No FFI handler registered for mine on a platform Host": "unsupported",
    "INVALID_ARGUMENT: Algorithm not supported by the ElementalDotEmitter": "unsupported",
    "INTERNAL: RET_CHECK failure: unsupported layout": "error",
    "INVALID_ARGUMENT: during context [hlo verifier]: only supports x Failed after a-pass": "error",
    "INTERNAL: Failed to materialize symbols": "error",
    "UNKNOWN: <unknown>:0: error: failed to legalize operation 'arith.addf'": "error",
    "Failed to parse using StableHLO v1, this could indicate an unsupported plugin": "refused",
    "RESOURCE_EXHAUSTED: Out of memory allocating 80000000000 bytes": "refused",
}


def test_an_error_is_unsupported_only_if_xla_says_so():
    script = f"""
import sys
import xla_worker as worker
errors = [worker._jax.JaxRuntimeError(text) for text in {list(ERRORS)}] + [KeyError("ours")]
worker.reply(statuses=[worker.status_of(error) for error in errors])"""
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=EMBEDDED, capture_output=True)
    assert json.loads(done.stdout)["statuses"] == [*ERRORS.values(), "refused"], done.stderr


def test_a_hook_that_never_ran_gives_no_result(hlocheck, tmp_path, monkeypatch):
    monkeypatch.setenv("HLOCHECK_PYTHON", sys.executable)
    (tmp_path / "m.hlo").write_text(OPTIMIZED)
    flags = ["check", "m.hlo", "--backend", "xla", "--json"]
    assert hlocheck(*flags)["verdict"] == "exact"

    (tmp_path / "deaf").write_text(f"""#!{sys.executable}
import sys
import jax.extend.xla as xla
xla.register_hlo_module_transformation = xla.clear_hlo_module_transformation = lambda *a, **k: None
script = sys.argv[3]
del sys.argv[1:4]
exec(script)""")
    (tmp_path / "deaf").chmod(0o755)
    monkeypatch.setenv("HLOCHECK_PYTHON", str(tmp_path / "deaf"))
    assert "never called the hook" in hlocheck(*flags, status=4)["reason"]


@pytest.mark.parametrize("devices", [[], ["--devices", 2]])
def test_the_script_of_a_case_reproduces_it(hlocheck, module, tmp_path, monkeypatch, devices):
    monkeypatch.setenv("HLOCHECK_PYTHON", sys.executable)
    path = module("""x = u32[2] parameter(0) c = u32[2] constant({1, 2})
        i = u64[] constant(18446744073709551615) u = u32[1] constant({7})
        d = u32[2] dynamic-update-slice(c, u, i) r = add(d, x)""")
    flags = ["--backend", "xla", "--json", "--no-reduce", *devices]
    case = tmp_path / hlocheck("check", path, *flags, status=1)["case"]
    assert json.loads((case / "case.json").read_text())["replicas"] == (2 if devices else 1)
    repro = subprocess.run([sys.executable, case / "repro.py"], capture_output=True, text=True)
    assert (repro.returncode, repro.stdout.splitlines()[-1]) == (1, "reproduced")


def test_a_source_path_need_not_be_utf8(hlocheck, tmp_path, monkeypatch):
    monkeypatch.setenv("HLOCHECK_PYTHON", sys.executable)
    text = 'ENTRY e { x = s32[2] parameter(0) r = negate(x), metadata={source_file="modèle.py"} }'
    (tmp_path / "m.hlo").write_bytes(text.encode("latin1"))
    assert hlocheck("check", "m.hlo", "--backend", "xla", "--json")["verdict"] == "exact"
