"""Each planted fault changes a result, so one that `fuzz` misses is the fuzzer's to answer for."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

TABLE = tomllib.loads(Path("tests/faults/faults.toml").read_text())


@pytest.mark.parametrize("fault", TABLE["fault"], ids=lambda fault: fault["name"])
def test_a_fault_shows_on_its_witness(hlocheck, module, monkeypatch, fault):
    is_codegen = fault["stage"] == "codegen"
    backend, passes = (
        (fault.get("backend", "cpu"), "dce") if is_codegen else ("reference", fault["stage"])
    )
    path = module(fault["witness"], TABLE["callees"])
    command = ["check", path, "--backend", backend, "--passes", passes, "--json"]
    assert hlocheck(*command, binary="tests/faults/hlocheck")["culprit"] is None
    monkeypatch.setenv("HLOCHECK_FAULT", fault["name"])
    result = hlocheck(*command, binary="tests/faults/hlocheck", status=1)
    assert result["verdict"] == fault.get("verdict", "miscompile")
    assert result["culprit"]["stage"] == fault["stage"]


@pytest.mark.parametrize(
    "fault", [it for it in TABLE["fault"] if it["stage"] != "codegen"], ids=lambda it: it["name"]
)
def test_a_fault_is_not_proved_where_the_inputs_hide_it(
    hlocheck, module, monkeypatch, tmp_path, fault
):
    monkeypatch.setenv("HLOCHECK_FAULT", fault["name"])
    path = module(fault["witness"], TABLE["callees"])
    command = ["check", path, "--backend", "reference", "--passes", fault["stage"], "--no-reduce"]
    case = hlocheck(*command, "--json", binary="tests/faults/hlocheck", status=1)["case"]
    inputs = np.load(tmp_path / case / "inputs.npz")
    np.savez(tmp_path / "zeros.npz", **{name: np.zeros_like(it) for name, it in inputs.items()})
    flags = "--inputs", "zeros.npz", "--prove"
    hlocheck(*command, *flags, binary="tests/faults/hlocheck", status=1)
