"""Runs a campaign on Dask. Flags that are not listed here go to `hlocheck fuzz`."""

import argparse
import contextlib
import logging
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hlocheck._binary import binary, environment
from hlocheck._cluster_tasks import Files, TaskError, fuzz_on_worker, unpack, version

EXIT_BAD_INPUT = 2
EXIT_UNSUPPORTED = 4
# Programs come in lanes, of which a short campaign has this many. A shard takes whole ones.
LEAST_LANES = 16
LANE_LENGTH = 256
# A lost shard starts again, so each should be a small part of a worker's share.
SHARDS_PER_THREAD = 8
REFUSED = ("--shard", "--resume", "--merge", "--defer", "--save", "--jobs")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse(words: Sequence[str] | None) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="hlocheck-cluster",
        description=__doc__,
        epilog="Example: hlocheck-cluster --scheduler tcp://head:8786 --backend xla --seconds 600",
        allow_abbrev=False,
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--scheduler", help="its address (a local cluster on loopback)")
    where.add_argument("--workers", type=positive, help="of the local cluster (one per core)")
    parser.add_argument("--shards", type=positive, help="parts to hand out (a few for each thread)")
    parser.add_argument("--retries", type=int, default=2, help="of a shard that fails (2)")
    parser.add_argument("--seed", type=int, default=random.getrandbits(32), help="(random)")
    parser.add_argument("--programs", type=positive, help="in all")
    parser.add_argument("--seconds", help="for each shard (60, without --programs)")
    parser.add_argument("--out", default="hlocheck-cases", help="where cases are saved, here")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--html", metavar="FILE", help="write a report to open in a browser")
    parser.add_argument("--junit", metavar="FILE", help="write a report for a CI system")
    args, others = parser.parse_known_args(words)
    for word in others:
        if word.partition("=")[0] in REFUSED:
            parser.error(f"{word} is for `hlocheck fuzz` alone")
    return args, [*others, *flags(args, "seed", "programs", "seconds")]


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
        yield stack.enter_context(distributed.Client(cluster))


def count_shards(client: Any, args: argparse.Namespace) -> int:
    if not client.nthreads():
        tell("waiting for a worker")
        client.wait_for_workers(1)
    threads: int = sum(client.nthreads().values())
    if args.seconds or not args.programs:
        return threads
    return min(SHARDS_PER_THREAD * threads, max(LEAST_LANES, int(args.programs) // LANE_LENGTH))


def run_shards(client: Any, args: argparse.Namespace, words: list[str], folder: Path) -> list[Path]:
    """Gives the folders to make the report from: the shards', or that of their merge."""
    import distributed

    def submit(*more: str, shards: Sequence[Files] = ()) -> Any:
        task = (fuzz_on_worker, [*words, *more], shards, str(Path.cwd()), own_version)
        return client.submit(*task, retries=args.retries, pure=False)

    own_version = version()
    count = args.shards or count_shards(client, args)
    numbers = {submit(f"--shard={i}/{count}", "--defer", "--jobs=1"): i for i in range(count)}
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
        unpack(submit(shards=done).result(), folder / "merged")
        return [folder / "merged"]
    return sorted(folder.iterdir())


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
    except (Exception, KeyboardInterrupt) as error:  # Whatever is done by then is kept.
        is_missing = isinstance(error, ImportError)
        tell(f"{error}; install the [cluster] extra" if is_missing else str(error) or "interrupted")
        if isinstance(error, TaskError) and error.status == EXIT_UNSUPPORTED:
            status = EXIT_UNSUPPORTED
        parts = sorted(folder.iterdir())
    if parts:
        words += flags(args, "out", "html", "junit") + ["--json"] * args.json
        command = [binary(), "fuzz", *words, "--merge", *map(str, parts)]
        status = subprocess.run(command, env=environment(), check=False).returncode
    if parts and status not in (0, 1, 3):
        tell(f"the shards are kept in {folder}, for `hlocheck fuzz --merge`")
    else:
        shutil.rmtree(folder)
    return status


if __name__ == "__main__":
    sys.exit(main())
