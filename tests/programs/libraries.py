"""flax, optax, equinox and diffrax."""

import diffrax
import equinox as eqx
import flax.linen as nn
import jax
import jax.numpy as jnp
import lineax
import numpy as np
import optax
import optimistix
from flax.training.train_state import TrainState

from .catalog import integers, normal, positive_definite, program


def weights_of(model, *inputs):
    """Drawn with NumPy, since `init` would compile each initializer."""
    shapes, tree = jax.tree.flatten(jax.eval_shape(model.init, jax.random.key(0), *inputs))
    return tree.unflatten([0.4 * normal(*it.shape, seed=i) for i, it in enumerate(shapes)])


def descent(optimizer):
    """Two steps on a small regression."""

    def fn(weights, x, y):
        def step(carry, _):
            weights, state = carry
            gradient = jax.grad(lambda it: optax.huber_loss(x @ it["w"] + it["b"], y).mean())
            updates, state = optimizer.update(gradient(weights), state, weights)
            return (optax.apply_updates(weights, updates), state), None

        return jax.lax.scan(step, (weights, optimizer.init(weights)), length=2)[0][0]

    weights = {"w": normal(4, 3), "b": normal(3, seed=1)}
    return fn, (weights, normal(6, 4, seed=2), normal(6, 3, seed=3))


# flax.


@program
def linen_train_step():
    model = nn.Sequential([nn.Dense(8), nn.relu, nn.Dense(3)])

    def step(state, x, labels):
        def loss(params):
            logits = state.apply_fn(params, x)
            return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

        return state.apply_gradients(grads=jax.grad(loss)(state.params))

    x = normal(5, 4)
    state = TrainState.create(
        apply_fn=model.apply, params=weights_of(model, x), tx=optax.adam(0.01)
    )
    return step, (state.replace(step=np.int32(0)), x, integers(0, 3, 5))


@program
def linen_convnet_gradient():
    class Net(nn.Module):
        @nn.compact
        def __call__(self, x):
            x = nn.BatchNorm(use_running_average=False)(nn.Conv(4, (3, 3), use_bias=False)(x))
            return nn.Dense(2)(nn.max_pool(nn.relu(x), (2, 2), (2, 2)).mean((1, 2)))

    def loss(weights, x):
        y, statistics = Net().apply(weights, x, mutable="batch_stats")
        return jnp.mean(y**2), statistics

    x = normal(2, 6, 6, 2)
    return jax.grad(loss, has_aux=True), (weights_of(Net(), x), x)


@program
def linen_decoder_block():
    class Block(nn.Module):
        @nn.compact
        def __call__(self, tokens):
            embed = nn.Embed(11, 8)
            x = embed(tokens)
            x += nn.MultiHeadDotProductAttention(2)(
                nn.RMSNorm()(x), mask=nn.make_causal_mask(tokens)
            )
            return embed.attend(nn.LayerNorm()(nn.Dropout(0.2, deterministic=False)(x)))

    tokens = integers(0, 11, 2, 5)

    def fn(weights, tokens, key):
        return Block().apply(weights, tokens, rngs={"dropout": key})

    return fn, (weights_of(Block(), tokens), tokens, np.uint32([0, 1]))


@program
def linen_lstm():
    model, x = nn.RNN(nn.OptimizedLSTMCell(4), reverse=True), normal(2, 5, 3)

    def fn(weights, x, lengths):
        return model.apply(weights, x, seq_lengths=lengths)

    return fn, (weights_of(model, x), x, np.int32([5, 3]))


# optax.


@program
def optax_clipped_adamw():
    schedule = optax.warmup_cosine_decay_schedule(0.01, 0.1, 1, 10)
    return descent(optax.chain(optax.clip_by_global_norm(0.5), optax.adamw(schedule)))


@program
def optax_adafactor():
    return descent(optax.apply_if_finite(optax.adafactor(0.1, min_dim_size_to_factor=2), 3))


@program
def optax_muon():
    return descent(optax.contrib.muon(0.05))


@program
def optax_ctc_loss():
    def fn(logits, labels):
        return optax.ctc_loss(logits, jnp.zeros((2, 6)), labels, jnp.zeros((2, 3)))

    return fn, (normal(2, 6, 5), integers(1, 5, 2, 3))


# equinox, and what is built on it.


@program
def equinox_filtered_step():
    @eqx.filter_jit
    def step(model, x):
        loss, gradient = eqx.filter_value_and_grad(lambda it: jnp.mean(jax.vmap(it)(x) ** 2))(model)
        return loss, eqx.apply_updates(model, jax.tree.map(lambda g: -0.1 * g, gradient))

    return step, (eqx.nn.MLP(3, 2, 6, 1, key=jax.random.key(0)), normal(4, 3))


@program
def equinox_error_if():
    def fn(x):
        return jnp.sqrt(eqx.error_if(x, jnp.any(x > 100), "out of range") ** 2 + 1)

    return fn, (normal(6),)


@program
def diffrax_adaptive():
    def fn(start):
        term = diffrax.ODETerm(lambda t, y, _: jnp.array([y[0] * (1 - y[1]), y[1] * (y[0] - 1)]))
        control = diffrax.PIDController(rtol=1e-3, atol=1e-5)
        return diffrax.diffeqsolve(
            term, diffrax.Tsit5(), 0, 2, 0.1, start, stepsize_controller=control
        ).ys

    return fn, (np.float32([2, 1]),)


@program
def diffrax_gradient():
    def loss(w, start):
        term = diffrax.ODETerm(lambda t, y, w: jnp.tanh(w @ y))
        ys = diffrax.diffeqsolve(term, diffrax.Euler(), 0, 1, 0.25, start, w, max_steps=4).ys
        return jnp.sum(ys**2)

    return jax.grad(loss), (normal(3, 3), normal(3, seed=1))


@program
def lineax_solve():
    def fn(a, b):
        return lineax.linear_solve(lineax.MatrixLinearOperator(a), b).value

    return fn, (positive_definite(5), normal(5, seed=1))


@program
def optimistix_root():
    def fn(start, target):
        solver = optimistix.Newton(rtol=1e-4, atol=1e-4)
        return optimistix.root_find(lambda y, c: y + jnp.tanh(y) - c, solver, start, target).value

    return fn, (np.zeros(3, np.float32), normal(3))
