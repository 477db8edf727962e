import gzip
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from meterwatch.commands.convert import app
from meterwatch.errors import MeterwatchError

HEADER = "meter_id,start,minutes,kwh,export_kwh,estimated\n"


def convert(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_standard_input_may_be_gzipped_and_standard_output_holds_only_the_result():
    content = gzip.compress(b"time,Wh\n2024-07-01 00:00,250\n2024-07-01 00:15,0.5\n")
    command = [sys.executable, "-m", "meterwatch", "convert", "-", "--timezone", "Europe/London"]
    done = subprocess.run(command, input=content, capture_output=True, check=True)
    assert done.stdout.decode() == (
        f"{HEADER}stdin,2024-06-30T23:00:00Z,15,0.25,,false\n"
        "stdin,2024-06-30T23:15:00Z,15,0.0005,,false\n"
    )
    assert done.stderr.startswith(b"Read 2 readings of 1 meter")


def test_the_output_keeps_ids_as_text_and_reads_back_the_same(files):
    source = files.write(
        'meter_id,start,kwh,event\n=1+1,2024-01-08T00:00Z,1,\n"a,b",2024-01-08T00:00Z,,move\n'
    )
    first, second = files.folder / "first.csv", files.folder / "second.csv"
    convert(source, "--out", first)
    convert(first, "--out", second)
    assert first.read_text().splitlines()[1:] == [
        "'=1+1,2024-01-08T00:00:00Z,30,1,,false,",
        '"a,b",2024-01-08T00:00:00Z,30,,,false,move',
    ]
    assert second.read_text() == first.read_text()


def test_a_layout_file_holds_the_options_and_flags_override_it(files):
    source = files.write("Anlage;Wann;Menge\n7;01/02/2024 00:30;500\n")
    layout = 'meter-column = "Anlage"\ntime_column = "Wann"\nvalue_column = "Menge"\nunit = "kWh"\n'
    layout = files.write(layout + 'stamps = "end"\nminutes = 30\ndate_order = "dmy"', "l.toml")
    result = convert(source, "--layout", layout, "--unit", "Wh")
    assert result.stdout == f"{HEADER}7,2024-02-01T00:00:00Z,30,0.5,,false\n"


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ("units = 'Wh'", "there is no option 'units'"),
        ("minutes = '30'", "Expected `int | null`"),
        ("unit = 'therms'", "--unit is Wh"),
        ("timezone = 'UTC'", "put it in --config"),
    ],
)
def test_a_wrong_layout_is_refused(files, layout, cause):
    with pytest.raises(MeterwatchError, match=cause):
        convert(files.write("a"), "--layout", files.write(layout, "l.toml"))


def test_a_refusal_leaves_the_old_output_and_the_input_alone(files):
    source, out = files.write("time,value\n2024-01-08,1\n"), files.write("old", "out.csv")
    with pytest.raises(MeterwatchError, match="--unit"):
        convert(source, "--out", out)
    with pytest.raises(MeterwatchError, match="would overwrite an input"):
        convert(source, "--unit", "kWh", "--out", source)
    assert (out.read_text(), source.read_text()) == ("old", "time,value\n2024-01-08,1\n")


def test_an_empty_file_gives_the_header_alone(files):
    assert convert(files.write("")).stdout == HEADER


def test_power_readings_keep_their_own_columns(files):
    source = files.write("start,kW\n2024-01-08 00:00:00,0.5\n2024-01-08 00:00:03,1\n")
    assert convert(source).stdout.splitlines()[:2] == [
        "meter_id,start,seconds,watts",
        "home,2024-01-08T00:00:00Z,3,500",
    ]
