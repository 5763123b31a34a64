"""Campaigns that learn which of XLA's own passes fire."""

import sys

import pytest

CAMPAIGN = "fuzz", "--backend", "xla", "--no-codegen", "--steer", "--seed", 2, "--json"
PLAIN = "--types", "s32", "--ops", "add"


@pytest.fixture(autouse=True)
def python_with_jax(monkeypatch):
    monkeypatch.setenv("HLOCHECK_PYTHON", sys.executable)


def test_the_report_names_the_passes_that_fired_and_the_others(hlocheck):
    report = hlocheck(*CAMPAIGN, *PLAIN, "--sharded", "--programs", 4)
    assert report["fired"]["spmd-partitioning"] == 4
    assert "cholesky_expander" in report["never_fired"]
    assert not set(report["fired"]) & set(report["never_fired"])


def test_a_resumed_campaign_surveys_as_the_whole_does(hlocheck):
    whole = hlocheck(*CAMPAIGN, *PLAIN, "--programs", 24, "--out", "whole")
    hlocheck(*CAMPAIGN, *PLAIN, "--programs", 18)
    resumed = hlocheck("fuzz", "--resume", "--programs", 24, "--json")
    for key in "programs", "fired", "never_fired", "coverage":
        assert resumed[key] == whole[key]


def test_a_pack_hides_no_failure(hlocheck):
    flags = "--seed", 4, "--types", "u32", "--ops", "while", "--programs", 160, "--defer", "--json"
    quick = "fuzz", "--backend", "xla", "--no-codegen", *flags
    packed = hlocheck(*quick, "--out", "packed", status=1)
    # With a second pipeline, each program is compiled alone.
    alone = hlocheck(*quick, "--backend", "xla", "--out", "alone", status=1)
    assert packed["failures"] == alone["failures"] != []


def test_a_crash_that_only_a_pack_shows_is_not_lost(hlocheck, tmp_path, monkeypatch):
    (tmp_path / "frail").write_text(f"""#!{sys.executable}
import sys
fault = '"HloModule pack" in text and os.abort()'
script = sys.argv[3].replace("grid = request", fault + "; grid = request")
del sys.argv[1:4]
exec(script)""")
    (tmp_path / "frail").chmod(0o755)
    monkeypatch.setenv("HLOCHECK_PYTHON", str(tmp_path / "frail"))
    chain = "--shard", "0/16", "--programs", 128, "--seed", 1, "--json"
    report = hlocheck("fuzz", "--backend", "xla", "--no-codegen", *PLAIN, *chain, status=3)
    assert report["suspects"] == [7 * 16]
