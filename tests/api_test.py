"""The Python API, on JAX functions, saved modules and passes that are Python functions."""

import collections
import functools
import os
import subprocess
import sys
import time
import types
from pathlib import Path

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

import hlocheck

ROOT = Path.cwd()
BYTES = np.arange(16, dtype=np.int8)
MAXIMUM = "ENTRY e {\nx = s32[2] parameter(0)\ny = s32[2] parameter(1)\nr = maximum(x, y)\n}"
FEW = {"seed": 1, "programs": 60, "max_findings": 1}
FLOATS = np.arange(16, dtype=np.float32)
# Every XLA multiplies by the reciprocal, which this policy forbids. A real bug might get fixed.
IEEE = {"policy": "ieee"}


def sevenths(x):
    quotient = x / 7
    return -quotient


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_miscompile_is_traced_to_its_pass_and_line():
    report = hlocheck.check(jax.jit(sevenths), FLOATS, **IEEE)
    assert (report.verdict, report.culprit.stage, bool(report)) == ("miscompile", "algsimp", False)
    file, line = report.culprit.source.rsplit(":", 1)
    assert Path(file).read_text().splitlines()[int(line) - 1].endswith("x / 7")
    assert hlocheck.replay(report.case).culprit.stage == "algsimp"
    assert "algsimp" in repr(report)
    assert report._repr_html_().startswith("<style>")
    assert "What algsimp changed" in report._repr_html_()


def test_the_assertion_fails_with_the_report():
    with pytest.raises(AssertionError, match=r"miscompile in algsimp\n.*api_test.py:\d+"):
        hlocheck.assert_compiles_correctly(sevenths, FLOATS, **IEEE, no_reduce=True)
    x = np.linspace(-3, 3, 64, dtype=np.float32).reshape(8, 8)
    assert hlocheck.assert_compiles_correctly(jax.nn.softmax, x).verdict in ("exact", "rounding")


def test_what_cannot_be_checked_does_not_pass():
    def calls_out(x):
        return jax.ffi.ffi_call("my_kernel", x)(x)

    with pytest.raises(AssertionError, match="unsupported"):
        hlocheck.assert_compiles_correctly(calls_out, np.float32(1))
    with pytest.raises(hlocheck.Error, match="my_kernel"):
        hlocheck.evaluate(calls_out, np.float32(1))


def test_compiler_options_reach_xla():
    careful = jax.jit(sevenths, compiler_options={"xla_disable_hlo_passes": "algsimp"})
    assert hlocheck.check(careful, FLOATS, **IEEE).verdict == "exact"


def test_evaluate_rounds_a_sum_once():
    assert hlocheck.evaluate(jnp.sum, np.float32([1e30, 1, -1e30])) == 1


def test_evaluate_keeps_the_pytree_and_what_jit_does_with_arguments():
    Pair = collections.namedtuple("Pair", "scaled rest")
    table = jnp.arange(40.0)

    def f(tree, shape, key, *, scale, negates):
        x = tree["x"].reshape(shape) * scale
        gradient = jax.grad(lambda i: 1.0, allow_int=True)(tree["count"])
        return {
            "pair": Pair(-x if negates else x, [None, table[tree["count"]], gradient]),
            "key": key,
        }

    jitted = jax.jit(f, static_argnums=1, static_argnames="negates")
    args = {"a_unused": np.ones(5), "x": np.arange(4.0), "count": 3}, (2, 2), jax.random.key(7)
    kwargs = {"scale": 0.5, "negates": True}
    ours, theirs = hlocheck.evaluate(jitted, *args, kwargs=kwargs), jitted(*args, **kwargs)
    assert jax.tree.structure(ours) == jax.tree.structure(theirs)
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        assert a.dtype == jax.dtypes.float0 or (a == b).all()


@pytest.mark.parametrize(
    "name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn", "int4", "complex64"]
)
def test_evaluate_takes_and_gives_narrow_types(name):
    x = np.array([[1, -2], [3, -1]]).astype(getattr(ml_dtypes, name, name)).T
    result = hlocheck.evaluate(jax.lax.neg, x)
    assert result.dtype == x.dtype
    assert result.astype(np.complex64).tolist() == [[-1, -3], [2, 1]]


def test_a_lowered_function_takes_arrays_or_draws_them():
    traced = jax.jit(lambda unused, x: x + 1).trace(BYTES, BYTES)
    assert hlocheck.evaluate(traced.lower(), -BYTES, BYTES).tolist() == list(range(1, 17))
    assert hlocheck.evaluate(traced, seed=1).tolist() != hlocheck.evaluate(traced, seed=2).tolist()
    assert hlocheck.check(jnp.tanh, jax.ShapeDtypeStruct((9,), "float32"), backend="cpu")
    with pytest.raises(TypeError, match="lowered for"):
        hlocheck.evaluate(traced, BYTES)


def test_text_bytes_and_paths(tmp_path):
    path = tmp_path / "-module.hlo"
    path.write_text(MAXIMUM)
    for subject in (MAXIMUM, MAXIMUM.encode(), path, path.name):
        pytree = {"y": np.int32([4, 2]), "x": np.int32([1, 5])}
        assert hlocheck.evaluate(subject, pytree).tolist() == [4, 5]
    nested = "ENTRY e { x = bf16[] parameter(0) t = tuple(x) ROOT r = tuple(t, x) }"
    assert hlocheck.evaluate(nested, 1.5) == ((1.5,), 1.5)


def test_saved_modules_need_no_jax():
    script = f"""import sys; sys.modules["jax"] = None
import hlocheck, numpy as np
print(hlocheck.evaluate({MAXIMUM!r}, [np.int32([1, 5])], {{"y": np.int32([4, 2])}}))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[4 5]\n"


@pytest.mark.parametrize(
    "args, options, error, words",
    [
        ([MAXIMUM, np.int32([1, 2])], {}, TypeError, "takes 2 arrays, and 1"),
        (["x = f8e5m2[] parameter(0)\n", ml_dtypes.float8_e4m3fn(1)], {}, TypeError, "e4m3fn"),
        (["x = s32[] parameter(0)\n", 1.5], {}, TypeError, "float64"),
        ([MAXIMUM, np.int32([1]), np.int32([1])], {}, hlocheck.Error, r"must be s32\[2\]"),
        (["missing.hlo"], {}, hlocheck.Error, "missing.hlo"),
        ([MAXIMUM], {"passes": ["cze"]}, hlocheck.Error, 'did you mean "cse"'),
        ([MAXIMUM], {"axis": 0}, TypeError, "kwargs"),
        ([BYTES], {}, TypeError, "ndarray"),
        (["s4[] negate(s4[] x)", 100], {}, TypeError, "cannot hold"),
        ([MAXIMUM], {"hlo_pass": "cat"}, TypeError, "must be a function"),
        ([jax.jit(abs, compiler_options={"optimization_level": "O1"}), 1], {}, TypeError, "level"),
    ],
)
def test_bad_input_is_named(args, options, error, words):
    with pytest.raises(error, match=words):
        hlocheck.check(*args, **options)


def test_a_function_is_fuzzed_as_a_pass():
    def swapping(new):
        def swap(text):
            print("this is not part of the module")
            return text.replace(" maximum(", new)

        return swap

    campaign = hlocheck.fuzz(swapping(" minimum("), ops=["maximum"], **FEW)
    (finding,) = campaign.findings
    assert (finding.verdict, finding.culprit.stage) == ("miscompile", "pass-command")
    assert finding.instructions <= 8
    assert finding.cause.partition(" ")[2] in campaign._repr_html_()
    assert not hlocheck.replay(finding.case, hlo_pass=swapping(" minimum("))
    assert hlocheck.replay(finding.case, hlo_pass=swapping(" maximum("))
    assert not hlocheck.check(MAXIMUM, hlo_pass=swapping(" minimum("))


def test_a_campaign_with_suspects_has_not_passed(unbounded_corpus):
    def raises_factor(text):
        return text.replace("constant(1.375)", "constant(1.75)")

    campaign = hlocheck.fuzz(
        raises_factor, corpus=unbounded_corpus, ops=["map"], types=["f32"], seed=1, programs=1
    )
    assert (campaign.passed, campaign.findings) == (False, ())
    assert "suspect" in repr(campaign)


def test_a_pass_that_never_fires_has_not_passed():
    campaign = hlocheck.fuzz(lambda text: text, **FEW)
    assert (campaign.passed, campaign.findings, campaign.programs) == (False, (), 60)
    assert "never fired" in repr(campaign)


@pytest.mark.parametrize(
    "broken, words",
    [
        (lambda text: 1 / 0, "ZeroDivisionError"),
        (lambda text: None, "NoneType"),
        (lambda text: os.abort(), "it died: Aborted"),
    ],
)
def test_a_pass_that_breaks_is_a_finding(broken, words):
    def on_maximum(text):
        return broken(text) if "maximum" in text else text

    report = hlocheck.check(MAXIMUM, hlo_pass=on_maximum, no_reduce=True)
    assert report.verdict == "crash"
    assert words in report.culprit.reason
    with pytest.raises(hlocheck.Error, match=words):
        hlocheck.check(MAXIMUM, hlo_pass=broken)


def test_a_pass_that_is_killed_is_no_finding():
    def killed(text):
        return os.kill(os.getpid(), 9) if "maximum" in text else text

    assert hlocheck.check(MAXIMUM, hlo_pass=killed).verdict == "inconclusive"


def test_a_pass_that_hangs_is_ended(tmp_path):
    def hangs(text):
        if "maximum" not in text:
            return text
        (tmp_path / "pid").write_text(str(os.getpid()))
        while True:
            pass

    assert (
        "still running" in hlocheck.check(MAXIMUM, hlo_pass=hangs, timeout=3, no_reduce=True).text
    )
    status = Path("/proc", (tmp_path / "pid").read_text(), "status")
    deadline = time.monotonic() + 30
    while status.exists() and "zombie" not in status.read_text():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_an_option_that_is_none_is_not_given():
    options = {"passes": None, "backend": None, "no_reduce": True}
    assert hlocheck.check(sevenths, FLOATS, **IEEE, **options).verdict == "miscompile"


def test_an_empty_list_names_nothing():
    empty = {name: [] for name in ("removes", "ops", "types", "lacks", "known", "flags")}
    assert hlocheck.fuzz(backend="reference", seed=1, programs=5, **empty)
    assert "never fired" in hlocheck.check(MAXIMUM, hlo_pass=lambda text: text, removes=()).text
    stages = hlocheck.check(MAXIMUM, passes=[]).json["stages"]
    assert [stage["name"] for stage in stages] == ["input"]


def test_flags_may_say_what_to_judge(tmp_path):
    (tmp_path / "after.hlo").write_text(MAXIMUM.replace("maximum", "minimum"))
    assert (
        hlocheck.check(MAXIMUM, flags=["--after", tmp_path / "after.hlo"]).culprit.stage == "after"
    )
    stages = hlocheck.check(MAXIMUM, flags=["--backend", "cpu"]).json["stages"]
    assert {stage["backend"] for stage in stages} == {"cpu"}


def test_a_case_keeps_the_flags_that_it_needs():
    options = {"xla_cpu_enable_fast_math": True, "xla_cpu_fast_math_honor_nans": False}
    careless = jax.jit(lambda x: x != x, compiler_options=options)
    case = hlocheck.check(careless, np.float32([1, np.nan])).case
    assert hlocheck.replay(case).verdict == "miscompile"
    assert "--xla_cpu_enable_fast_math=true" in (case / "report.md").read_text()
    assert subprocess.run([sys.executable, case / "repro.py"]).returncode == 1
    bare = subprocess.run([ROOT / "cli/hlocheck", "replay", case], capture_output=True, text=True)
    assert bare.returncode == 2 and "XLA_FLAGS='--xla_cpu_enable_fast_math=true" in bare.stderr


def test_a_filter_on_dumps_does_not_hide_the_pass(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_dump_hlo_module_re=other")
    assert hlocheck.check(sevenths, FLOATS, **IEEE, no_reduce=True).culprit.stage == "algsimp"


def test_methods_and_keyword_settings():
    class Scaler:
        factor = 3

        @functools.partial(jax.jit, static_argnums=0)
        def scale(self, x):
            return x * self.factor

    assert hlocheck.evaluate(Scaler().scale, np.int32(2)) == 6
    rows = np.int32([[1, 2], [3, 4]])
    assert hlocheck.evaluate(jnp.sum, rows, kwargs={"axis": 0}).tolist() == [4, 6]


def test_a_pass_from_a_module_that_cannot_be_imported(monkeypatch):
    home = types.ModuleType("nowhere")
    exec("def swap(text): return text.replace('maximum', 'minimum')", vars(home))
    monkeypatch.setitem(sys.modules, "nowhere", home)
    report = hlocheck.check(MAXIMUM, hlo_pass=home.swap)
    assert report.verdict == "miscompile"
    assert "hlo_pass=" in report.html and "--pass-command" not in report.html


def test_a_case_that_cannot_be_saved_is_a_warning():
    with pytest.warns(UserWarning, match="cannot save a case"):
        assert (
            hlocheck.check(sevenths, FLOATS, **IEEE, out="/dev/null/cases", no_reduce=True).case
            is None
        )


def test_a_limit_on_reading_can_be_raised():
    callees = "f0 { x = s32[] parameter(0) r = negate(x) }\n"
    for i in range(24):
        branches = f"branch_computations={{f{i}, f{i}}}"
        callees += (
            f"f{i + 1} {{ x = s32[] parameter(0) r = s32[] conditional(x, x, x), {branches} }}\n"
        )
    text = callees + "ENTRY e { x = s32[] parameter(0) r = s32[] call(x), to_apply=f24 }"
    with pytest.raises(hlocheck.Error, match="--max-instructions"):
        hlocheck.evaluate(text, np.int32(3))
    assert hlocheck.evaluate(text, np.int32(3), flags=["--max-instructions", 10**9]) == -3
