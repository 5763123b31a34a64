"""Factorizations are judged by their equations, with a trace or from the result alone."""

import shlex
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import jax.scipy.linalg as jsl
import numpy as np
import pytest
from jax import lax

ROOT = Path.cwd()
FACTORIZATIONS = {
    "svd": jnp.linalg.svd,
    "thin_svd": lambda a: jnp.linalg.svd(a[:, :4], full_matrices=False),
    "tall_svd": lambda a: jnp.linalg.svd(a[:, :4]),
    "eigh": jnp.linalg.eigh,
    "eig": jnp.linalg.eig,
    "left_eig": lambda a: lax.linalg.eig(a, compute_right_eigenvectors=False),
    "eigvals": jnp.linalg.eigvals,
    "cholesky": lambda a: jnp.linalg.cholesky(a @ a.conj().T),
    "solve_triangular": lambda a: jsl.solve_triangular(a, a, trans="C"),
    "schur": lambda a: lax.linalg.schur(a),
    "qr": lambda a: jnp.linalg.qr(a[:, :4]),
    "pivoted_qr": lambda a: jsl.qr(a, pivoting=True),
    "lu": lambda a: jsl.lu(a[:, :4]),
    "hessenberg": lambda a: jsl.hessenberg(a, calc_q=True),
    "tridiagonal": lambda a: lax.linalg.tridiagonal(a, lower=False),
    "tridiagonal_solve": lambda a: lax.linalg.tridiagonal_solve(a[0], a[1] + 4, a[2], a),
}


@pytest.fixture(autouse=True)
def python_with_jax(monkeypatch):
    monkeypatch.setenv("HLOCHECK_PYTHON", sys.executable)


def matrix(dtype, order=7):
    parts = np.random.default_rng(1).normal(size=(2, order, order))
    return (parts[0] + 1j * parts[1] if dtype == "complex64" else parts[0]).astype(dtype)


@pytest.fixture
def check(hlocheck, tmp_path):
    """Checks a function on a backend, or a result of it."""

    def run(status, fn, a, *flags, actual=None):
        (tmp_path / "m.hlo").write_text(jax.jit(fn).lower(a).as_text("hlo"))
        np.savez(tmp_path / "in.npz", a)
        if actual is not None:
            np.savez(tmp_path / "got.npz", *jax.tree.leaves(actual))
            flags = ("--actual", "got.npz")
        words = ["m.hlo", "--inputs", "in.npz", *flags, "--no-reduce", "--json"]
        return hlocheck("check", *words, status=status)

    return run


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_those_of_lapack_pass(check, dtype):
    def all_of_them(a):
        return [fn(a) for fn in FACTORIZATIONS.values()]

    assert check(0, all_of_them, matrix(dtype), "--backend", "xla")["unchecked"] < 0.01


@pytest.mark.parametrize("name", FACTORIZATIONS)
def test_the_factors_of_another_matrix_are_wrong(check, name):
    # The call gets one operand a thousandth too large, and nothing else does.
    target = r"custom_call_target=\"lapack_(?!.(org|ung))"
    last = rf"(?m)^(.* custom-call\((?:%\S+, )*)(%[^\s,]+)(\), {target})"
    larger = r"""%k = f32[] constant(1.001)
        %ks = f32[7,WIDTH] broadcast(%k), dimensions={}
        %larger = f32[7,WIDTH] multiply(\2, %ks)
        \1%larger\3"""
    if name == "pivoted_qr":
        last = r"(?m)^(.* custom-call\()(%[^\s,]+)(, %\S+, custom_call_target=\"lapack_sgeqp3)"
    width = "4" if name in ("thin_svd", "tall_svd", "qr", "lu") else "7"
    worker = [sys.executable, ROOT / "tests/reference_worker.py", ROOT / "cli/hlocheck"]
    worker += ["--replace", last, larger.replace("WIDTH", width)]
    command = ["--backend-command", shlex.join(map(str, worker))]
    report = check(1, FACTORIZATIONS[name], matrix("float32"), *command)
    assert (report["verdict"], report["culprit"]["opcode"]) == ("miscompile", "custom-call")


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_a_result_shows_its_factors(check, dtype):
    a, fn = matrix(dtype), FACTORIZATIONS["thin_svd"]
    u, s, vh = map(np.array, fn(a))
    turn = np.array([1, -1, -1, 1] if dtype == "float32" else [1j, -1, 0.6 + 0.8j, 1], dtype)
    check(0, fn, a, actual=(u * turn, s, vh * turn.conj()[:, None]))
    assert "U diag(s) V* is not A" in check(1, fn, a, actual=(u * turn, s, vh))["text"]

    w, v = map(np.array, jnp.linalg.eigh(a))
    check(0, jnp.linalg.eigh, a, actual=(w, -v))
    check(1, jnp.linalg.eigh, a, actual=(w, v[:, ::-1]))
    check(1, jnp.linalg.eigh, a, actual=(w[::-1], v[:, ::-1]))

    w, v = map(np.array, jnp.linalg.eig(a))
    check(0, jnp.linalg.eig, a, actual=(w[::-1], -v[:, ::-1]))
    check(0, jnp.linalg.eigvals, a, actual=w[::-1])
    check(1, jnp.linalg.eigvals, a, actual=w * 1.01)
    twice = [0, 0, 2, 3, 4, 5, 6]
    check(1, jnp.linalg.eig, a, actual=(w[twice], v[:, twice]))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_signs_are_fitted_where_they_cannot_be_read(check, dtype):
    def projection(a):
        return a @ jnp.linalg.eigh(a)[1][:, -3:]

    a = matrix(dtype)
    turn = np.array([-1, 1, -1] if dtype == "float32" else [1j, -1, 0.6 + 0.8j], dtype)
    result = np.array(projection(a)) * turn
    check(0, projection, a, actual=result)
    result[2, 1] *= -1
    check(3, projection, a, actual=result)


@pytest.mark.parametrize(
    "fn",
    [
        jnp.linalg.eigvalsh,
        lambda a: jnp.linalg.svd(a, compute_uv=False),
        lambda a: jnp.linalg.cholesky(a @ a.T + jnp.eye(7)),
        lambda a: jsl.solve_triangular(a + 5 * jnp.eye(7), a),
        lambda a: lax.linalg.tridiagonal_solve(a[0], a[1] + 9, a[2], a),
        lambda a: jnp.linalg.solve(a + 5 * jnp.eye(7), a),
    ],
)
def test_what_is_unique_has_bounds(check, fn):
    a = matrix("float32")
    assert check(0, fn, a, actual=fn(a))["unchecked"] == 0
    check(1, fn, a, actual=fn(a) * 1.01)
