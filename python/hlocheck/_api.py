"""The commands, as functions. docs/python.md is their manual."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from hlocheck import _arrays, _pass_server
from hlocheck._binary import binary, environment
from hlocheck._pass_server import HloPass
from hlocheck._program import Program, Subject, program_of
from hlocheck._results import Campaign, Error, Json, Report

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """Each is the flag of that name. `flags` takes any others, as words."""

    seed: int
    timeout: float
    flags: Sequence[str]


class RunOptions(Options, total=False):
    devices: int


class JudgingOptions(Options, total=False):
    backend: str
    passes: Sequence[str]
    preserves: str
    removes: Sequence[str]
    policy: StrPath
    strict: bool
    out: StrPath


class CheckOptions(JudgingOptions, total=False):
    devices: int
    no_reduce: bool


class FuzzOptions(JudgingOptions, total=False):
    programs: int
    seconds: float
    max_findings: int
    ops: Sequence[str]
    types: Sequence[str]
    corpus: StrPath
    known: StrPath
    jobs: int


def _words(options: Mapping[str, Any], allowed: Any) -> list[str]:
    words = list(options.get("flags", ()))
    for name, value in options.items():
        if name not in allowed.__annotations__:
            raise TypeError(f"unknown option {name!r}; the function's own go in kwargs={{...}}")
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif name != "flags" and value is not None and value is not False:
            words += [flag, ",".join(value) if isinstance(value, list | tuple) else str(value)]
    return words


def _run(
    words: Sequence[StrPath], contents: bytes = b"", variables: Mapping[str, str] = {}
) -> tuple[bool, Json]:
    done = subprocess.run(
        [binary(), words[0], "--json", *words[1:]],
        input=contents,
        capture_output=True,
        env={**environment(), **variables},
        check=False,
    )
    if not done.stdout or done.returncode not in (0, 1, 3, 4):
        message = done.stderr.decode(errors="replace").rpartition("hlocheck: ")[2].strip()
        raise Error(message or f"hlocheck ended with status {done.returncode}")
    return done.returncode == 0, json.loads(done.stdout)


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hlocheck-") as folder:
        yield Path(folder)


def _judge(
    words: Sequence[StrPath], hlo_pass: HloPass | None, program: Program | None = None
) -> tuple[bool, Json, str]:
    with _scratch() as folder, contextlib.ExitStack() as stack:
        words = [*words, "--html", folder / "page.html"]
        variables = {}
        if hlo_pass is not None:
            variables = stack.enter_context(_pass_server.serving(hlo_pass))
            words += ["--pass-command", _pass_server.CLIENT]
        if program and program.xla_flags:
            variables["XLA_FLAGS"] = " ".join([os.getenv("XLA_FLAGS", ""), *program.xla_flags])
        passed, result = _run(words, program.contents if program else b"", variables)
        return passed, result, (folder / "page.html").read_text(encoding="utf-8")


def _signature(program: Program, options: Mapping[str, Any]) -> Json:
    """Only the limits on reading are flags of `verify` too."""
    flags = " ".join(options.get("flags", ())).replace("=", " ").split()
    limits = ("--max-file-size", "--max-nesting", "--max-rank", "--max-memory")
    words = [f"{a}={b}" for a, b in zip(flags, flags[1:], strict=False) if a in limits]
    return _run(["verify", program.path, *words], program.contents)[1]


def _inputs(program: Program, signature: Json, folder: Path) -> list[StrPath]:
    if program.arrays is None:
        return []
    _arrays.save(folder / "inputs.npz", program.arrays, signature["parameters"])
    return ["--inputs", folder / "inputs.npz"]


def check(
    program: Subject,
    /,
    *args: Any,
    kwargs: Mapping[str, Any] = {},
    hlo_pass: HloPass | None = None,
    **options: Unpack[CheckOptions],
) -> Report:
    """Compares XLA with the exact result of `program(*args, **kwargs)`, after each pass.

    `program` is a function, jitted or not, a lowered one, HLO text, a proto's bytes or a path.
    Without arrays, inputs come from `seed`. With `hlo_pass` or `passes`, those are judged in place
    of XLA. A failure is reduced and saved under `out`.
    """
    lowered = program_of(program, args, kwargs)
    options.setdefault(
        "backend", "reference" if hlo_pass or "passes" in options else lowered.backend
    )
    words = _words(options, CheckOptions)
    with _scratch() as folder:
        inputs = _inputs(lowered, _signature(lowered, options), folder)
        return Report._of(*_judge(["check", lowered.path, *inputs, *words], hlo_pass, lowered))


def assert_compiles_correctly(
    program: Subject,
    /,
    *args: Any,
    kwargs: Mapping[str, Any] = {},
    hlo_pass: HloPass | None = None,
    **options: Unpack[CheckOptions],
) -> Report:
    """As `check`, but raises AssertionError unless it passed. What is undecided has not."""
    __tracebackhide__ = True
    report = check(program, *args, kwargs=kwargs, hlo_pass=hlo_pass, **options)
    if not report.passed:
        raise AssertionError(report.text)
    return report


def evaluate(
    program: Subject, /, *args: Any, kwargs: Mapping[str, Any] = {}, **options: Unpack[RunOptions]
) -> Any:
    """The reference's result, with each op correctly rounded, as a pytree of NumPy arrays."""
    lowered = program_of(program, args, kwargs)
    words = _words(options, RunOptions)
    signature = _signature(lowered, options)
    with _scratch() as folder:
        inputs, output = _inputs(lowered, signature, folder), folder / "result.npz"
        _run(["run", lowered.path, *inputs, *words, "--output", output], lowered.contents)
        arrays = _arrays.load(output, signature["result"])
    if lowered.rebuild:
        return lowered.rebuild(arrays)
    return _arrays.nested(signature["result"], iter(arrays))


def fuzz(hlo_pass: HloPass | None = None, /, **options: Unpack[FuzzOptions]) -> Campaign:
    """Checks generated programs: through a function from HLO text to HLO text, or else XLA."""
    options.setdefault("backend", "reference" if hlo_pass or "passes" in options else "xla")
    return Campaign._of(*_judge(["fuzz", *_words(options, FuzzOptions)], hlo_pass))


def replay(case: StrPath, /, hlo_pass: HloPass | None = None, flags: Sequence[str] = ()) -> Report:
    """Checks a saved case again. One that a Python function failed needs that function."""
    return Report._of(*_judge(["replay", os.path.abspath(case), *flags], hlo_pass))
