"""The commands, as functions. docs/python.md is their manual."""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from hlocheck import _arrays, _callbacks, _pass_server, _workers
from hlocheck._pass_server import HloPass
from hlocheck._program import Program
from hlocheck._results import Campaign, Json, Report
from hlocheck._running import run_binary
from hlocheck._subject import Subject, program_of

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """Each is the flag of that name. `flags` takes any others, as words."""

    seed: int
    timeout: float
    flags: Sequence[StrPath]


class RunOptions(Options, total=False):
    devices: int


class JudgingOptions(Options, total=False):
    backend: str
    target: StrPath
    passes: Sequence[str]
    preserves: str
    removes: Sequence[str]
    policy: StrPath
    strict: bool
    prove: bool
    no_codegen: bool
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
    lacks: Sequence[str]
    corpus: StrPath
    sharded: bool
    steer: bool
    known: StrPath | Sequence[StrPath]
    jobs: int


def _words(options: Mapping[str, Any], allowed: Any, backend: str | None = None) -> list[str]:
    """With `backend`, unless they say what to judge."""
    words = [str(word) for word in options.get("flags") or ()]
    for name, value in options.items():
        if name not in allowed.__annotations__:
            raise TypeError(f"unknown option {name!r}; the function's own go in kwargs={{...}}")
        flag = "--" + name.replace("_", "-")
        if name == "flags" or value is None or value is False:
            continue
        if value is True:
            words.append(flag)
        elif not isinstance(value, list | tuple):
            words += [flag, str(value)]
        elif name == "known":
            words += [f"{flag}={path}" for path in value]
        elif value or name == "passes":  # No passes at all is not the default pipeline.
            words += [flag, ",".join(value)]
    given = {word.partition("=")[0] for word in words}
    if backend and not given & {"--backend", "--backend-command", "--after", "--actual"}:
        words += ["--backend", "reference" if given & {"--passes", "--pass-command"} else backend]
    return words


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hlocheck-") as folder:
        yield Path(folder)


def _judge(
    words: Sequence[StrPath],
    hlo_pass: HloPass | None,
    contents: bytes = b"",
    xla_flags: Sequence[str] = (),
    callbacks: Sequence[Callable[..., Any]] = (),
) -> tuple[bool, Json, str]:
    with _scratch() as folder, contextlib.ExitStack() as stack:
        page = folder / "page.html"
        words = [*words, "--html", page]
        variables = stack.enter_context(_callbacks.serving(callbacks))
        if words[0] != "fuzz":
            variables |= stack.enter_context(_workers.lending())
        if hlo_pass is not None:
            variables |= stack.enter_context(_pass_server.serving(hlo_pass))
            words += ["--pass-command", _pass_server.CLIENT]
        if xla_flags:
            variables["XLA_FLAGS"] = " ".join([os.getenv("XLA_FLAGS", ""), *xla_flags]).strip()
        passed, result = run_binary(words, contents, variables)
        html = page.read_text(encoding="utf-8") if page.exists() else ""
    if hlo_pass is not None:
        command = (
            "(<pre class='command'>)hlocheck replay (?:&#39;)?(.*?)(?:&#39;)? --pass-command [^<]*"
        )
        html = re.sub(command, r'\1hlocheck.replay("\2", hlo_pass=...)', html)
    return passed, result, html


def _signature(program: Program, options: Mapping[str, Any]) -> Json:
    """Only the limits on reading are flags of `verify` too."""
    flags = " ".join(map(str, options.get("flags") or ())).replace("=", " ").split()
    limits = (
        "--max-file-size",
        "--max-nesting",
        "--max-instructions",
        "--max-rank",
        "--max-memory",
    )
    words = [f"{a}={b}" for a, b in zip(flags, flags[1:], strict=False) if a in limits]
    with _scratch() as folder:
        if program.arrays is not None:
            _arrays.save_sizes(folder / "sizes.npz", program.arrays)
            words += ["--inputs", str(folder / "sizes.npz")]
        return run_binary(["verify", program.path, *words], program.contents)[1]


def _inputs(program: Program, signature: Json, folder: Path) -> list[StrPath]:
    if program.arrays is None:
        return []
    _arrays.save(folder / "inputs.npz", program.arrays, signature["parameters"])
    return ["--inputs", folder / "inputs.npz"]


def _plain_xla_flags(case: Path) -> list[str]:
    """Those of a case that the user has not set, if they are switches or numbers."""
    try:
        saved = json.loads((case / "case.json").read_bytes()).get("xla_flags", "")
    except (OSError, ValueError):  # The binary says what is wrong with it.
        return []
    plain = (re.fullmatch(r"(--xla_\w+)(=(true|false|[\d.-]+))?", word) for word in saved.split())
    return [flag[0] for flag in plain if flag and flag[1] not in os.getenv("XLA_FLAGS", "")]


def check(
    program: Subject,
    /,
    *args: Any,
    kwargs: Mapping[str, Any] = {},
    hlo_pass: HloPass | None = None,
    **options: Unpack[CheckOptions],
) -> Report:
    """Compares XLA with the exact result of `program(*args, **kwargs)`, after each pass.

    `program` is a function, jitted or not, a lowered or exported one, HLO text, a proto's bytes or
    a path. Without arrays, inputs come from `seed`. With `hlo_pass` or `passes`, those are judged
    in place of XLA. A failure is reduced and saved under `out`.
    """
    lowered = program_of(program, args, kwargs)
    words = _words(options, CheckOptions, "reference" if hlo_pass else lowered.backend)
    with _scratch() as folder:
        inputs = _inputs(lowered, _signature(lowered, options), folder)
        command = ["check", lowered.path, *inputs, *words, "--progress"]
        flags = lowered.xla_flags()
        return Report._of(*_judge(command, hlo_pass, lowered.contents, flags, lowered.callbacks))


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
    with _scratch() as folder, _callbacks.serving(lowered.callbacks) as variables:
        inputs, output = _inputs(lowered, signature, folder), folder / "result.npz"
        run_binary(
            ["run", lowered.path, *inputs, *words, "--output", output], lowered.contents, variables
        )
        arrays = _arrays.load(output, signature["result"])
    if lowered.rebuild:
        return lowered.rebuild(arrays)
    return _arrays.nested(signature["result"], iter(arrays))


def fuzz(hlo_pass: HloPass | None = None, /, **options: Unpack[FuzzOptions]) -> Campaign:
    """Checks generated programs: through a function from HLO text to HLO text, or else XLA."""
    words = _words(options, FuzzOptions, "reference" if hlo_pass else "xla")
    return Campaign._of(*_judge(["fuzz", *words], hlo_pass))


def replay(case: StrPath, /, hlo_pass: HloPass | None = None, flags: Sequence[str] = ()) -> Report:
    """Checks a saved case again. One that a Python function failed needs that function."""
    command = ["replay", os.path.abspath(case), *flags]
    return Report._of(*_judge(command, hlo_pass, xla_flags=_plain_xla_flags(Path(case))))
