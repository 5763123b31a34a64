"""Doubles an array five times. XLA takes an unsigned loop that counts down to run once."""

import jax
import jax.numpy as jnp
import numpy as np

State = tuple[jax.Array, jax.Array]


def step(state: State) -> State:
    return state[0] - 1, state[1] * 2


def doubled(x: jax.Array) -> jax.Array:
    _, result = jax.lax.while_loop(lambda state: state[0] > 0, step, (jnp.uint32(5), x))
    return result


if __name__ == "__main__":
    print("got", jax.jit(doubled)(np.ones(4096, np.int32))[0], "and wanted 32")
