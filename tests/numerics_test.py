"""The freedoms of each policy, and those that a module asks for.

Results of other hardware are simulated. Each freedom has a result that needs it and passes, and a
wrong neighbour that fails.
"""

import json

import ml_dtypes
import numpy as np
import pytest

BF16, F8 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn
NAMES = {"float32": "f32", "float64": "f64", "float16": "f16", "bfloat16": "bf16"}
NAMES |= {"float8_e4m3fn": "f8e4m3fn", "float8_e8m0fnu": "f8e8m0fnu", "complex64": "c64"}
NAMES |= {"int8": "s8", "int32": "s32", "uint32": "u32", "uint64": "u64"}
STATUS = {"miscompile": 1, "inconclusive": 3, "unsupported": 4}
POLICIES = ["ieee", "cpu", "gpu", "hlo", "xla-cpu", "xla-gpu", "xla-tpu"]


def shape(x):
    return f"{NAMES[x.dtype.name]}[{','.join(map(str, x.shape))}]"


@pytest.fixture
def judge(hlocheck, module, tmp_path):
    """Requires a verdict on `result`. The arguments are named a, b and so on; $ is its shape."""

    def run(verdict, entry, arguments, result, policy="xla-cpu"):
        results = result if isinstance(result, tuple) else (result,)
        lines = [f"{'abcd'[i]} = {shape(x)} parameter({i})" for i, x in enumerate(arguments)]
        path = module("\n".join([*lines, entry.replace("$", shape(results[0]))]))
        np.savez(tmp_path / "in.npz", *arguments)
        np.savez(tmp_path / "got.npz", *results)
        if isinstance(policy, dict):
            (tmp_path / "policy.json").write_text(json.dumps(policy))
            policy = "policy.json"
        flags = ["--inputs", "in.npz", "--actual", "got.npz", "--policy", policy, "--no-reduce"]
        report = hlocheck("check", path, *flags, "--json", status=STATUS.get(verdict, 0))
        assert report["verdict"] == verdict, report["text"]
        return report

    return run


def off_by(ulps, exact, dtype=np.float32):
    """The real values, moved up and down in turn by so many ulps."""
    ulp = 2.0 ** (np.floor(np.log2(np.abs(exact))) - ml_dtypes.finfo(dtype).nmant)
    return (exact + ulps * ulp * np.resize([1, -1], exact.shape)).astype(dtype)


X = np.linspace(0.3, 3, 64, dtype=np.float32)
FUNCTIONS = {
    "exponential": np.exp,
    "exponential-minus-one": np.expm1,
    "exp2": np.exp2,
    "log": np.log,
    "log2": np.log2,
    "log-plus-one": np.log1p,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "sine": np.sin,
    "sinh": np.sinh,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
}


def function(judge, verdict, name, ulps, policy, accuracy="", dtype=np.float32):
    x = X.astype(dtype)
    result = off_by(ulps, FUNCTIONS[name](x.astype(np.float64)), dtype)
    entry = f"r = $ {name}(a)" + (accuracy and f", result_accuracy={accuracy}")
    return judge(verdict, entry, [x], result, policy)


@pytest.mark.parametrize(
    "policy, name, ulps",
    [
        ("xla-tpu", "exponential", 116),
        ("xla-tpu", "logistic", 243),
        ("xla-tpu", "tanh", 1365),
        ("xla-tpu", "log", 4030),
        ("xla-tpu", "exp2", 141),
        ("xla-tpu", "log2", 5159),
        ("xla-tpu", "sine", 8),
        ("xla-tpu-v5p", "log", 62),
        ("xla-tpu-v6e", "log", 8),
        ("xla-tpu-7x", "exponential", 65),
        ("xla-cpu", "sinh", 25),
        ("xla-cpu", "exponential", 8),
        ("xla-gpu", "sinh", 8),
    ],
)
def test_each_function_has_its_own_error(judge, policy, name, ulps):
    assert "approximate functions" in function(judge, "rounding", name, ulps, policy)["text"]
    function(judge, "miscompile", name, 2 * ulps + 4, policy)


@pytest.mark.parametrize(
    "policy, name, dtype, right, wrong",
    [
        ("xla-gpu", "exponential", BF16, 0.5, 9),
        ("xla-tpu", "sine", BF16, 0.5, 2),
        ("xla-cpu", "sinh", np.float64, 490, 1000),
    ],
)
def test_each_type_has_its_own_error(judge, policy, name, dtype, right, wrong):
    function(judge, "rounding", name, right, policy, dtype=dtype)
    function(judge, "miscompile", name, right, "hlo", dtype=dtype)
    function(judge, "miscompile", name, wrong, policy, dtype=dtype)


def test_a_tpu_divides_by_a_coarse_reciprocal(judge):
    a = X[::-1].copy()

    def quotient(ulps):
        return "r = $ divide(a, b)", [a, X], a * off_by(ulps, 1 / X.astype(np.float64))

    assert "approximate division" in judge("rounding", *quotient(197), "xla-tpu")["text"]
    judge("miscompile", *quotient(197), "xla-gpu")
    judge("miscompile", *quotient(420), "xla-tpu")


def test_a_power_on_a_tpu_has_the_errors_of_log_and_exp(judge):
    y = np.full_like(X, 7.5)

    def power(ulps):
        logs = off_by(ulps, np.log(X.astype(np.float64)))
        return "r = $ power(a, b)", [X, y], off_by(100, np.exp(y * logs.astype(np.float64)))

    judge("rounding", *power(4000), "xla-tpu")
    judge("miscompile", *power(9000), "xla-tpu")
    judge("miscompile", *power(4000), "xla-tpu-v6e")


def test_a_complex_function_on_a_tpu_is_built_from_real_ones(judge):
    z = (X + 1j * X[::-1]).astype(np.complex64)
    entry = "r = $ exponential(a)"
    judge("rounding", entry, [z], np.exp(z) * np.float32(1 + 2**-17), "xla-tpu")
    judge("miscompile", entry, [z], np.exp(z) * np.float32(1 + 2**-17), "xla-gpu")
    judge("miscompile", entry, [z], np.exp(z) * np.float32(1.01), "xla-tpu")


def test_a_policy_file_gives_a_table(judge, hlocheck):
    policy = {"base": "xla-cpu", "function_ulps": {"log": 100, "tanh": {"f32": 1, "f64": 50}}}
    function(judge, "rounding", "log", 99, policy)
    function(judge, "rounding", "tanh", 45, policy, dtype=np.float64)
    function(judge, "miscompile", "sine", 99, policy)
    case = function(judge, "miscompile", "tanh", 4, policy)["case"]
    # The case holds the table, without which it would pass.
    hlocheck("replay", case, status=1)
    function(judge, "rounding", "tanh", 4, "xla-cpu")


def test_one_figure_for_all_functions_outranks_the_table_of_the_base(judge):
    policy = {"base": "xla-tpu", "function_error": 64}
    function(judge, "rounding", "log", 30, policy)
    function(judge, "miscompile", "log", 100, policy)


@pytest.mark.parametrize(
    "table, words",
    [
        ({"exponentail": 3}, '"exponential"'),
        ({"add": 3}, '"add"'),
        ({"log": {"s32": 3}}, "function_ulps.log.s32"),
        ({"log": -1}, "not negative"),
        ([1], "must be a table"),
    ],
)
def test_a_wrong_table_is_refused(hlocheck, module, tmp_path, table, words):
    (tmp_path / "policy.json").write_text(json.dumps({"function_ulps": table}))
    path = module("x = f32[] parameter(0)")
    assert words in hlocheck("check", path, "--policy", "policy.json", status=2).stderr


def tolerance(atol=0, rtol=0, ulps=0):
    return f"{{tolerance={{atol={atol},rtol={rtol},ulps={ulps}}}}}"


@pytest.mark.parametrize("policy", ["ieee", "xla-cpu", "xla-tpu"])
@pytest.mark.parametrize(
    "name, accuracy, right, wrong",
    [
        ("tanh", tolerance(ulps=10000), 9000, 21000),
        ("tanh", tolerance(atol=2**-12), 4000, 4200),
        ("sqrt", tolerance(rtol=2**-10), 8000, 17000),
        ("tanh", tolerance(ulps=1), 0.5, 2),
    ],
)
def test_a_tolerance_stands_in_place_of_the_policy(judge, policy, name, accuracy, right, wrong):
    function(judge, "rounding", name, right, policy, accuracy)
    function(judge, "miscompile", name, wrong, policy, accuracy)


def test_an_absolute_tolerance_may_change_the_sign(judge):
    entry = f"r = $ sine(a), result_accuracy={tolerance(atol=1e-3)}"
    x = np.float32([1e-4, 1, 2, 3])
    judge("rounding", entry, [x], np.sin(x) - np.float32(9e-4))
    judge("miscompile", entry, [x], np.sin(x) - np.float32(11e-4))


def test_a_tolerance_holds_inside_a_map(hlocheck, module, tmp_path):
    callee = f"f {{ x = f32[] parameter(0) y = tanh(x), result_accuracy={tolerance(ulps=100)} }}"
    path = module("a = f32[64] parameter(0) r = f32[64] map(a), dimensions={0}, to_apply=f", callee)
    np.savez(tmp_path / "in.npz", X)
    for ulps, status in [(90, 0), (210, 1)]:
        np.savez(tmp_path / "got.npz", off_by(ulps, np.tanh(X.astype(np.float64))))
        hlocheck("check", path, "--inputs", "in.npz", "--actual", "got.npz", status=status)


def test_the_highest_accuracy_is_tighter_where_there_is_a_figure(judge):
    function(judge, "rounding", "exponential", 1, "xla-tpu", "{mode=highest}")
    function(judge, "miscompile", "exponential", 100, "xla-tpu", "{mode=highest}")
    function(judge, "rounding", "exponential", 100, "xla-tpu", "{mode=default}")


@pytest.mark.parametrize("backend", ["cpu", "gpu-sim"])
@pytest.mark.parametrize(
    "op, accuracy, is_met",
    [
        ("f32[64] exponential", tolerance(ulps=1), False),
        ("f32[64] exponential", tolerance(atol=1e-3), False),
        ("f32[64] exponential", tolerance(ulps=5), True),
        ("f32[64] exponential", "{mode=highest}", True),
        ("f32[64] tanh", tolerance(atol=1e-6), True),
        ("f32[64] sqrt", tolerance(ulps=1), True),
        ("bf16[64] exponential", tolerance(ulps=1), True),
    ],
)
def test_our_backends_decline_what_they_cannot_meet(
    hlocheck, module, backend, op, accuracy, is_met
):
    path = module(f"x = {op.split()[0]} parameter(0) r = {op}(x), result_accuracy={accuracy}")
    report = hlocheck("check", path, "--backend", backend, "--json", status=0 if is_met else 4)
    assert is_met or "result_accuracy" in report["text"]


def test_our_passes_keep_accuracies_and_algorithms_apart(hlocheck, module):
    dims = "lhs_contracting_dims={0}, rhs_contracting_dims={1}"
    path = module(f"""x = f32[4,4] parameter(0) h = bf16[4] parameter(1)
        a = exponential(x) b = exponential(x), result_accuracy={{mode=highest}}
        c = exponential(h), result_accuracy={tolerance(ulps=1)}
        p = dot(x, x), {dims} q = dot(x, x), {dims}, algorithm=dot_bf16_bf16_f32_x6
        t = transpose(q), dimensions={{1,0}} r = tuple(a, b, c, p, t)""")
    passes = "algebraic-simplifier,cse,dot-canonicalizer,transpose-folding,bf16-normalization,dce"
    text = hlocheck("opt", path, "--passes", passes).stdout
    assert (text.count(" exponential("), text.count(" dot(")) == (3, 2)
    assert (text.count("mode=highest"), text.count("dot_bf16_bf16_f32_x6")) == (1, 1)
    (line,) = [line for line in text.splitlines() if "ulps=1" in line]
    assert "= bf16[4]" in line


RNG = np.random.default_rng(1)
A, B = RNG.normal(size=(2, 16, 16)).astype(np.float32)
DOT = "r = $ dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}"


def product(a, b):
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.float32)


def truncated(x, bits):
    mask = np.uint32(0xFFFFFFFF << (23 - bits) & 0xFFFFFFFF)
    return (x.astype(np.float32).view(np.uint32) & mask).view(np.float32)


def tf32(x):
    return truncated(x, 10)


def bf16(x):
    return x.astype(BF16).astype(np.float32)


def in_slices(a, b, bits, passes):
    """Splits each operand by truncation, and sums the largest products of the slices."""

    def slices(x):
        for _ in range(3):
            yield (top := truncated(x, bits))
            x = x - top

    pairs = sorted(np.ndindex(3, 3), key=sum)[:passes]
    a, b = list(slices(a)), list(slices(b))
    return sum(product(a[i], b[j]) for i, j in reversed(pairs))


def in_f8_slices(a, b, passes):
    def slices(x, axis):
        scale = 2 ** (np.floor(np.log2(np.abs(x).max(axis, keepdims=True))) - 7)
        high = (x / scale).astype(F8).astype(np.float32)
        return high * scale, ((x / scale - high) * 16).astype(F8).astype(np.float32) / 16 * scale

    a, b = slices(a, 1), slices(b, 0)
    return sum(product(a[i], b[j]) for i, j in [(1, 1), (0, 1), (1, 0), (0, 0)][-passes:])


def summed(a, b, rounding):
    total = np.zeros((len(a), b.shape[1]), np.float32)
    for k in range(len(b)):
        total = rounding(total + np.outer(a[:, k].astype(np.float32), b[k].astype(np.float32)))
    return total.astype(np.float32)


def f16(x):
    return x.astype(np.float16).astype(np.float32)


def f8(x):
    return x.astype(F8).astype(np.float32)


ALGORITHMS = {
    "dot_f32_f32_f32": (summed(A, B, np.float32), product(tf32(A), tf32(B))),
    "dot_bf16_bf16_f32_x9": (in_slices(A, B, 7, 9), in_slices(A, B, 7, 3)),
    "dot_bf16_bf16_f32_x6": (in_slices(A, B, 7, 6), in_slices(A, B, 7, 3)),
    "dot_bf16_bf16_f32_x3": (in_slices(A, B, 7, 3), product(tf32(A), tf32(B))),
    "dot_tf32_tf32_f32_x3": (in_slices(A, B, 10, 3), product(tf32(A), tf32(B))),
    "dot_tf32_tf32_f32": (product(tf32(A), tf32(B)), product(bf16(A), bf16(B))),
    "dot_f16_f16_f32": (summed(f16(A), f16(B), np.float32), product(bf16(A), bf16(B))),
    "dot_f16_f16_f16": (summed(f16(A), f16(B), f16), product(f8(A), f8(B))),
    "dot_bf16_bf16_f32": (summed(bf16(A), bf16(B), np.float32), summed(bf16(A), bf16(B), bf16)),
    "dot_bf16_bf16_bf16": (summed(bf16(A), bf16(B), bf16), product(A[:, 1:], B[1:])),
    "dot_bf16_bf16_fp8x3": (in_f8_slices(A, B, 3), product(f8(A), f8(B))),
    "dot_bf16_bf16_fp8x4": (in_f8_slices(A, B, 4), product(f8(A), f8(B))),
}


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_algorithm_allows_its_error_and_no_more(judge, algorithm, policy):
    right, wrong = ALGORITHMS[algorithm]
    judge("rounding", f"{DOT}, algorithm={algorithm}", [A, B], right, policy)
    judge("miscompile", f"{DOT}, algorithm={algorithm}", [A, B], wrong, policy)


def test_the_fourth_f8_product_makes_bf16_exact(judge):
    a, b = A.astype(BF16), B.astype(BF16)
    entry = f"{DOT}, algorithm=dot_bf16_bf16_fp8x"
    three = in_f8_slices(bf16(A), bf16(B), 3)
    judge("rounding", entry + "3", [a, b], three)
    judge("miscompile", entry + "4", [a, b], three)


def test_f8_slices_lose_what_is_small_beside_its_row(judge):
    a, b = np.float32([[1, 2**-30]]), np.float32([[0], [1]])
    judge("rounding", f"{DOT}, algorithm=dot_bf16_bf16_fp8x4", [a, b], in_f8_slices(a, b, 4))
    judge("miscompile", f"{DOT}, algorithm=dot_bf16_bf16_f32_x6", [a, b], in_f8_slices(a, b, 4))


def test_xla_may_be_more_precise_than_an_algorithm_and_our_backends_may_not(judge):
    entry = f"{DOT}, algorithm=dot_bf16_bf16_f32"
    judge("rounding", entry, [A, B], product(A, B), "xla-cpu")
    judge("rounding", entry, [A, B], product(A, B), {"base": "xla-cpu", "excess_precision": False})
    judge("miscompile", entry, [A, B], product(A, B), "cpu")


def test_f64_accumulates_if_the_algorithm_says(judge):
    judge("miscompile", f"{DOT}, algorithm=dot_f64_f64_f64", [A, B], summed(A, B, np.float32))


@pytest.mark.parametrize("backend", ["cpu", "gpu-sim"])
@pytest.mark.parametrize("type", ["f32", "bf16", "f64", "c64"])
def test_our_backends_follow_every_algorithm(hlocheck, module, backend, type):
    names = [*ALGORITHMS, "dot_f64_f64_f64", "dot_any_f8_any_f8_f32_fast_accum"]
    names = names[:-1] if type == "f64" else names
    lines = [f"{name} = {DOT[6:]}, algorithm={name}" for name in names]
    entry = f"a = {type}[5,9] parameter(0) b = {type}[9,7] parameter(1)\n" + "\n".join(lines)
    hlocheck("check", module(f"{entry}\nr = tuple({', '.join(names)})"), "--backend", backend)


def same(x):
    return x


@pytest.mark.parametrize(
    "policy, types, precision, right, wrong",
    [
        ("xla-gpu", "ff", "default,default", (tf32, tf32), (bf16, bf16)),
        ("xla-gpu", "ff", "high,high", (tf32, tf32), (bf16, bf16)),
        ("xla-gpu", "bf", "default,default", (same, tf32), (same, bf16)),
        ("xla-gpu", "fb", "default,default", (tf32, same), (bf16, same)),
        ("xla-gpu", "if", "default,default", (same, tf32), (same, bf16)),
        ("xla-gpu", "ff", "highest,default", (same, tf32), (same, bf16)),
        ("xla-tpu", "ff", "highest,default", (same, bf16), (same, f8)),
        ("xla-tpu", "ff", "default,highest", (bf16, same), (f8, same)),
        ("xla-tpu", "bf", "default,default", (same, bf16), (same, f8)),
        ("xla-tpu", "hh", "default,default", (bf16, bf16), (f8, f8)),
        ("xla-gpu", "hh", "default,default", None, (bf16, bf16)),
        ("xla-gpu", "ff", "highest,highest", None, (tf32, tf32)),
        ("xla-tpu", "ff", "highest,highest", None, (tf32, tf32)),
        ("xla-tpu", "ff", "high,high", None, (tf32, tf32)),
        ("xla-tpu", "bf", "default,highest", None, (same, tf32)),
        ("xla-cpu", "ff", "default,default", None, (tf32, tf32)),
    ],
)
def test_each_operand_has_its_own_precision(judge, policy, types, precision, right, wrong):
    dtypes = {"f": np.float32, "b": BF16, "h": np.float16, "i": np.int8}
    a, b = (9 * A).astype(dtypes[types[0]]), B.astype(dtypes[types[1]])
    entry = f"{DOT}, operand_precision={{{precision}}}"
    if right:
        report = judge("rounding", entry, [a, b], product(right[0](a), right[1](b)), policy)
        assert "lower precision" in report["text"]
    judge("miscompile", entry, [a, b], product(wrong[0](a), wrong[1](b)), policy)


def test_a_tpu_makes_three_or_six_passes(judge):
    high, highest = (f"{DOT}, operand_precision={{{p},{p}}}" for p in ["high", "highest"])
    judge("rounding", high, [A, B], in_slices(A, B, 7, 3), "xla-tpu")
    judge("miscompile", highest, [A, B], in_slices(A, B, 7, 3), "xla-tpu")
    a, b = A[:, :1], B[:1]
    judge("rounding", highest, [a, b], in_slices(a, b, 7, 6), "xla-tpu")
    judge("miscompile", highest, [a, b], in_slices(a, b, 7, 6), "xla-gpu")


def test_a_tensor_core_drops_what_lies_far_below_its_largest_term(judge):
    # It aligns the subnormal as the least normal number, so the second product is cut off.
    a, b = np.float16([[2**-24, 2**-12]]), np.float16([[2**15], [2**-12]])
    truncated_sum = np.float32([[2**-9]])
    assert "tensor cores" in judge("rounding", DOT, [a, b], truncated_sum, "xla-gpu")["text"]
    judge("miscompile", DOT, [a, b], truncated_sum, "xla-cpu")
    judge("miscompile", DOT, [a, b], truncated_sum - np.float32(2**-19), "xla-gpu")


def test_a_gpu_accumulates_f8_fast_at_the_default_precision(judge):
    a, b = np.abs(RNG.normal(size=(2, 128, 128))).astype(F8)
    fast = summed(a, b, lambda x: truncated(x, 13))
    assert "fast accumulation" in judge("rounding", DOT, [a, b], fast, "xla-gpu")["text"]
    judge("miscompile", DOT, [a, b], summed(a, b, lambda x: truncated(x, 7)), "xla-gpu")
    judge("miscompile", DOT, [a, b], fast, "xla-cpu")
    judge("miscompile", DOT + ", operand_precision={highest,highest}", [a, b], fast, "xla-gpu")
    entry = DOT + ", algorithm=dot_any_f8_any_f8_f32"
    judge("miscompile", entry, [a, b], fast, "xla-gpu")
    judge("rounding", entry + "_fast_accum", [a, b], fast, "ieee")


@pytest.mark.parametrize("kind", ["complex", "convolution", "ragged"])
def test_every_contraction_has_the_error_of_a_dot(judge, kind):
    def case(cut):
        if kind == "complex":
            z, w = A + 1j * B, B - 1j * A
            return DOT, [z, w], (cut(A) + 1j * cut(B)) @ (cut(B) - 1j * cut(A))
        if kind == "convolution":
            return "r = $ convolution(a, b), dim_labels=bf_io->bf", [A, B], product(cut(A), cut(B))
        entry = "r = $ ragged-dot(a, b, c), lhs_contracting_dims={1}, rhs_contracting_dims={1}"
        entry += ", lhs_ragged_dims={0}, rhs_group_dims={0}"
        return entry, [A, B[None], np.int32([16])], product(cut(A), cut(B))

    judge("rounding", *case(tf32), "xla-gpu")
    judge("miscompile", *case(tf32), "xla-cpu")
    judge("miscompile", *case(f8), "xla-gpu")


def test_a_scale_that_is_no_power_of_two_may_be_applied_in_bf16(judge):
    entry = DOT.replace("dot(a, b)", "scaled-dot(a, b, c, d)")
    entry += ", operand_precision={highest,highest}"
    a, b = A.astype(F8), B.astype(F8)
    c, d = np.full((16, 1), 1.37, BF16), np.full((1, 16), 0.77, BF16)
    x, y = f8(a) * bf16(c), f8(b) * bf16(d)
    judge("rounding", entry, [a, b, c, d], product(bf16(x), bf16(y)), "xla-gpu")
    judge("miscompile", entry, [a, b, c, d], product(f8(x), f8(y)), "xla-gpu")
    c, d = (np.ones(it.shape, ml_dtypes.float8_e8m0fnu) for it in (c, d))
    judge("miscompile", entry, [a, b, c, d], product(a, b) * np.float32(1.001), "xla-gpu")


KEY = np.uint64([3, 4])
BITS = """drawn = (u64[2], u32[4,8]) rng-bit-generator(a), algorithm={}
    bits = u32[4,8] get-tuple-element(drawn), index=1"""
OTHER_BITS = RNG.integers(0, 2**32, (4, 8), np.uint32)


def test_the_default_generator_is_the_backends_choice(judge):
    for policy in ["xla-tpu", "hlo"]:
        report = judge("inconclusive", BITS.format("rng_default"), [KEY], OTHER_BITS, policy)
        assert report["unchecked"] == 1 and "rng_default" in report["text"]
    judge("miscompile", BITS.format("rng_philox"), [KEY], OTHER_BITS, "xla-tpu")
    for policy in ["cpu", "gpu", "xla-cpu", "xla-gpu"]:
        judge("miscompile", BITS.format("rng_default"), [KEY], OTHER_BITS, policy)


def test_what_does_not_depend_on_the_generator_is_still_checked(judge):
    entry = BITS.format("rng_default") + "\nn = negate(b) r = tuple(bits, n)"
    judge("miscompile", entry, [KEY, X], (OTHER_BITS, X), "xla-tpu")


def test_bits_that_are_philoxs_let_the_rest_be_checked(judge, hlocheck, module, tmp_path):
    entry = BITS.format("rng_default")
    np.savez(tmp_path / "key.npz", KEY)
    path = module("a = u64[2] parameter(0)\n" + entry)
    hlocheck("run", path, "--inputs", "key.npz", "--output", "bits.npz")
    logs = np.log(np.load(tmp_path / "bits.npz")["arr_0"].astype(np.float32).astype(np.float64))
    entry += "\nx = f32[4,8] convert(bits) r = log(x)"
    assert judge("rounding", entry, [KEY], off_by(1000, logs), "xla-tpu")["unchecked"] == 0


@pytest.mark.parametrize(
    "op, unstable",
    [
        ("topk(a), k=2", ", is_stable=false"),
        ('custom-call(a), custom_call_target="TopK"', ", backend_config={is_stable = false}"),
    ],
)
def test_ties_are_open_only_in_an_unstable_topk(judge, op, unstable):
    x, values = np.float32([5, 1, 5, 2]), np.float32([5, 5])
    entry = f"r = (f32[2], s32[2]) {op}"
    judge("rounding", entry + unstable, [x], (values, np.int32([2, 0])))
    judge("miscompile", entry + unstable, [x], (values, np.int32([0, 3])))
    judge("miscompile", entry, [x], (values, np.int32([2, 0])))


def test_a_stochastic_convert_is_open_only_for_nan(judge):
    entry = "r = $ stochastic-convert(a, b)"
    arguments = [np.float32([np.nan, 1e20, 2]), np.zeros(3, np.uint32)]
    judge("rounding", entry, arguments, np.int32([7, 2**31 - 1, 2]))
    judge("miscompile", entry, arguments, np.int32([7, 2**31 - 1, 2]), "cpu")
    judge("miscompile", entry, arguments, np.int32([0, 7, 2]))


def test_one_ulp_of_a_huge_element_does_not_make_its_row_suspect(hlocheck, module, tmp_path):
    path = module(
        """a = f32[16,8] parameter(0) b = f32[8,16] parameter(1)
        r = f32[16,16] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}"""
    )
    a = np.ones((16, 8), np.float32)
    b = np.random.default_rng(0).standard_normal((8, 16)).astype(np.float32)
    # Two terms cancel everywhere, so that statistics are needed, and one dwarfs all at [0,0].
    a[:, :2], b[0], b[1] = 2.0**30, 1, -1
    a[0, 2], b[2], b[2, 0] = 2.0**100, 0, 1
    result = sum(np.outer(a[:, k], b[k]) for k in (2, 3, 4, 0, 1, 5, 6, 7))
    result[0, 0] = np.nextafter(result[0, 0], np.float32(np.inf))
    np.savez(tmp_path / "in.npz", a, b)
    np.savez(tmp_path / "out.npz", result)
    flags = "--inputs", "in.npz", "--actual", "out.npz", "--policy", "cpu", "--json"
    assert hlocheck("check", path, *flags, status=3)["verdict"] == "inconclusive"
