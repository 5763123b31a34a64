"""The cpu backend at sizes where it vectorizes, tiles and divides its work."""

import numpy as np
import pytest

CALLEES = """
sum { a = f32[] parameter(0) b = f32[] parameter(1) c = add(a, b) }
most { a = f32[] parameter(0) b = f32[] parameter(1) c = maximum(a, b) }
order { a = f32[] parameter(0) b = f32[] parameter(1) i = s32[] parameter(2)
  j = s32[] parameter(3) c = compare(a, b), direction=LT }
two_keys { a = s64[] parameter(0) b = s64[] parameter(1) x = f32[] parameter(2)
  y = f32[] parameter(3) u = abs(x) v = abs(y) first = compare(a, b), direction=GT
  tie = compare(a, b), direction=EQ second = compare(u, v), direction=LT, type=TOTALORDER
  both = and(tie, second) c = or(first, both) }
negated_order { a = f32[] parameter(0) b = f32[] parameter(1) c = compare(a, b), direction=GE
  d = not(c) }
at_least { a = f32[] parameter(0) b = f32[] parameter(1) c = compare(a, b), direction=GE }
first_most { a = f32[] parameter(0) i = s32[] parameter(1) b = f32[] parameter(2)
  j = s32[] parameter(3) k = compare(a, b), direction=GE
  x = select(k, a, b) n = select(k, i, j) r = tuple(x, n) }
first_wide { a = f32[] parameter(0) i = s64[] parameter(1) b = f32[] parameter(2)
  j = s64[] parameter(3) k = compare(a, b), direction=GT
  x = select(k, a, b) n = select(k, i, j) r = tuple(x, n) }
more { s = (s32[], f32[20], f32[20,20]) parameter(0) i = get-tuple-element(s), index=0
  n = s32[] constant(200) r = compare(i, n), direction=LT }
step { s = (s32[], f32[20], f32[20,20]) parameter(0) i = get-tuple-element(s), index=0
  v = get-tuple-element(s), index=1 w = get-tuple-element(s), index=2
  d = f32[20] dot(w, v), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  t = sign(d) one = s32[] constant(1) j = add(i, one) r = tuple(j, t, w) }
"""
X = "x = f32[203,331] parameter(0) z = f32[] constant(0) "
PROGRAMS = {
    "softmax": X
    + """e = exponential(x) s = reduce(e, z), dimensions={1}, to_apply=sum
    b = f32[203,331] broadcast(s), dimensions={0} r = divide(e, b)""",
    "blocks_of_rows": """x = f32[6,90,700] parameter(0) g = f32[700] parameter(1)
    z = f32[] constant(0) s = reduce(x, z), dimensions={2}, to_apply=most t = tanh(s)
    b = f32[6,90,700] broadcast(t), dimensions={0,1} d = subtract(x, b) e = exponential(d)
    n = reduce(e, z), dimensions={2}, to_apply=sum h = cosine(g)
    c = f32[6,90,700] broadcast(n), dimensions={0,1} k = f32[6,90,700] broadcast(h), dimensions={2}
    q = divide(e, c) y = multiply(q, k) u = reduce(y, z), dimensions={1}, to_apply=most
    r = tuple(y, n, u)""",
    "blocks_of_products": """q = f32[512,3,2,8] parameter(0) k = f32[3,2,400,8] parameter(1)
    d = f32[3,2,512,400] dot(q, k), lhs_batch_dims={1,2}, rhs_batch_dims={0,1},
      lhs_contracting_dims={3}, rhs_contracting_dims={3} e = tanh(d)
    a = f32[3,2,512,8] dot(e, k), lhs_batch_dims={0,1}, rhs_batch_dims={0,1},
      lhs_contracting_dims={3}, rhs_contracting_dims={2}
    x = s32[8192,4] parameter(2) w = s32[4,260] parameter(3) z = s32[] constant(0)
    m = dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0} p = popcnt(m)
    b = dot(p, w), lhs_contracting_dims={1}, rhs_contracting_dims={1} r = tuple(a, b)""",
    "long_sorts": """x = f32[2,140000] parameter(0) i = s32[2,140000] iota(), iota_dimension=1
    a = sort(x, i), dimensions={1}, is_stable=true, to_apply=order
    f = f32[280000] reshape(x) k = s64[280000] convert(f)
    b = sort(k, f), dimensions={0}, is_stable=true, to_apply=two_keys
    c = topk(x), k=135000, largest=true r = tuple(a, b, c)""",
    "reductions": X
    + """k = f32[] constant(3) a = reduce(x, k), dimensions={0,1}, to_apply=sum
    m = multiply(x, x) b = reduce(x, k), dimensions={0}, to_apply=most
    c = reduce(m, z), dimensions={0}, to_apply=sum r = tuple(a, b, c, m)""",
    "running_totals": X
    + """low = f32[] constant(-inf)
    a = reduce-window(x, z), window={size=1x331 pad=0_0x330_0}, to_apply=sum
    b = reduce-window(x, z), window={size=203x1 pad=0_202x0_0}, to_apply=sum
    c = reduce-window(x, low), window={size=203x1 pad=202_0x0_0}, to_apply=most
    d = reduce-window(x, low), window={size=1x331 pad=0_0x0_330}, to_apply=most
    r = tuple(a, b, c, d)""",
    "prime_transforms": """x = c64[3,331] parameter(0) y = f32[29,106] parameter(1)
    a = c64[3,331] fft(x), fft_type=FFT, fft_length={331}
    b = c64[3,331] fft(x), fft_type=IFFT, fft_length={331}
    c = c64[29,54] fft(y), fft_type=RFFT, fft_length={29,106}
    d = f32[29,106] fft(c), fft_type=IRFFT, fft_length={29,106} r = tuple(a, b, c, d)""",
    "many_parts": X
    + "".join(f"s{i} = slice(x), slice={{[{i}:{i + 2}], [{7 * i}:{8 * i}]}} " for i in range(40))
    + f"r = concatenate({', '.join(f's{i}' for i in range(40))}), dimensions={{1}}",
    "movement": X
    + """t = transpose(x), dimensions={1,0} v = reverse(t), dimensions={1}
    p = pad(v, z), padding=1_-2x3_2_1 f = f32[67193] reshape(x) s = slice(f), slice={[5:60005]}
    g = f32[60,1000] reshape(s) c = concatenate(g, g), dimensions={1} r = tuple(p, c)""",
    "dots": """x = f32[2,530,270] parameter(0) y = f32[400,2,270] parameter(1)
    d = f32[2,530,400] dot(x, y), lhs_batch_dims={0}, rhs_batch_dims={1},
      lhs_contracting_dims={2}, rhs_contracting_dims={2}
    w = f64[2,530,270] convert(x)
    e = f64[270,270] dot(w, w), lhs_contracting_dims={0,1}, rhs_contracting_dims={0,1}
    r = tuple(d, e)""",
    "convolutions": """x = f32[2,21,23,80] parameter(0) w = f32[3,3,40,36] parameter(1)
    a = f32[2,10,45,36] convolution(x, w), feature_group_count=2, dim_labels=b01f_01io->b01f,
      window={size=3x3 stride=2x1 pad=0_1x1_1 lhs_dilate=1x2 rhs_reversal=1x0}
    u = f32[3,3,1,80] parameter(2) z = f32[] constant(0)
    b = f32[2,21,23,80] convolution(x, u), feature_group_count=80, dim_labels=b01f_01io->b01f,
      window={size=3x3 pad=1_1x1_1}
    c = reduce-window(b, z), window={size=1x3x3x1 pad=0_0x1_1x0_1x0_0}, to_apply=most
    r = tuple(a, c)""",
    "sort": X
    + """i = s32[203,331] iota(), iota_dimension=0
    r = sort(x, i), dimensions={0}, is_stable=true, to_apply=order""",
    "sort_forms": X
    + """f = f32[67193] reshape(x) k = s64[67193] convert(f)
    a = sort(k, f), dimensions={0}, is_stable=true, to_apply=two_keys
    s = slice(x), slice={[0:203], [0:40]} i = s32[203,40] iota(), iota_dimension=1
    b = sort(s, i), dimensions={1}, is_stable=true, to_apply=order
    c = sort(s), dimensions={0}, is_stable=true, to_apply=negated_order r = tuple(a, b, c)""",
    "top_k": X
    + """h = bf16[203,331] convert(x) a = topk(h), k=5, largest=true
    b = topk(x), k=100, largest=false r = tuple(a, b)""",
    "narrow_dots": """x = bf16[101,804] parameter(0) y = bf16[804,270] parameter(1)
    a = f32[101,270] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    b = f32[101,101] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={1}
    u = s8[7,1604] parameter(2) v = s8[1604,300] parameter(3)
    c = s32[7,300] dot(u, v), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    d = s16[300,300] dot(v, v), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    w = u16[35,35] parameter(4) e = dot(w, w), lhs_contracting_dims={0}, rhs_contracting_dims={1}
    r = tuple(a, b, c, d, e)""",
    "thin_dots": X
    + """s = slice(x), slice={[0:9], [0:203]} v = slice(x), slice={[0:203], [0:3]}
    a = dot(s, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    b = dot(x, v), lhs_contracting_dims={0}, rhs_contracting_dims={0} r = tuple(a, b)""",
    "complex": """x = c64[37,70] parameter(0) y = c64[2,9,11,6] parameter(1)
    w = c64[2,3,3,10] parameter(2) z = c64[] constant((1, -2))
    a = dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    b = c64[2,8,9,10] convolution(y, w), window={size=2x3}, feature_group_count=2,
      dim_labels=b01f_01io->b01f
    t = transpose(x), dimensions={1,0} v = reverse(t), dimensions={1}
    p = pad(v, z), padding=0_0x2_1 m = multiply(p, p) c = abs(m)
    q = divide(p, m) r = tuple(a, b, m, c, q)""",
    "transforms": """x = c64[20,12,70] parameter(0) y = c128[6000] parameter(1)
    u = f32[18,45,44] parameter(2) v = f64[2,67,15] parameter(3)
    a = c64[20,12,70] fft(x), fft_type=FFT, fft_length={20,12,70}
    b = c128[6000] fft(y), fft_type=IFFT, fft_length={6000}
    c = c64[18,45,23] fft(u), fft_type=RFFT, fft_length={45,44}
    d = f32[20,12,138] fft(x), fft_type=IRFFT, fft_length={12,138}
    e = c128[2,67,8] fft(v), fft_type=RFFT, fft_length={67,15}
    f = f64[2,67,15] fft(e), fft_type=IRFFT, fft_length={15} r = tuple(a, b, c, d, e, f)""",
    "deep_convolution": """x = f32[3,6,5,530] parameter(0) w = f32[3,2,530,270] parameter(1)
    r = f32[3,6,12,270] convolution(x, w), dim_labels=b01f_01io->b01f,
      window={size=3x2 stride=2x1 pad=3_1x-1_3 lhs_dilate=2x3 rhs_dilate=2x3}""",
    "windows": X
    + """low = f32[] constant(-inf) one = s32[] constant(1)
    i = s32[203,331] iota(), iota_dimension=1
    a = reduce(x, i, low, one), dimensions={1}, to_apply=first_most
    b = reduce-window(x, z), window={size=2x3 stride=1x2 pad=1_0x2_2}, to_apply=sum
    s = reduce-window(x, low), window={size=3x1 stride=2x1 pad=1_1x0_0}, to_apply=most
    c = select-and-scatter(x, s, z), window={size=3x1 stride=2x1 pad=1_1x0_0},
      select=at_least, scatter=sum
    d = slice(x), slice={[0:203], [1:331:3]} e = reverse(d), dimensions={1}
    p = pad(e, z), padding=0_0x5_9 q = pad(p, low), padding=0_0x-2_3
    n = slice(x), slice={[0:1], [0:36]} m = pad(n, z), padding=0_0x-1_3
    o = pad(m, z), padding=0_0x1_3 r = tuple(a, b, c, q, o)""",
    "wide_index": """x = f32[203,331] parameter(0) i = s64[203,331] iota(), iota_dimension=1
    low = f32[] constant(-inf) none = s64[] constant(-1)
    r = reduce(x, i, low, none), dimensions={1}, to_apply=first_wide""",
    "short_rows": """x = f32[3,41,50] parameter(0) n = s32[41,50] parameter(1)
    a = transpose(x), dimensions={1,2,0} h = f16[41,50] convert(n)
    b = f16[41,50,2] broadcast(h), dimensions={0,1} u = s32[41,50,1] reshape(n)
    v = reverse(u), dimensions={0} q = divide(u, v) m = remainder(u, v)
    c = concatenate(q, m, u), dimensions={2} r = tuple(a, b, c)""",
    "loop": """v = f32[20] parameter(0) w = f32[20,20] parameter(1) i = s32[] constant(0)
    s = tuple(i, v, w) r = while(s), condition=more, body=step""",
}
SETTINGS = ["cpu", "cpu:O0", "cpu:O1", "cpu:O3", "cpu:x86-64"]
FUNCTIONS = """exponential exponential-minus-one log log-plus-one logistic tanh sine cosine erf
    tan cbrt sinh cosh asin acos asinh acosh atanh"""


def backends():
    """Those that this machine can run."""
    flags = [flag for name in SETTINGS for flag in ("--backend", name)]
    with open("/proc/cpuinfo") as cpus:
        return [*flags, "--backend", "cpu:avx2"] if " avx2" in cpus.read() else flags


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_setting_and_thread_count_agrees_with_the_reference(hlocheck, module, tmp_path, name):
    path = module(PROGRAMS[name], CALLEES)
    results = []
    for threads in (1, 3):
        hlocheck("run", path, "--backend", "cpu", "--threads", threads, "--output", "out.npz")
        results.append([x.tobytes() for x in np.load(tmp_path / "out.npz").values()])
    assert results[0] == results[1]
    passes = ["--passes", "transpose-folding,fusion"]
    report = hlocheck("check", path, *backends(), *passes, "--seed", 1, "--threads", 2, "--json")
    assert report["verdict"] in ("exact", "rounding")


@pytest.mark.parametrize("element", ["s32", "bf16"])
@pytest.mark.parametrize("groups", [[range(21)], [range(20, 9, -1), range(3), range(3, 10)]])
def test_a_large_group_is_reduced_in_a_tree(hlocheck, tmp_path, element, groups):
    listed = ",".join("{" + ",".join(map(str, group)) + "}" for group in groups)
    (tmp_path / "m.hlo").write_text(f"""HloModule m, replica_count=21
        sum {{ a = {element}[] parameter(0) b = {element}[] parameter(1) c = add(a, b) }}
        ENTRY e {{ x = {element}[50] parameter(0)
          r = {element}[50] all-reduce(x), replica_groups={{{listed}}}, to_apply=sum }}""")
    report = hlocheck("check", "m.hlo", "--backend", "cpu", "--devices", 21, "--json")
    assert report["verdict"] in ("exact", "rounding")


@pytest.mark.parametrize(("error", "status"), [(0, 0), (1, 1)])
def test_an_integer_all_reduce_has_one_legal_result(hlocheck, tmp_path, error, status):
    (tmp_path / "m.hlo").write_text("""HloModule m, replica_count=9
        least { a = s32[] parameter(0) b = s32[] parameter(1) c = minimum(a, b) }
        ENTRY e { x = s32[1] parameter(0)
          r = s32[1] all-reduce(x), replica_groups={}, to_apply=least }""")
    np.savez(tmp_path / "in.npz", np.arange(20, 11, -1, dtype=np.int32)[:, None])
    np.savez(tmp_path / "out.npz", np.full((9, 1), 12 + error, np.int32))
    flags = "--devices", 9, "--inputs", "in.npz", "--actual", "out.npz"
    hlocheck("check", "m.hlo", *flags, status=status)


@pytest.mark.parametrize(("place", "status"), [(None, 0), (3, 1), (19_990, 1)])
def test_a_long_running_sum_has_bounds(hlocheck, module, tmp_path, place, status):
    path = module(
        "x = f32[20000] parameter(0) z = f32[] constant(0)"
        " r = reduce-window(x, z), window={size=20000 pad=19999_0}, to_apply=sum",
        CALLEES,
    )
    x = np.random.default_rng(0).random(20_000, np.float32)
    sums = np.cumsum(x)
    if place is not None:
        sums[place] *= 1.01
    np.savez(tmp_path / "in.npz", x)
    np.savez(tmp_path / "out.npz", sums)
    hlocheck("check", path, "--inputs", "in.npz", "--actual", "out.npz", status=status)


@pytest.mark.parametrize("element, bits", [("f32", np.uint32), ("f64", np.uint64)])
def test_functions_stay_within_the_policy(hlocheck, module, tmp_path, element, bits):
    rng = np.random.default_rng(0)
    dtype = np.dtype(f"f{bits().itemsize}")
    edges = [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 88.7, -103.9, 709.7, -745, 2**20, np.pi]
    x = np.concatenate(
        [
            rng.integers(0, np.iinfo(bits).max, 3000, bits).view(dtype),
            (rng.normal(size=3000) * 2.0 ** rng.integers(-6, 8, 3000)).astype(dtype),
            np.array(edges, dtype),
        ]
    )
    np.savez(tmp_path / "in.npz", x)
    names = FUNCTIONS.split()
    path = module(
        f"x = {element}[{x.size}] parameter(0) "
        + "".join(f"y{i} = {name}(x) " for i, name in enumerate(names))
        + f"r = tuple({', '.join(f'y{i}' for i in range(len(names)))})"
    )
    report = hlocheck("check", path, *backends(), "--passes", "", "--inputs", "in.npz", "--json")
    assert (report["verdict"], report["unchecked"]) == ("rounding", 0)


@pytest.mark.parametrize("element, dtype", [("f32", np.float32), ("f64", np.float64)])
def test_functions_of_two_arguments_stay_within_the_policy(
    hlocheck, module, tmp_path, element, dtype
):
    limits = np.finfo(dtype)
    edges = [0, limits.smallest_subnormal, 1e-30, 0.5, 1 - limits.epsneg, 1, 2, 2.5, 3, 2**24 - 1]
    edges = np.array([*edges, limits.max, np.inf])
    values = np.concatenate([edges, -edges, [np.nan], np.random.default_rng(0).normal(size=40) * 5])
    np.savez(tmp_path / "in.npz", *np.meshgrid(*[values.astype(dtype)] * 2))
    path = module(f"""x = {element}[65,65] parameter(0) y = {element}[65,65] parameter(1)
        z = complex(x, y) w = transpose(z), dimensions={{1,0}} v = reverse(w), dimensions={{0}}
        a = power(x, y) b = atan2(x, y) c = abs(z) d = divide(z, v) r = tuple(a, b, c, d)""")
    report = hlocheck("check", path, *backends(), "--passes", "", "--inputs", "in.npz", "--json")
    assert report["verdict"] in ("exact", "rounding")


@pytest.mark.parametrize("scales", [(2.0**-130, 2.0**100), (1, 2.0**-130), (2.0**-70, 2.0**-70)])
def test_a_dot_of_bf16_keeps_subnormals(hlocheck, module, tmp_path, scales):
    x, y = np.full((3, 8), scales[0], np.float32), np.full((8, 70), scales[1], np.float32)
    np.savez(tmp_path / "in.npz", x, y)
    path = module("""x = f32[3,8] parameter(0) y = f32[8,70] parameter(1)
        a = bf16[3,8] convert(x) b = bf16[8,70] convert(y)
        r = f32[3,70] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}""")
    hlocheck("run", path, "--backend", "cpu", "--inputs", "in.npz", "--output", "out.npz")
    assert (np.load(tmp_path / "out.npz")["arr_0"] == 8 * scales[0] * scales[1]).all()


def test_a_row_of_nan_and_one_number_is_in_order_already(hlocheck, module):
    path = module(
        """x = f32[6] constant({2, nan, 2, -nan, nan, 2}) i = s32[6] iota(), iota_dimension=0
        r = sort(x, i), dimensions={0}, is_stable=true, to_apply=order""",
        CALLEES,
    )
    assert hlocheck("run", path, "--backend", "cpu").stdout == hlocheck("run", path).stdout


def test_the_flags_choose_the_code(hlocheck, module):
    path = module("x = f32[100000] parameter(0) r = add(x, x)")

    def emitted(*flags):
        return hlocheck("opt", path, *flags).stdout

    assert "%zmm" in emitted("--emit", "asm", "--cpu", "avx512")
    assert "%ymm" in emitted("--emit", "asm", "--cpu", "avx2")
    assert "<4 x float>" in emitted("--emit", "llvm", "--cpu", "x86-64")
    assert "x float>" not in emitted("--emit", "llvm", "--opt-level", 0)
    assert "--backend cpu" in hlocheck("run", path, "--opt-level", 1, status=2).stderr


def test_a_saved_case_keeps_the_settings(hlocheck, module):
    path = module("x = f32[8] parameter(0) r = negate(x)")
    case = hlocheck("check", path, "--opt-level", 3, "--cpu", "x86-64", "--save", "--json")["case"]
    assert hlocheck("replay", case, "--json")["stages"][0]["backend"] == "cpu:O3:x86-64"


def test_an_infinite_weight_over_padding_is_harmless(hlocheck, module):
    path = module("""x = f32[1,2,1] constant({{{1},{2}}}) w = f32[2,1,1] constant({{{inf}},{{3}}})
        r = f32[1,2,1] convolution(x, w), window={size=2 pad=1_0}, dim_labels=b0f_0io->b0f""")
    assert hlocheck("run", path, "--backend", "cpu").stdout == hlocheck("run", path).stdout


@pytest.mark.parametrize("side", ["true", "false"])
@pytest.mark.parametrize("form", ["NO_TRANSPOSE", "ADJOINT"])
def test_a_solve_divides_by_a_pivot_that_has_no_reciprocal(hlocheck, module, tmp_path, side, form):
    a = np.complex64([[2.0**-130, 0], [2.0**-130 * 1j, 2.0**-129]])
    np.savez(tmp_path / "in.npz", a, np.complex64([[1, 2], [4j, 8]]) * np.float32(2.0**-130))
    path = module(f"""a = c64[2,2] parameter(0) b = c64[2,2] parameter(1)
        r = c64[2,2] triangular-solve(a, b), left_side={side}, lower=true, transpose_a={form}""")
    report = hlocheck("check", path, "--inputs", "in.npz", "--backend", "cpu", "--json")
    assert report["verdict"] == "exact"


@pytest.mark.parametrize("a", [[[np.nan, 2], [3, 1]], [[2.0**-129, 1], [2.0**-130, 1]]])
def test_lu_spreads_a_nan_and_divides_by_a_tiny_pivot(hlocheck, module, tmp_path, a):
    np.savez(tmp_path / "in.npz", np.float32(a))
    path = module("""a = f32[2,2] parameter(0) r = (f32[2,2]{0,1}, s32[2], s32[]) custom-call(a),
        custom_call_target="lapack_sgetrf_ffi", operand_layout_constraints={f32[2,2]{0,1}}""")
    report = hlocheck("check", path, "--inputs", "in.npz", "--backend", "cpu", "--json")
    assert report["verdict"] == "exact"


def test_select_and_scatter_takes_its_source_in_order(hlocheck, module):
    # The windows shrink towards the end, and the first three select the same element.
    start = "a = f32[] parameter(0) b = f32[] parameter(1)"
    path = module(
        """x = f32[4] constant({9, 9, 1, 9}) s = f32[4] constant({1, 2, 3, 4}) z = f32[] constant(0)
        r = f32[4] select-and-scatter(x, s, z), window={size=4 pad=0_3},
            select=least, scatter=digits""",
        f"""least {{ {start} r = compare(a, b), direction=LE }}
        digits {{ {start} ten = f32[] constant(10) m = multiply(a, ten) r = add(m, b) }}""",
    )
    for backend in ("reference", "cpu"):
        assert "{0, 0, 123, 4}" in hlocheck("run", path, "--backend", backend).stdout
