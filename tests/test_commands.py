import subprocess
import sys

import pytest

from meterwatch.errors import SettingsError
from meterwatch.settings import load_settings


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_help_loads_no_other_folder_and_no_heavy_library():
    lines = run("-X", "importtime", "-m", "meterwatch", "--help").stderr.splitlines()
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in lines}
    assert "typer" in loaded
    heavy = {"producers", "detectors", "streams", "dashboards", "numpy", "polars", "pydantic"}
    assert not loaded & heavy


def test_an_expected_failure_is_one_line():
    done = run("-m", "meterwatch", "scan", "any.csv", "--timezone", "Mars/Olympus")
    cause = "setting timezone: 'Mars/Olympus' is not a time zone such as Europe/London"
    assert (done.returncode, done.stdout, done.stderr) == (1, "", f"meterwatch: {cause}\n")


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path, monkeypatch):
    config = tmp_path / "settings.toml"
    config.write_text('prefix = "file"\ntimezone = "Asia/Tokyo"\nmax_kw = 5\n', "utf-8-sig")
    monkeypatch.setenv("METERWATCH_PREFIX", "variable")
    monkeypatch.setenv("METERWATCH_TIMEZONE", "Europe/Paris")
    monkeypatch.setenv("METERWATCH_DISABLE", "usage_drop, usage_surge")
    settings = load_settings(config, prefix="flag", timezone=None)
    assert (settings.prefix, settings.timezone, settings.max_kw) == ("flag", "Europe/Paris", 5)
    assert settings.disable == {"usage_drop", "usage_surge"}


def test_a_misspelled_setting_is_refused(tmp_path):
    (tmp_path / "settings.toml").write_text('time_zone = "Europe/London"')
    with pytest.raises(SettingsError, match="setting time_zone: no such setting"):
        load_settings(tmp_path / "settings.toml")
