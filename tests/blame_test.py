"""`blame` on dumps as XLA really names and writes them, on each JAX."""

import gzip
import re
import shutil

import jax
import jaxlib
import numpy as np
import pytest

X = np.arange(16, dtype="int32")
HAS_RIEGELI = jaxlib.version.__version_info__ >= (0, 12)
XY = "x = f32[5] parameter(0) y = f32[5] parameter(1)\n"
ADD, SUBTRACT = XY + "r = add(x, y)", XY + "r = subtract(x, y)"
FIRST, LAST = "before_optimizations", "after_optimizations"


def dump(folder, name="f", function=lambda x: -(-x).reshape(4, 4).T.T * 12345, **options):
    def named(x):
        return function(x)

    named.__name__ = name
    options = {"xla_dump_hlo_pass_re": ".*", "xla_dump_large_constants": True, **options}
    jax.jit(named).lower(X).compile({"xla_dump_to": str(folder), **options})


def plant_in_algsimp(folder):
    """Changes the constant in its first dump and in all later ones."""
    steps = {
        path: int(re.findall(r"\.(\d{4})\.[^.]+\.after_", path.name)[-1])
        for path in folder.rglob("*.after_*.before_*.txt")
    }
    first = min(step for path, step in steps.items() if ".after_algsimp." in path.name)
    for path in [path for path, step in steps.items() if step >= first]:
        path.write_text(path.read_text().replace("12345", "12346"))


def write(folder, name, stages):
    folder.mkdir(exist_ok=True)
    for stage, body in stages.items():
        (folder / f"{name}.{stage}.txt").write_text(f"HloModule m\nENTRY e {{\n{body}\n}}")


@pytest.mark.parametrize(
    "name, options",
    [
        ("SyncTensorsGraph.1234", {}),
        ("a.0001.b.after_c", {}),
        ("n" * 150, {}),
        ("n" * 225, {}),
        ("f", {"xla_dump_include_timestamp": True}),
        ("f", {"xla_dump_hlo_to_subfolder": True}),
    ],
    ids=["dot", "step", "long", "longer", "timestamp", "subfolder"],
)
def test_the_pass_is_named_however_the_files_are(hlocheck, tmp_path, name, options):
    dump(tmp_path / "dump", name, **options)
    good = hlocheck("blame", "dump", "--module", name, "--json")
    assert "modules" not in good and good["module"].endswith(name)
    assert "scheduling" in good["stages"][-1]["name"] and good["notes"] == ["policy: xla-cpu"]
    plant_in_algsimp(tmp_path / "dump")
    assert hlocheck("blame", "dump", "--json", status=1)["culprit"]["stage"] == "algsimp"


@pytest.mark.parametrize("name", ["1798872547412329.module_0006.f", "module_0006"])
@pytest.mark.parametrize("value, status", [("false", 1), ("true", 0)])
def test_the_options_are_found_under_their_other_name(hlocheck, tmp_path, name, value, status):
    start = "x = f32[] parameter(0) n = f32[] constant(nan)\n"
    write(
        tmp_path / "dump", name, {FIRST: start + "r = maximum(x, n)", LAST: start + "r = copy(x)"}
    )
    options = tmp_path / "dump/module_0006.f.debug_options"
    options.write_text(f"xla_cpu_enable_fast_min_max: {value}\n")
    hlocheck("blame", "dump", status=status)


@pytest.mark.skipif(not HAS_RIEGELI, reason="this XLA cannot write them")
def test_riegeli_files_hold_what_the_protos_do(hlocheck, tmp_path):
    # Several blocks and chunks, with parts that Snappy can shorten and parts that it cannot.
    table = np.random.default_rng(0).integers(0, 1 << 30, 200_000, "int32").repeat(2)
    options = {"xla_dump_hlo_as_riegeli": True, "xla_dump_hlo_as_proto": True}
    jax.config.update("jax_embedded_constants_max_bytes", table.nbytes)
    dump(tmp_path / "dump", function=lambda x: jax.numpy.take(table, x).sum(), **options)
    (path,) = (tmp_path / "dump").glob(f"*.{FIRST}.riegeli")
    proto = hlocheck("opt", path.with_suffix(".hlo.pb"), "--backend", "reference").stdout
    assert hlocheck("opt", path, "--backend", "reference").stdout == proto

    for other in (tmp_path / "dump").glob("*.pb"):
        other.unlink()
    report = hlocheck("blame", "dump", "--json")
    assert report["verdict"] == "exact" and "algsimp" in [it["name"] for it in report["stages"]]

    data = path.read_bytes()
    assert len(data) > 1 << 19
    for size in (64, 100, 70_000, len(data) - 1):
        (tmp_path / "cut").write_bytes(data[:size])
        assert "truncated" in hlocheck("verify", "cut", status=2).stderr


def test_a_folder_may_be_gzipped_file_by_file(hlocheck, tmp_path):
    dump(tmp_path / "dump")
    expected = hlocheck("blame", "dump", "--json")
    for path in [path for path in (tmp_path / "dump").iterdir() if path.is_file()]:
        # Like gzip itself, this puts the name in the header, so that equal dumps differ.
        with gzip.open(f"{path}.gz", "wb") as packed:
            packed.write(path.read_bytes())
        path.unlink()
    assert hlocheck("blame", "dump", "--json") == expected


def test_each_subfolder_has_its_own_modules(hlocheck, tmp_path):
    (tmp_path / "dump").mkdir()
    write(tmp_path / "dump/host0", "module_0001.f", {FIRST: ADD, LAST: ADD})
    write(tmp_path / "dump/host1", "module_0001.f", {FIRST: ADD, LAST: SUBTRACT})
    (tmp_path / "dump/host1/circle").symlink_to("..")
    report = hlocheck("blame", "dump", "--json", status=1)
    assert [(it["module"], it["verdict"]) for it in report["modules"]] == [
        ("host0/module_0001.f", "exact"),
        ("host1/module_0001.f", "miscompile"),
    ]
    assert report["culprit"]["stage"] == "optimizations"


@pytest.mark.parametrize(
    "stage, body, policy",
    [
        (f"cpu_{LAST}", ADD, "xla-cpu"),
        ("0000.p.after_multi_output_fusion.before_x", ADD, "xla-cpu"),
        (f"sm_9.0a_gpu_{LAST}", ADD, "xla-gpu"),
        (f"gfx942_gpu_{LAST}", ADD, "xla-gpu"),
        ("0000.p.after_cudnn-fused-conv-rewriter.before_x", ADD, "xla-gpu"),
        ("0000.p.after_tpu-fusion.before_x", ADD, "xla-tpu"),
        (LAST, XY + "r = f32[5]{0:T(128)} add(x, y)", "xla-tpu"),
    ],
)
def test_the_policy_is_the_platforms(hlocheck, tmp_path, stage, body, policy):
    write(tmp_path / "dump", "module_0001.jit_gpu_or_tpu", {FIRST: ADD, LAST: ADD, stage: body})
    assert hlocheck("blame", "dump", "--json")["notes"] == [f"policy: {policy}"]


def test_a_tpus_dump_goes_on_under_another_id(hlocheck, tmp_path):
    """The names are those of public listings."""
    folder = tmp_path / "dump"
    write(folder, "module_0021.G.1234.cl_97", {FIRST: ADD, "tpu_comp_env": ""})
    others = {"after_codegen": "?", f"{LAST}_before_buffer_assignment": "?"}
    write(folder, "module_0023.G.1234.cl_97", {LAST: SUBTRACT, **others})
    report = hlocheck("blame", "dump", "--json", status=1)
    assert "modules" not in report
    assert (report["module"], report["notes"]) == ("module_0021.G.1234.cl_97", ["policy: xla-tpu"])


@pytest.mark.parametrize(
    "body, reason, status",
    [
        (XY + "r = frobnicate(x)", "frobnicate", 4),
        (XY + 'r = f32[5] custom-call(x), custom_call_target="mine"', "mine", 4),
        ("x = f32[2] parameter(0) y = f32[2] parameter(1)", "in place of", 4),
        (XY + "r = f32[6] add(x, y)", "r = f32[6] add(x, y)", 3),
    ],
)
def test_a_skipped_stage_is_shown_and_is_no_pass(hlocheck, tmp_path, body, reason, status):
    stages = {FIRST: ADD, "0000.p.after_odd.before_x": body, LAST: ADD}
    write(tmp_path / "dump", "module_0001.f", stages)
    text = hlocheck("blame", "dump", "--html", "page.html", status=status).stdout
    assert re.search("^odd +skipped: ", text, re.MULTILINE) and reason in text
    assert reason in (tmp_path / "page.html").read_text()


def test_so_is_an_empty_file_or_a_picture(hlocheck, tmp_path):
    write(tmp_path / "dump", "module_0001.f", {FIRST: ADD, LAST: ADD})
    path = tmp_path / "dump/module_0001.f.0000.p.after_a.before_b.txt"
    path.touch()
    assert "skipped" in hlocheck("blame", "dump", status=3).stdout
    for suffix in (".html", ".html.gz"):
        path = path.rename(path.with_suffix(suffix))
        assert "--xla_dump_hlo_as_text" in hlocheck("blame", "dump", status=3).stdout


@pytest.mark.parametrize(
    "stages, reason",
    [
        ({FIRST: ADD}, "has one stage"),
        ({FIRST: "c = f32[99] constant({...})", LAST: ADD}, "--xla_dump_large_constants"),
        ({FIRST: XY + "r = add(x, z)", LAST: ADD}, "r = add(x, z)"),
        (
            {FIRST: ADD, "0000.p.after_a.before_b": ADD, "0000.p.after_c.before_d": SUBTRACT},
            "several runs",
        ),
    ],
)
def test_a_skipped_module_is_shown_and_is_no_pass(hlocheck, tmp_path, stages, reason):
    write(tmp_path / "dump", "module_0002.skipped", stages)
    assert reason in hlocheck("blame", "dump", "--html", "alone.html", status=2).stderr
    write(tmp_path / "dump", "module_0001.good", {FIRST: ADD, LAST: ADD})
    assert reason in hlocheck("blame", "dump", "--html", "page.html", status=3).stdout
    for page in ("alone.html", "page.html"):
        assert reason in (tmp_path / page).read_text()
    report = hlocheck("blame", "dump", "--json", status=3)
    assert [it["verdict"] for it in report["modules"]] == ["exact", "inconclusive"]


def test_a_module_that_the_inputs_do_not_fit_gets_its_own(hlocheck, tmp_path):
    write(tmp_path / "dump", "module_0001.f", {FIRST: ADD, LAST: ADD})
    other = "x = s32[3] parameter(0) r = "
    write(tmp_path / "dump", "module_0002.g", {FIRST: other + "abs(x)", LAST: other + "copy(x)"})
    np.savez(tmp_path / "in.npz", *np.ones((2, 5), "float32"))
    report = hlocheck("blame", "dump", "--inputs", "in.npz", "--json", status=1)
    assert report["notes"][1].startswith("inputs: drawn, since in.npz has 2 arrays")
    np.savez(tmp_path / "in.npz", *np.ones((2, 5)))
    assert "in.npz" in hlocheck("blame", "dump", "--inputs", "in.npz", status=2).stderr


def test_a_pass_is_not_blamed_alone_for_those_that_left_no_dump(hlocheck, tmp_path):
    def reason(second, options=""):
        shutil.rmtree(tmp_path / "dump", ignore_errors=True)
        stages = {FIRST: ADD, "0000.p.after_a.before_b": ADD, second: SUBTRACT}
        write(tmp_path / "dump", "module_0001.f", stages)
        (tmp_path / "dump/module_0001.f.debug_options").write_text(options)
        return hlocheck("blame", "dump", "--json", status=1)["culprit"]["reason"]

    gap, filtered = "passes that left no dump", 'xla_dump_hlo_pass_re: "b|d"'
    assert gap not in reason("0001.p.after_c.before_d")
    assert gap in reason("0002.p.after_c.before_d")
    assert gap in reason("0001.p.after_c.before_d", filtered)
    assert gap not in reason("0001.p.after_b.before_c", filtered)
