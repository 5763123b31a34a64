"""Our tables against those of the jaxlib at hand, and what happens to what is in neither."""

import mmap
import re
from pathlib import Path

import jaxlib
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from jaxlib import _hlo, _jax

FIELD = descriptor_pb2.FieldDescriptorProto
INTEGERS = {FIELD.TYPE_INT32, FIELD.TYPE_INT64, FIELD.TYPE_UINT32, FIELD.TYPE_UINT64}
BYTES = {FIELD.TYPE_STRING, FIELD.TYPE_BYTES}


def embedded(library, name):
    """protoc leaves each file's descriptor in the binary: its name first, and its syntax last."""
    start = library.find(b"\n" + bytes([len(name)]) + name.encode() + b"\x12")
    assert start >= 0, name
    end = library.find(b"b\x06proto3", start) + 8
    return descriptor_pb2.FileDescriptorProto.FromString(library[start:end])


def types_in(files):
    found = {}

    def add(scope, kind):
        found[f"{scope}.{kind.name}"] = kind
        for inner in [*getattr(kind, "nested_type", []), *getattr(kind, "enum_type", [])]:
            add(f"{scope}.{kind.name}", inner)

    for file in files:
        for kind in [*file.message_type, *file.enum_type]:
            add("." + file.package, kind)
    return found


with (Path(jaxlib.__file__).parent / "libjax_common.so").open("rb") as file:
    LIBRARY = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
THEIRS = types_in(embedded(LIBRARY, n) for n in ("xla/service/hlo.proto", "xla/xla_data.proto"))
OUR_FILE = descriptor_pb2.FileDescriptorSet.FromString(
    Path("hlo/io/hlo.descriptors").read_bytes()
).file[0]
OURS = types_in([OUR_FILE])


def gaps(their_name, our_name, seen):
    if (their_name, our_name) in seen or our_name == ".hlocheck.pb.Metadata":
        return
    seen.add((their_name, our_name))
    theirs, ours = THEIRS[their_name], OURS[our_name]
    if isinstance(theirs, descriptor_pb2.EnumDescriptorProto):
        known = {(value.name, value.number) for value in ours.value}
        yield from (
            f"{their_name}.{v.name}" for v in theirs.value if (v.name, v.number) not in known
        )
        return
    fields = {field.number: field for field in ours.field}
    for field in theirs.field:
        own = fields.get(field.number)
        if own is None:
            reserved = any(r.start <= field.number < r.end for r in ours.reserved_range)
            fits = reserved and field.name in ours.reserved_name
        else:
            kinds = {field.type, own.type}
            alike = len(kinds) == 1 or kinds <= INTEGERS or kinds <= BYTES
            fits = alike and (own.name, own.label) == (field.name, field.label)
        if not fits:
            yield f"{their_name}.{field.name} = {field.number}"
        elif own is not None and field.type_name:
            yield from gaps(field.type_name, own.type_name, seen)


def test_each_field_and_enum_value_is_read_or_known_to_be_harmless():
    seen = set()
    found = [
        *gaps(".xla.HloSnapshot", ".hlocheck.pb.Snapshot", seen),
        *gaps(".xla.HloUnoptimizedSnapshot", ".hlocheck.pb.ModuleWithInputs", seen),
    ]
    assert found == []
    assert (".xla.PrimitiveType", ".hlocheck.pb.Type") in seen


def test_each_opcode_is_in_the_op_table(hlocheck):
    def is_xlas(name):
        with pytest.raises(_jax.JaxRuntimeError) as error:
            _hlo.hlo_module_from_text(f"ENTRY e {{ x = () {name}(")
        return "Unknown opcode" not in str(error.value)

    ours = [op["name"] for op in hlocheck("list", "ops", "--json")["ops"]]
    assert not is_xlas("plus")
    # jaxlib lists only the enumerators, so the spellings that it knows are counted.
    spelled = {name.replace("-", "") for name in ours}
    unlike = [name for name in _hlo.HloOpcode.__members__ if name[1:].lower() not in spelled]
    assert sum(map(is_xlas, ours)) == len(_hlo.HloOpcode.__members__), unlike


SMALL = """HloModule m
ENTRY e {
  x = f32[2,2]{1,0} parameter(0)
  d = f32[2,2] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0},
    algorithm=dot_f32_f32_f32
  ROOT c = pred[2,2] compare(x, d), direction=LT
}"""
LATER_FIELD = b"\xc0\x3e\x01"  # Number 1000.


@pytest.fixture
def proto():
    pool = descriptor_pool.DescriptorPool()
    pool.Add(OUR_FILE)
    kind = message_factory.GetMessageClass(pool.FindMessageTypeByName("hlocheck.pb.Module"))
    return kind.FromString(_hlo.hlo_module_from_text(SMALL).as_serialized_hlo_module_proto())


def op(module, index):
    return module.computations[0].instructions[index]


@pytest.mark.parametrize(
    "change, name",
    [
        (lambda m: m.MergeFromString(LATER_FIELD), "field 1000 in the proto of Module"),
        (lambda m: m.computations[0].MergeFromString(LATER_FIELD), "1000"),
        (lambda m: op(m, 2).MergeFromString(LATER_FIELD), "compare %c.*field 1000"),
        (lambda m: op(m, 0).shape.layout.MergeFromString(LATER_FIELD), "1000 .* Layout"),
        (lambda m: op(m, 1).dot_dimension_numbers.MergeFromString(LATER_FIELD), "1000"),
        (lambda m: setattr(op(m, 1).precision_config, "algorithm", 99), "99 of algorithm"),
        (lambda m: setattr(op(m, 0).shape, "element_type", 99), "99 of element_type"),
        (lambda m: setattr(op(m, 1), "opcode", b"dot2"), "dot2"),
        (lambda m: setattr(op(m, 1), "is_stable", True), "is_stable' on dot"),
        (lambda m: setattr(op(m, 2), "comparison_order", b"FUZZY"), "order=FUZZY"),
        (lambda m: setattr(op(m, 2), "comparison_type", b"FUZZY"), "type=FUZZY"),
        (lambda m: op(m, 0).shape.layout.dim_level_types.append(1), "sparse"),
    ],
)
def test_a_proto_from_a_later_xla_is_unsupported_by_name(hlocheck, tmp_path, proto, change, name):
    change(proto)
    (tmp_path / "m.pb").write_bytes(proto.SerializeToString())
    assert re.search(name, hlocheck("run", "m.pb", status=4).stderr)


def test_new_metadata_is_harmless(hlocheck, tmp_path, proto):
    op(proto, 2).metadata.MergeFromString(LATER_FIELD)
    (tmp_path / "m.pb").write_bytes(proto.SerializeToString())
    text = text_format.MessageToString(proto).replace("metadata {", "metadata { later: 1")
    (tmp_path / "m.pbtxt").write_text(text + "pjrt_id: 3")
    assert hlocheck("run", "m.pb").stdout == hlocheck("run", "m.pbtxt").stdout


@pytest.mark.parametrize(
    "old, new, name",
    [('opcode: "dot"', 'opcode: "dot" later: 1', "'later'"), ("F32\n", "F33\n", "F33")],
)
def test_so_is_a_text_proto(hlocheck, tmp_path, proto, old, new, name):
    (tmp_path / "m.pbtxt").write_text(text_format.MessageToString(proto).replace(old, new))
    assert name in hlocheck("run", "m.pbtxt", status=4).stderr


@pytest.mark.parametrize(
    "old, new, name",
    [
        ("dot(", "dot2(", "opcode 'dot2'"),
        ("=LT", "=LT, fuzz=1", "attribute 'fuzz' of compare"),
        ("=LT", "=UN", "direction=UN"),
        ("=LT", "=LT, order=FUZZY", "order=FUZZY"),
        ("=LT", "=LT, result_accuracy={mode=lowest}", "mode=lowest"),
        ("=LT", "=LT, result_accuracy={tolerance={bits=3}}", "'bits'"),
        ("=dot_f32_f32_f32", "=dot_f2_f2_f2", "algorithm=dot_f2_f2_f2"),
        ("algorithm=dot_f32_f32_f32", "operand_precision={low,low}", "operand_precision=low"),
        ("d = f32", "d = f33", "element type 'f33'"),
        ("{1,0}", "{1,0:Q(2)}", "'Q'"),
        ("HloModule m", "HloModule m, rounding=up", "'rounding' of a module"),
        ("LT\n}", "LT\n}, rounding=up", "'rounding' of a computation"),
    ],
)
def test_and_text(hlocheck, tmp_path, old, new, name):
    (tmp_path / "m.hlo").write_text(SMALL.replace(old, new))
    assert name in hlocheck("run", "m.hlo", status=4).stderr
    assert hlocheck("check", "m.hlo", "--json", status=4)


def test_text_that_is_cut_off_in_a_word_is_bad_input(hlocheck, tmp_path):
    for end in ("compa", "direc", "direction=L"):
        (tmp_path / "m.hlo").write_text(SMALL[: SMALL.index(end) + len(end)])
        hlocheck("run", "m.hlo", status=2)


NEWER = """x = f32[2,4] parameter(0) w = f32[8,2] parameter(1) k = s32[2,4] parameter(2)
    s = f32[2,2] parameter(3) e = f32[2,4] exp2(x) l = f32[2,4] log2(e) f = f32[2,4] fma(x, e, l)
    r = f32[2,4] shuffle(f), dimensions={1,0}, mode=rotate, shifts={-1,3}
    d = f32[2,2] dot-general(r, w, k, s, s), lhs_contracting_dims={1}, rhs_contracting_dims={0},
      sparsity_config={lhs={sparsity=1x2 dimension=1 stride=2 idx=2}},
      block_scaling_config={lhs={scale_idx=3 zero_idx=4 strides=0x2 steps=0x1 block_sizes=1x2}}
    n = f8e5m3fnu[2] constant({1.125, nan})
    a = pred[2,2] compare(d, s), direction=LT, order=WEAK
    b = pred[2,2] compare(d, s), direction=LT, order=TOTAL
    t = (pred[2,2], pred[2,2], f8e5m3fnu[2]) tuple(a, b, n)"""


@pytest.mark.skipif("kFma" not in _hlo.HloOpcode.__members__, reason="these are newer")
def test_the_newer_ops_mean_the_same_by_every_route(hlocheck, module, tmp_path):
    def attributes(path):
        text = hlocheck("opt", path, "--passes", "").stdout
        return sorted(line.partition("), ")[2] for line in text.splitlines() if "%" in line[:9])

    path = module(NEWER)
    xlas = _hlo.hlo_module_from_text(path.read_text())
    (tmp_path / "theirs.pb").write_bytes(xlas.as_serialized_hlo_module_proto())
    (tmp_path / "theirs.hlo").write_text(xlas.to_string())
    hlocheck("opt", path, "--passes", "", "--emit", "proto", "--output", "ours.pb")
    back = _hlo.HloModule.from_serialized_hlo_module_proto((tmp_path / "ours.pb").read_bytes())
    (tmp_path / "back.hlo").write_text(back.to_string())
    ours = _hlo.hlo_module_from_text(hlocheck("opt", path, "--passes", "").stdout)
    (tmp_path / "printed.hlo").write_text(ours.to_string())
    for route in ("theirs.pb", "theirs.hlo", "back.hlo", "printed.hlo"):
        assert attributes(route) == attributes(path), route
