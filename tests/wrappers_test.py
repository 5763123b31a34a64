"""The Python API on functions that are wrapped, exported, or models of a library."""

import functools

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hlocheck
from hlocheck._subject import program_of

jax.config.update("jax_num_cpu_devices", 2)
X = np.float32([1, -2, 3])


@pytest.fixture
def nnx():
    return pytest.importorskip("flax.nnx", exc_type=(ImportError, AttributeError))


def assert_same(ours, theirs):
    assert jax.tree.structure(ours) == jax.tree.structure(theirs)
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        if eqx.is_array(b):
            np.testing.assert_allclose(a, b, rtol=1e-5, strict=True)
        else:
            assert a == b


def signature_of(*call):
    program = program_of(call[0], call[1:], {})
    text = jax._src.lib.xla_client.XlaComputation(program.contents).as_hlo_text()
    return text.partition("\n")[0]


def test_a_filtered_jit_keeps_what_is_no_array_static():
    @eqx.filter_jit
    def f(x, times, how, *, name):
        return {name: how(jnp.tile(x, times)), "times": times, "how": how}

    args, kwargs = (X, 2, jnp.abs), {"name": "y"}
    assert_same(hlocheck.evaluate(f, *args, kwargs=kwargs), f(*args, **kwargs))
    assert hlocheck.check(f, *args, kwargs=kwargs).verdict == "exact"


def test_a_wrapper_keeps_its_donations():
    assert "alias" in signature_of(eqx.filter_jit(jnp.negative, donate="all"), X)
    assert "alias" not in signature_of(eqx.filter_jit(jnp.negative), X)


def test_a_model_is_a_function_or_an_argument():
    model = eqx.nn.MLP(3, 2, 4, 1, key=jax.random.key(0))
    for function in (model, model.__call__, eqx.filter_jit(model), eqx.Partial(model)):
        assert_same(hlocheck.evaluate(function, X), model(X))
    assert_same(hlocheck.evaluate(lambda it, x: (it(x), it), model, X), (model(X), model))
    assert "f32[4,3]" in signature_of(model, X)
    assert hlocheck.check(model, jax.ShapeDtypeStruct((3,), "float32"), backend="cpu")


def test_what_a_wrapper_lowered_takes_drawn_inputs():
    lowered = eqx.filter_jit(jnp.tanh).lower(X)
    assert hlocheck.check(lowered, backend="cpu")
    with pytest.raises(TypeError, match="only the wrapper"):
        hlocheck.check(lowered, X)


def test_an_update_in_place_is_checked_and_leaves_the_model_alone(nnx):
    class Tied(nnx.Module):
        def __init__(self):
            self.first = self.second = nnx.Param(jnp.ones(3))

    @nnx.jit
    def step(model, x):
        model.first[...] += jnp.tile(x, 2)[:3]
        return model.second[...].sum()

    model = Tied()
    assert hlocheck.evaluate(step, model, X) == 5
    assert "->(f32[], f32[3]{0})" in signature_of(step, model, X)
    assert hlocheck.check(step, model, X)
    assert model.first[...].tolist() == [1, 1, 1]


def test_partial_functions():
    tile = jax.jit(lambda times, x, y: jnp.tile(x * y, times), static_argnums=0)
    expected = np.tile(X * X, 2)
    assert_same(hlocheck.evaluate(functools.partial(tile, 2, y=X), X), expected)
    assert_same(hlocheck.evaluate(functools.partial(jnp.tile, reps=2), X * X), expected)
    assert_same(hlocheck.evaluate(jax.tree_util.Partial(jnp.multiply, X), X), X * X)


def test_pmap_with_a_static_argument():
    f = jax.pmap(lambda x, n: jax.lax.psum(x, "i")[:n], "i", static_broadcasted_argnums=1)
    rows = np.stack([X, 2 * X])
    assert_same(hlocheck.evaluate(f, rows, 2), f(rows, 2))


def exported(shape, **options):
    function = jax.jit(lambda x, *, y: {"mean": x.sum(0) / x.shape[0] + y})
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), np.float32)
    return jax.export.export(function, **options)(x, y=X)


@pytest.mark.parametrize("platforms", [["cpu"], ["tpu"], ["cuda", "cpu"]])
@pytest.mark.parametrize("shape", ["2, 3", "n, 3"])
def test_an_exported_function(shape, platforms):
    f = jax.export.deserialize(exported(shape, platforms=platforms).serialize())
    assert_same(hlocheck.evaluate(f, np.stack([X, 3 * X]), kwargs={"y": X}), {"mean": 3 * X})


def test_an_exported_function_draws_inputs_if_it_knows_their_sizes():
    assert hlocheck.check(exported("2, 3"))
    with pytest.raises(TypeError, match="symbolic sizes"):
        hlocheck.check(exported("n, 3"))


def test_an_exported_function_that_is_sharded():
    rows = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "i"), jax.P("i"))
    x = np.arange(4, dtype=np.float32)
    f = jax.export.export(jax.jit(jnp.cumsum, in_shardings=rows))(x)
    assert hlocheck.evaluate(f, x).tolist() == [0, 1, 3, 6]


def test_the_arrays_decide_the_symbolic_sizes_of_a_file(tmp_path):
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 2"), np.int32)
    exported = jax.export.export(jax.jit(lambda x: x.sum(0)))(spec)
    (tmp_path / "f.bin").write_bytes(exported.serialize())
    assert hlocheck.evaluate(tmp_path / "f.bin", np.ones((5, 2), np.int32)).tolist() == [5, 5]
