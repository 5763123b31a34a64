"""Modules that no machine could run, and those that are costly to."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path.cwd()
MOST = "most { a = f32[] parameter(0) b = f32[] parameter(1) c = maximum(a, b) }"
N = 1 << 20
MATRIX = f"f32[{N},{N}]"
XY = f"x = {MATRIX} parameter(0) y = {MATRIX} parameter(1) "
WIDE = f"x = f32[{N},512] parameter(0) y = f32[{N},512] parameter(1) "


def dot(left, right, dims=(1, 1)):
    return (
        f"{MATRIX} dot({left}, {right}),"
        f" lhs_contracting_dims={{{dims[0]}}}, rhs_contracting_dims={{{dims[1]}}}"
    )


def masked(direction):
    return XY + (
        f"i = s32[{N},{N}] iota(), iota_dimension=0 j = s32[{N},{N}] iota(), iota_dimension=1"
        f" m = compare(i, j), direction={direction} r = select(m, x, y)"
    )


def halves(cut):
    return XY + (
        f"a = f32[{cut},{N}] slice(x), slice={{[0:{cut}], [0:{N}]}}"
        f" b = f32[{N - cut},{N}] slice(y), slice={{[{cut}:{N}], [0:{N}]}}"
        f" r = {MATRIX} concatenate(a, b), dimensions={{0}}"
    )


TRANSPOSED = f"t = f32[512,{N}] transpose(y), dimensions={{1,0}} r = {dot('x', 't', (1, 0))}"
RIGHT = {
    "commuted": (XY + "r = add(x, y)", XY + "r = add(y, x)"),
    "folded_transpose": (WIDE + TRANSPOSED, WIDE + f"r = {dot('x', 'y')}"),
    "turned_mask": (masked("LE"), masked("GT").replace("m, x, y", "m, y, x")),
}
WRONG = {
    "swapped": (XY + "r = subtract(x, y)", XY + "r = subtract(y, x)"),
    "swapped_factors": (WIDE + TRANSPOSED, WIDE + f"r = {dot('y', 'x')}"),
    "one_diagonal": (masked("LE"), masked("LT")),
    "one_row": (halves(77777), halves(77778)),
}


def most(cut):
    return f"""x = f32[{N},4096] parameter(0) low = f32[] constant(-inf)
        a = f32[{N},2000] slice(x), slice={{[0:{N}], [0:2000]}}
        b = f32[{N},{4096 - cut}] slice(x), slice={{[0:{N}], [{cut}:4096]}}
        p = f32[{N}] reduce(a, low), dimensions={{1}}, to_apply=most
        q = f32[{N}] reduce(b, low), dimensions={{1}}, to_apply=most r = maximum(p, q)"""


ONE_ROW_NEGATED = f"""d = {dot("x", "y")} s = f32[1,{N}] slice(d), slice={{[777:778], [0:{N}]}}
    n = negate(s) i = s32[] constant(777) j = s32[] constant(0)
    r = {MATRIX} dynamic-update-slice(d, n, i, j)"""
HIDDEN = {
    "one_term_of_a_maximum": (most(2000), most(2001)),
    "one_row_of_a_dot": (WIDE + f"r = {dot('x', 'y')}", WIDE + ONE_ROW_NEGATED),
}


def write(folder, name, entry):
    (folder / name).write_text(f"HloModule m\n{MOST}\nENTRY e {{\n{entry}\n}}\n")
    return name


def check_pair(hlocheck, folder, pair, status):
    files = write(folder, "before.hlo", pair[0]), write(folder, "after.hlo", pair[1])
    return hlocheck("check", files[0], "--after", files[1], "--json", status=status)


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_rewrite_of_terabytes_is_proved(hlocheck, tmp_path, name):
    assert check_pair(hlocheck, tmp_path, RIGHT[name], 0)["proved"]


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_rewrite_of_terabytes_gives_a_small_case(hlocheck, tmp_path, name):
    report = check_pair(hlocheck, tmp_path, WRONG[name], 1)
    assert hlocheck("replay", report["case"], "--json", status=1)["verdict"] == "miscompile"


@pytest.mark.parametrize("name", HIDDEN)
def test_a_fault_that_chosen_elements_miss_does_not_pass(hlocheck, tmp_path, name):
    check_pair(hlocheck, tmp_path, HIDDEN[name], 3)


def blame_decoder(hlocheck, folder, *flags, status):
    script = ROOT / "bench/huge_dump.py"
    subprocess.run([sys.executable, script, "shallow", folder / "dump", *flags], check=True)
    return hlocheck("blame", "dump", "--json", status=status)


@pytest.mark.parametrize("devices", ["1", "8"])
def test_the_dump_of_a_huge_decoder_passes(hlocheck, tmp_path, devices):
    report = blame_decoder(hlocheck, tmp_path, "--devices", devices, status=0)
    names = [stage["name"] for stage in report["stages"]]
    assert ("spmd-partitioning" in names) == (devices == "8")
    assert any("ends before scheduling" in note for note in report["notes"])


@pytest.mark.parametrize(
    ("fault", "devices", "status"), [("mask", "8", 1), ("heads", "1", 1), ("gate", "1", 3)]
)
def test_a_fault_in_a_huge_decoder_is_placed(hlocheck, tmp_path, fault, devices, status):
    report = blame_decoder(
        hlocheck, tmp_path, "--fault", fault, "--devices", devices, status=status
    )
    assert report["verdict"] == {1: "miscompile", 3: "suspect"}[status]
    blamed = [
        it["name"] for it in report["stages"][1:] if it["pass"]["verdict"] == report["verdict"]
    ]
    assert blamed == ["algsimp"]
    assert "huge_dump.py:" in report["text"]
    assert "weights['layers'][2]" in report["text"]


def test_no_codegen_finds_a_bug_of_a_pass_and_runs_no_code(hlocheck):
    flags = "--backend", "xla", "--no-codegen", "--json"
    report = hlocheck("check", ROOT / "docs/countdown.hlo", *flags, status=1)
    assert report["culprit"]["stage"] == "while-loop-trip-count-annotator"
    report = hlocheck("check", ROOT / "docs/square.hlo", *flags)
    assert report["proved"]
    assert not any(stage["codegen"] for stage in report["stages"])


def deep_in_bf16(factor, inner):
    lines = [
        "p = bf16[16,512] parameter(0) q = bf16[512,512] parameter(1)"
        f" x0 = {inner}[16,512] convert(p) w = {inner}[512,512] convert(q)"
    ]
    for i in range(8):
        lines.append(
            f"d{i} = {inner}[16,512] dot(x{i}, w), lhs_contracting_dims={{1}},"
            f" rhs_contracting_dims={{0}} c{i} = {inner}[] constant({factor if i == 3 else 1})"
            f" b{i} = {inner}[16,512] broadcast(c{i}), dimensions={{}} m{i} = multiply(d{i}, b{i})"
            f" t{i} = tanh(m{i}) x{i + 1} = add(t{i}, x{i})"
        )
    return "\n".join([*lines, "r = bf16[16,512] convert(x8)"])


@pytest.mark.parametrize(("factor", "status"), [(1, 0), (1.125, 3)])
def test_rows_show_a_fault_that_hides_in_each_element(hlocheck, tmp_path, factor, status):
    rng = np.random.default_rng(0)
    arrays = rng.standard_normal((16, 512)), rng.standard_normal((512, 512)) / 32
    bits = [(it.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16) for it in arrays]
    np.savez(tmp_path / "in.npz", *(it.view("V2") for it in bits))
    run = write(tmp_path, "run.hlo", deep_in_bf16(factor, "f32"))
    hlocheck("run", run, "--backend", "xla", "--inputs", "in.npz", "--output", "out.npz")
    right = write(tmp_path, "right.hlo", deep_in_bf16(1, "bf16"))
    report = hlocheck(
        "check", right, "--inputs", "in.npz", "--actual", "out.npz", "--json", status=status
    )
    assert ("that starts at [0,:]" in report["text"]) == (status == 3)


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_gives_what_is_known_and_leaves_no_files(tmp_path, interrupt):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    os.mkfifo(tmp_path / "started")
    flags = "--backend", "reference", "--pass-command", "echo >started; sleep 600", "--json"
    with subprocess.Popen(
        [ROOT / "cli/hlocheck", "check", ROOT / "docs/square.hlo", *flags, "--progress"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        (tmp_path / "started").read_text()
        process.send_signal(interrupt)
        output, log = process.communicate(timeout=60)
    assert process.returncode == 3
    assert json.loads(output)["reason"].startswith("interrupted: 1 stages were judged, up to input")
    assert log == "judged input\n"
    assert not list(scratch.iterdir())
