"""What the API gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

Json = dict[str, Any]
Verdict = Literal[
    "exact", "rounding", "rewrite", "inconclusive", "unsupported", "suspect", "miscompile", "crash"
]


class Error(Exception):
    """There is no answer: the input is bad, or `evaluate` met what the reference lacks."""


@dataclass(frozen=True)
class Culprit:
    """The pass at fault, or "codegen", and the first instruction that is shown to be wrong."""

    stage: str
    instruction: str | None
    opcode: str | None
    source: str | None
    reason: str
    op_name: str | None = None


@dataclass(frozen=True, repr=False)
class _Outcome:
    passed: bool
    """Whether the command line would exit with 0. It is also the object's truth value."""
    text: str
    html: str
    """The page of --html."""
    json: Json
    """The object of --json."""

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str | None:
        return self.html[self.html.index("<style>") :] if self.html else None


@dataclass(frozen=True, repr=False)
class Report(_Outcome):
    """The result of one check."""

    verdict: Verdict
    unchecked: float
    culprit: Culprit | None
    case: Path | None
    """The reduced failure."""
    proved: bool = False
    """Whether every obligation holds for all inputs."""

    @classmethod
    def _of(cls, passed: bool, json: Json, html: str) -> Self:
        case = Path(json["case"]).absolute() if json["case"] else None
        text = json["text"] + (f"case: {case}" if case else "")
        culprit = Culprit(**json["culprit"]) if json["culprit"] else None
        verdict, unchecked = json["verdict"], json["unchecked"]
        return cls(
            passed, text.rstrip(), html, json, verdict, unchecked, culprit, case, json["proved"]
        )


@dataclass(frozen=True)
class Finding:
    """One cause of failure in a campaign."""

    verdict: Verdict
    cause: str
    culprit: Culprit
    case: Path
    instructions: int
    text: str = field(repr=False)

    @classmethod
    def _of(cls, json: Json) -> Self:
        culprit, case = Culprit(**json["culprit"]), Path(json["case"]).absolute()
        return cls(
            json["verdict"], json["cause"], culprit, case, json["instructions"], json["text"]
        )


@dataclass(frozen=True, repr=False)
class Campaign(_Outcome):
    """The result of fuzzing. It has not passed if it shows too little: json["doubt"] says why."""

    seed: int
    programs: int
    findings: tuple[Finding, ...]

    @classmethod
    def _of(cls, passed: bool, json: Json, html: str) -> Self:
        findings = tuple(map(Finding._of, json["findings"]))
        lines = [f"{finding.text}case: {finding.case}" for finding in findings]
        lines.append(f"seed {json['seed']}: {json['programs']} programs, findings: {len(findings)}")
        text = "\n".join([*lines, json["doubt"] or ""]).rstrip()
        return cls(passed, text, html, json, json["seed"], json["programs"], findings)
