"""What a Dask worker runs. It shares no disk with the launcher, so folders travel as values."""

import ctypes
import json
import os
import signal
import subprocess
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class Launcher:
    """What a worker takes over from the launcher's machine."""

    version: str = field(default_factory=version)
    cwd: str = field(default_factory=os.getcwd)
    xla_flags: str | None = field(default_factory=lambda: os.environ.get("XLA_FLAGS"))


def fuzz_on_worker(words: list[str], shards: Sequence[Files], launcher: Launcher) -> Files:
    """Runs `hlocheck fuzz`, on the merge of `shards` if there are any, and gives its --out."""
    from distributed import get_worker

    if version() != launcher.version:
        # Another build may draw other programs from the same seed.
        raise TaskError(f"a worker has {version()}, and the launcher {launcher.version}", 2)
    prctl = ctypes.CDLL(None).prctl
    # Dask clears this folder after a worker that was killed.
    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as scratch:
        for i, files in enumerate(shards):
            unpack(files, Path(scratch, str(i)))
            words = [*words, f"--merge={scratch}/{i}"]
        done = subprocess.run(
            [binary(), "fuzz", *words, "--json", f"--out={scratch}/out"],
            cwd=launcher.cwd if os.path.isdir(launcher.cwd) else scratch,
            env=environment() | ({"XLA_FLAGS": launcher.xla_flags} if launcher.xla_flags else {}),
            process_group=0,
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
