"""What most users of jax.numpy and jax.lax write."""

import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
from jax import lax
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

from .catalog import four_devices, integers, normal, program, uniform

# Ordering and statistics.


@program
def sort_argsort():
    return lambda x: (jnp.sort(x), jnp.argsort(x, descending=True)), (normal(4, 33),)


@program
def sort_with_nans():
    x = normal(24)
    x[[1, 5, 9, 14, 20]] = [np.nan, -0.0, 0.0, np.inf, -np.inf]
    return jnp.argsort, (x,)


@program
def unique_counts():
    def fn(x):
        return jnp.unique(x, size=12, fill_value=-1, return_counts=True, return_inverse=True)

    return fn, (integers(0, 10, 40),)


@program
def top_k():
    return lambda x: lax.top_k(x, 5), (normal(4, 100),)


@program
def median_quantile():
    def fn(x):
        return jnp.median(x, axis=1), jnp.quantile(x, jnp.array([0.1, 0.9]), axis=1)

    return fn, (normal(5, 30),)


@program
def nan_statistics():
    x = normal(6, 20)
    x[x > 1.2] = np.nan
    return lambda x: (jnp.nanmean(x, 1), jnp.nanstd(x, 1), jnp.nanargmax(x, 1)), (x,)


# Functions.


@program
def gamma_family():
    def fn(x):
        return jsp.special.gammaln(x), jsp.special.digamma(x), jsp.special.betaln(x, x + 1)

    return fn, (uniform(0.2, 8, 32),)


@program
def inverse_trigonometry():
    def fn(x):
        return jnp.arcsin(x), jnp.arccos(x), jnp.arctanh(x), jnp.arcsinh(x), jnp.cosh(x)

    return fn, (uniform(-0.95, 0.95, 32),)


@program
def base_two():
    return lambda x: (jnp.exp2(x), jnp.log2(x), jnp.frexp(x)), (uniform(0.1, 9, 32),)


@program
def activations():
    def fn(x):
        return jax.nn.gelu(x), jax.nn.silu(x), jax.nn.softplus(x), jax.nn.elu(x), jax.nn.mish(x)

    return fn, (3 * normal(64),)


# Linear algebra.


@program
def qr():
    return jnp.linalg.qr, (normal(8, 5),)


@program
def svd():
    return lambda a: jnp.linalg.svd(a, full_matrices=False), (normal(8, 5),)


@program
def eig():
    return jnp.linalg.eigvals, (normal(5, 5),)


@program
def lstsq():
    return lambda a, b: jnp.linalg.lstsq(a, b)[0], (normal(12, 4), normal(12, seed=1))


@program
def solve_slogdet():
    def fn(a, b):
        return jnp.linalg.solve(a, b), jnp.linalg.slogdet(a)

    return fn, (normal(8, 8), normal(8, 2, seed=1))


# Signals and images.


@program
def fft_filter():
    def fn(x):
        return jnp.fft.irfft(jnp.fft.rfft(x) * (jnp.fft.rfftfreq(x.shape[-1]) < 0.2))

    return fn, (normal(3, 64),)


@program
def conv_transpose():
    def fn(x, kernel):
        return lax.conv_transpose(x, kernel, (2, 2), "SAME")

    return fn, (normal(2, 6, 6, 4), normal(3, 3, 4, 5, seed=1))


@program
def resize():
    def fn(x):
        methods = ("nearest", "bilinear", "cubic", "lanczos3")
        return [jax.image.resize(x, (13, 5, 3), method) for method in methods]

    return fn, (uniform(0, 1, 8, 8, 3),)


# Scans and control flow.


@program
def cumulative():
    def fn(x):
        return jnp.cumsum(x, 1), jnp.cumprod(x, 1), lax.cummax(x, 1), lax.cumlogsumexp(x, 1)

    return fn, (normal(3, 40),)


@program
def rnn_grad():
    def loss(w, xs):
        def step(h, x):
            h = jnp.tanh(h @ w + x)
            return h, h

        return jnp.mean(lax.scan(step, jnp.zeros(8), xs)[1] ** 2)

    return jax.grad(loss), (0.3 * normal(8, 8), normal(20, 8, seed=1))


@program
def cond_switch():
    def fn(index, x):
        y = lax.switch(index, [jnp.sin, jnp.square, jnp.negative], x)
        return lax.cond(y.sum() > 0, jax.nn.softmax, jnp.cumsum, y)

    return fn, (np.int32(1), normal(10))


# Transformations.


@program
def per_example_grads():
    def loss(w, x, label):
        return -jax.nn.log_softmax(x @ w)[label]

    args = (normal(8, 5), normal(6, 8, seed=1), integers(0, 5, 6))
    return jax.vmap(jax.grad(loss), (None, 0, 0)), args


@program
def custom_vjp_quantizer():
    @jax.custom_vjp
    def quantize(x):
        return jnp.round(x * 7) / 7

    quantize.defvjp(lambda x: (quantize(x), x), lambda x, g: (g * (abs(x) < 1),))
    return jax.value_and_grad(lambda x: jnp.sum(quantize(x) ** 2)), (normal(32),)


@program
def donated_cache():
    def update(cache, row, position):
        return lax.dynamic_update_slice(cache, row, (position, 0))

    return jax.jit(update, donate_argnums=0), (normal(16, 8), normal(1, 8, seed=1), np.int32(5))


@program
def debug_print():
    def fn(x):
        loss = jnp.mean(x**2)
        jax.debug.print("loss {}", loss)
        return loss

    return fn, (normal(8),)


@program
def pallas_interpret():
    from jax.experimental import pallas as pl

    def kernel(x_ref, out_ref):
        out_ref[...] = jax.nn.softmax(x_ref[...])

    def fn(x):
        rows = pl.BlockSpec((4, 16), lambda i: (i, 0))
        out = jax.ShapeDtypeStruct(x.shape, x.dtype)
        return pl.pallas_call(
            kernel, out, grid=(3,), in_specs=[rows], out_specs=rows, interpret=True
        )(x)

    return fn, (normal(12, 16),)


# Attention, precision and narrow types.


@program
def attention_bf16_grad():
    def loss(q, k, v):
        return jnp.sum(jax.nn.dot_product_attention(q, k, v).astype(jnp.float32) ** 2)

    args = tuple(normal(1, 16, 2, 8, seed=i, dtype=jnp.bfloat16) for i in range(3))
    return jax.grad(loss, (0, 1, 2)), args


@program
def dot_algorithm_bf16():
    def fn(a, b):
        return jnp.dot(a, b, precision=lax.DotAlgorithmPreset.BF16_BF16_F32)

    return fn, (normal(8, 32), normal(32, 8, seed=1))


@program
def fp8_matmul():
    def fn(a, b):
        scale = jnp.max(abs(a)) / 448
        a8 = (a / scale).astype(jnp.float8_e4m3fn)
        return scale * jnp.dot(a8, b, preferred_element_type=jnp.float32)

    return fn, (normal(8, 32), normal(32, 8, seed=1, dtype=jnp.float8_e4m3fn))


@program
def int8_dynamic_quantization():
    def fn(x, w):
        scale = jnp.max(abs(x), 1, keepdims=True) / 127
        x8 = jnp.round(x / scale).astype(jnp.int8)
        return scale * jnp.dot(x8, w, preferred_element_type=jnp.int32)

    return fn, (normal(4, 32), integers(-127, 128, 32, 8, dtype=np.int8))


# Random numbers and sparsity.


@program
def random_basic():
    def fn(seed):
        a, b = jax.random.split(jax.random.key(seed))
        return jax.random.normal(a, (32,)), jax.random.bernoulli(b, 0.3, (32,))

    return fn, (np.uint32(7),)


@program
def sparse_bcoo():
    from jax.experimental import sparse

    dense = normal(10, 12)
    dense[abs(dense) < 1] = 0
    return lambda a, x: sparse.BCOO.fromdense(a, nse=48) @ x, (dense, normal(12, 3, seed=1))


# Four devices.


@program
def shard_map_ring():
    def body(x):
        neighbour = lax.ppermute(x, "i", [(i, (i + 1) % 4) for i in range(4)])
        return lax.all_to_all(neighbour * lax.axis_index("i"), "i", 1, 0, tiled=True)

    fn = jax.shard_map(body, mesh=four_devices(), in_specs=P("i"), out_specs=P("i"))
    return fn, (normal(8, 8),)


@program
def sharded_jit():
    rows, columns = (NamedSharding(four_devices(), spec) for spec in (P("i"), P(None, "i")))
    fn = jax.jit(
        lambda x, w: jax.nn.softmax(x @ w), in_shardings=(rows, columns), out_shardings=rows
    )
    return fn, (normal(8, 16), normal(16, 8, seed=1))
