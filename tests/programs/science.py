"""jax.scipy, and the less trodden parts of jax.numpy."""

import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
from jax import lax
from jax.experimental import ode, sparse
from jax.scipy.spatial.transform import Rotation

from .catalog import integers, normal, positive_definite, program, uniform

# Linear algebra.


@program
def eig_vectors():
    return jnp.linalg.eig, (normal(2, 4, 4),)


@program
def polynomial_fit_and_roots():
    def fn(x, y):
        return jnp.roots(jnp.polyfit(x, y, 3), strip_zeros=False)

    return fn, (uniform(-2, 2, 12), normal(12, seed=1))


@program
def matrix_square_root():
    return jsp.linalg.sqrtm, (positive_definite(4) + normal(4, 4, seed=1),)


@program
def matrix_exponential():
    return jsp.linalg.expm, (normal(4, 4),)


@program
def hessenberg():
    return lambda a: jsp.linalg.hessenberg(a, calc_q=True), (normal(5, 5),)


@program
def implicit_heat_step():
    def fn(u, rate):
        side = jnp.full_like(u, -rate)
        bands = side.at[0].set(0), 1 - 2 * side, side.at[-1].set(0)
        return lax.linalg.tridiagonal_solve(*bands, u[:, None])

    return fn, (uniform(0, 1, 16), np.float32(0.7))


@program
def gaussian_process_gradient():
    def evidence(scale, x, y):
        kernel = jnp.exp(-((x[:, None] - x) ** 2) / scale) + 0.1 * jnp.eye(len(x))
        factor = jsp.linalg.cho_factor(kernel, lower=True)
        return y @ jsp.linalg.cho_solve(factor, y) / 2 + jnp.log(jnp.diag(factor[0])).sum()

    return jax.value_and_grad(evidence), (np.float32(0.8), uniform(-2, 2, 8), normal(8, seed=1))


@program
def conjugate_gradients():
    return lambda a, b: jsp.sparse.linalg.cg(a, b)[0], (positive_definite(8), normal(8, seed=1))


@program
def sparse_bcsr():
    dense = normal(6, 8)
    dense[abs(dense) < 0.8] = 0
    return lambda a, x: a @ x, (sparse.BCSR.fromdense(dense), normal(8, 3, seed=1))


# Functions and distributions.


@program
def incomplete_gamma_and_beta():
    def fn(a, x):
        return jsp.special.gammainc(a, 4 * x), jsp.special.betainc(a, a + 1, x)

    return fn, (uniform(0.5, 4, 12), uniform(0.05, 0.95, 12, seed=1))


@program
def bessel_and_normal_tails():
    def fn(x):
        return jnp.i0(x), jsp.special.log_ndtr(x), jsp.special.ndtri(jax.nn.sigmoid(x))

    return fn, (2 * normal(24),)


@program
def log_densities():
    def fn(x, cov):
        stats = jsp.stats
        joint = stats.multivariate_normal.logpdf(x, jnp.zeros(3), cov)
        return joint, stats.t.logpdf(x, 4.0), stats.gamma.logpdf(abs(x), 2.5)

    return fn, (normal(6, 3), positive_definite(3, seed=1))


@program
def complex_transfer_function():
    def fn(omega, poles):
        response = 1 / jnp.prod(1j * omega[:, None] - poles, axis=1)
        return 20 * jnp.log10(abs(response)), jnp.unwrap(jnp.angle(response))

    return fn, (np.linspace(0.1, 6, 16, dtype=np.float32), np.complex64([-1 + 2j, -1 - 2j, -3]))


@program
def rotations():
    def fn(angles, points):
        turn = Rotation.from_euler("xyz", angles)
        return turn.apply(points), turn.as_rotvec()

    return fn, (normal(3), normal(5, 3, seed=1))


# Signals, solvers and arrays.


@program
def welch_and_dct():
    def fn(x):
        return jsp.signal.welch(x, nperseg=16)[1], jsp.fft.dct(x, norm="ortho")

    return fn, (normal(48),)


@program
def warp_and_blur():
    def fn(image, where):
        blurred = jsp.signal.convolve2d(image, jnp.ones((3, 3)) / 9, mode="same")
        return jsp.ndimage.map_coordinates(blurred, list(where), order=1, mode="nearest")

    return fn, (uniform(0, 1, 8, 8), uniform(-1, 8, 2, 10, seed=1))


@program
def odeint_pendulum():
    def fn(start, times):
        return ode.odeint(
            lambda y, t: jnp.array([y[1], -jnp.sin(y[0])]), start, times, rtol=1e-4, atol=1e-4
        )

    return fn, (np.float32([1, 0]), np.float32([0, 0.5, 1]))


@program
def histogram_and_interp():
    def fn(x, grid):
        counts, edges = jnp.histogram(x, bins=6)
        return counts, jnp.interp(grid, edges[1:], jnp.cumsum(counts)), jnp.digitize(grid, edges)

    return fn, (normal(40), uniform(-2, 2, 9, seed=1))


@program
def graph_messages():
    def fn(nodes, senders, receivers):
        total = jax.ops.segment_sum(nodes[senders], receivers, 6)
        return total, jax.ops.segment_max(nodes[senders], receivers, 6)

    return fn, (normal(6, 4), integers(0, 6, 14), integers(0, 6, 14, seed=1))


@program
def bits_and_sets():
    def fn(a, b):
        packed = jnp.packbits(a % 3 == 0)
        return jnp.gcd(a, b), jnp.bitwise_count(packed), jnp.isin(a, b), jnp.lexsort((a, b % 4))

    return fn, (integers(1, 60, 16), integers(1, 60, 16, seed=1))
