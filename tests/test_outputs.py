from pathlib import Path

import pytest

from meterwatch.errors import SettingsError
from meterwatch.outputs import check_outputs
from tests.detectors.commanding import meterwatch

READINGS = "meter_id,start,kwh\nA,2024-01-08T00:00Z,1\nA,2024-01-08T00:30Z,1\n"


@pytest.mark.parametrize(
    "command",
    [
        "scan --alerts",
        "scan --report",
        "classify --out",
        "convert --out",
        "leads --out",
        "leads --report",
        "explain A --out",
        "disaggregate --alerts",
    ],
)
@pytest.mark.parametrize("name", ["readings.csv", "link.csv"])
def test_no_command_writes_over_its_input(command, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("readings.csv").write_text(READINGS)
    Path("link.csv").hardlink_to("readings.csv")
    with pytest.raises(SettingsError, match="would overwrite an input"):
        meterwatch(*command.split(), name, "readings.csv")
    assert Path("readings.csv").read_text() == READINGS


def test_only_a_device_can_take_two_outputs(tmp_path):
    check_outputs([Path("/dev/null")] * 2, [])
    with pytest.raises(SettingsError, match="two outputs"):
        check_outputs([tmp_path / "a", tmp_path / "a"], [])
    with pytest.raises(SettingsError, match="is a folder"):
        check_outputs([tmp_path], [])
