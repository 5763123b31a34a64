"""Runs the binary, shows how a long check is getting on, and passes an interrupt on to it."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence

from hlocheck._binary import binary, environment
from hlocheck._results import Error, Json

PROGRESS = "judged "
QUIET_SECONDS = 2


def _follow(lines: Iterable[bytes]) -> str:
    """Gives what is not progress."""
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    start, log, shown = time.monotonic(), [], ""
    for line in (it.decode(errors="replace") for it in lines):
        if not line.startswith(PROGRESS):
            log.append(line)
        elif is_watched and time.monotonic() - start > QUIET_SECONDS:
            shown = f"hlocheck: {line.strip()}".ljust(len(shown))
            print("\r" + shown, end="", file=sys.stderr, flush=True)
    if shown:
        print("\r" + " " * len(shown), end="\r", file=sys.stderr, flush=True)
    return "".join(log)


def run_binary(
    words: Sequence[str | os.PathLike[str]],
    contents: bytes = b"",
    variables: Mapping[str, str] = {},
) -> tuple[bool, Json]:
    """Gives whether it passed, and its JSON."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(contents)
        given.seek(0)
        with subprocess.Popen(
            [binary(), words[0], "--json", *words[1:]],
            stdin=given,
            stdout=output,
            stderr=subprocess.PIPE,
            env={**environment(), **variables},
        ) as process:
            try:
                log = _follow(process.stderr or ())
            except BaseException as interrupt:
                process.send_signal(signal.SIGINT)
                process.communicate()
                output.seek(0)
                if known := re.search(rb'"(interrupted: .*?)"', output.read()):
                    interrupt.add_note(known[1].decode(errors="replace"))
                raise
        output.seek(0)
        text = output.read()

    if not text or process.returncode not in (0, 1, 3, 4):
        message = log.rpartition("hlocheck: ")[2].strip()
        message = message.replace("--pass-command again", "hlo_pass again")
        raise Error(message or f"hlocheck ended with status {process.returncode}")
    # Such as a case that could not be saved.
    for complaint in re.findall("^hlocheck: cannot .*", log, re.MULTILINE):
        warnings.warn(complaint, stacklevel=4)
    return process.returncode == 0, json.loads(text)
