"""Verdicts on rewrites and results made elsewhere, and reduction."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

X = "x = f32[64] parameter(0)\n"
TRANSFORMER = Path.cwd() / "golden/transformer_f32"


def full(name, value):
    return (
        f"{name}0 = f32[] constant({value}) {name} = f32[64] broadcast({name}0), dimensions={{}}\n"
    )


@pytest.mark.parametrize(
    "before, after, verdict",
    [
        (full("c", 3) + "r = divide(x, c)", full("c", 1 / 3) + "r = multiply(x, c)", "rewrite"),
        (full("c", 3) + "r = divide(x, c)", full("d", 0.3333) + "r = multiply(x, d)", "miscompile"),
        ("e = exponential(x) r = multiply(e, e)", "s = add(x, x) r = exponential(s)", "rounding"),
        ("h = bf16[64] convert(x) r = f32[64] convert(h)", "r = copy(x)", "rounding"),
        (
            "a = sine(x) b = add(a, x) r = add(b, a)",
            "a = sine(x) c = add(a, a) r = add(c, x)",
            "rewrite",
        ),
        # A simplifier may copy a bit trick that was there.
        (
            full("c", 3) + "b = s32[64] bitcast-convert(x) d = divide(x, c) r = tuple(b, b, d)",
            full("c", 1 / 3)
            + "a = s32[64] bitcast-convert(x) b = s32[64] bitcast-convert(x) m = multiply(x, c)"
            + " r = tuple(a, b, m)",
            "rewrite",
        ),
        # Only a value at the constant shows it.
        (
            full("c", 100) + "p = compare(x, c), direction=LT r = f32[64] convert(p)",
            full("c", 100) + "p = compare(x, c), direction=LE r = f32[64] convert(p)",
            "miscompile",
        ),
        # The names a and b trade places.
        (
            full("c", 3) + "a = sine(x) b = cosine(x) s = add(a, b) r = divide(s, c)",
            full("d", 1 / 3) + "b = sine(x) a = cosine(x) s = add(a, b) r = multiply(s, d)",
            "rewrite",
        ),
        # The name n comes to mean its negative.
        (
            full("c", 3) + "n = sine(x) m = subtract(x, n) r = divide(m, c)",
            full("d", 1 / 3) + "y = negate(x) n = sine(y) m = add(x, n) r = multiply(m, d)",
            "rewrite",
        ),
    ],
)
def test_a_rewrite(hlocheck, module, tmp_path, before, after, verdict):
    other = module(X + after).rename(tmp_path / "after.hlo")
    np.savez(tmp_path / "in.npz", np.linspace(-2, 3, 64, dtype="float32"))
    inputs = [] if verdict == "miscompile" else ["--inputs", "in.npz"]
    flags = ["check", module(X + before), *inputs, "--after", other, "--json"]
    assert hlocheck(*flags, status=int(verdict == "miscompile"))["verdict"] == verdict
    hlocheck(*flags, "--strict", status=int(verdict != "rounding"))


def test_a_deep_result_is_judged_by_statistics(hlocheck, tmp_path):
    flags = [TRANSFORMER / "module.hlo", "--inputs", TRANSFORMER / "inputs.npz"]
    hlocheck("run", *flags, "--backend", "cpu", "--output", "out.npz")
    report = hlocheck("check", *flags, "--actual", "out.npz", "--json")
    assert (report["verdict"], report["unchecked"]) == ("rounding", 0)
    np.savez(tmp_path / "off.npz", np.load(tmp_path / "out.npz")["arr_0"] * np.float32(1.001))
    assert (
        hlocheck("check", *flags, "--actual", "off.npz", "--json", status=3)["verdict"] == "suspect"
    )


@pytest.mark.parametrize("name", ["transformer_f32", "transformer_bf16"])
def test_faults_planted_in_a_transformer_are_caught(name):
    command = [sys.executable, "bench/detection.py", f"golden/{name}", "--sites", "3"]
    table = subprocess.check_output([*command, "--hlocheck", "cli/hlocheck"], text=True)
    assert table.count("--after {'miscompile': 3}") == (4 if "bf16" in name else 3), table


def test_reduce_follows_a_test_command(hlocheck, tmp_path):
    case = Path.cwd() / "golden/lstm_grad"
    (tmp_path / "has tanh").write_text('grep -q "tanh(" "$1/module.hlo"')
    result = hlocheck("reduce", case, "--test-command", "sh 'has tanh'", "--json")
    assert result["instructions"] == 2
    assert np.load(tmp_path / result["case"] / "inputs.npz")["arr_0"].size == 1
    assert "does not fail" in hlocheck("reduce", case, status=2).stderr


def test_an_interrupted_reduction_keeps_its_best(hlocheck, tmp_path):
    (tmp_path / "test").write_text("""echo >>count
        [ "$(wc -l <count)" = 4 ] && kill -TERM "$(cat pid)"
        grep -q "tanh(" "$1/module.hlo" """)
    command = [Path.cwd() / "cli/hlocheck", "reduce", Path.cwd() / "golden/lstm_grad"]
    launcher = ["sh", "-c", 'echo $$ >pid; exec "$@"', "sh"]
    subprocess.run([*launcher, *command, "--test-command", "sh test"], cwd=tmp_path, check=True)
    assert (tmp_path / "count").read_text() == "\n" * 4
    (case,) = (tmp_path / "hlocheck-cases").iterdir()
    assert 2 < hlocheck("verify", case / "module.hlo", "--json")["instructions"] < 319


def test_one_wrong_output_does_not_hide_among_right_ones(hlocheck, module, tmp_path):
    entry = """x = f32[4000] parameter(0) z = f32[8] parameter(1) v = multiply(z, z)
        n = f32[8] batch-norm-inference(z, z, z, v, v), epsilon=0.5, feature_index=0
        r = tuple(x, n)"""
    other = module(entry.replace("epsilon=", "epsilon=1")).rename(tmp_path / "after.hlo")
    assert (
        hlocheck("check", module(entry), "--after", other, "--json", status=1)["verdict"]
        == "miscompile"
    )
