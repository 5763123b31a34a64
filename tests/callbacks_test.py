"""Host callbacks: run from Python, and elsewhere passed over or refused by name."""

import itertools
import subprocess
import sys

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import io_callback

import hlocheck as api

jax.config.update("jax_num_cpu_devices", 2)
BACKENDS = ["reference", "cpu", "gpu-sim", "xla"]
X = np.linspace(0.5, 2, 8, dtype=np.float32)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def saved(tmp_path):
    def save(f, *args):
        (tmp_path / "m.hlo").write_text(jax.jit(f).lower(*args).as_text("hlo"))
        np.savez(tmp_path / "in.npz", *args)
        return "m.hlo", "--inputs", "in.npz"

    return save


def guarded(x):
    jax.debug.print("{}", x)
    jax.debug.print("{}", x + 1, ordered=True)
    return eqx.error_if(x, x[0] < 0, "it is negative") * 2


@pytest.mark.parametrize("backend", BACKENDS)
def test_without_python_only_a_result_that_is_reached_is_refused(hlocheck, saved, backend):
    hlocheck("run", *saved(guarded, X), "--backend", backend, "--output", "out.npz")
    assert np.load("out.npz")["arr_0"].tolist() == (2 * X).tolist()
    refusal = hlocheck("run", *saved(guarded, -X), "--backend", backend, status=4).stderr
    assert "%pure_callback" in refusal and "hlocheck.evaluate" in refusal


def test_the_script_of_a_case_takes_tokens_and_prints():
    def careless(x):
        y = guarded(x)
        return y != y

    options = {"xla_cpu_enable_fast_math": True, "xla_cpu_fast_math_honor_nans": False}
    f = jax.jit(careless, compiler_options=options)
    case = api.check(f, np.float32([1, np.nan]), no_reduce=True).case
    done = subprocess.run([sys.executable, case / "repro.py"], capture_output=True, text=True)
    assert done.stdout.endswith("reproduced\n"), done.stderr


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_pure_callback_is_run_once_for_the_same_operands(backend):
    seen = []

    def transposed(a, flags):
        seen.append(a)
        return a.T, ~flags

    def f(x):
        a = (2 * x).reshape(2, 4).astype(jnp.bfloat16)
        b, flags = jax.pure_callback(transposed, (a.T, x > 1), a, x > 1)
        return b[:, 0], flags

    if backend == "reference":
        column, flags = api.evaluate(f, X)
        assert column.tolist() == (2 * X[:4]).astype(jnp.bfloat16).tolist()
        assert flags.tolist() == (X <= 1).tolist()
    else:
        assert api.check(f, X, backend=backend).verdict == "exact"
    assert len(seen) == 1


def test_a_callback_is_judged_on_the_operands_that_it_had():
    def f(x):
        return jax.pure_callback(
            lambda y: np.asarray(y).view(np.int32) % 7, jnp.int32(x), jnp.tanh(x)
        )

    report = api.check(f, np.linspace(0.1, 2, 64, dtype=np.float32))
    assert (report.verdict, report.unchecked) == ("rounding", 0)


@pytest.mark.parametrize("ordered", [True, False])
def test_a_callback_with_state_gives_every_run_the_same_values(ordered):
    counter = itertools.count()

    def f(x):
        def step(total, _):
            count = io_callback(lambda: np.int32(next(counter)), total, ordered=ordered)
            return 10 * total + count, None

        return lax.scan(step, x, length=4)[0]

    assert api.evaluate(f, np.int32(9)) == 90123
    assert api.check(f, np.int32(9)).verdict == "exact"
    assert next(counter) == 8


def test_what_gives_nothing_is_run_as_in_one_call():
    seen = []

    def f(x):
        for _ in range(2):
            jax.debug.callback(seen.append, jnp.tanh(x))
        return jnp.fft.fft(jnp.tanh(x))

    assert api.check(f, X)
    assert [it.tolist() for it in seen] == 2 * [api.evaluate(jnp.tanh, X).tolist()]


def test_each_shard_calls_back():
    seen = []

    def body(x):
        jax.debug.callback(lambda x: seen.append(float(x[0])), x)
        return jax.pure_callback(np.flip, x, x)

    mesh = jax.sharding.Mesh(jax.devices(), "i")
    f = jax.shard_map(body, mesh=mesh, in_specs=jax.P("i"), out_specs=jax.P("i"), check_vma=False)
    x = np.float32([1, 2, 3, 4])
    assert api.evaluate(f, x).tolist() == [2, 1, 4, 3]
    assert sorted(seen) == [1, 3]
    for backend in ("cpu", "xla"):
        stages = api.check(f, x, backend=backend).json["stages"]
        assert {it["codegen"]["verdict"] for it in stages if it["codegen"]} == {"exact"}


@pytest.mark.parametrize("run", [api.evaluate, api.check])
def test_a_callback_that_raises_is_an_error(run):
    with pytest.raises(api.Error, match="%pure_callback.* raised .*it is negative") as raised:
        run(guarded, -X)
    assert isinstance(raised.value.__cause__, RuntimeError)


def test_a_pass_that_makes_a_callback_raise_has_not_passed():
    def f(x):
        return eqx.error_if(x, x[0] < 0, "it is negative")

    report = api.check(f, X, hlo_pass=lambda text: text.replace("direction=LT", "direction=GT"))
    assert report.verdict == "inconclusive"
    assert "it is negative" in report.text


def test_reduction_runs_no_callback_and_leaves_none():
    seen = []

    def fetch(x):
        seen.append(x)
        return x + 1

    def f(x):
        return jnp.maximum(io_callback(fetch, x, x * 2), x)

    def swap(text):
        return text.replace(" maximum(", " minimum(")

    report = api.check(f, X, hlo_pass=swap)
    assert (report.verdict, len(seen)) == ("miscompile", 1)
    assert api.replay(report.case, hlo_pass=swap).verdict == "miscompile"
