"""A worker's side of the protocol in docs/backends.md. Each worker has a copy of this in it."""

import ctypes
import json
import mmap
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

Message = dict[str, Any]

# Compilers write to standard output too, so the protocol gets a descriptor of its own.
REPLIES = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

PR_SET_PDEATHSIG = 1
# The first byte says what the process that serves is doing, and outlives it.
STATE = mmap.mmap(-1, 1)
STARTING, IDLE, BUSY = range(3)


def reply(**message: object) -> None:
    print(json.dumps(message), file=REPLIES, flush=True)


def advise_on_failed_imports(advice: str) -> None:
    sys.excepthook = lambda kind, error, _: reply(
        error=f"{sys.executable}: {str(error) or kind.__name__}; {advice}, or set HLOCHECK_PYTHON"
    )


def fork_after_each_crash() -> None:
    """Returns in a child, and in another when that has died, which saves importing again."""
    while child := os.fork():
        wait_status = os.waitpid(child, 0)[1]
        if STATE[0] == STARTING or wait_status == 0:
            os._exit(wait_status != 0)
        if STATE[0] == BUSY:
            reply(child_died=wait_status)
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def serve(start: Callable[[], Message], answer: Callable[[Message], Message]) -> None:
    """`start` gives the greeting. No thread may be started before it."""
    sys.excepthook = sys.__excepthook__
    if "HLOCHECK_EXPECTS_CRASHES" in os.environ:
        fork_after_each_crash()
    has_greeted, STATE[0] = STATE[0] != STARTING, STARTING
    greeting = start()
    if not has_greeted:
        reply(**greeting)
    STATE[0] = IDLE
    while "error" not in greeting and (line := sys.stdin.readline()):
        STATE[0] = BUSY
        outcome = answer(json.loads(line))
        STATE[0] = IDLE
        reply(**outcome)
