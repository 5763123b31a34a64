"""The command line's contract: files, JSON keys and exit statuses."""

import numpy as np
import pytest

AXPY = "x = f32[3] parameter(0)\ny = f32[3] parameter(1)\np = multiply(x, x)\nr = add(p, y)"


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_run_reads_and_writes_npz(hlocheck, module, tmp_path, backend):
    np.savez(tmp_path / "in.npz", np.float32([1, 2, 3]), np.float32([10, 20, 30]))
    files = ["--inputs", "in.npz", "--output", "out.npz"]
    times = hlocheck("run", module(AXPY), *files, "--backend", backend, "--repeat", 2, "--json")
    assert np.load(tmp_path / "out.npz")["arr_0"].tolist() == [11, 24, 39]
    assert times["run_ms"] > 0
    assert (times["compile_ms"] > 0) == (backend == "cpu")


def test_the_seed_decides_the_inputs(hlocheck, module):
    first, again, other = (hlocheck("run", module(AXPY), "--seed", s).stdout for s in (1, 1, 2))
    assert first == again != other


def test_check_prints_a_line_for_each_stage_and_saves_nothing(hlocheck, module, tmp_path):
    lines = hlocheck("check", module(AXPY), "--passes", "dce,fusion").stdout.splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["input", "dce", "fusion"]
    assert "unchanged" in lines[1]
    assert lines[3].startswith("verdict: exact")
    assert lines[4:] == [
        "  proved for all inputs: 1 obligation, by structure",
        "  the results were compared on 3 sets of inputs",
    ]
    assert not (tmp_path / "hlocheck-cases").exists()


def test_a_failed_check_saves_a_reduced_case_that_replays(hlocheck, module, tmp_path):
    callees = "sum { a = f32[] parameter(0) b = f32[] parameter(1) c = add(a, b) }"
    entry = """x = f32[5] constant({1e30, 1e15, 1, -1e30, -1e15}) y = negate(x)
        z = f32[] constant(0)
        s = f32[] reduce(y, z), dimensions={0}, to_apply=sum,
            metadata={source_file="a.py" source_line=3}
        r = abs(s)"""
    report = hlocheck("check", module(entry, callees), "--policy", "exact", "--json", status=1)
    assert report["verdict"] == "miscompile"
    culprit = report["culprit"]
    assert (culprit["stage"], culprit["instruction"], culprit["source"]) == (
        "codegen",
        "s",
        "a.py:3",
    )
    case = tmp_path / report["case"]
    assert "abs" not in (case / "module.hlo").read_text()
    assert np.load(case / "expected.npz")["arr_0"] != np.load(case / "observed.npz")["arr_0"]
    assert hlocheck("replay", case, "--json", status=1)["culprit"]["stage"] == "codegen"

    # By the backend's own policy the sum is legal, but so is almost any value.
    assert hlocheck("check", module(entry, callees), "--json")["unchecked"] > 0.1


def test_a_malformed_module_is_located(hlocheck, module):
    path = module("x = f32[3] parameter(0)\nr = f32[4] negate(x)")
    error = hlocheck("verify", path, status=2).stderr
    assert f"{path}:5:1:" in error
    assert "r = f32[4] negate(x)" in error


@pytest.mark.parametrize("command", [["run"], ["run", "--backend", "cpu"], ["check"]])
def test_an_elided_constant_is_refused(hlocheck, module, command):
    error = hlocheck(*command, module("c = f32[99] constant({...})"), status=2).stderr
    assert "--xla_dump_large_constants" in error


def test_what_is_unsupported_is_named(hlocheck, module):
    path = module('r = f32[] custom-call(), custom_call_target="mystery"')
    assert "mystery" in hlocheck("run", path, status=4).stderr
    report = hlocheck("check", path, "--json", status=4)
    assert (report["verdict"], report["culprit"], report["case"]) == ("unsupported", None, None)


@pytest.mark.parametrize(
    "args, cause",
    [
        (["--passes", "dce,nope"], "nope"),
        (["--backend", "nope"], "nope"),
        (["--policy", "nope"], "nope"),
        (["--inputs", "missing.npz"], "missing.npz"),
        (["--nope"], "--nope"),
    ],
)
def test_bad_usage(hlocheck, module, args, cause):
    assert cause in hlocheck("check", module(AXPY), *args, status=2).stderr


@pytest.mark.parametrize("form, sign", [("hlo", "kind=kLoop"), ("llvm", "fmul"), ("asm", "muls")])
def test_opt_emits(hlocheck, module, form, sign):
    path = module(AXPY.replace("[3]", "[]" if form == "asm" else "[3]"))
    assert sign in hlocheck("opt", path, "--emit", form).stdout


@pytest.mark.parametrize(
    "topic, name", [("ops", "scatter"), ("passes", "cse"), ("backends", "cpu")]
)
def test_list(hlocheck, topic, name):
    assert name in [row["name"] for row in hlocheck("list", topic, "--json")[topic]]
