"""What a Dask worker runs. It shares no disk with the launcher, so folders travel as values."""

import ctypes
import json
import os
import signal
import subprocess
import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from hlocheck._binary import binary, environment

Files = dict[str, bytes]  # Compressed, by their paths in the folder.

PR_SET_PDEATHSIG = 1


class TaskError(Exception):
    """`status` is hlocheck's exit status, or negative if a signal ended it."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, status)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[0])


def version() -> str:
    return subprocess.check_output([binary(), "--version"], text=True).strip()


def pack(folder: Path) -> Files:
    paths = filter(Path.is_file, folder.rglob("*"))
    return {str(path.relative_to(folder)): zlib.compress(path.read_bytes()) for path in paths}


def unpack(files: Files, folder: Path) -> None:
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(zlib.decompress(contents))


def fuzz_on_worker(words: list[str], shards: Sequence[Files], cwd: str, expected: str) -> Files:
    """Runs `hlocheck fuzz`, on the merge of `shards` if there are any, and gives its --out."""
    from distributed import get_worker

    if version() != expected:
        # Another build may draw other programs from the same seed.
        raise TaskError(f"a worker has {version()}, and the launcher {expected}", 2)
    prctl = ctypes.CDLL(None).prctl
    # Dask clears this folder after a worker that was killed.
    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as scratch:
        for i, files in enumerate(shards):
            unpack(files, Path(scratch, str(i)))
            words = [*words, f"--merge={scratch}/{i}"]
        done = subprocess.run(
            [binary(), "fuzz", *words, "--json", f"--out={scratch}/out"],
            cwd=cwd if os.path.isdir(cwd) else scratch,
            env=environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
            check=False,
        )
        if done.returncode < 0 or not done.stdout:
            message = done.stderr.partition("hlocheck: ")[2].strip()
            raise TaskError(message or f"it ended with status {done.returncode}", done.returncode)
        if json.loads(done.stdout)["interrupted"]:
            raise TaskError("it was interrupted", -signal.SIGTERM)
        return pack(Path(scratch, "out"))
