"""Runs what the manual shows, each page in order in a folder of its own.

In a `console` block, a command must exit with 0, or as its comment says ("# exits with 1"), and
print the lines under it, in which "..." stands for anything. `python` blocks run as one script.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path.cwd()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def shown_in(kind, page):
    return "".join(text for it, text in blocks(page) if it == kind)


@pytest.fixture
def run(tmp_path):
    for name in ("docs", "examples", "golden"):
        shutil.copytree(ROOT / name, tmp_path / name)
    launcher = tmp_path / "bin/hlocheck-cluster"
    launcher.parent.mkdir()
    launcher.write_text('#!/bin/sh\nexec python3 -m hlocheck.cluster "$@"')
    launcher.chmod(0o755)
    folders = [launcher.parent, ROOT / "cli", Path(sys.executable).parent, os.environ["PATH"]]
    variables = os.environ | {"PATH": ":".join(map(str, folders))}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return lambda *command: subprocess.run(command, cwd=tmp_path, env=variables, **pipes)


@pytest.mark.parametrize("page", [p for p in PAGES if shown_in("console", p)], ids=lambda p: p.name)
def test_commands_do_what_is_shown(page, run):
    text = shown_in("console", page).replace("\\\n", "")
    for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, *lines = step.splitlines()
        done = run("bash", "-o", "pipefail", "-c", command)
        status = re.search(r"# .*exits with (\d)", command)
        assert done.returncode == (int(status[1]) if status else 0), f"{command}\n{done.stdout}"
        pattern = "".join(
            r"(?:.*\n)*?" if line == "..." else re.escape(line).replace(r"\.\.\.", ".*") + "\n"
            for line in lines
        )
        assert not lines or re.fullmatch(pattern, done.stdout), f"{command}\n{done.stdout}"


@pytest.mark.parametrize("page", [p for p in PAGES if shown_in("python", p)], ids=lambda p: p.name)
def test_scripts_run(page, run, tmp_path):
    (tmp_path / "script.py").write_text(shown_in("python", page))
    done = run(sys.executable, "script.py")
    assert done.returncode == 0, done.stdout


@each_page
def test_a_command_that_is_not_run_says_what_it_needs(page):
    for kind, text in blocks(page):
        for line in text.splitlines():
            if kind != "console" and re.match(r"(\$ )?(hlocheck(-cluster)?|\./dev run) ", line):
                assert "# needs" in line


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        target = page.resolve().parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings
            ]


def test_the_page_of_ops_is_current(run):
    assert (
        run(sys.executable, ROOT / "tools/ops_page.py").stdout == (ROOT / "docs/ops.md").read_text()
    )
