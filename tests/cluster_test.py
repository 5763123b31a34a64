"""Campaigns on Dask, and the merging of shards that they rest on."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path.cwd()
FAULTY = "tests/faults/hlocheck"
CAMPAIGN = ["--backend", "reference", "--passes", "scatter-expander,cse", "--ops", "scatter"]
CAMPAIGN += ["--seed", 5, "--programs", 640]
COUNTS = ["programs", "cleared", "inconclusive", "unsupported", "failures", "fired", "coverage"]


@pytest.fixture(autouse=True)
def with_a_fault(monkeypatch):
    monkeypatch.setenv("HLOCHECK_FAULT", "scatter-last-window")
    monkeypatch.setenv("HLOCHECK_BINARY", str(ROOT / FAULTY))


@pytest.fixture
def fuzz(hlocheck):
    return lambda *args, status=1: hlocheck("fuzz", *args, binary=FAULTY, status=status)


@pytest.fixture
def launch(tmp_path):
    def start(*args, **variables):
        command = [sys.executable, "-m", "hlocheck.cluster", *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return psutil.Popen(command, cwd=tmp_path, env=os.environ | variables, **pipes)

    return start


def essence(result, folder):
    findings = [
        (it["cause"], it["program"], (folder / it["case"] / "module.hlo").read_text())
        for it in result["findings"]
    ]
    assert findings
    return findings, [result[key] for key in COUNTS]


def stopped_shard(launcher):
    """One that was running, and now cannot end by itself."""
    while launcher.poll() is None:
        for process in launcher.children(recursive=True):
            try:
                if "--defer" in process.cmdline() and process.parent().name().startswith("python"):
                    process.suspend()
                    while process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                        time.sleep(0.001)
                    if process.status() == psutil.STATUS_STOPPED:
                        return process
            except psutil.Error:
                continue
        time.sleep(0.005)
    raise AssertionError(launcher.communicate())


def test_a_cluster_that_loses_a_worker_finds_what_one_process_does(fuzz, launch, tmp_path):
    alone = fuzz(*CAMPAIGN, "--jobs", 1, "--out", "alone", "--json")
    launcher = launch("--workers", 3, *CAMPAIGN, "--json", "--html", "page.html")

    first = stopped_shard(launcher)
    for process in [launcher, *launcher.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            assert {it.laddr.ip for it in process.net_connections()} <= {"127.0.0.1"}
    first.parent().kill()
    _, alive = psutil.wait_procs([first], timeout=10)
    assert not alive or first.status() == psutil.STATUS_ZOMBIE
    # A shard that is told to end gives a part of its programs, and must be done again.
    second = stopped_shard(launcher)
    second.send_signal(signal.SIGTERM)
    with contextlib.suppress(psutil.NoSuchProcess):
        second.resume()

    output, log = launcher.communicate()
    assert launcher.returncode == 1, log
    assert essence(json.loads(output), tmp_path) == essence(alone, tmp_path)
    assert alone["findings"][0]["culprit"]["stage"] in (tmp_path / "page.html").read_text()
    cases = [Path(it["case"]).name for it in alone["findings"]]
    assert sorted(os.listdir(tmp_path / "hlocheck-cases")) == sorted([".campaigns", *cases])


def test_a_scheduler_that_is_running_is_used(launch):
    import distributed

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}
    with distributed.LocalCluster(n_workers=2, protocol="tcp", **local) as cluster:
        launcher = launch("--scheduler", cluster.scheduler_address, *CAMPAIGN[:-1], 32, "--json")
        output, log = launcher.communicate()
        assert json.loads(output)["programs"] == 32, log
        assert sum(it.state.executed_count for it in cluster.workers.values()) == 16 + 1

        launcher = launch("--scheduler", cluster.scheduler_address, "--passes", "cze")
        assert 'did you mean "cse"' in launcher.communicate()[1]
        assert launcher.returncode == 2

        flags = ["--backend", "xla", "--programs", 1, "--shards", 1, "--retries", 0]
        launcher = launch("--scheduler", cluster.scheduler_address, *flags, XLA_FLAGS="--xla_bogus")
        assert "xla_bogus" in launcher.communicate()[1]
        assert launcher.returncode == 2


def test_shards_that_reduced_for_themselves_are_grouped(fuzz, tmp_path):
    shards = [fuzz(*CAMPAIGN, "--shard", f"{i}/2", "--out", i, "--json") for i in (0, 1)]
    (tmp_path / "1").rename(tmp_path / "moved")
    merged = fuzz("--merge", "0", "moved", "--json")
    causes = [it["cause"] for it in merged["findings"]]
    found = [it["cause"] for shard in shards for it in shard["findings"]]
    assert len(set(causes)) == len(causes) < len(found)
    assert set(causes) <= set(found)
    assert merged["programs"] == 640
    assert all((tmp_path / it["case"] / "case.json").exists() for it in merged["findings"])


def test_a_missing_shard_is_named_and_can_be_made_up_for(hlocheck):
    flags = ["fuzz", "--backend", "reference", "--seed", 1, "--programs", 50, "--first", 7]
    for i in (0, 2):
        hlocheck(*flags, "--shard", f"{i}/3", "--defer")
    merged = hlocheck("fuzz", "--merge", "hlocheck-cases", "--json", status=3)
    assert "shards are missing: 1" in merged["doubt"]
    resumed, whole = hlocheck("fuzz", "--resume", "--json"), hlocheck(*flags, "--json")
    assert [resumed[key] for key in COUNTS] == [whole[key] for key in COUNTS]


def test_a_cluster_whose_backend_declines_has_not_passed(launch, tmp_path):
    declines = """echo '{"protocol": 1, "version": "1"}'
        while read -r request; do echo '{"status": "unsupported", "message": "no"}'; done"""
    flags = ["--backend-command", declines, "--programs", 4, "--shards", 2, "--json"]
    launcher = launch("--workers", 1, *flags)
    output, _ = launcher.communicate()
    assert launcher.returncode == 4
    assert "4 of 4 programs were declined" in json.loads(output)["doubt"]
    assert not list(tmp_path.glob("hlocheck-cases/.shards-*"))


def test_shards_of_different_campaigns_are_refused(hlocheck):
    for i in (0, 1):
        hlocheck("fuzz", "--seed", i, "--programs", 2, "--shard", f"{i}/2", "--out", f"o{i}")
    assert "o1 has no shard" in hlocheck("fuzz", "--merge", "o0", "o1", status=2).stderr
    assert "no campaign" in hlocheck("fuzz", "--merge", "nowhere", status=2).stderr


def test_a_shard_that_ended_early_does_not_pass(hlocheck):
    flags = ["fuzz", "--backend", "reference", "--seed", 1, "--defer"]
    hlocheck(*flags, "--programs", 10, "--shard", "0/2")
    hlocheck(*flags, "--programs", 100, "--shard", "1/2")
    assert "only 55 of 100" in hlocheck("fuzz", "--merge", "hlocheck-cases", status=3).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_launcher_reports_the_shards_that_ended(launch, tmp_path, number):
    flags = ["--backend", "reference", "--seed", 1, "--shards", 1000, "--programs", 256_000]
    launcher = launch("--workers", 2, *flags, "--json")
    while not list(tmp_path.glob("hlocheck-cases/.shards-*/*/.campaigns/*")):
        assert launcher.poll() is None
        time.sleep(0.05)
    time.sleep(0.5)
    launcher.send_signal(number)
    output, log = launcher.communicate()
    assert "Traceback" not in log
    assert json.loads(output)["programs"] >= 256
    assert "shards are missing" in json.loads(output)["doubt"]
    assert not list(tmp_path.glob("hlocheck-cases/.shards-*"))


def test_an_interrupt_keeps_what_the_shards_under_way_have_found(launch, tmp_path):
    flags = ["--backend", "reference", "--pass-command", "echo >> seen; cat", "--seconds", 999]
    launcher = launch("--workers", 1, "--shards", 1, *flags, "--json")
    while not (tmp_path / "seen").exists() or (tmp_path / "seen").stat().st_size < 10:
        assert launcher.poll() is None
        time.sleep(0.05)
    launcher.send_signal(signal.SIGINT)
    output, log = launcher.communicate()
    assert launcher.returncode == 3, log
    assert json.loads(output)["programs"] > 0
    assert "shards were cut short: 0" in json.loads(output)["doubt"]


def test_a_launcher_that_loses_all_its_workers_says_so_and_ends(launch):
    import distributed

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        flags = ["--backend", "reference", "--seconds", 999, "--patience", 0.5]
        launcher = launch("--scheduler", cluster.scheduler_address, *flags)
        assert "shards" in launcher.stderr.readline()
        cluster.scale(0)
        log = launcher.communicate()[1]
    assert "is lost; 0 left" in log and "all workers are lost" in log
    assert launcher.returncode == 2
