import json
from pathlib import Path

import pytest

FORMAT_1 = sorted(Path.cwd().glob("golden/format_1/*/case.json"))


def test_replays(hlocheck, golden_case):
    report = hlocheck("replay", golden_case, "--json")
    assert report["verdict"] in ("exact", "rounding")
    saved_result = report["stages"][-1]
    assert (saved_result["name"], saved_result["pass"]["verdict"]) == ("expected.npz", "exact")


@pytest.mark.parametrize("description", FORMAT_1, ids=lambda path: path.parent.name)
def test_a_case_of_format_1_opens_and_gives_its_verdict(hlocheck, description):
    saved = json.loads(description.read_text())
    assert saved["format_version"] == 1
    flags = ["--pass-command", "sed 's/maximum(/minimum(/'"] if saved["pass_claims"] else []
    status = 1 if saved["culprit"] else 0
    report = hlocheck("replay", description.parent, *flags, "--json", status=status)
    assert report["verdict"] == saved["verdict"]
    assert (report["culprit"] or {}).get("stage") == (saved["culprit"] or {}).get("stage")
    assert set(saved["passes"]) <= {stage["name"] for stage in report["stages"]}


def test_the_cases_of_format_1_have_every_kind_of_file():
    assert {path.name for description in FORMAT_1 for path in description.parent.iterdir()} == {
        *("case.json", "module.hlo", "after.hlo"),
        *("inputs.npz", "infeed.npz", "expected.npz", "observed.npz"),
    }
