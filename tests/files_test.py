"""Modules and arrays as people have them, on each JAX."""

import gzip
import io
import json
import pickle
import struct
import sys
import tarfile
import zipfile
from collections import namedtuple

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import export

DEMO = """HloModule demo, entry_computation_layout={(f32[2,3]{1,0}, f32[]) -> f32[2]{0}}

%sum (a: f32[], b: f32[]) -> f32[] {
  %a = f32[] parameter(0)
  %b = f32[] parameter(1)
  ROOT %r = f32[] add(%a, %b)
}

ENTRY %main (x.1: f32[2,3], s: f32[]) -> f32[2] {
  %x.1 = f32[2,3]{1,0} parameter(0), metadata={op_name="weights" source_file="model.py"}
  %s = f32[] parameter(1)
  ROOT %out = f32[2]{0} reduce(%x.1, %s), dimensions={1}, to_apply=%sum
}
"""
X, S = np.float32([[1, 2, 3], [4, 5, 6]]), np.float32(10)
SUMS = "f32[2] {16, 25}\n"
KEEP_LOW_BIT = """func.func @keep_low_bit(%flags: tensor<5xi32>) -> tensor<5xi32> {
  %one = stablehlo.constant dense<1> : tensor<5xi32>
  %bit = stablehlo.and %flags, %one : tensor<5xi32>
  return %bit : tensor<5xi32>
}
"""


def row_sums(x, s):
    return x.reshape(-1).reshape(x.shape).sum(1) + s


@pytest.fixture(autouse=True)
def python_with_jax(monkeypatch):
    monkeypatch.setenv("HLOCHECK_PYTHON", sys.executable)


@pytest.fixture
def run(hlocheck, tmp_path):
    """Runs the contents of a file on arrays, and gives the output, or else the error."""

    def run(contents, *arrays, status=0, **named):
        (tmp_path / "m").write_bytes(contents.encode() if isinstance(contents, str) else contents)
        np.savez(tmp_path / "in.npz", *arrays, **named)
        inputs = ["--inputs", "in.npz"] if arrays or named else []
        done = hlocheck("run", "m", *inputs, status=status)
        return done.stderr if status else done.stdout

    return run


def prefixed(text, margin):
    return "".join(margin + line for line in text.splitlines(keepends=True))


PASTED = {
    "fence": lambda text: f"```hlo\n{text}```\n",
    "raw_string": lambda text: f'const char* const kHlo = R"(\n{text})";\n',
    "log": lambda text: prefixed(
        f"Before the pass:\n{text}", "I0521 12:04:45.8 15 service.cc:186] "
    ),
    "ci": lambda text: prefixed(text, "2025-05-21T12:04:45.8834830Z "),
    "repr": repr,
    "json": lambda text: json.dumps({"title": "It's wrong \N{BUG}", "module": text}),
    "torch_xla": lambda text: (
        "[ScheduleSyncTensorsGraph]\nTensorsGraphInfo:\n  <module> (hits.py:11)\n\n"
        f"Hashes: (0123456789abcdef)\n\n## BEGIN_GRAPH\n{text}\n## END_GRAPH\n\n"
    ),
}


@pytest.mark.parametrize("paste", PASTED)
def test_pasted_hlo_gives_the_same_result(run, paste):
    jaxs = jax.jit(row_sums).lower(X, S).as_text("hlo", debug_info=True)
    for text in (DEMO, jaxs):
        assert run(PASTED[paste](text), X, S) == SUMS


@pytest.mark.parametrize("paste", ["log", "repr"])
def test_so_does_pasted_stablehlo(run, paste):
    text = jax.jit(row_sums).lower(X, S).as_text(debug_info=True)
    assert run(PASTED[paste](text), s=S, x=X) == SUMS


def test_a_path_that_is_not_utf8_goes_through_xla(hlocheck, tmp_path):
    (tmp_path / "m").write_bytes(DEMO.replace("model", "modèle").encode("latin-1"))
    report = hlocheck("check", "m", "--backend", "xla", "--json")
    assert report["stages"][-1]["name"] == "codegen"


def test_each_form_of_stablehlo_opens(run):
    module = jax.jit(row_sums).lower(X, S).compiler_ir()
    bytecode = io.BytesIO()
    module.operation.write_bytecode(bytecode)
    exported = export.export(jax.jit(row_sums))(X, S)
    with module.context:
        vhlo = str(type(module).parse(exported.mlir_module_serialized))
    assert "vhlo.func" in vhlo
    for contents in (
        module.operation.get_asm(print_generic_op_form=True),
        bytecode.getvalue(),
        exported.mlir_module_serialized,
        vhlo,
        gzip.compress(exported.serialize()),
    ):
        assert run(contents, X, S) == SUMS


def test_an_exported_takes_the_arguments_of_its_call(run):
    pair = export.register_namedtuple_serialization(namedtuple("P", "x s"), serialized_name="P")

    def f(unused, key, p):
        return row_sums(*p) + jax.lax.platform_dependent(cpu=lambda: 0.0, default=lambda: 1.0)

    unused, key = np.int8([1, 2]), jax.random.key(0)
    exported = export.export(jax.jit(f), platforms=["tpu", "cpu"])(unused, key, pair(X, S))
    assert run(exported.serialize(), unused, jax.random.key_data(key), X, S) == SUMS


def test_the_inputs_decide_symbolic_sizes(run, hlocheck):
    x = jax.ShapeDtypeStruct(export.symbolic_shape("a, 3*b"), "float32")
    exported = export.export(jax.jit(row_sums))(x, S)
    assert run(exported.serialize(), s=S, x=X) == SUMS
    signature = hlocheck("verify", "m", "--inputs", "in.npz", "--json")
    assert signature["parameters"][0]["dims"] == [2, 3]
    assert run(exported.mlir_module(), X.reshape(1, 6), S) == "f32[1] {31}\n"
    assert "tensor<?x?xf32>, has symbolic sizes; give --inputs" in run(
        exported.serialize(), status=2
    )
    assert "sizes do not fit the module" in run(exported.serialize(), X.T, S, status=2)
    assert "has the shape (6,)" in run(exported.serialize(), X.ravel(), S, status=2)


def test_a_function_need_not_be_named_main(hlocheck, run, tmp_path):
    (tmp_path / "before.mlir").write_text(KEEP_LOW_BIT)
    (tmp_path / "after.mlir").write_text(KEEP_LOW_BIT.replace("return %bit", "return %flags"))
    report = hlocheck("check", "before.mlir", "--after", "after.mlir", "--json", status=1)
    assert (report["verdict"], report["culprit"]["stage"]) == ("miscompile", "after")

    caller = """func.func @twice(%v: tensor<5xi32>) -> tensor<5xi32> {
      %0 = call @keep_low_bit(%v) : (tensor<5xi32>) -> tensor<5xi32>
      %1 = stablehlo.add %0, %0 : tensor<5xi32>
      return %1 : tensor<5xi32>
    }"""
    assert run(KEEP_LOW_BIT + caller, v=np.arange(5, dtype="i4")) == "s32[5] {0, 2, 0, 2, 0}\n"
    both = KEEP_LOW_BIT + KEEP_LOW_BIT.replace("keep_low_bit", "other")
    assert "@keep_low_bit, @other" in run(both, status=2)
    assert "no public function" in run(KEEP_LOW_BIT.replace(" @", " private @"), status=2)


def test_bad_stablehlo_is_told_from_what_jaxlib_lacks(run, monkeypatch):
    fenced = PASTED["fence"](KEEP_LOW_BIT)
    assert "m:4:32: use of undeclared" in run(fenced.replace(", %one :", ", %two :"), status=2)
    assert "stablehlo.nand" in run(fenced.replace(".and", ".nand"), status=4)
    exported = export.export(jax.jit(row_sums))(X, S)
    assert "truncated" in run(exported.mlir_module_serialized[:-40], status=2)
    data = exported.serialize()
    assert "truncated" in run(data[: data.index(b"ML\xefR") + 40], status=2)
    monkeypatch.setenv("HLOCHECK_PYTHON", "no-such-python")
    assert "HLOCHECK_PYTHON" in run(KEEP_LOW_BIT, status=4)


def test_what_the_reader_lacks_stays_unsupported_in_other_text(run):
    for paste in PASTED.values():
        assert "frobnicate" in run(paste(DEMO.replace("add(", "frobnicate(")), status=4)


def archives():
    zipped, tarred, arrays, array = (io.BytesIO() for _ in range(4))
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("m.hlo", DEMO)
    with tarfile.open(fileobj=tarred, mode="w") as archive:
        member = tarfile.TarInfo("m.hlo")
        member.size = len(DEMO)
        archive.addfile(member, io.BytesIO(DEMO.encode()))
    np.savez(arrays, X)
    np.save(array, X)
    header = json.dumps({"x": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}).encode()
    return [
        ("a zip archive", zipped.getvalue()),
        ("a tar archive", tarred.getvalue()),
        ("a Python pickle", pickle.dumps(DEMO)),
        ("a safetensors file", struct.pack("<Q", len(header)) + header + X.tobytes()),
        ("zstd data", b"\x28\xb5\x2f\xfd\x20\x12\x91\x00\x00" + DEMO.encode()),
        ("an ONNX model", b"\x08\x09\x12\x07pytorch\x3a\x00"),
        ("a TensorFlow SavedModel", b"\x08\x01\x12\x02\x0a\x00"),
        ("UTF-16", DEMO.encode("utf-16")),
        ("a tar archive", gzip.compress(tarred.getvalue())),
        ("npz archive", arrays.getvalue()),
        ("npy array", array.getvalue()),
        ("no format that hlocheck knows", bytes(range(17, 256)) + bytes(9)),
        ("XLA_SAVE_TENSORS_FMT=hlo", PASTED["torch_xla"]("IR {\n  %0 = f32[] xla::neg()\n}")),
        ("a jaxpr", str(jax.make_jaxpr(row_sums)(X, S))),
        ("two modules", PASTED["torch_xla"](DEMO) * 2),
        ("no HLO or StableHLO module", "x = run(1)\n"),
        ("empty", ""),
    ]


def test_a_format_that_is_not_read_is_named(run, hlocheck, tmp_path):
    for cause, contents in archives():
        message = run(contents, status=2)
        assert cause in message and "truncated" not in message
    (tmp_path / "m").write_text(DEMO)
    for cause, contents in archives()[:5]:
        (tmp_path / "arrays").write_bytes(contents)
        message = hlocheck("run", "m", "--inputs", "arrays", status=2).stderr
        assert cause in message and "truncated" not in message


def test_arrays_may_have_the_names_of_the_parameters(run):
    for name in ("x.1", "%x.1", "x", "weights"):
        assert run(DEMO, s=S, **{name: X}) == SUMS
    assert run(DEMO, X, s=S) == SUMS

    lowered = jax.jit(lambda p: p["a"] - p["b"][0]).lower({"a": S, "b": [S]})
    named = {"p['b'][0]": np.float32(1), "p['a']": S}
    assert run(lowered.as_text("hlo", debug_info=True), **named) == "f32[] 9\n"


def test_no_name_is_guessed(run):
    message = run(DEMO, w=X, s=S, status=2)
    assert 'nothing is named "w"; the file has w, s, and the module takes x.1, s' in message
    assert "parameter 1 (%s) has no array" in run(DEMO, x=X, status=2)
    assert 'nothing is named "t"' in run(DEMO, x=X, s=S, t=S, status=2)
    assert "are both for parameter 0" in run(DEMO, S, x=X, status=2)
    assert "could be for" in run(
        DEMO.replace("%s", "%x.2").replace("%x.2um", "%sum"), x=X, status=2
    )
    assert "s, for parameter 1 (%s), must be f32[]" in run(DEMO, x=X, s=1.0, status=2)


@pytest.mark.parametrize(
    "hlo, dtype",
    [
        ("s4", "int4"),
        ("u4", "uint4"),
        ("s2", "int2"),
        ("f4e2m1fn", "float4_e2m1fn"),
        ("pred", "bool"),
    ],
)
def test_bytes_that_cannot_be_of_the_type_are_refused(run, hlo, dtype):
    text = f"ENTRY e {{ x = {hlo}[4] parameter(0) ROOT y = s32[4] convert(x) }}"
    dtype = np.dtype(getattr(ml_dtypes, dtype, dtype))
    values = np.asarray(jnp.int32([1, 0, 1, 1] if hlo[0] in "up" else [1, 0, -1, -2]))
    expected = f"s32[4] {{{', '.join(map(str, values))}}}\n"
    assert run(text, values.astype(dtype)) == expected
    if hlo[0] == "s":
        assert run(text, values.astype("int8").view(dtype)) == expected
    f8 = values.astype(ml_dtypes.float8_e4m3fn)
    assert f"the byte 0x38, which is no {hlo} value" in run(text, f8.view(dtype), status=2)
