"""Runs a campaign on Dask. Flags that are not listed here go to `hlocheck fuzz`."""

import argparse
import contextlib
import difflib
import logging
import math
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from hlocheck._binary import binary, environment
from hlocheck._cluster_tasks import Files, Launcher, TaskError, fuzz_on_worker, unpack, version

EXIT_BAD_INPUT = 2
EXIT_UNDECIDED = 3
EXIT_UNSUPPORTED = 4
DEFAULT_SECONDS = 60
# Programs come in chains, of which a short campaign has this many. A shard takes whole ones.
LEAST_CHAINS = 16
CHAIN_LENGTH = 256
# A lost shard starts again, so each should be a small part of a worker's share.
SHARDS_PER_THREAD = 8
SHORTEST_TURN = 15  # In seconds; each shard has to start its backend.
OWN = ("--scheduler", "--workers", "--shards", "--retries", "--patience")
REFUSED = ("--shard", "--resume", "--merge", "--defer", "--save", "--jobs")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def duration(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def parse(words: Sequence[str] | None) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="hlocheck-cluster",
        description=__doc__,
        epilog="Example: hlocheck-cluster --scheduler tcp://head:8786 --backend xla --seconds 600",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=version())
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--scheduler", help="its address (a local cluster on loopback)")
    where.add_argument("--workers", type=positive, help="of the local cluster (one per core)")
    parser.add_argument("--shards", type=positive, help="parts to hand out (a few for each thread)")
    parser.add_argument("--retries", type=int, default=2, help="of a shard that fails (2)")
    parser.add_argument(
        "--patience", type=duration, default=60, help="seconds to wait once no worker is left (60)"
    )
    parser.add_argument("--seed", type=int, default=random.getrandbits(32), help="(random)")
    parser.add_argument("--programs", type=positive, help="in all")
    parser.add_argument("--seconds", type=duration, help="for each worker (60, without --programs)")
    parser.add_argument("--out", default="hlocheck-cases", help="where cases are saved, here")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--html", metavar="FILE", help="write a report to open in a browser")
    parser.add_argument("--junit", metavar="FILE", help="write a report for a CI system")
    args, others = parser.parse_known_args(words)
    for word in others:
        if word.partition("=")[0] in REFUSED:
            parser.error(f"{word} is for `hlocheck fuzz` alone")
        if meant := difflib.get_close_matches(word.partition("=")[0], OWN, 1, cutoff=0.85):
            parser.error(f'unknown flag "{word}"; did you mean "{meant[0]}"?')
    return args, [*others, *flags(args, "seed", "programs")]


def flags(args: argparse.Namespace, *names: str) -> list[str]:
    return [f"--{name}={vars(args)[name]}" for name in names if vars(args)[name] is not None]


def tell(message: str) -> None:
    print(f"hlocheck-cluster: {message}", file=sys.stderr)


def on_interrupt(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


@contextlib.contextmanager
def connect(args: argparse.Namespace) -> Iterator[Any]:
    import dask.system
    import distributed

    with contextlib.ExitStack() as stack:
        # The merge needs all the shards in one place, however large they are.
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
        )
        # Local workers inherit this, and leave Ctrl-C to the launcher.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # With throwaway TLS keys, since a scheduler runs what anyone who reaches it sends.
        cluster = args.scheduler or stack.enter_context(
            distributed.LocalCluster(
                n_workers=args.workers or dask.system.CPU_COUNT,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                security=True,
                silence_logs=logging.CRITICAL,
            )
        )
        on_interrupt(signal.default_int_handler)
        yield stack.enter_context(distributed.Client(cluster))


def plan(client: Any, args: argparse.Namespace) -> tuple[int, list[str]]:
    """How many shards there are, and the flag that gives each its time."""
    if not client.nthreads():
        tell("waiting for a worker")
        client.wait_for_workers(1)
    threads = sum(client.nthreads().values())
    if args.programs and not args.seconds:
        chains = max(LEAST_CHAINS, args.programs // CHAIN_LENGTH)
        return args.shards or min(SHARDS_PER_THREAD * threads, chains), []
    seconds = args.seconds or DEFAULT_SECONDS
    turns = min(math.ceil(seconds / SHORTEST_TURN), SHARDS_PER_THREAD)
    count = args.shards or threads * turns
    return count, [f"--seconds={seconds / math.ceil(count / threads)}"]


class Watch:
    """Waits for tasks, and says what becomes of the workers meanwhile."""

    def __init__(self, client: Any, patience: float) -> None:
        self.client, self.patience = client, patience
        self.workers = set(client.nthreads())
        self.last_seen = time.monotonic()

    def some_of(self, futures: Collection[Any]) -> list[Any]:
        """Those that have ended, after a moment at most."""
        import distributed

        with contextlib.suppress(TimeoutError, CancelledError):
            distributed.wait(list(futures), timeout=1, return_when="FIRST_COMPLETED")
        ended = [future for future in futures if future.done()]
        if self.client.status != "running":
            raise ConnectionError("the scheduler is lost")
        before, self.workers = self.workers, set(self.client.nthreads())
        for address in sorted(before - self.workers):
            tell(f"the worker at {address} is lost; {len(self.workers)} left")
        if self.workers or before:
            self.last_seen = time.monotonic()
        if before and not self.workers:
            tell(f"waiting {self.patience:g} s for another (--patience)")
        if time.monotonic() - self.last_seen > self.patience:
            raise ConnectionError("all workers are lost")
        return ended


@contextlib.contextmanager
def noting_an_interrupt() -> Iterator[list[int]]:
    """The first only goes into the list, and the second raises."""
    noted: list[int] = []

    def note(number: int, _: object) -> None:
        noted.append(number)
        on_interrupt(signal.default_int_handler)

    on_interrupt(note)
    try:
        yield noted
    finally:
        on_interrupt(signal.default_int_handler)


def run_shards(client: Any, args: argparse.Namespace, words: list[str], folder: Path) -> list[Path]:
    """Gives the folders to make the report from: the shards', or that of their merge."""
    import distributed

    def submit(more: list[str], shards: Sequence[Files] = ()) -> Any:
        task = (fuzz_on_worker, [*words, *more], shards, launcher)
        return client.submit(*task, retries=args.retries, pure=False)

    launcher = Launcher()
    stop = distributed.Event(launcher.stop, client)
    count, turn = plan(client, args)
    watch = Watch(client, args.patience)
    tell(f"seed {args.seed}, in {count} shards")
    numbers = {
        submit([f"--shard={i}/{count}", "--defer", "--jobs=1", *turn]): i for i in range(count)
    }
    done: list[Files] = []
    with noting_an_interrupt() as interrupts:
        while numbers:
            if interrupts and not stop.is_set():
                tell("fetching the shards under way; interrupt again to leave them")
                stop.set()
                # Those that have not begun would each take a turn to say so.
                under_way = {key for keys in client.processing().values() for key in keys}
                for future in [it for it in numbers if it.key not in under_way and not it.done()]:
                    del numbers[future]
                    future.cancel()
                continue
            for future in watch.some_of(numbers):
                number = numbers.pop(future)
                try:
                    done.append(future.result())
                    unpack(done[-1], folder / str(number))
                except (TaskError, distributed.KilledWorker) as error:
                    if isinstance(error, TaskError) and error.status > 0 and not done:
                        raise
                    tell(f"shard {number} is lost: {error}")
                future.release()
                if sys.stderr.isatty():
                    print(f"{len(done)} of {count} shards are done", end="\r", file=sys.stderr)
    if interrupts:
        raise KeyboardInterrupt
    if len(done) < count:
        return shards_in(folder)
    # On a worker, since reducing needs the backend and this machine may not have it.
    merge = submit([], done)
    try:
        while not watch.some_of([merge]):
            pass
    except KeyboardInterrupt:
        stop.set()
        raise
    unpack(merge.result(), folder / "merged")
    return [folder / "merged"]


def shards_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name.isdigit())


def report(args: argparse.Namespace, words: list[str], parts: list[Path]) -> int:
    words = words + flags(args, "seconds", "out", "html", "junit") + ["--json"] * args.json
    command = [binary(), "fuzz", *words, "--merge", *map(str, parts)]
    with subprocess.Popen(command, env=environment(), process_group=0) as merge:
        # It then saves each failure as far as it is reduced.
        on_interrupt(lambda *_: merge.terminate())
    return merge.returncode


def main(argv: Sequence[str] | None = None) -> int:
    args, words = parse(argv)
    try:
        Path(args.out).mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=".shards-", dir=args.out))
    except OSError as error:
        tell(f"cannot save cases in {args.out}: {error.strerror}")
        return EXIT_BAD_INPUT
    status = EXIT_BAD_INPUT
    try:
        with connect(args) as client:
            parts = run_shards(client, args, words, folder)
    except KeyboardInterrupt:
        tell("interrupted")
        status, parts = EXIT_UNDECIDED, shards_in(folder)
    except Exception as error:  # Whatever went wrong, the shards that ended are reported.
        tell(
            f"{error}; install the [cluster] extra"
            if isinstance(error, ImportError)
            else str(error)
        )
        if isinstance(error, TaskError) and error.status == EXIT_UNSUPPORTED:
            status = EXIT_UNSUPPORTED
        parts = shards_in(folder)
    if parts:
        status = report(args, words, parts)
    # Without a worker's merge, that status may mean that this machine lacks the backend.
    was_declined = status == EXIT_UNSUPPORTED and parts == [folder / "merged"]
    if parts and status not in (0, 1, EXIT_UNDECIDED) and not was_declined:
        tell(f"the shards are kept in {folder}, for `hlocheck fuzz --merge`")
    else:
        shutil.rmtree(folder)
    return status


if __name__ == "__main__":
    sys.exit(main())
