"""Our own trouble is never the compiler's fault, hides no failure, and is refused quickly."""

import contextlib
import json
import os
import resource
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

BINARY = Path.cwd() / "cli/hlocheck"
NEGATE = "x = s32[999] parameter(0)\nr = negate(x)"
PASS = ["--backend", "reference", "--pass-command"]
WRONG = "sed 's/negate(/abs(/'"
RIGHT = "sed 's/negate(\\(.*\\))/negate(%y)/; s/^ *ROOT/y = copy(%x)\\n&/'"
GREETING = """echo '{"protocol": 1, "version": "1"}'\n"""
NO_REVERSE = [*PASS, "sed 's/ reverse(\\(%[^)]*\\)).*/ copy(\\1)/'"]


def on_negate(action):
    """A pass that leaves other modules as they are."""
    return f't=$(cat); case $t in *" negate("*) {action};; esac; echo "$t"'


@pytest.fixture
def shell(tmp_path):
    """Runs a line in which "$@" is hlocheck with these words."""

    def run(line, *args):
        command = ["bash", "-o", "pipefail", "-c", line, "bash", BINARY, *map(str, args)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:

        def run(*args):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen([BINARY, *map(str, args)], cwd=tmp_path, **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield run


def wait_for(process, condition):
    while not condition():
        assert process.poll() is None
        time.sleep(0.01)


def cases(tmp_path):
    return list(tmp_path.glob("hlocheck-cases/*/case.json"))


@pytest.mark.parametrize(
    "flags, cause",
    [
        ([*PASS, shlex.quote(sys.executable) + " my_psas.py"], "my_psas.py"),
        ([*PASS, "sed --no-such-flag"], "no-such-flag"),
        ([*PASS, "echo running my pass; cat"], "running my pass"),
        ([*PASS, "cat; echo all done"], "standard error"),
        ([*PASS, "true"], "does nothing"),
        ([*PASS, "yes"], "more than 64 MiB"),
        ([*PASS, "sleep 999", "--timeout", 0.2], "still running"),
        (["--backend-command", "my-compielr"], "my-compielr"),
        (["--backend-command", "echo starting up; " + GREETING + "cat"], "protocol"),
        (["--backend-command", GREETING + "read -r r; no-such-tool"], "no-such-tool"),
        (["--backend-command", GREETING + "read -r r; exit 1"], "does nothing"),
        (["--backend-command", GREETING + "while read -r r; do echo hello; done"], "no status"),
    ],
)
def test_a_command_that_works_on_nothing_is_no_finding(hlocheck, module, tmp_path, flags, cause):
    assert cause in hlocheck("check", module(NEGATE), *flags, status=2).stderr
    campaign = ["fuzz", "--seed", 1, "--programs", 1]
    assert cause in hlocheck(*campaign, *flags, status=2).stderr
    assert not cases(tmp_path)


@pytest.mark.parametrize(
    "action, status, words",
    [
        ("exit 1", 1, "crash"),
        ("exit 0", 1, "invalid module"),
        ("echo rewrote one", 2, "rewrote one"),
        ("cat /dev/zero >/dev/full; exit 1", 2, "disk"),
        ("echo MemoryError >&2; exit 1", 3, "out of memory"),
        ("kill -KILL $$", 3, "from outside"),
        ("yes", 3, "more than 64 MiB"),
        ("echo '#1 start_thread nptl/pthread_create.c:442' >&2; exit 1", 1, "crash"),
        ("echo no pattern fits >&2; exit 0", 1, "no pattern fits"),
        ("{ echo MemoryError >&2; exit 1; } | cat; exit", 3, "out of memory"),
        ("no-such-helper | cat; exit", 2, "no-such-helper"),
        ('echo "$t"', 2, "standard error"),
        ("""echo "$t" | sed '/negate(/i rewriting a negate'; exit""", 2, "standard error"),
        ("""echo "$t" | sed '/negate(/i %half'; exit""", 1, "invalid module"),
    ],
)
def test_whose_fault_a_failure_on_one_module_is(hlocheck, module, action, status, words):
    done = hlocheck("check", module(NEGATE), *PASS, on_negate(action), status=status)
    assert words in done.stdout + done.stderr


def test_a_campaign_names_the_programs_on_which_memory_ran_out(hlocheck, tmp_path):
    once = "mkdir once 2>&- && echo out of memory >&2 && exit 1; cat"
    flags = ["fuzz", "--seed", 1, "--programs", 8, "--jobs", 1, "--json", *PASS]
    report = hlocheck(*flags, once, status=3)
    assert report["lost"] == [0] and "out of memory" in report["doubt"]


def test_time_in_which_we_were_stopped_is_no_hang(module, tmp_path):
    # The pass stops all of hlocheck, as Ctrl-Z does, and ends after it goes on.
    pause = "kill -STOP -$(cat group); sleep 3; kill -CONT -$(cat group); sleep 0.1"
    command = f"mkdir once 2>&- && {{ {pause}; }}; {RIGHT}"
    script = ["sh", "-c", 'echo $$ > group; exec "$@"', "sh", BINARY, "check", module(NEGATE)]
    flags = [*PASS, command, "--timeout", "2"]
    assert subprocess.run([*script, *flags], cwd=tmp_path, process_group=0).returncode == 0


def test_a_test_command_that_cannot_run_says_why(hlocheck, module):
    case = hlocheck("check", module(NEGATE), "--save", "--json")["case"]
    assert "my-tset" in hlocheck("reduce", case, "--test-command", "my-tset", status=2).stderr


def test_a_detached_child_is_not_waited_for(hlocheck, module, tmp_path):
    # It lasts as long as the file does.
    (tmp_path / "stay").touch()
    child = "setsid sh -c 'touch there; while [ -e stay ]; do sleep 0.1; done' &"
    command = f"{RIGHT}; {child} while [ ! -e there ]; do sleep 0.01; done"
    try:
        hlocheck("check", module(NEGATE), *PASS, command)
    finally:
        (tmp_path / "stay").unlink()


def test_a_flood_costs_little_memory(shell, module):
    done = shell('ulimit -d 400000; "$@"', "check", module(NEGATE), *PASS, "yes")
    assert "more than 64 MiB" in done.stderr


def test_a_command_gets_the_descriptors_that_we_got(shell, module, tmp_path):
    assert (
        shell('"$@" 7>log', "check", module(NEGATE), *PASS, RIGHT + "; echo x >&7").returncode == 0
    )
    assert (tmp_path / "log").read_text().startswith("x\n")


@pytest.mark.parametrize("closed, status", [("<&-", 0), ("2>&-", 0), ("<&- >&- 2>&-", 2)])
def test_a_closed_stream_is_no_finding(shell, module, tmp_path, closed, status):
    for flags in ([*PASS, RIGHT], []):
        assert shell(f'"$@" {closed}', "check", module(NEGATE), *flags).returncode == status
    assert not cases(tmp_path)


@pytest.mark.parametrize(
    "limit, values",
    [
        ("-d", range(20_000, 260_000, 20_000)),
        ("-v", range(240_000, 640_000, 40_000)),
        ("-n", range(4, 14)),
        ("-f", [0, 1, 1000]),
    ],
)
def test_no_limit_makes_a_finding(shell, module, tmp_path, limit, values):
    path = module("x = s32[4000000] parameter(0) n = negate(x) r = tuple(n, x)")
    flags = ["--passes", "dce", "--threads", 2]
    seen = set()
    for value in values:
        done = shell(f'ulimit {limit} {value}; "$@"', "check", path, *flags)
        # With the last, the program could not be loaded.
        assert done.returncode in (0, 2, 127), (value, done.stdout, done.stderr)
        seen.add(done.returncode)
        if done.returncode == 0:
            break
    assert 2 in seen and not cases(tmp_path)


def test_a_pass_that_runs_into_the_limit_on_memory_is_no_finding(shell, module):
    hungry = on_negate(shlex.join([sys.executable, "-c", "bytearray(1 << 32)"]) + " || exit")
    done = shell('ulimit -v 2000000; "$@"', "check", module(NEGATE), *PASS, hungry)
    assert done.returncode == 2 and "out of memory" in done.stderr


@pytest.mark.parametrize("command", [["run"], ["run", "--backend", "cpu"], ["check"]])
def test_more_devices_than_threads_are_refused(shell, module, command):
    add = "add { a = s32[] parameter(0) b = s32[] parameter(1) c = add(a, b) }"
    path = module("x = s32[] parameter(0) r = s32[] all-reduce(x), to_apply=add", add)
    done = shell('ulimit -s 8192 -v 4000000; "$@"', *command, path, "--devices", 512)
    assert done.returncode == 2 and "ulimit" in done.stderr


def calls(levels, times):
    callees = "f0 { x = s32[] parameter(0) r = negate(x) }\n"
    for i in range(levels):
        body = " ".join(f"x{j + 1} = s32[] call(x{j}), to_apply=f{i}" for j in range(times))
        callees += f"f{i + 1} {{ x0 = s32[] parameter(0) {body} }}\n"
    return f"x = s32[] parameter(0) r = s32[] call(x), to_apply=f{levels}", callees


def test_calls_that_double_at_each_level_are_refused(hlocheck, module):
    for command in ("run", "check", "opt"):
        assert "--max-instructions" in hlocheck(command, module(*calls(40, 2)), status=2).stderr
    hlocheck("verify", module(*calls(40, 2)), "--max-instructions", 10**13)


def test_reductions_in_combiners_count_as_loop_steps(hlocheck, module):
    start = "a = s32[] parameter(0) b = s32[] parameter(1)"
    fold = start + " v = s32[2] broadcast(b), dimensions={} r = reduce(v, a), dimensions={0}"
    callees = f"f0 {{ {start} r = add(a, b) }}\n"
    callees += "".join(f"f{i + 1} {{ {fold}, to_apply=f{i} }}\n" for i in range(40))
    flags = ["--max-loop-steps", 1000]
    hlocheck("run", module(fold + ", to_apply=f5", callees), *flags)
    refused = hlocheck("run", module(fold + ", to_apply=f40", callees), *flags, status=2)
    assert "--max-loop-steps" in refused.stderr


def test_a_raised_limit_on_nesting_does_not_overflow_the_stack(hlocheck, module):
    raised = ["--max-nesting", 10**9]
    brackets = "x = " + "(" * 200_000 + ")" * 200_000 + " parameter(0)"
    for parts in ([brackets], calls(20_000, 1)):
        assert "ulimit -s" in hlocheck("verify", module(*parts), *raised, status=2).stderr
    deep = module(*calls(8000, 1))
    assert hlocheck("run", deep, *raised).stdout == hlocheck("run", module(*calls(0, 1))).stdout


@pytest.mark.parametrize("line", ['"$@" >/dev/full', '"$@" >&-', 'exec > >(:); wait $!; "$@"'])
def test_a_failure_is_saved_whatever_becomes_of_the_output(shell, module, tmp_path, line):
    assert shell(line, "check", module(NEGATE), *PASS, WRONG).returncode == 1
    assert len(cases(tmp_path)) == 1
    campaign = ["fuzz", *NO_REVERSE, "--ops", "reverse", "--seed", 1, "--max-findings", 1]
    assert shell(line, *campaign).returncode == 1
    assert len(cases(tmp_path)) == 2


def test_a_campaign_that_cannot_save_a_failure_has_still_failed(tmp_path):
    # The second time that a module comes is for its reduction.
    command = """t=$(cat); sum=$(echo "$t" | cksum)
        grep -qs "$sum" seen && rm -r hlocheck-cases && touch hlocheck-cases
        echo "$sum" >> seen; echo "$t" | """
    flags = [*PASS, command + NO_REVERSE[-1], "--ops", "reverse", "--seed", "1", "--programs", "1"]
    done = subprocess.run([BINARY, "fuzz", *flags, "--json"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 1
    assert "1 failures were not saved" in json.loads(done.stdout)["doubt"]


ONE_FAILURE = ["fuzz", "--ops", "reverse", "--seed", 1, "--programs", 1, "--jobs", 1, "--json"]


@pytest.mark.parametrize("last_kill, saved", [(2, 1), (3, 0)])
def test_a_failure_outlives_the_worker_that_reduces_it(tmp_path, last_kill, saved):
    # From the second call on, the pass kills the workers of the campaign.
    command = f"""echo >> calls; n=$(wc -l < calls); c=$(cat campaign)
        [ $n -ge 2 -a $n -le {last_kill} ] && kill -KILL $(cat /proc/$c/task/$c/children)
        {NO_REVERSE[-1]}"""

    def run(*more):
        script = ["sh", "-c", 'echo $$ > campaign; exec "$@"', "sh", BINARY]
        words = [*script, *map(str, ONE_FAILURE), *PASS, command, *more]
        return subprocess.run(words, cwd=tmp_path, capture_output=True).returncode

    assert (run(), len(cases(tmp_path))) == (1, saved)
    assert (run("--resume"), len(cases(tmp_path))) == (1, 1)


def test_a_pass_that_goes_away_does_not_make_its_failure_an_unsafe_rewrite(hlocheck):
    command = f"echo >> calls; [ $(wc -l < calls) -gt 2 ] && exec no-such-tool; {NO_REVERSE[-1]}"
    report = hlocheck(*ONE_FAILURE, *PASS, command, status=1)
    assert not any(it["unsafe_rewrite"] for it in report["findings"])


def test_an_interrupted_campaign_has_not_passed(start, tmp_path):
    running = start("fuzz", "--backend", "reference", "--seed", 1, "--programs", 10**9)
    state = tmp_path / "hlocheck-cases/.campaigns/1.json"
    wait_for(
        running, lambda: state.exists() and json.loads(state.read_text() or "{}").get("programs")
    )
    running.terminate()
    assert running.wait() == 3


def test_a_failure_that_does_not_fit_on_the_disk_is_a_failure(module, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    command = [BINARY, "check", module(NEGATE), *PASS, WRONG, "--no-reduce"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, preexec_fn=limit)
    assert done.returncode == 1 and b"cannot write" in done.stderr
    assert os.listdir(tmp_path / "hlocheck-cases") == []


def test_a_running_campaign_is_locked_and_a_killed_one_is_tidied(
    hlocheck, start, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    flags = ["fuzz", "--backend", "reference", "--seed", 1, "--jobs", 1]
    running = start(*flags, "--seconds", 999)
    wait_for(running, lambda: len(list(tmp_path.rglob(".hlocheck-*/"))) == 2)
    assert "still running" in hlocheck(*flags, "--resume", status=2).stderr
    hlocheck(*flags, "--programs", 1, "--first", 5)
    assert len(list(tmp_path.rglob(".hlocheck-*/"))) == 2

    running.kill()
    running.communicate()  # Until its workers have gone too.
    hlocheck(*flags, "--programs", 1)
    assert not list(tmp_path.rglob(".hlocheck-*/"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_any_command_tidies_up_when_it_is_ended(start, module, tmp_path, monkeypatch, number):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    backend = GREETING + "read -r request; touch asked; sleep 999"
    running = start("run", module(NEGATE), "--backend-command", backend)
    wait_for(running, (tmp_path / "asked").exists)
    running.send_signal(number)
    assert running.wait() == -number
    assert not list(tmp_path.glob(".hlocheck-*"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_merge_tells_that_a_timed_shard_was_cut_short(hlocheck, start, tmp_path, number):
    flags = ["fuzz", "--backend", "reference", "--seed", 1, "--jobs", 1, "--defer"]
    hlocheck(*flags, "--shard", "0/2", "--seconds", 0.1, "--out", "a")
    running = start(*flags, "--shard", "1/2", "--seconds", 999, "--out", "b")
    state = tmp_path / "b/.campaigns/1.json"
    wait_for(running, lambda: state.exists() and state.stat().st_size > 0)
    running.send_signal(number)
    running.wait()
    assert "cut short: 1" in hlocheck("fuzz", "--merge", "a", "b", status=3).stderr
    hlocheck("fuzz", "--resume", "--defer", "--seconds", 0.1, "--out", "b")
    hlocheck("fuzz", "--merge", "a", "b")
