"""Programs that call back into Python, or could."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import checkify, io_callback

from .catalog import integers, normal, program, uniform


@program
def ordered_logging():
    def fn(x):
        def step(total, row):
            jax.debug.callback(lambda _: None, total, ordered=True)
            return total + jnp.tanh(row).sum(), total

        return lax.scan(step, 0.0, x)

    return fn, (normal(3, 4),)


@program
def pure_callback():
    @jax.custom_jvp
    def sinh(x):
        return jax.pure_callback(np.sinh, x, x)

    sinh.defjvps(lambda dx, y, x: dx * jnp.hypot(y, 1))
    return jax.value_and_grad(lambda x: jnp.sum(sinh(jnp.tanh(x) / 3) ** 2)), (normal(8),)


@program
def host_lookup():
    table = normal(10, 4, seed=1)

    def fn(ids):
        rows = jax.ShapeDtypeStruct((len(ids), 4), np.float32)
        return jax.nn.softmax(io_callback(lambda i: table[i], rows, ids % 10, ordered=True))

    return fn, (integers(0, 100, 5),)


@program
def checked_indexing():
    def fn(x, i):
        checkify.check(jnp.all(x > 0), "{} is not positive", x)
        return jnp.log(x)[i] / x[0]

    return checkify.checkify(fn, checkify.all_checks), (uniform(0.5, 2, 6), np.int32(4))
