import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path.cwd()


@pytest.fixture
def hlocheck(tmp_path):
    """Runs a binary in an empty folder, and requires its exit status."""

    def run(*args, status=0, binary="cli/hlocheck"):
        done = subprocess.run(
            [ROOT / binary, *map(str, args)], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in args else done

    return run


@pytest.fixture
def module(tmp_path):
    """Writes a module with this entry, and gives its path."""

    def write(entry, callees=""):
        path = tmp_path / "module.hlo"
        path.write_text(f"HloModule m\n{callees}\nENTRY e {{\n{entry}\n}}\n")
        return path

    return write


@pytest.fixture
def unbounded_corpus(tmp_path):
    """Has a map with the factor 1.375. The bits of a rounded value have no bound, so only
    statistics see a change of that."""
    folder = tmp_path / "corpus"
    folder.mkdir()
    (folder / "map.hlo").write_text("""HloModule m
        f { x = f32[] parameter(0) t = tanh(x) bits = s32[] bitcast-convert(t)
            back = f32[] bitcast-convert(bits) c = f32[] constant(1.375) r = multiply(back, c) }
        ENTRY e { a = f32[2] parameter(0) r = map(a), dimensions={0}, to_apply=f }""")
    return folder


@pytest.fixture(params=sorted(ROOT.glob("golden/*/case.json")), ids=lambda p: p.parent.name)
def golden_case(request):
    return request.param.parent
