"""Any backend's values are held, one by one, against the operands that they really had."""

import shlex
import sys
from pathlib import Path

import pytest

ROOT = Path.cwd()
SUM = "sum { a = f32[] parameter(0) b = f32[] parameter(1) c = add(a, b) }"
# So many layers that intervals say nothing about the last.
LAYERS = 24
SMALL_FAULT = ["--replace", r"constant\(0\.75\)", "constant(0.7501)"]


def worker(*flags):
    words = [sys.executable, ROOT / "tests/reference_worker.py", ROOT / "cli/hlocheck", *flags]
    return ["--backend-command", shlex.join(map(str, words))]


def deep(middle="copy(h)"):
    lines = ["x0 = f32[4,32] parameter(0) w = f32[32,32] parameter(1)"]
    for i in range(LAYERS):
        lines.append(f"d{i} = f32[4,32] dot(x{i}, w), lhs_contracting_dims={{1}},")
        lines.append("rhs_contracting_dims={0}")
        if i == LAYERS // 2:
            lines.append("c = f32[] constant(0.75) b = f32[4,32] broadcast(c), dimensions={}")
            lines.append(f"h = multiply(d{i}, b) m = f32[4,32] {middle} x{i + 1} = tanh(m)")
        else:
            lines.append(f"x{i + 1} = tanh(d{i})")
    return "\n".join(lines)


def check(hlocheck, path, *flags, status=0):
    return hlocheck("check", path, *flags, "--no-reduce", "--json", status=status)


@pytest.mark.parametrize("lacks", ["nothing", "opt-barrier"])
def test_a_small_fault_of_a_command_is_placed(hlocheck, module, lacks):
    report = check(hlocheck, module(deep()), *worker(*SMALL_FAULT, "--lacks", lacks), status=1)
    assert (report["verdict"], report["culprit"]["instruction"]) == ("miscompile", "b")


def test_a_small_fault_on_several_devices_is_placed(hlocheck, module):
    path = module(deep("all-reduce(h), replica_groups={}, to_apply=sum"), SUM)
    report = check(hlocheck, path, "--devices", 3, *worker(*SMALL_FAULT), status=1)
    assert report["culprit"]["instruction"] == "b"


def test_a_small_fault_inside_a_loop_is_placed(hlocheck, module):
    body = deep().replace("x0 = f32[4,32] parameter(0) w = f32[32,32] parameter(1)", "")
    state = "s = (s32[], f32[4,32], f32[32,32]) parameter(0) i = get-tuple-element(s), index=0"
    callees = f"""more {{ {state} n = s32[] constant(2) r = compare(i, n), direction=LT }}
        step {{ {state} x0 = get-tuple-element(s), index=1 w = get-tuple-element(s), index=2
            {body} one = s32[] constant(1) j = add(i, one) r = tuple(j, x{LAYERS}, w) }}"""
    entry = """x = f32[4,32] parameter(0) w = f32[32,32] parameter(1) z = s32[] constant(0)
        t = tuple(z, x, w) l = while(t), condition=more, body=step
        r = get-tuple-element(l), index=1"""
    report = check(hlocheck, module(entry, callees), *worker(*SMALL_FAULT), status=1)
    assert report["culprit"]["instruction"] == "b"


@pytest.mark.parametrize("flags", [["--backend", "gpu-sim"], ["--devices", 3]])
def test_a_right_run_of_a_chaotic_program_is_checked_throughout(hlocheck, module, flags):
    middle = "all-reduce(h), replica_groups={}, to_apply=sum" if "--devices" in flags else "copy(h)"
    report = check(hlocheck, module(deep(middle), SUM), *flags)
    assert (report["verdict"], report["unchecked"]) == ("rounding", 0)


FEEDS_OUT = """x = f32[64] parameter(0) y = tanh(x) t = token[] after-all()
    o = token[] outfeed(y, t), outfeed_shape=f32[64] r = negate(x)"""


def test_an_outfeed_may_be_rounded(hlocheck, module):
    assert check(hlocheck, module(FEEDS_OUT))["verdict"] == "rounding"
    report = check(hlocheck, module(FEEDS_OUT), "--policy", "exact", status=1)
    assert report["culprit"]["instruction"] == "y"


def test_a_backend_that_cannot_show_its_outfeed_has_not_passed(hlocheck, module):
    assert check(hlocheck, module(FEEDS_OUT), *worker(), status=4)["verdict"] == "unsupported"


def test_the_partitioned_module_of_xla_is_checked_throughout(hlocheck, tmp_path, monkeypatch):
    monkeypatch.setenv("HLOCHECK_PYTHON", sys.executable)
    entry = deep().replace("parameter(1)", "parameter(1), sharding={devices=[2,1]<=[2]}")
    entry = entry.replace("parameter(0)", "parameter(0), sharding={replicated}")
    text = f"HloModule m, num_partitions=2\nENTRY e {{ {entry}, sharding={{replicated}} }}"
    (tmp_path / "m.hlo").write_text(text)
    stages = check(hlocheck, "m.hlo", "--backend", "xla")["stages"]
    assert (stages[-1]["codegen"]["verdict"], stages[-1]["codegen"]["unchecked"]) == ("rounding", 0)
