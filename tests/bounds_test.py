"""Each bound lets a legal result pass and catches a wrong neighbour, and what none covers never
passes."""

import ml_dtypes
import numpy as np
import pytest

BF16, F8, F32 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, np.float32
NAMES = {"float32": "f32", "bfloat16": "bf16", "float8_e4m3fn": "f8e4m3fn"}
NAMES |= {"complex64": "c64", "int32": "s32"}
RANDOM = np.random.default_rng(0)


def shape(x):
    return f"{NAMES[x.dtype.name]}[{','.join(map(str, x.shape))}]"


@pytest.fixture
def judge(hlocheck, module, tmp_path):
    """Requires an exit status for `results`. The arguments are named p0, p1 and so on."""

    def run(status, entry, arguments, *results, callees=""):
        lines = [f"p{i} = {shape(x)} parameter({i})" for i, x in enumerate(arguments)]
        path = module("\n".join([*lines, entry]), callees)
        np.savez(tmp_path / "in.npz", *arguments)
        np.savez(tmp_path / "got.npz", *results)
        flags = ["--inputs", "in.npz", "--actual", "got.npz", "--no-reduce", "--json"]
        return hlocheck("check", path, *flags, status=status)

    return run


def combiner(element, body):
    return f"f {{ a = {element}[] parameter(0) b = {element}[] parameter(1) {body} }}"


def reduce(element, initial):
    return f"z = {element}[] constant({initial}) r = reduce(p0, z), dimensions={{1}}, to_apply=f"


def in_order(function, x):
    total = x[:, 0]
    for column in x.T[1:]:
        total = function(total, column)
    return total


NARROW_SUM = {"callees": combiner("bf16", "c = add(a, b)")}


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sum_of_one_sign_may_stall_but_not_vanish(judge, sign):
    x = (sign * RANDOM.uniform(0.5, 1.5, (4, 1024))).astype(BF16)
    stalled = in_order(np.add, x)
    assert np.all(np.abs(stalled.astype(F32)) < 600)
    judge(0, reduce("bf16", 0), [x], stalled, **NARROW_SUM)
    judge(1, reduce("bf16", 0), [x], np.full(4, sign * 100, BF16), **NARROW_SUM)


def test_the_worst_case_of_a_sum_is_no_freedom(judge):
    x = RANDOM.normal(size=(40, 1024)).astype(BF16)
    sums = in_order(np.add, x)
    judge(0, reduce("bf16", 0), [x], sums, **NARROW_SUM)
    sums[7] = 1000
    judge(3, reduce("bf16", 0), [x], sums, **NARROW_SUM)


HYPOT = "aa = multiply(a, a) bb = multiply(b, b) s = add(aa, bb) c = sqrt(s)"
# The same through an array, which makes it no straight line of scalars.
HYPOT_BY_DOT = """x = f32[1] reshape(a) y = f32[1] reshape(b) v = concatenate(x, y), dimensions={0}
    s = f32[] dot(v, v), lhs_contracting_dims={0}, rhs_contracting_dims={0} c = sqrt(s)"""
LOG_ADD_EXP = """m = maximum(a, b) d = subtract(a, b) e = abs(d) n = negate(e) x = exponential(n)
    l = log-plus-one(x) c = add(m, l)"""
UNION = "s = add(a, b) p = multiply(a, b) c = subtract(s, p)"


@pytest.mark.parametrize(
    "body, initial, function",
    [
        (HYPOT, 0, np.hypot),
        (HYPOT_BY_DOT, 0, np.hypot),
        (LOG_ADD_EXP, "-inf", np.logaddexp),
        (UNION, 0, lambda a, b: a + b - a * b),
    ],
)
def test_a_combiner_that_is_associative_up_to_rounding(judge, body, initial, function):
    x = RANDOM.uniform(0, 0.03, (6, 100)).astype(F32)
    result = in_order(function, RANDOM.permuted(x, axis=1))
    callees = combiner("f32", body)
    assert judge(0, reduce("f32", initial), [x], result, callees=callees)["unchecked"] == 0
    result[2] *= F32(1.01)
    judge(1, reduce("f32", initial), [x], result, callees=callees)


def test_a_combiner_whose_order_matters_is_open(judge):
    x = RANDOM.normal(size=(6, 9)).astype(F32)
    callees = combiner("f32", "c = subtract(a, b)")
    judge(0, reduce("f32", 0), [x], in_order(np.subtract, x), callees=callees)


def test_a_complex_product_and_its_logarithm(judge):
    x = (RANDOM.normal(size=(6, 9)) + 1j * RANDOM.normal(size=(6, 9))).astype(np.complex64)
    entry = reduce("c64", "(1, 0)") + " l = log(r)"
    result = np.log(in_order(np.multiply, x[:, ::-1]))
    callees = combiner("c64", "c = multiply(a, b)")
    assert judge(0, entry, [x], result, callees=callees)["unchecked"] == 0
    judge(1, entry, [x], result + F32(0.001), callees=callees)


def test_a_map_that_is_no_straight_line(judge):
    x, y = RANDOM.normal(size=(2, 16)).astype(F32)
    entry, callees = "r = map(p0, p1), dimensions={0}, to_apply=f", combiner("f32", HYPOT_BY_DOT)
    judge(0, entry, [x, y], np.sqrt(x * x + y * y), callees=callees)
    judge(1, entry, [x, y], np.hypot(x, y) * F32(1.001), callees=callees)


def test_batch_norm_may_take_its_variance_from_the_squares(judge):
    x = (RANDOM.normal(size=(16, 3)) + 10).astype(F32)
    scale, offset = RANDOM.normal(size=(2, 3)).astype(F32)
    mean = x.mean(0)
    variance = (x * x).mean(0) - mean * mean
    entry = "r = batch-norm-training(p0, p1, p2), epsilon=0.5, feature_index=1"

    def results(variance):
        return (x - mean) / np.sqrt(variance + F32(0.5)) * scale + offset, mean, variance

    assert judge(0, entry, [x, scale, offset], *results(variance))["unchecked"] == 0
    judge(1, entry, [x, scale, offset], *results(variance * F32(16 / 15)))


def test_the_gradient_of_batch_norm(judge):
    x, g = RANDOM.normal(size=(2, 16, 3)).astype(F32)
    scale, mean, variance = RANDOM.uniform(0.5, 1, (3, 3)).astype(F32)
    inverse = 1 / np.sqrt(variance + F32(0.5))
    normal = (x - mean) * inverse
    of_x = scale * inverse * (g - g.mean(0) - normal * (g * normal).mean(0))
    entry = "r = batch-norm-grad(p0, p1, p2, p3, p4), epsilon=0.5, feature_index=1"
    arguments, sums = [x, scale, mean, variance, g], [(g * normal).sum(0), g.sum(0)]
    judge(0, entry, arguments, of_x, *sums)
    judge(1, entry, arguments, of_x * F32(1.001), *sums)


def test_slack_is_for_regrouping_and_vouches_for_nothing_where_it_is_wide(judge):
    x = RANDOM.uniform(1, 8, 64).astype(F8)
    two, more = np.full(64, 2, F8), (x.astype(F32) * 2.5).astype(F8)
    judge(1, "r = multiply(p0, p1)", [x, two], more)
    judge(3, "m = multiply(p0, p1) r = add(m, p2)", [x, two, np.zeros(64, F8)], more)


def test_only_the_open_elements_may_be_anything(judge):
    x, y = np.arange(100, dtype=np.int32), np.ones(100, np.int32)
    y[3] = 0
    result = np.where(y == 0, 12345, x).astype(np.int32)
    judge(0, "q = divide(p0, p1) r = reverse(q), dimensions={0}", [x, y], result[::-1])
    # An even number is legal here, which no bound of ours can tell from an odd one.
    doubled = np.where(y == 0, 12345, 2 * x).astype(np.int32)
    judge(3, "q = divide(p0, p1) r = add(q, q)", [x, y], doubled)


def test_a_uniform_number_stays_in_its_range(judge):
    entry, ends = "r = f32[8] rng(p0, p1), distribution=rng_uniform", [F32(1), F32(2)]
    judge(1, entry, ends, np.full(8, 2.5, F32))
