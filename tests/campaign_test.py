"""Campaigns as people run them: on a pass that is a command, in shards, and with interruptions."""

import json
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path.cwd()
PASSES_ALONE = ["fuzz", "--backend", "reference", "--seed", 1]
HALVE = shlex.join([sys.executable, "-S", str(ROOT / "examples/pass_command/halve.py")])
NO_REVERSE = ["--pass-command", "sed 's/ reverse(\\(%[^)]*\\)).*/ copy(\\1)/'"]
DECLINES = """echo '{"protocol": 1, "version": "1"}'
while read -r request; do echo '{"status": "unsupported", "message": "not today"}'; done"""
COUNTS = ["programs", "cleared", "inconclusive", "failures", "fired", "coverage"]


def when_there_is_work(action):
    """A command that leaves a module of one instruction be, and so is set up rightly."""
    return f"""t=$(cat); [ $(echo "$t" | grep -c ' = ') = 1 ] || {{ {action}; }}; echo "$t" """


def causes(result):
    return [finding["cause"] for finding in result["findings"]]


def test_the_example_command_is_caught_and_its_repair_passes(hlocheck, tmp_path):
    flags = [*PASSES_ALONE, "--ops", "divide", "--programs", 1500, "--max-findings", 1, "--json"]
    (finding,) = hlocheck(*flags, "--pass-command", HALVE, status=1)["findings"]
    assert (finding["culprit"]["stage"], finding["unsafe_rewrite"]) == ("pass-command", False)
    assert finding["instructions"] <= 4

    case = finding["case"]
    assert "halve" not in (tmp_path / case / "case.json").read_text()
    assert "shift-right" in (tmp_path / case / "after.hlo").read_text()
    assert "--pass-command again" in hlocheck("replay", case, status=2).stderr
    hlocheck("replay", case, "--pass-command", HALVE, status=1)
    repaired = ["--pass-command", HALVE + " --unsigned-only"]
    hlocheck("replay", case, *repaired)
    focus = ["--ops", "divide", "--types", "u8", "--programs", 400, "--preserves", "bits"]
    assert hlocheck(*PASSES_ALONE, *repaired, *focus, "--json")["fired"]["pass-command"] > 0


@pytest.mark.parametrize(
    "command, verdict, words",
    [
        (when_there_is_work("echo broken >&2; exit 1"), "crash", "broken"),
        (when_there_is_work("kill -SEGV $$"), "crash", "Segmentation"),
        (when_there_is_work('t=$(echo "$t" | head -n 3)'), "miscompile", "invalid"),
        ('t=$(cat); case $t in *" sort("*) sleep 100;; esac; echo "$t"', "crash", "still running"),
    ],
)
def test_a_command_that_breaks_is_a_finding(hlocheck, command, verdict, words):
    flags = ["--pass-command", command, "--timeout", 0.5, "--programs", 60, "--max-findings", 1]
    (finding,) = hlocheck(*PASSES_ALONE, *flags, "--json", status=1)["findings"]
    assert finding["verdict"] == verdict
    assert words in finding["culprit"]["reason"]


def test_a_hang_at_the_deadline_is_waited_for(hlocheck):
    flags = ["--pass-command", when_there_is_work("sleep 100"), "--timeout", 1]
    flags += ["--seconds", 0.3, "--max-findings", 1]
    (finding,) = hlocheck(*PASSES_ALONE, *flags, "--jobs", 1, "--json", status=1)["findings"]
    assert "still running" in finding["culprit"]["reason"]


def test_what_a_command_leaves_running_is_ended(hlocheck):
    flags = ["--pass-command", "cat; sleep 100 &", "--timeout", 10, "--programs", 2, "--json"]
    assert hlocheck(*PASSES_ALONE, *flags, status=3)["findings"] == []


def test_a_command_that_is_not_there_is_bad_usage(hlocheck):
    assert "no-such" in hlocheck(*PASSES_ALONE, "--pass-command", "no-such", status=2).stderr


def test_a_pass_that_never_fired_has_shown_nothing(hlocheck, module):
    done = hlocheck(*PASSES_ALONE, "--pass-command", "cat", "--programs", 20, status=3)
    assert "never fired" in done.stderr
    path = module("x = f32[] parameter(0)")
    assert "never fired" in hlocheck("check", path, "--pass-command", "cat", status=3).stdout


RAISES_FACTOR = ["--pass-command", "sed 's/constant(1.375)/constant(1.75)/'"]
RAISES_FACTOR += ["--ops", "map", "--types", "f32", "--programs", 1]


def test_a_suspect_is_no_pass_and_can_be_checked_again(hlocheck, tmp_path, unbounded_corpus):
    files = ["--junit", "report.xml", "--html", "report.html"]
    flags = [*RAISES_FACTOR, "--corpus", unbounded_corpus]
    result = hlocheck(*PASSES_ALONE, *flags, *files, "--json", status=3)
    assert result["suspects"] and not result["findings"]
    assert 'errors="1"' in (tmp_path / "report.xml").read_text()
    assert "suspect, with a result" in (tmp_path / "report.html").read_text()
    assert "suspect" in hlocheck("fuzz", "--resume", *RAISES_FACTOR[:2], status=3).stderr

    again = result["doubt"].partition("as a case: hlocheck ")[2].splitlines()[0]
    assert hlocheck(*shlex.split(again), "--json", status=3)["suspects"] == result["suspects"][:1]
    (case,) = (tmp_path / "hlocheck-cases").glob("*/case.json")
    replayed = hlocheck("replay", case.parent, *RAISES_FACTOR[:2], "--json", status=3)
    assert replayed["verdict"] == "suspect"


def test_a_backend_that_declines_most_programs_has_not_passed(hlocheck, tmp_path):
    flags = ["fuzz", "--backend-command", DECLINES, "--seed", 1, "--programs", 8]
    result = hlocheck(*flags, "--junit", "report.xml", "--json", status=4)
    assert result["declined"] == {"command declined: not today": 8}
    assert "8 of 8 programs were declined" in result["doubt"] and "not today" in result["doubt"]
    assert 'skipped="1"' in (tmp_path / "report.xml").read_text()
    assert "not today" in hlocheck(*flags[:3], "--resume", status=4).stderr
    for i in range(2):
        hlocheck(*flags, "--shard", f"{i}/2", "--out", f"shard{i}", status=4)
    assert "not today" in hlocheck(*flags[:3], "--merge", "shard0", "shard1", status=4).stderr


def test_known_failures_alone_show_nothing(hlocheck):
    flags = [*PASSES_ALONE, "--pass-command", when_there_is_work("exit 1"), "--programs", 10]
    hlocheck(*flags, status=1)
    assert "only 0 of 10" in hlocheck(*flags, "--known", "hlocheck-cases", status=3).stderr


def test_what_a_command_claims_is_checked(hlocheck):
    flags = [*PASSES_ALONE, "--programs", 300, "--max-findings", 1, "--json"]
    left = hlocheck(*flags, "--pass-command", "cat", "--removes", "scatter", status=1)
    assert "should remove" in left["findings"][0]["culprit"]["reason"]

    # The sign of a zero that arithmetic gives is open.
    flags += ["--pass-command", "sed 's/ constant(-0.0)/ constant(0)/'", "--types", "f32"]
    hlocheck(*flags, "--preserves", "bits", status=1)


def test_an_unsafe_rewrite_is_listed_apart(hlocheck):
    # x - x is zero, but for infinities and NaNs.
    rewrite = r"sed -E 's/= (f32\[\])\S* subtract\((\S+), \2\)/= \1 constant(0)/'"
    flags = ["--ops", "subtract", "--types", "f32", "--programs", 3000, "--max-findings", 1]
    done = hlocheck(*PASSES_ALONE, "--pass-command", rewrite, *flags, status=1)
    assert "unsafe rewrites" in done.stdout
    assert "miscompiles and crashes" not in done.stdout


def test_a_finding_is_reproduced_from_its_index_or_passed_over(hlocheck, tmp_path):
    flags = [*PASSES_ALONE, *NO_REVERSE, "--json"]
    found = hlocheck(*flags, "--programs", 200, status=1)
    last = found["failures"][-1]
    assert hlocheck(*flags, "--first", last, "--programs", 1, status=1)["failures"] == [last]

    (tmp_path / "known.txt").write_text("\ufeff# ours\r\n" + "\r\n".join(causes(found)))
    for known in ("known.txt", "hlocheck-cases"):
        again = hlocheck(*flags, "--programs", 200, "--known", known, "--out", "again")
        assert again["failures"] == found["failures"]
        assert set(again["known"]) >= set(causes(found))


def test_shards_make_up_the_whole(hlocheck):
    flags = [*PASSES_ALONE, *NO_REVERSE, "--programs", 200, "--json"]
    whole = hlocheck(*flags, status=1)
    parts = [hlocheck(*flags, "--shard", f"{i}/3", status=1) for i in range(3)]
    assert sum(part["programs"] for part in parts) == 200
    assert sorted(i for part in parts for i in part["failures"]) == whole["failures"]
    assert "0/4" in hlocheck(*PASSES_ALONE, "--shard", "4/4", status=2).stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_campaign_goes_on_to_the_same_end(hlocheck, tmp_path, how):
    flags = [*map(str, PASSES_ALONE), *NO_REVERSE, "--programs", "600"]
    whole = hlocheck(*flags, "--out", "whole", "--json", status=1)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([ROOT / "cli/hlocheck", *flags], cwd=tmp_path, **quiet) as running:
        while not (saved := list(tmp_path.glob("hlocheck-cases/*/case.json"))):
            assert running.poll() is None
            time.sleep(0.01)
        running.send_signal(how)
    (state,) = tmp_path.glob("hlocheck-cases/.campaigns/*.json")
    assert json.loads(state.read_text())["programs"] < 600

    assert "--pass-command again" in hlocheck("fuzz", "--resume", status=2).stderr
    for other in (["--seed", 2], ["--pass-command", "cat"]):
        assert "these flags" in hlocheck("fuzz", "--resume", *other, status=2).stderr
    resumed = hlocheck("fuzz", "--resume", *NO_REVERSE, "--json", status=1)
    assert [resumed[key] for key in COUNTS] == [whole[key] for key in COUNTS]
    assert causes(resumed) == causes(whole)
    assert all(path.exists() for path in saved)


def test_resuming_finishes_the_reductions_that_an_interrupt_cut_short(hlocheck, tmp_path):
    # The first program fails, so the second call of the pass is for its reduction.
    command = """if [ -e called ] && mv campaign told; then kill -INT $(cat told); sleep 1; fi
        touch called; """
    flags = [*map(str, PASSES_ALONE), "--pass-command", command + NO_REVERSE[1], "--jobs", "1"]
    flags += ["--ops", "reverse", "--programs", "4", "--json"]
    script = ["sh", "-c", 'echo $$ > campaign; exec "$@"', "sh", ROOT / "cli/hlocheck", *flags]
    hasty = json.loads(subprocess.run(script, cwd=tmp_path, capture_output=True).stdout)
    assert hasty["interrupted"] and hasty["findings"][0]["instructions"] > 10

    resumed = hlocheck(*flags, "--resume", status=1)
    assert causes(resumed) == causes(hlocheck(*flags, "--out", "whole", status=1))
    assert resumed["findings"][0]["instructions"] <= 3
    cases = {path.parent for path in tmp_path.glob("hlocheck-cases/*/case.json")}
    assert cases == {tmp_path / finding["case"] for finding in resumed["findings"]}


def test_an_outside_compiler_is_started_once_for_each_job(hlocheck, tmp_path):
    flags = ["--backend-command", "echo >> starts\n" + DECLINES, "--programs", 32, "--jobs", 2]
    hlocheck("fuzz", "--seed", 1, *flags, status=4)
    # One more tells the campaign what the compiler lacks.
    assert (tmp_path / "starts").read_text().count("\n") == 3


def test_a_state_of_format_1_resumes(hlocheck, tmp_path):
    folder = tmp_path / "hlocheck-cases/.campaigns"
    folder.mkdir(parents=True)
    shutil.copy(ROOT / "tests/campaign_format_1.json", folder / "1.json")
    resumed = hlocheck("fuzz", "--resume", *NO_REVERSE, "--programs", 40, "--json", status=1)
    assert resumed["programs"] == 40
    assert resumed["findings"][0]["case"] == "hlocheck-cases/pass-command-miscompile-1"


def test_a_corpus_and_a_focus_change_what_is_made(hlocheck, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/notes.txt").write_text("no module")
    (tmp_path / "corpus/m.hlo").write_text(
        "ENTRY e { x = f32[13,17] parameter(0) y = erf(x) z = multiply(y, x) }"
    )

    def texts(*flags):
        command = ["--pass-command", "tee -a seen", "--programs", 60, "--jobs", 1]
        done = hlocheck(*PASSES_ALONE, *command, *flags, status=3)
        seen = (tmp_path / "seen").read_text()
        (tmp_path / "seen").unlink()
        return seen, done.stderr

    seen, messages = texts("--corpus", "corpus")
    assert seen.count("f32[13,17] erf(") > 20
    assert "notes.txt" in messages
    seen, _ = texts("--ops", "sort", "--types", "f16")
    assert seen.count(" sort(") > 60
    assert seen.count("f16[") > 10 * seen.count("bf16[")
    assert "list ops" in hlocheck(*PASSES_ALONE, "--ops", "zebra", status=2).stderr


def test_a_small_rewrite_is_tried_on_every_input(hlocheck, module, tmp_path):
    before, after = (ROOT / "examples/rewrite" / name for name in ("before.hlo", "after.hlo"))
    assert "every input: all 65536" in hlocheck("check", before, "--after", after).stdout

    # Wrong for one value of 65,536, which is no constant of either module.
    start = "x = u16[3] parameter(0) s = multiply(x, x) c = u16[3] constant({9, 9, 9})\n"
    other = module(start + "r = copy(x)").rename(tmp_path / "after.hlo")
    rare = """t = add(s, s) u = add(t, x) p = compare(u, c), direction=EQ r = select(p, s, x)"""
    report = hlocheck("check", module(start + rare), "--after", other, "--json", status=1)
    assert report["exhaustive"] is None

    # Elements mix, so each is varied by itself.
    other = module("x = u4[3] parameter(0) r = negate(x)").rename(tmp_path / "after.hlo")
    mixing = "x = u4[3] parameter(0) a = u4[3] reverse(x), dimensions={0} b = negate(a)\n"
    path = module(mixing + "r = u4[3] reverse(b), dimensions={0}")
    assert hlocheck("check", path, "--after", other, "--json")["exhaustive"] == 4096


@pytest.mark.parametrize(
    "entry",
    [
        "x = u8[<=2] parameter(0) r = s32[] get-dimension-size(x), dimensions={0}",
        "x = u8[2] parameter(0) r = u8[512,512,2] broadcast(x), dimensions={2}",
    ],
    ids=["dynamic", "large"],
)
def test_not_every_small_input_can_be_tried(hlocheck, module, entry):
    path = module(entry)
    assert hlocheck("check", path, "--after", path, "--json")["exhaustive"] is None


def test_workers_that_are_ended_leave_no_temporary_files(hlocheck, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    flags = ["--pass-command", when_there_is_work("mktemp >&2; exit 1"), "--max-findings", 1]
    assert str(tmp_path / "tmp") in hlocheck(*PASSES_ALONE, *flags, status=1).stdout
    assert list((tmp_path / "tmp").iterdir()) == []


def test_strict_makes_a_rewrite_a_failure(hlocheck):
    divide = r"^  (ROOT )?(%\S+) = (f32\S+) divide\(([^,]*), ([^)]*)\)"
    by_reciprocal = r"\2.c = f32[] constant(1)\n\2.b = \3 broadcast(\2.c), dimensions={}\n"
    by_reciprocal += r"\2.r = \3 divide(\2.b, \5)\n\1\2 = \3 multiply(\4, \2.r)"
    flags = ["fuzz", "--backend", "reference", "--seed", 4, "--programs", 16, "--defer"]
    flags += ["--ops", "divide", "--types", "f32"]
    flags += ["--pass-command", f"sed -E 's/{divide}/{by_reciprocal}/'", "--json"]
    lenient, strict = hlocheck(*flags), hlocheck(*flags, "--strict", status=1)
    assert lenient["rewrites"] and not strict["rewrites"]
    assert len(strict["failures"]) >= lenient["rewrites"]["pass-command"]


def test_a_failure_of_another_build_that_does_not_come_again_is_no_case(hlocheck, tmp_path):
    (tmp_path / "pass").write_text(NO_REVERSE[1])
    flags = [*PASSES_ALONE, "--pass-command", "sh pass", "--ops", "reverse", "--programs", 1]
    hlocheck(*flags, "--defer", status=1)
    state = tmp_path / "hlocheck-cases/.campaigns/1.json"
    state.write_text(state.read_text().replace('"build":["', '"build":["an older '))
    (tmp_path / "pass").write_text("cat")
    assert "another build" in hlocheck(*flags, "--resume", status=3).stderr
