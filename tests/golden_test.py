import json
import shutil
from pathlib import Path

import pytest

FORMAT_1 = sorted(Path.cwd().glob("golden/format_1/*/case.json"))
RELEASE = Path.cwd() / "golden/release_0_1_0"


def test_replays(hlocheck, golden_case):
    report = hlocheck("replay", golden_case, "--json")
    assert report["verdict"] in ("exact", "rounding")
    saved_result = report["stages"][-1]
    assert (saved_result["name"], saved_result["pass"]["verdict"]) == ("expected.npz", "exact")


@pytest.mark.parametrize(
    "description",
    FORMAT_1 + sorted(RELEASE.glob("cases/*/case.json")),
    ids=lambda path: path.parent.name,
)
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


def test_a_campaign_of_the_release_goes_on(hlocheck, tmp_path):
    """It has a finding, open chains, and a failure that waits to be reduced."""
    shutil.copytree(RELEASE / "campaign", tmp_path / "campaign", copy_function=shutil.copyfile)
    state = tmp_path / "campaign/.campaigns/1.json"
    old = json.loads(state.read_text())
    assert "commit 7ed2967" in old["settings"]["build"][0] and old["sightings"]
    command = ["--pass-command", "sed 's/ reverse(\\(%[^)]*\\)).*/ copy(\\1)/'"]
    flags = ["--resume", "--out", "campaign", "--programs", old["programs"] + 4, "--json"]
    resumed = hlocheck("fuzz", *flags, *command, status=1)
    assert resumed["programs"] == old["programs"] + 4
    assert set(resumed["failures"]) >= set(old["failures"])
    assert resumed["findings"][0]["case"] == old["findings"][0]["folder"]
    assert json.loads(state.read_text())["sightings"] == []
    hlocheck("replay", old["findings"][0]["folder"], *command, status=1)
    # The generator has changed, and what did not fail on its new program is no finding.
    for finding in resumed["findings"]:
        assert "a second time" not in finding["text"]
