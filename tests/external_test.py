"""Compilers that are other programs: real XLA, its dumps, and one behind a command."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import jax
import jaxlib
import numpy as np
import pytest

COMMAND = [
    "--backend-command",
    shlex.join([sys.executable, str(Path.cwd() / "examples/backend/numpy_backend.py")]),
]
XY = "x = f32[5] parameter(0) y = f32[5] parameter(1)\n"
# XLA's constant folding takes an index past 2^63 to be negative.
HUGE_INDEX = """y = f32[2] parameter(0) t = tanh(y) c = f32[2] constant({1, 2})
    i = u64[] constant(18446744073709551615) u = f32[1] constant({7})
    d = f32[2] dynamic-update-slice(c, u, i)
    n = negate(t) r = add(d, n)"""


@pytest.fixture(autouse=True)
def python_with_jax(monkeypatch):
    monkeypatch.setenv("HLOCHECK_PYTHON", sys.executable)


@pytest.mark.parametrize("name", ["transformer_f32", "lstm_grad", "int4_matmul", "switch_in_scan"])
def test_xla_raises_no_alarm_on_real_programs(hlocheck, name):
    case = Path.cwd() / "golden" / name
    flags = ["--inputs", case / "inputs.npz", "--backend", "xla", "--json"]
    report = hlocheck("check", case / "module.hlo", *flags)
    assert report["unchecked"] < 0.05
    names = [stage["name"] for stage in report["stages"]]
    assert (names[:2], names[-1]) == (["input", "import"], "codegen")
    assert "algsimp" in names


def test_a_bug_of_xla_is_blamed_reduced_and_reproduced(hlocheck, module, tmp_path):
    report = hlocheck("check", module(HUGE_INDEX), "--backend", "xla", "--json", status=1)
    assert report["culprit"]["stage"] == "constant_folding"
    case = tmp_path / report["case"]
    assert hlocheck("verify", case / "module.hlo", "--json")["instructions"] <= 5
    assert "jaxlib" in (case / "report.md").read_text()
    repro = subprocess.run([sys.executable, case / "repro.py"], capture_output=True, text=True)
    assert (repro.returncode, repro.stdout.splitlines()[-1]) == (1, "reproduced")


def test_stablehlo_and_optimized_modules_open(hlocheck, tmp_path):
    lowered = jax.jit(lambda x: (x.T * 2).ravel()).lower(np.ones((2, 2), "float32"))
    (tmp_path / "m.mlir").write_text(lowered.as_text())
    (tmp_path / "m.txt").write_text(lowered.compile().as_text())
    np.savez(tmp_path / "in.npz", np.float32([[1, 2], [3, 4]]))
    for name in ("m.mlir", "m.txt"):
        done = hlocheck("run", name, "--inputs", "in.npz", "--backend", "xla")
        assert done.stdout == "f32[4] {2, 6, 4, 8}\n"


def test_without_jax_it_says_what_to_install(hlocheck, module, monkeypatch):
    monkeypatch.setenv("HLOCHECK_PYTHON", "no-such-python")
    assert "HLOCHECK_PYTHON" in hlocheck("check", module(XY), "--backend", "xla", status=4).stdout


def test_a_command_is_judged_and_never_saved(hlocheck, module, tmp_path):
    assert hlocheck("check", module(XY + "r = add(x, y)"), *COMMAND, "--json")["verdict"] == "exact"
    assert "sine" in hlocheck("check", module(XY + "r = sine(x)"), *COMMAND, status=4).stdout

    wrong = module(XY + "a = add(x, y) s = subtract(a, y) r = multiply(s, x)")
    case = tmp_path / hlocheck("check", wrong, *COMMAND, "--json", status=1)["case"]
    assert "multiply" not in (case / "module.hlo").read_text()
    assert "numpy_backend" not in (case / "case.json").read_text()
    assert "--backend-command" in hlocheck("replay", case, status=2).stderr
    hlocheck("replay", case, *COMMAND, status=1)


@pytest.mark.parametrize("op, cause", [("negate", "Aborted"), ("abs", "--timeout")])
def test_a_worker_that_dies_or_hangs_is_a_crash_and_starts_again(hlocheck, module, op, cause):
    path = module(XY + f"r = {op}(x)")
    flags = [*COMMAND, "--timeout", 2, "--json"]
    report = hlocheck("check", path, *flags, "--no-reduce", status=1)
    assert report["verdict"] == "crash"
    assert cause in report["culprit"]["reason"]
    good = hlocheck("check", module(XY + "r = add(x, y)"), *flags, "--save")
    cases = hlocheck("replay", report["case"], good["case"], *flags, status=1)["cases"]
    assert [case["verdict"] for case in cases] == ["crash", "exact"]


def write_dump(folder, name, bodies, options=None):
    stages = [
        "before_optimizations",
        "0000.simplify.after_first.before_second",
        "0001.simplify.after_second.before_pipeline-end",
        "cpu_after_optimizations",
    ]
    folder.mkdir(exist_ok=True)
    for stage, body in zip(stages, bodies, strict=True):
        (folder / f"{name}.{stage}.txt").write_text(f"HloModule m\nENTRY e {{\n{body}\n}}")
    (folder / f"{name}.cpu_after_optimizations-buffer-assignment.txt").write_text("not a module")
    if options:
        (folder / f"{name}.debug_options").write_text(options)


def test_blame_finds_the_module_the_pass_and_the_inputs(hlocheck, tmp_path):
    def body(direction):
        return f"""i = s32[30] parameter(0) n = negate(i) c = s32[] constant(77777)
            b = s32[30] broadcast(c), dimensions={{}}
            p = compare(i, b), direction={direction}, metadata={{source_file="f.py" source_line=4}}
            r = select(p, i, n)"""

    write_dump(tmp_path / "dump", "module_0000.jit_good", [body("LT")] * 4)
    write_dump(tmp_path / "dump", "module_0001.jit_bad", [body("LT")] * 2 + [body("LE")] * 2)
    report = hlocheck("blame", "dump", "--json", status=1)
    assert [m["verdict"] for m in report["modules"]] == ["exact", "miscompile"]
    culprit = report["culprit"]
    assert (culprit["stage"], culprit["instruction"], culprit["source"]) == (
        "second",
        "p",
        "f.py:4",
    )
    replayed = hlocheck("replay", report["case"], status=1).stdout
    assert "+ %p = pred[30] compare(%i, %b), direction=LE" in replayed
    assert "select" not in (tmp_path / report["case"] / "after.hlo").read_text()
    hlocheck("blame", "dump", "--module", "good")


@pytest.mark.parametrize(
    "options, status", [("xla_cpu_enable_fast_min_max: false", 1), ("x: 1", 0)]
)
def test_blame_reads_the_saved_options(hlocheck, tmp_path, options, status):
    start = "x = f32[] parameter(0) n = f32[] constant(nan)\n"
    bodies = [start + "r = maximum(x, n)"] + [start + "r = copy(x)"] * 3
    write_dump(tmp_path / "dump", "module_0000.m", bodies, options)
    hlocheck("blame", "dump", status=status)


def test_a_policy_file_is_saved_with_the_case(hlocheck, module, tmp_path):
    np.savez(tmp_path / "in.npz", np.float32(1))
    np.savez(tmp_path / "out.npz", np.float32(np.e * (1 + 2**-18)))
    flags = [module("x = f32[] parameter(0) r = exponential(x)"), "--inputs", "in.npz"]
    flags += ["--actual", "out.npz", "--json"]
    hlocheck("check", *flags, status=1)
    (tmp_path / "p.json").write_text(json.dumps({"base": "xla-cpu", "function_error": 100}))
    report = hlocheck("check", *flags, "--policy", "p.json", "--save")
    assert "approximate functions" in report["reason"]
    (tmp_path / "p.json").write_text(json.dumps({"functoin_error": 100}))
    assert hlocheck("replay", report["case"], "--json")["verdict"] == "rounding"
    assert "functoin_error" in hlocheck("check", *flags[:-1], "--policy", "p.json", status=2).stderr


def test_a_subnormal_constant_survives_the_dumps(hlocheck, module):
    entry = "x = f32[2] parameter(0) c = f32[2] constant({1e-45, 1}) t = tanh(x) r = tuple(t, c)"
    assert hlocheck("check", module(entry), "--backend", "xla", "--json")["culprit"] is None


def test_blame_does_not_pass_over_an_invalid_stage(hlocheck, tmp_path):
    good, invalid = XY + "r = add(x, y)", XY + "r = f32[6] add(x, y)"
    write_dump(tmp_path / "dump", "module_0000.m", [good, invalid, good, good])
    assert "after first" in hlocheck("blame", "dump", "--json", status=3)["reason"]


XLA_BUGS = {
    path.parent: json.loads(path.read_text())
    for path in sorted(Path.cwd().glob("golden/xla_bugs/*/case.json"))
}


@pytest.mark.parametrize("case", XLA_BUGS, ids=lambda path: path.name)
def test_the_saved_results_of_a_bug_are_told_apart(hlocheck, case):
    devices = ["--devices", XLA_BUGS[case]["devices"]] if XLA_BUGS[case]["devices"] else []
    check = ["check", case / "module.hlo", "--inputs", case / "inputs.npz", *devices, "--json"]
    assert hlocheck(*check, "--actual", case / "expected.npz")["verdict"] == "exact"
    if XLA_BUGS[case]["verdict"] == "miscompile":
        hlocheck(*check, "--actual", case / "observed.npz", status=1)


def test_the_bugs_in_passes_are_blamed_in_the_versions_that_have_them(hlocheck):
    """Those of the code generator depend on the CPU."""
    cases = {path: it for path, it in XLA_BUGS.items() if it["culprit"]["stage"] != "codegen"}
    reports = hlocheck("replay", *cases, "--json", status=1)["cases"]
    for (path, case), report in zip(cases.items(), reports, strict=True):
        if jaxlib.__version__ in case["alive_in"]:
            assert report["culprit"]["stage"] == case["culprit"]["stage"], path.name
        else:
            assert report["verdict"] in ("exact", "rounding"), path.name


@pytest.mark.skipif(jaxlib.__version__ != "0.10.2", reason="XLA has fixed it")
def test_a_replaced_index_that_is_clamped_anyway_is_not_blamed(hlocheck):
    case = Path.cwd() / "golden/xla_bugs/dynamic_slice_of_dynamic_slice"
    assert hlocheck("replay", case, "--json", status=1)["culprit"]["opcode"] == "dynamic-slice"


@pytest.mark.parametrize("lost", ["*before_optimizations.txt", "*after_optimizations.txt"])
def test_blame_does_not_pass_a_part_of_a_dump(hlocheck, tmp_path, lost):
    write_dump(tmp_path / "dump", "module_0000.m", [XY + "r = add(x, y)"] * 4)
    next((tmp_path / "dump").glob(lost)).unlink()
    assert "some passes are not in it" in hlocheck("blame", "dump", "--json", status=3)["reason"]


def test_blame_does_not_choose_between_two_last_stages(hlocheck, tmp_path):
    write_dump(tmp_path / "dump", "module_0000.m", [XY + "r = add(x, y)"] * 4)
    (tmp_path / "dump/module_0000.m.sm_9.0_gpu_after_optimizations.txt").write_text("")
    assert "several runs" in hlocheck("blame", "dump", status=2).stderr


def test_an_attribute_that_lost_its_comma_is_not_left_out(hlocheck, tmp_path):
    line = "pred[2] compare(f32[2] a, f32[2] b), direction=LT\n order=TOTAL\n"
    (tmp_path / "m.txt").write_text(line)
    hlocheck("verify", "m.txt", status=2)
