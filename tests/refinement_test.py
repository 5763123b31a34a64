"""Rewrites and results that the reference alone, on ordinary inputs, would let pass."""

import numpy as np
import pytest

CALLEES = """
sum { a = f32[] parameter(0) b = f32[] parameter(1) c = add(a, b) }
narrow_sum { a = bf16[] parameter(0) b = bf16[] parameter(1) c = add(a, b) }
both { a = pred[] parameter(0) b = pred[] parameter(1) c = and(a, b) }
whole_sum { a = s32[] parameter(0) b = s32[] parameter(1) c = add(a, b) }
less { a = s32[] parameter(0) b = s32[] parameter(1) i = s32[] parameter(2) j = s32[] parameter(3)
       c = compare(a, b), direction=LT }
step { x = f32[] parameter(0) c = f32[] parameter(1) s = add(x, c) t = tuple(s, s) }
"""
SORT = """x = s32[40] parameter(0) i = s32[40] iota(), iota_dimension=0
    r = (s32[40], s32[40]) sort(x, i), dimensions={0}, to_apply=less"""
SCATTER = """x = f32[8] parameter(0) i = s32[30,1] parameter(1) u = f32[30] parameter(2)
    r = f32[8] scatter(x, i, u), update_window_dims={}, inserted_window_dims={0},
        scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum"""
TOTAL = """x = f32[8] parameter(0) b = f32[] parameter(1) zero = f32[] constant(0)
    s = f32[] reduce(x, {}), dimensions={{0}}, to_apply=sum r = add(s, {})"""
NARROW = "x = bf16[2048] parameter(0) y = abs(x)\n"
WIDE_TOTAL = """w = f32[2048] convert(y) zero = f32[] constant(0)
    s = f32[] reduce(w, zero), dimensions={0}, to_apply=sum r = bf16[] convert(s)"""
NARROW_TOTAL = (
    "zero = bf16[] constant(0) r = bf16[] reduce(y, zero), dimensions={0}, to_apply=narrow_sum"
)
TOP_K = "x = s32[40] parameter(0) r = (s32[9], s32[9]) topk(x), k=9, largest=true"
WINDOW = """ zero = {0}[] constant(0)
    s = {0}[1] reduce-window({1}, zero), window={{size=2048}}, to_apply={2}
    r = bf16[1] convert(s)"""
# Each is a module, and one that leaves more open.
LOOSENINGS = {
    "ties": (SORT + ", is_stable=true", SORT),
    "its ties": (TOP_K, TOP_K + ", is_stable=false"),
    "may round at each step": (
        NARROW + "w = f32[2048] convert(y)" + WINDOW.format("f32", "w", "sum"),
        NARROW + WINDOW.format("bf16", "y", "narrow_sum"),
    ),
    "unique indices": (SCATTER, SCATTER + ", unique_indices=true"),
    "sorted indices": (SCATTER, SCATTER + ", indices_are_sorted=true"),
    "initial value": (TOTAL.format("zero", "b"), TOTAL.format("b", "zero")),
    "round at each step": (NARROW + WIDE_TOTAL, NARROW + NARROW_TOTAL),
}


@pytest.fixture
def check(hlocheck, module, tmp_path):
    def pair(before, after, *flags, status=0):
        other = module(after, CALLEES).rename(tmp_path / "after.hlo")
        flags = ["--after", other, "--json", *flags]
        return hlocheck("check", module(before, CALLEES), *flags, status=status)

    return pair


@pytest.mark.parametrize("choice", LOOSENINGS)
def test_a_rewrite_may_close_a_choice_and_not_open_one(check, hlocheck, choice):
    strict, loose = LOOSENINGS[choice]
    check(loose, strict)
    report = check(strict, loose, status=1)
    assert choice in report["culprit"]["reason"]
    hlocheck("replay", report["case"], status=1)


DOT = """x = f32[4,8] parameter(0) y = f32[8,4] parameter(1)
    r = f32[4,4] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}"""
TANH = "x = f32[8] parameter(0) r = tanh(x)"


@pytest.mark.parametrize(
    "strict, loose",
    [
        (DOT + ", operand_precision={highest,highest}", DOT),
        (DOT + ", algorithm=dot_f32_f32_f32", DOT),
        (TANH, TANH + ", result_accuracy={tolerance={atol=0,rtol=0.01,ulps=0}}"),
    ],
)
def test_a_rewrite_may_ask_for_more_accuracy_and_not_less(check, strict, loose):
    check(loose, strict, "--policy", "xla-gpu")
    report = check(strict, loose, "--policy", "xla-gpu", status=1)
    assert "less accuracy" in report["culprit"]["reason"]


def full(name, shape, value):
    scalar = shape.partition("[")[0]
    return (
        f" {name}0 = {scalar}[] constant({value})"
        f" {name} = {shape} broadcast({name}0), dimensions={{}} "
    )


SCALED = "x = f8e5m2[8] parameter(0) w = f32[8] convert(x)"
ALL = "x = f32[200] parameter(0) y = f32[200] parameter(1) t = pred[] constant(true)"
ALL += " p = compare(x, y), direction={} r = pred[] reduce(p, t), dimensions={{0}}, to_apply=both"
SUM = "x = bf16[200] parameter(0) s = bf16[{0}] slice(x), slice={{[0:{0}]}} z = bf16[] constant(0)"
SUM += " r = bf16[] reduce(s, z), dimensions={{0}}, to_apply=narrow_sum"
FACTOR = "x = f32[4,4] parameter(0) t = f32[4,4] transpose(x), dimensions={{{}}}"
FACTOR += " r = f32[4,4] cholesky(t), lower=true"
SIZED = """c = f32[3] constant({{1, 2, {}}}) n = s32[] parameter(0) z = f32[] constant(0)
    d = f32[<=3] set-dimension-size(c, n), dimensions={{0}}
    r = f32[] reduce(d, z), dimensions={{0}}, to_apply=sum"""
# Dense samples, or the rounding of a narrower type nearby, would hide these.
HIDDEN = {
    "scale": [SCALED + full("c", "f32[8]", it) + "r = multiply(w, c)" for it in (2.2, 2)],
    "all": [ALL.format(it) for it in ("LT", "GT")],
    "last term": [SUM.format(it) for it in (200, 199)],
    "triangle": [FACTOR.format(it) for it in ("0,1", "1,0")],
    "dynamic size": [SIZED.format(it) for it in (3, 4)],
    "algorithm": [DOT, DOT + ", algorithm=dot_bf16_bf16_f32"],
}


@pytest.mark.parametrize("fault", HIDDEN)
def test_a_well_hidden_fault_is_caught(check, fault):
    check(*HIDDEN[fault], status=1)


def test_a_constant_may_be_folded_into_one_that_stays_the_same(check):
    x = "x = f32[8] parameter(0)" + full("c", "f32[8]", 1) + "s = add(x, c)"
    check(x + full("d", "f32[8]", 1e-8) + "r = add(s, d)", x)


def test_a_fault_behind_an_open_sum_is_caught(check):
    total = TOTAL.format("b", "zero")
    check(total, total.replace("add(s, zero)", "add(s, s)"), status=1)


def test_a_promise_that_the_inputs_break_on_both_sides_proves_nothing(check):
    promised = SCATTER + ", indices_are_sorted=true"
    check(promised, promised + ", unique_indices=false")


def test_inputs_are_drawn_in_the_domain_of_a_logarithm(check):
    logs = """x = f32[64] parameter(0) l = log(x) zero = f32[] constant(0)
        s = f32[] reduce(l, zero), dimensions={0}, to_apply=sum
    """
    check(logs + "r = negate(s)", logs + "r = subtract(zero, s)")
    check(logs + "r = negate(s)", logs + "r = copy(s)", status=1)


def test_a_matrix_is_drawn_that_has_a_cholesky_factor(check):
    factor = "x = f32[2,9,9] parameter(0) c = cholesky(x), lower=true\n"
    corner = "s = f32[1,1,1] slice(c), slice={[1:2], [8:9], [8:9]}\n"
    check(factor + corner + "r = add(s, s)", factor + corner + "r = copy(s)", status=1)


def test_a_result_that_is_always_nan_is_no_evidence(check, hlocheck, module):
    nan = """x = f32[] parameter(0) c = f32[] constant(-7) one = f32[] constant(1) t = sine(x)
        n = add(t, c) s = sqrt(n)
    """
    check(nan + "r = add(s, one)", nan + "r = subtract(s, one)", status=3)
    report = hlocheck("check", module(nan + "r = add(s, one)"), "--json", status=3)
    assert "NaN on all the inputs" in report["reason"]


def test_inputs_are_drawn_at_the_constants_of_both_sides(check):
    x = "x = s32[8] parameter(0)\n"
    special = """c = s32[] constant(123456) b = s32[8] broadcast(c), dimensions={}
        p = compare(x, b), direction=EQ n = negate(x) r = select(p, x, n)"""
    check(x + "r = negate(x)", x + special, status=1)


def test_a_collective_that_is_dropped_is_a_miscompile(check):
    x = "x = s32[4] parameter(0)\n"
    total = x + "s = s32[4] all-reduce(x), replica_groups={}, to_apply=whole_sum r = add(s, x)"
    check(total, x + "c = copy(x) r = add(c, x)", "--devices", 2, status=1)


def test_a_pair_of_converts_may_be_skipped_for_one_user_alone(check):
    x = "x = f32[8] parameter(0) narrow = bf16[8] convert(x)\n"
    before = x + "wide = f32[8] convert(narrow) r = negate(wide) t = tuple(narrow, r)"
    after = x + "r = negate(x) t = tuple(narrow, r)"
    check(before, after, "--policy", "xla-gpu")
    check(before, after, "--policy", "ieee", status=1)


RANDOM = np.random.default_rng(0)
VECTOR = RANDOM.normal(size=(2, 64)).astype("f4")
MATRIX = (np.eye(8) * 4 + np.tril(RANDOM.random((8, 8)))).astype("f4")
# The entry, its inputs, its result in f64, and flags.
BOUNDED = {
    "fft": (
        "x = f32[2,64] parameter(0) r = c64[2,33] fft(x), fft_type=RFFT, fft_length={64}",
        [VECTOR],
        np.fft.rfft(VECTOR.astype("f8")),
        [],
    ),
    "triangular-solve": (
        """a = f32[8,8] parameter(0) b = f32[8,16] parameter(1)
        r = f32[8,16] triangular-solve(a, b), left_side=true, lower=true,
            transpose_a=NO_TRANSPOSE""",
        [MATRIX, VECTOR.reshape(8, 16)],
        np.linalg.solve(MATRIX.astype("f8"), VECTOR.reshape(8, 16)),
        [],
    ),
    "cholesky": (
        "a = f32[8,8] parameter(0) r = f32[8,8] cholesky(a), lower=true",
        [MATRIX],
        np.linalg.cholesky(MATRIX.astype("f8")),
        [],
    ),
    "all-reduce": (
        "x = f32[64] parameter(0) e = exponential(x) r = f32[64] all-reduce(e), to_apply=sum",
        [VECTOR],
        np.exp(VECTOR.astype("f8")).sum(0) * np.ones((2, 1)),
        ["--devices", 2],
    ),
    "scan": (
        """x = f32[64] parameter(0) e = exponential(x) zero = f32[] constant(0)
        s = (f32[64], f32[]) scan(e, zero), dimensions={0}, num_carries=1, to_apply=step
        r = f32[64] get-tuple-element(s), index=0""",
        [VECTOR[0]],
        np.exp(VECTOR[0].astype("f8")).cumsum(),
        [],
    ),
}


@pytest.mark.parametrize("op", BOUNDED)
def test_one_wrong_element_is_a_miscompile(hlocheck, module, tmp_path, op):
    entry, inputs, exact, flags = BOUNDED[op]
    result = exact.astype("c8" if op == "fft" else "f4")
    np.savez(tmp_path / "in.npz", *inputs)
    flags = [module(entry, CALLEES), "--inputs", "in.npz", "--actual", "out.npz", "--json", *flags]
    np.savez(tmp_path / "out.npz", result)
    assert hlocheck("check", *flags)["unchecked"] == 0
    result.flat[-1] += 0.02
    np.savez(tmp_path / "out.npz", result)
    assert hlocheck("check", *flags, status=1)["verdict"] == "miscompile"


def test_a_wrong_dynamic_size_is_a_miscompile(hlocheck, module, tmp_path):
    path = module("""x = s32[6] parameter(0) n = s32[] parameter(1)
        r = s32[<=6] set-dimension-size(x, n), dimensions={0}""")
    x = np.arange(6, dtype="i4")
    np.savez(tmp_path / "in.npz", x, np.int32(3))
    np.savez(tmp_path / "out.npz", x)
    report = hlocheck(
        "check", path, "--inputs", "in.npz", "--actual", "out.npz", "--json", status=1
    )
    assert "wrong dynamic size" in report["culprit"]["reason"]


def test_a_complex_quotient_by_infinity_is_not_suspect(hlocheck, module, tmp_path):
    path = module("""x = c64[4] parameter(0) y = c64[4] parameter(1) q = divide(x, y)
        r = multiply(q, x)""")
    np.savez(tmp_path / "in.npz", np.ones(4, "c8"), np.full(4, -np.inf, "c8"))
    np.savez(tmp_path / "out.npz", np.full(4, np.nan, "c8"))
    flags = ["--inputs", "in.npz", "--actual", "out.npz", "--json"]
    assert hlocheck("check", path, *flags, status=3)["verdict"] == "inconclusive"


def test_a_tie_that_no_pass_touched_is_not_blamed_on_one(hlocheck, module, tmp_path):
    callees = """sum { a = f16[] parameter(0) b = f16[] parameter(1) c = add(a, b) }
        more { a = f16[] parameter(0) b = f16[] parameter(1) i = s32[] parameter(2)
               j = s32[] parameter(3) c = compare(a, b), direction=GT, type=TOTALORDER }"""
    entry = """x = f16[3] parameter(0) y = f16[3] parameter(1) zero = f16[] constant(0)
        w = f16[3] reduce-window(x, zero), window={size=3 pad=0_2}, to_apply=sum
        i = s32[3] iota(), iota_dimension=0
        s = (f16[3], s32[3]) sort(y, i), dimensions={0}, to_apply=more
        order = get-tuple-element(s), index=1 far = s32[] constant(65537)
        last = s32[1] dynamic-slice(order, far), dynamic_slice_sizes={1} r = tuple(w, last)"""
    np.savez(tmp_path / "in.npz", np.float16([10000, 10008, 10000]), np.float16([2, 2, 2]))
    flags = "--backend", "reference", "--passes", "float-normalization", "--inputs", "in.npz"
    hlocheck("check", module(entry, callees), *flags)


def check_after(hlocheck, module, before, after, status, *more):
    path = module(before, CALLEES)
    first = path.rename(path.with_name("before.hlo"))
    flags = "--after", module(after, CALLEES), "--no-reduce", "--json"
    return hlocheck("check", first, *flags, *more, status=status)


def test_a_term_that_is_lost_from_a_long_conjunction_is_found(hlocheck, module):
    entry = """x = pred[5000] parameter(0) yes = pred[] constant(true)
        a = pred[{0}] slice(x), slice={{[0:{0}]}} b = pred[2000] slice(x), slice={{[3000:5000]}}
        p = pred[] reduce(a, yes), dimensions={{0}}, to_apply=both
        q = pred[] reduce(b, yes), dimensions={{0}}, to_apply=both r = and(p, q)"""
    check_after(hlocheck, module, entry.format(3000), entry.format(2999), 1)


def test_an_unstable_sort_may_not_be_split(hlocheck, module):
    start = "x = s32[8] parameter(0) i = s32[8] parameter(1) j = s32[8] parameter(2) "
    less = "{ a = s32[] parameter(0) b = s32[] parameter(1) p = s32[] parameter(2)"
    less += " q = s32[] parameter(3) u = s32[] parameter(4) v = s32[] parameter(5)"
    less += " c = compare(a, b), direction=LT }"
    whole = f"""s = (s32[8], s32[8], s32[8]) sort(x, i, j), dimensions={{0}}, to_apply={less}
        a = get-tuple-element(s), index=1 b = get-tuple-element(s), index=2 r = subtract(a, b)"""
    split = """s = (s32[8], s32[8]) sort(x, i), dimensions={0}, to_apply=less
        t = (s32[8], s32[8]) sort(x, j), dimensions={0}, to_apply=less
        a = get-tuple-element(s), index=1 b = get-tuple-element(t), index=1 r = subtract(a, b)"""
    assert "was split" in check_after(hlocheck, module, start + whole, start + split, 3)["reason"]


def test_a_wrong_expansion_is_reported_by_its_result_and_not_by_a_step(hlocheck, module, tmp_path):
    before = "x = f16[] parameter(0) r = logistic(x)"
    after = """x = f16[] parameter(0) one = f16[] constant(1) n = negate(x) e = exponential(n)
        s = add(one, e) r = divide(one, s)"""
    np.savez(tmp_path / "in.npz", np.float16(-13))
    report = check_after(hlocheck, module, before, after, 1, "--inputs", "in.npz")
    assert "f16[] is 0 and" in report["reason"]


FOLDED = "no = pred[] constant(false) p = pred[16] broadcast(no), dimensions={}"
KEPT = "square = multiply(x, x) p = compare(square, zeros), direction=LT"
COUNT = "count = reduce(ones, none), dimensions={0}, to_apply=whole_sum"


@pytest.mark.parametrize(
    "comparison, root, culprit",
    [
        (FOLDED, COUNT, "is_wrapped"),
        (FOLDED, "count = copy(none)", "is_wrapped"),  # Only dead code shows it.
        (KEPT, "count = copy(none)", "count"),
    ],
)
def test_a_fault_is_shown_at_the_first_op_that_was_folded(
    hlocheck, module, comparison, root, culprit
):
    start = """x = s8[16] parameter(0) zero = s8[] constant(0) none = s32[] constant(0)
        zeros = s8[16] broadcast(zero), dimensions={}"""
    before = f"""{start} square = multiply(x, x) is_wrapped = compare(square, zeros), direction=LT
        ones = s32[16] convert(is_wrapped) {COUNT}"""
    after = f"{start} {comparison} ones = s32[16] convert(p) {root}"
    assert check_after(hlocheck, module, before, after, 1)["culprit"]["instruction"] == culprit


@pytest.mark.parametrize("dead", ["abs(x)", "negate(y)"])
def test_a_name_that_dead_code_uses_anew_draws_no_blame(hlocheck, module, dead):
    start = "x = s32[16] parameter(0) y = s32[16] parameter(1)"
    before = f"{start} a = negate(x) r = add(a, y)"
    after = f"{start} a = {dead} b = negate(x) r = subtract(b, y)"
    assert check_after(hlocheck, module, before, after, 1)["culprit"]["instruction"] == "r"
