from datetime import date

import polars as pl
import pytest

from meterwatch.errors import InputError
from producers.files import ReadOptions, parse_dates, read_flags, read_table


def test_a_table_survives_a_spreadsheet(files):
    path = files.write(
        "\ufeffVisits in March\r\n\r\n Meter ID ;OUTCOME;Visit Date;\r\n"
        "'007; theft ;;\r\n;;;\r\n8;clean;14.03.2024;\r\n"
    )
    assert read_table(path, ("meter_id", "outcome")).rows(named=True) == [
        {"meter_id": "007", "outcome": "theft", "visit_date": None, "line": 4},
        {"meter_id": "8", "outcome": "clean", "visit_date": "14.03.2024", "line": 6},
    ]


def test_a_table_may_have_one_column_or_no_rows(files):
    assert read_table(files.write("meter_id\nA\nB\n"))["meter_id"].to_list() == ["A", "B"]
    assert read_table(files.write("meter_id,outcome\n")).shape == (0, 3)


def test_a_missing_column_is_named(files):
    with pytest.raises(InputError, match="'outcome' is not among the columns 'meter_id', 'result'"):
        read_table(files.write("meter_id,result\nA,theft\n"), ("meter_id", "outcome"))


def test_dates_are_read_as_written_and_never_guessed():
    column = pl.Series(["14/03/2024", None, "01/04/2024", "2024-04-02T00:30+02:00"])
    dates = [date(2024, 3, 14), None, date(2024, 4, 1), date(2024, 4, 2)]
    assert parse_dates(column, ReadOptions(), "f").to_list() == dates
    with pytest.raises(InputError, match="--date-order"):
        parse_dates(column[1:], ReadOptions(), "f")
    with pytest.raises(InputError, match="'soon' is not a date"):
        parse_dates(pl.Series(["soon"]), ReadOptions(), "f")


def test_flags_come_from_the_files_that_have_them(files):
    wide = files.write("CONS_NO,FLAG,2014/1/1,2014/1/2\nA,1,1,2\nB,0,1,2\nC,,1,2\n", "a.csv")
    plain = files.write("meter_id,start,kwh\nD,2014-01-01,1\n", "b.csv")
    assert read_flags([wide, plain], ReadOptions()).rows() == [("A", 1), ("B", 0)]
    with pytest.raises(InputError, match="line 2: FLAG is '2', not 0 or 1"):
        read_flags([files.write("CONS_NO,FLAG,2014/1/1,2014/1/2\nA,2,1,2\n")], ReadOptions())
