"""Does one thing to a model of a real size. bench/large.py measures it.

Weights are random, unless `--weights` names the safetensors file of distilgpt2.
"""

import argparse
import dataclasses
import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

import hlocheck

Array: TypeAlias = jax.Array
Weights = dict[str, Any]
Program = tuple[Callable[..., Any], tuple[Any, ...]]
FAULTY_LAYER = 1


@dataclasses.dataclass(frozen=True)
class Config:
    """The defaults are distilgpt2's."""

    layers: int = 6
    width: int = 768
    heads: int = 12
    vocabulary: int = 50257
    tokens: int = 128


def random_weights(config: Config) -> Weights:
    rng = np.random.default_rng(0)
    d = config.width

    def draw(*shape: int) -> np.ndarray:
        return 0.02 * rng.standard_normal(shape, np.float32)

    weights = {"wte.weight": draw(config.vocabulary, d), "wpe.weight": draw(config.tokens, d)}
    norms = ["ln_f"]
    dense = {
        "attn.c_attn": (d, 3 * d),
        "attn.c_proj": (d, d),
        "mlp.c_fc": (d, 4 * d),
        "mlp.c_proj": (4 * d, d),
    }
    for i in range(config.layers):
        norms += [f"h.{i}.ln_1", f"h.{i}.ln_2"]
        for name, shape in dense.items():
            weights |= {f"h.{i}.{name}.weight": draw(*shape), f"h.{i}.{name}.bias": draw(shape[1])}
    for name in norms:
        weights |= {f"{name}.weight": 1 + draw(d), f"{name}.bias": draw(d)}
    return weights


def pretrained_weights(path: str) -> Weights:
    from safetensors.numpy import load_file

    weights = {name.removeprefix("transformer."): w for name, w in load_file(path).items()}
    return {name: w for name, w in weights.items() if not name.endswith(".attn.bias")}


def transformer(config: Config, fault: str | None, weights: Weights, tokens: Array) -> Array:
    """The logits of GPT-2, with `fault` planted in one layer."""

    def norm(x: Array, name: str) -> Array:
        wide = x.astype(jnp.float32)
        centred = wide - wide.mean(-1, keepdims=True)
        unit = centred * jax.lax.rsqrt(jnp.mean(centred**2, -1, keepdims=True) + 1e-5)
        return unit.astype(x.dtype) * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def dense(x: Array, name: str) -> Array:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def attention(x: Array, name: str, fault: str | None) -> Array:
        q, k, v = dense(x, f"{name}.c_attn").reshape(len(x), 3, config.heads, -1).swapaxes(0, 1)
        scale = np.full((config.heads, 1, 1), q.shape[-1] ** -0.5, np.float32)
        if fault == "scale":
            scale[3] = config.width**-0.5
        scores = jnp.einsum("qhd,khd->hqk", q, k).astype(jnp.float32) * scale
        position = jnp.arange(len(x))
        is_seen = position[None, :] <= position[:, None] + int(fault == "mask")
        shares = jax.nn.softmax(jnp.where(is_seen, scores, -1e9)).astype(x.dtype)
        return dense(jnp.einsum("hqk,khd->qhd", shares, v).reshape(x.shape), f"{name}.c_proj")

    x = weights["wte.weight"][tokens] + weights["wpe.weight"][: len(tokens)]
    for i in range(config.layers):
        x += attention(norm(x, f"h.{i}.ln_1"), f"h.{i}.attn", fault if i == FAULTY_LAYER else None)
        x += dense(
            jax.nn.gelu(dense(norm(x, f"h.{i}.ln_2"), f"h.{i}.mlp.c_fc")), f"h.{i}.mlp.c_proj"
        )
    return norm(x, "ln_f") @ weights["wte.weight"].T


def gpt2(options: argparse.Namespace, fault: str | None) -> Program:
    config = Config()
    weights = pretrained_weights(options.weights) if options.weights else random_weights(config)
    weights = {name: w.astype(jnp.dtype(options.dtype), copy=False) for name, w in weights.items()}
    tokens = np.random.default_rng(1).integers(
        0, min(config.vocabulary, 5000), config.tokens, np.int32
    )
    return functools.partial(transformer, config, fault), (weights, tokens)


def train(options: argparse.Namespace, fault: str | None) -> Program:
    """One step of AdamW on 10.2 million parameters."""
    import optax

    config = Config(layers=4, width=384, heads=6, vocabulary=8000)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3))

    def loss(weights: Weights, tokens: Array) -> Array:
        logits = transformer(config, fault, weights, tokens[:-1])
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[1:]).mean()

    def step(weights: Weights, state: Any, tokens: Array) -> Any:
        value, grads = jax.value_and_grad(loss)(weights, tokens)
        updates, state = optimizer.update(grads, state, weights)
        return optax.apply_updates(weights, updates), state, value

    weights = random_weights(config)
    state = jax.tree.map(
        lambda s: np.zeros(s.shape, s.dtype), jax.eval_shape(optimizer.init, weights)
    )
    tokens = np.random.default_rng(1).integers(0, config.vocabulary, config.tokens + 1, np.int32)
    return step, (weights, state, tokens)


def resnet(options: argparse.Namespace, fault: str | None) -> Program:
    """ResNet-18 on one image of 224 by 224."""
    import flax.linen as nn

    class ResNet(nn.Module):  # type: ignore[misc]
        @nn.compact  # type: ignore[untyped-decorator]
        def __call__(self, x: Array) -> Array:
            def conv(x: Array, width: int, size: int, stride: int) -> Array:
                y = nn.Conv(width, (size, size), stride, use_bias=False)(x)
                return nn.BatchNorm(use_running_average=True)(y)

            x = nn.max_pool(nn.relu(conv(x, 64, 7, 2)), (3, 3), (2, 2), "SAME")
            for width in (64, 64, 128, 128, 256, 256, 512, 512):
                stride = width // x.shape[-1]
                y = conv(nn.relu(conv(x, width, 3, stride)), width, 3, 1)
                x = nn.relu(y + (x if stride == 1 else conv(x, width, 1, stride)))
            return nn.Dense(1000)(x.mean((1, 2)))

    rng = np.random.default_rng(0)

    def draw(path: Any, leaf: jax.ShapeDtypeStruct) -> Any:
        noise = rng.standard_normal(leaf.shape, np.float32)
        if path[-1].key == "kernel":
            return noise * float(np.prod(leaf.shape[:-1])) ** -0.5
        return 0.1 * noise + (path[-1].key in ("scale", "var"))

    image = rng.standard_normal((1, 224, 224, 3), np.float32)
    shapes = jax.eval_shape(lambda: ResNet().init(jax.random.key(0), image))
    return lambda variables, x: ResNet().apply(variables, x), (
        jax.tree.map_with_path(draw, shapes),
        image,
    )


MODELS = {"gpt2": gpt2, "resnet": resnet, "train": train}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("action", choices=["xla", "check", "actual", "after"])
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--weights")
    parser.add_argument("--fault", choices=["mask", "scale"])
    options = parser.parse_args()

    fn, args = MODELS[options.model](options, None)
    if options.action == "xla":
        jax.block_until_ready(jax.jit(fn)(*args))
        return
    with tempfile.TemporaryDirectory() as folder:
        flags = []
        if options.action != "check":
            other = jax.jit(MODELS[options.model](options, options.fault)[0])
            path = Path(folder, {"actual": "actual.npz", "after": "after.hlo"}[options.action])
            if options.action == "actual":
                np.savez(path, *jax.tree.leaves(other(*args)))
            else:
                path.write_text(other.lower(*args).as_text("hlo", debug_info=True))
            flags = [f"--{options.action}", str(path)]
        print(hlocheck.check(fn, *args, out=folder, flags=flags).text)


if __name__ == "__main__":
    main()
