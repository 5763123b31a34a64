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
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hlocheck._binary import binary, environment
from hlocheck._cluster_tasks import Files, Launcher, TaskError, fuzz_on_worker, unpack, version

EXIT_BAD_INPUT = 2
EXIT_UNDECIDED = 3
EXIT_UNSUPPORTED = 4
DEFAULT_SECONDS = 60
# Programs come in lanes, of which a short campaign has this many. A shard takes whole ones.
LEAST_LANES = 16
LANE_LENGTH = 256
# A lost shard starts again, so each should be a small part of a worker's share.
SHARDS_PER_THREAD = 8
SHORTEST_TURN = 15  # In seconds; each shard has to start its backend.
OWN = ("--scheduler", "--workers", "--shards", "--retries")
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
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        yield stack.enter_context(distributed.Client(cluster))


def plan(client: Any, args: argparse.Namespace) -> tuple[int, list[str]]:
    """How many shards there are, and the flag that gives each its time."""
    if not client.nthreads():
        tell("waiting for a worker")
        client.wait_for_workers(1)
    threads = sum(client.nthreads().values())
    if args.programs and not args.seconds:
        lanes = max(LEAST_LANES, args.programs // LANE_LENGTH)
        return args.shards or min(SHARDS_PER_THREAD * threads, lanes), []
    seconds = args.seconds or DEFAULT_SECONDS
    turns = min(math.ceil(seconds / SHORTEST_TURN), SHARDS_PER_THREAD)
    count = args.shards or threads * turns
    return count, [f"--seconds={seconds / math.ceil(count / threads)}"]


def run_shards(client: Any, args: argparse.Namespace, words: list[str], folder: Path) -> list[Path]:
    """Gives the folders to make the report from: the shards', or that of their merge."""
    import distributed

    def submit(more: list[str], shards: Sequence[Files] = ()) -> Any:
        task = (fuzz_on_worker, [*words, *more], shards, launcher)
        return client.submit(*task, retries=args.retries, pure=False)

    launcher = Launcher()
    count, time = plan(client, args)
    tell(f"seed {args.seed}, in {count} shards")
    numbers = {
        submit([f"--shard={i}/{count}", "--defer", "--jobs=1", *time]): i for i in range(count)
    }
    done: list[Files] = []
    for future in distributed.as_completed(numbers):
        try:
            done.append(future.result())
            unpack(done[-1], folder / str(numbers[future]))
        except (TaskError, distributed.KilledWorker) as error:
            if isinstance(error, TaskError) and error.status > 0 and not done:
                raise
            tell(f"shard {numbers[future]} is lost: {error}")
        future.release()
        if sys.stderr.isatty():
            print(f"{len(done)} of {count} shards are done", end="\r", file=sys.stderr)
    if len(done) == count:
        # On a worker, since reducing needs the backend and this machine may not have it.
        unpack(submit([], done).result(), folder / "merged")
        return [folder / "merged"]
    return shards_in(folder)


def shards_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name.isdigit())


def report(args: argparse.Namespace, words: list[str], parts: list[Path]) -> int:
    words = words + flags(args, "seconds", "out", "html", "junit") + ["--json"] * args.json
    command = [binary(), "fuzz", *words, "--merge", *map(str, parts)]
    with subprocess.Popen(command, env=environment(), process_group=0) as merge:
        # It then saves each failure as far as it is reduced.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: merge.terminate())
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
