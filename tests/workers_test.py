"""The Python API keeps XLA's worker between checks."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import hlocheck

SQUARE = "ENTRY e {\nx = s32[2] parameter(0)\nr = multiply(x, x)\n}"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def children():
    lists = [it.read_text() for it in Path("/proc/self/task").glob("*/children")]
    return [int(pid) for pid in " ".join(lists).split()]


def checked():
    assert hlocheck.check(SQUARE).passed
    (worker,) = children()
    return worker


def test_one_worker_serves_many_checks():
    assert checked() == checked()


def test_other_flags_get_another_worker(monkeypatch):
    first = checked()
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_enable_fast_math=false")
    assert checked() != first


def test_a_worker_that_has_died_meanwhile_is_replaced():
    first = checked()
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert checked() != first


@pytest.mark.parametrize("flag", ["xla_no_such_flag", "xla_cpu_enable_fast_math"])
def test_flags_that_xla_refuses_are_trouble_with_the_set_up(monkeypatch, flag):
    monkeypatch.setenv("XLA_FLAGS", f"--{flag}=maybe")
    with pytest.raises(hlocheck.Error, match=flag):
        hlocheck.check(SQUARE)


def test_the_worker_ends_with_python():
    script = (
        f"import hlocheck, pathlib; hlocheck.check({SQUARE!r})\n"
        "for it in pathlib.Path('/proc/self/task').glob('*/children'): print(it.read_text())"
    )
    paths = {"PYTHONPATH": str(Path(hlocheck.__file__).parents[1])}
    (pid,) = subprocess.check_output([sys.executable, "-c", script], env=os.environ | paths).split()
    assert not Path(f"/proc/{int(pid)}").exists()
