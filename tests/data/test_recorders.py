"""Made-up values in the forms that real recorders write. The right readings are model-labelled."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from edgeres.cli import main
from edgeres.core.errors import DataError
from edgeres.data import read

FOLDER = Path(__file__).parents[1] / "fixtures/odd-logs"
CASES = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["path"])
def test_each_recorder_s_file(case):
    if "refusal" in case:
        with pytest.raises(DataError, match=case["refusal"]):
            read(FOLDER / case["path"], **case["options"])
        return
    data, wanted = read(FOLDER / case["path"], **case["options"]), case["expected"]
    again = read(FOLDER / case["path"], **case["options"], like=data.layout)
    for each in (data, again):
        assert list(each.channels) == wanted["channels"]
        assert len(each.recordings) == wanted["recordings"]
        assert sum(map(len, each.sequences)) == wanted["rows"]
        assert each.rate == (wanted["rate"] and pytest.approx(wanted["rate"], rel=0.01))
        assert sorted({one.label for one in each.recordings} - {None}) == wanted["labels"]
        assert each.sequences[0][0].tolist() == pytest.approx(wanted["first_sample"])


def test_inspect_shows_what_was_understood():
    arguments = ["inspect", str(FOLDER / "file-per-sensor/phyphox"), "--task", "classify"]
    text = CliRunner().invoke(main, arguments).stdout
    assert "Rate: 100 Hz" in text
    assert "Joined by time: Accelerometer + Gyroscope" in text
    facts = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert facts["classes"] == {"sweep": 1, "tap": 1}
    assert [each["steps"] for each in facts["recordings"]] == [150, 150]
