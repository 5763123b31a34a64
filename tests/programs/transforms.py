"""JAX's transformations, random numbers, references and devices."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

from .catalog import four_devices, integers, normal, program, uniform


@program
def rosenbrock_hessian():
    def fn(x):
        return jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    return jax.hessian(fn), (normal(5),)


@program
def checkpointed_layers():
    def loss(weights, x):
        layer = jax.checkpoint(lambda x, w: (x + jax.nn.gelu(x @ w), None))
        return jnp.mean(lax.scan(layer, x, weights)[0] ** 2)

    return jax.grad(loss), (0.3 * normal(3, 6, 6), normal(4, 6, seed=1))


@program
def state_space_scan():
    def fn(decay, x):
        return lax.associative_scan(lambda a, b: (a[0] * b[0], b[0] * a[1] + b[1]), (decay, x))[1]

    return fn, (uniform(0.5, 1, 11, 4), normal(11, 4, seed=1))


@program
def batched_newton():
    def cube_root(a):
        def step(x):
            return x - (x**3 - a) / (3 * x**2)

        return lax.while_loop(lambda x: abs(x**3 - a) > 1e-3, step, a)

    return jax.vmap(cube_root), (uniform(0.5, 9, 8),)


@program
def nucleus_sampling():
    def fn(seed, logits):
        ranked = -jnp.sort(-logits)
        kept = jnp.sum(jnp.cumsum(jax.nn.softmax(ranked), -1) < 0.9, -1, keepdims=True)
        floor = jnp.take_along_axis(ranked, kept, -1)
        return jax.random.categorical(
            jax.random.key(seed), jnp.where(logits < floor, -jnp.inf, logits)
        )

    return fn, (np.uint32(3), 2 * normal(4, 20))


@program
def rejection_samplers():
    def fn(key, rate):
        a, b = jax.random.split(key)
        return jax.random.gamma(a, rate), jax.random.truncated_normal(b, -1, 2, (6,))

    return fn, (np.uint32([0, 5]), uniform(0.5, 6, 6))


@program
def shuffled_batches():
    def fn(seed, x):
        a, b = jax.random.split(jax.random.key(seed, impl="rbg"))
        return jax.random.permutation(a, x), jax.random.randint(b, (5,), -3, 100)

    return fn, (np.uint32(1), normal(10, 2))


@program
def mixture_of_experts():
    def fn(x, experts, choice):
        order = jnp.argsort(choice)
        return lax.ragged_dot(x[order], experts, jnp.bincount(choice, length=3))

    return fn, (normal(10, 4), normal(3, 4, 5, seed=1), integers(0, 3, 10))


@program
def approximate_neighbours():
    return lambda q, keys: lax.approx_max_k(q @ keys.T, 3), (normal(2, 6), normal(30, 6, seed=1))


@program
def int4_weights():
    def fn(x, w, scale):
        return x.astype(jnp.float16) @ (w.astype(jnp.int4).astype(jnp.float16) * scale)

    return fn, (normal(3, 8), integers(-8, 8, 8, 4), normal(4, seed=1, dtype=np.float16))


@program
def mutable_reference():
    def fn(x):
        counts = jax.new_ref(jnp.zeros(4))
        lax.fori_loop(0, len(x), lambda i, _: jax.ref.addupdate(counts, i % 4, x[i]), None)
        return counts[...]

    return fn, (normal(10),)


@program
def exported_with_symbolic_batch():
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 4"), np.float32)
    exported = jax.export.export(jax.jit(lambda x: x.reshape(-1) / x.shape[0]))(shape)
    return exported.call, (normal(3, 4),)


@program
def pmap_mean_gradient():
    def step(w, x):
        return w - 0.1 * lax.pmean(jax.grad(lambda w: jnp.sum(jnp.tanh(x @ w)))(w), "i")

    return jax.pmap(step, "i", in_axes=(None, 0)), (normal(3), normal(4, 5, 3, seed=1))


@program
def tensor_parallel_matmul():
    def body(x, w):
        return lax.psum_scatter(x @ w, "i", scatter_dimension=1, tiled=True)

    specs = {"in_specs": (P(None, "i"), P("i")), "out_specs": P(None, "i")}
    return jax.shard_map(body, mesh=four_devices(), **specs), (normal(3, 8), normal(8, 8, seed=1))
