"""Counts the squares that overflow int8. jaxlib 0.10.2 takes it that there can be none."""

import jax
import jax.numpy as jnp


def overflows(x: jax.Array) -> jax.Array:
    square = x * x
    is_wrapped = square < 0
    return jnp.sum(is_wrapped)


if __name__ == "__main__":
    print(jax.jit(overflows)(jnp.arange(16, dtype=jnp.int8)), "squares overflow; 4 should")
