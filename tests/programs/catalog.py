"""The list of programs, and seeded inputs for them.

A program is a function that gives `(fn, args)`. `fn` may be jitted, or wrapped by a library.
Those that use `four_devices` need `jax_num_cpu_devices` set before JAX first runs anything.
"""

import jax
import numpy as np
from jax.sharding import Mesh

PROGRAMS = {}


def program(builder):
    PROGRAMS[builder.__name__] = builder
    return builder


def normal(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def uniform(low, high, *shape, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(np.float32)


def integers(low, high, *shape, seed=0, dtype=np.int32):
    return np.random.default_rng(seed).integers(low, high, shape).astype(dtype)


def positive_definite(size, seed=0):
    root = normal(size, size, seed=seed)
    return root @ root.T + size * np.eye(size, dtype=np.float32)


def four_devices():
    return Mesh(np.array(jax.devices()[:4]), ("i",))
