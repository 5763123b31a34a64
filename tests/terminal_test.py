"""The manners of the command line: help, streams, colour, hostile names and full disks."""

import os
import pty
import re
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

BINARY = Path.cwd() / "cli/hlocheck"
COMMANDS = ["run", "check", "fuzz", "blame", "reduce", "replay", "opt", "verify", "list"]
NEGATE = "x = s32[999] parameter(0)\nr = negate(x)"
WRONG_PASS = ["--backend", "reference", "--pass-command", "sed 's/negate(/abs(/'"]


@pytest.fixture
def run(tmp_path):
    def start(*args, **settings):
        settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | settings
        return subprocess.run([BINARY, *map(str, args)], cwd=tmp_path, **settings)

    return start


def on_a_terminal(run, *args, **variables):
    ours, theirs = pty.openpty()
    run(*args, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"} | variables)
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 1 << 16)
    return shown


def with_files_under(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_the_version_names_the_commit_and_llvm(hlocheck):
    assert re.fullmatch(r"hlocheck [\d.]+, commit \S+, LLVM [\d.]+\n", hlocheck("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_with_real_flags(hlocheck, command):
    usage, example = hlocheck(command, "--help").stdout.split("Example: hlocheck ")
    assert example.startswith(command)
    assert hlocheck("help", command).stdout.startswith(usage)
    assert all(flag + " " in usage for flag in re.findall(r"--[\w-]+", example))


@pytest.mark.parametrize(
    "args, meant",
    [
        (["chekc", "m.hlo"], "check"),
        (["check", "--bakend", "cpu", "m.hlo"], "--backend"),
        (["fuzz", "--second=3"], "--seconds"),
        (["fuzz", "--passes", "cse,scatter_expander"], "scatter-expander"),
        (["fuzz", "--passes", "bf16"], "bf16-normalization"),
        (["fuzz", "--backend", "XLA"], "xla"),
        (["fuzz", "--policy", "xla_cpu"], "xla-cpu"),
        (["fuzz", "--ops", "gahter"], "gather"),
        (["fuzz", "--types", "fp32"], "f32"),
        (["fuzz", "--passes", "zebra"], None),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(hlocheck, args, meant):
    suggested = re.findall('did you mean "(.*)"', hlocheck(*args, status=2).stderr)
    assert suggested == ([meant] if meant else [])


@pytest.mark.parametrize("flag", ["--seconds", "--timeout"])
def test_nan_is_no_time(hlocheck, flag):
    assert flag in hlocheck("fuzz", flag, "nan", status=2).stderr


def test_a_dash_is_a_standard_stream(run, module, tmp_path):
    path = module(NEGATE)
    proto = run("opt", "-", "--emit", "proto", "--output", "-", input=path.read_bytes()).stdout
    negated = run("run", "-", "--output", "-", input=proto).stdout
    run("run", path, "--output", "file.npz")
    assert negated == (tmp_path / "file.npz").read_bytes()
    assert run("check", path, "--inputs", "-", input=negated).returncode == 0
    assert b"<stdin>:1:" in run("verify", "-", input=b"x = f33[] parameter(0)").stderr
    assert b"only one" in run("check", "-", "--after", "-", input=proto).stderr
    assert not (tmp_path / "-").exists()


def test_colour_and_progress_are_for_terminals(run, module):
    args = ["check", module(NEGATE), *WRONG_PASS]
    piped = run(*args)
    assert not re.search(rb"[\033\r]", piped.stdout + piped.stderr)
    shown = on_a_terminal(run, *args)
    assert b"verdict: \033[31mmiscompile" in shown and b"reducing: " in shown
    assert b"\033[31m" not in on_a_terminal(run, *args, NO_COLOR="1")
    assert b"\033" not in on_a_terminal(run, *args, TERM="dumb")


def test_control_characters_do_not_reach_the_terminal(run, module):
    path = module(NEGATE + ', backend_config="\033[2J\u009b", metadata={source_file="\\033[2J"}')
    shouting = ["--backend", "reference", "--pass-command", "printf '\\033[2J' >&2; exit 1"]
    for args in ([path, *WRONG_PASS], [path, *shouting], ["\033[2J.hlo"]):
        done = run("check", *args)
        assert b"[2J" in done.stdout + done.stderr
        assert not re.search(rb"\033|\xc2\x9b", done.stdout + done.stderr)


def test_a_printed_command_can_be_pasted(hlocheck, module, tmp_path):
    out = "--out=-$(touch mark); `touch mark` 'a\"b"
    printed = hlocheck("check", module(NEGATE), *WRONG_PASS, out, status=1).stdout
    command = shlex.quote(str(BINARY)) + printed.split("next: hlocheck")[1]
    pasted = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert "verdict: miscompile in pass-command" in pasted.stdout
    assert not (tmp_path / "mark").exists()


def test_an_output_is_replaced_whole_or_not_at_all(run, module, tmp_path):
    path, old = module(NEGATE), tmp_path / "out.npz"
    old.write_text("old")
    old.chmod(0o600)
    done = run("run", path, "--output", old, **with_files_under(1000))
    assert done.returncode == 2 and b"cannot write " + bytes(old) in done.stderr
    assert (old.read_text(), len(os.listdir(tmp_path))) == ("old", 2)
    assert run("run", path, "--output", old).returncode == 0
    assert old.stat().st_size > 1000 and old.stat().st_mode & 0o777 == 0o600


def test_a_full_disk_is_an_error(run, module):
    path = module(NEGATE)
    for args in (["run", "--output"], ["check", "--html"], ["check", "--junit"]):
        done = run(*args, "/dev/full", path)
        assert done.returncode == 2 and b"/dev/full: No space left" in done.stderr
    with open("/dev/full", "w") as full:
        done = run("opt", path, stdout=full)
    assert done.returncode == 2 and b"standard output" in done.stderr
    assert run("check", path, *WRONG_PASS, "--html", "/dev/full").returncode == 1


def test_a_full_disk_is_not_blamed_on_the_compiler(run, module, tmp_path):
    variables = os.environ | {"HLOCHECK_PYTHON": sys.executable}
    done = run("check", module(NEGATE), "--backend", "xla", env=variables, **with_files_under(3000))
    assert done.returncode == 2 and b"cannot write" in done.stderr
    assert not (tmp_path / "hlocheck-cases").exists()


def test_a_report_with_nowhere_to_go_is_refused_at_once(hlocheck, module):
    done = hlocheck("fuzz", "--seconds", 1e6, "--html", f"{module(NEGATE)}/page.html", status=2)
    assert "page.html: Not a directory" in done.stderr


def test_a_redirected_stream_keeps_what_it_has(run, module, tmp_path):
    with open(tmp_path / "log", "wb", buffering=0) as log:
        log.write(b"before\n")
        run("check", module(NEGATE), "--junit", "/dev/stderr", stderr=log)
        log.write(b"after\n")
    assert re.fullmatch(
        "before\n<.xml.*</testsuites>\nafter\n", (tmp_path / "log").read_text(), re.S
    )


def test_an_output_goes_through_a_link_and_may_have_a_long_name(hlocheck, module, tmp_path):
    (tmp_path / "link").symlink_to("n" * 255)
    hlocheck("opt", module(NEGATE), "--output", "link")
    assert (tmp_path / "link").is_symlink() and "ENTRY" in (tmp_path / "link").read_text()


def test_replay_takes_a_folder_of_cases_and_goes_past_a_bad_one(hlocheck, module):
    for _ in range(2):
        hlocheck("check", module(NEGATE), "--save")
    assert len(hlocheck("replay", "nowhere", "hlocheck-cases", "--json", status=2)["cases"]) == 2
