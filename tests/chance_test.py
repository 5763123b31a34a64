"""An op that rounds to the very bits of another value must not be taken for that value."""

import numpy as np
import pytest


def check(hlocheck, folder, before, after, array, status):
    (folder / "before.hlo").write_text(before)
    (folder / "after.hlo").write_text(after)
    np.savez(folder / "in.npz", array)
    flags = "--inputs", "in.npz", "--policy", "xla-cpu", "--no-reduce"
    hlocheck("check", "before.hlo", "--after", "after.hlo", *flags, status=status)


@pytest.mark.parametrize(("function", "status"), [("erf", 0), ("exponential", 1)])
def test_a_narrow_function_that_gives_its_operand_back(hlocheck, tmp_path, function, status):
    start = "HloModule m\nENTRY e { x = f8e5m2[1] parameter(0)"
    before = f"{start} y = erf(x) r = f64[1] convert(y) }}"
    after = f"{start} w = f16[1] convert(x) y = {function}(w) r = f64[1] convert(y) }}"
    five_eighths = np.uint8([0x39]).view("V1")
    check(hlocheck, tmp_path, before, after, five_eighths, status)


@pytest.mark.parametrize(("last", "status"), [("subtract", 0), ("add", 1)])
def test_a_rounded_value_that_is_moved_and_equals_a_parameter(hlocheck, tmp_path, last, status):
    start = """ENTRY e { x = f4e2m1fn[1] parameter(0) y = f4e2m1fn[1] parameter(1)
        z = f4e2m1fn[1,1] parameter(2)"""
    move = "b = f4e2m1fn[1,1] broadcast(d), dimensions={1}"
    (tmp_path / "before.hlo").write_text(
        f"{start} m = multiply(x, y) d = subtract(m, x) {move} r = subtract(b, z) }}"
    )
    (tmp_path / "after.hlo").write_text(
        f"""{start} wx = f32[1] convert(x) wy = f32[1] convert(y) m = multiply(wx, wy)
        wd = subtract(m, wx) d = f4e2m1fn[1] convert(wd) {move} wb = f32[1,1] convert(b)
        wz = f32[1,1] convert(z) wr = {last}(wb, wz) r = f4e2m1fn[1,1] convert(wr) }}"""
    )
    # 1.5, 0.5 and -0.5. Before, 0.75 rounds to 1, and so `b` is -0.5 too.
    np.savez(tmp_path / "in.npz", *(np.uint8(it).view("V1") for it in ([3], [1], [[9]])))
    flags = "--inputs", "in.npz", "--policy", "hlo", "--no-reduce"
    hlocheck("check", "before.hlo", "--after", "after.hlo", *flags, status=status)
