from pathlib import Path

import pytest

from detectors.histories import read_homes
from detectors.labels import Verdict, fault_labels, theft_labels, trait_labels
from meterwatch.errors import InputError
from meterwatch.settings.detection import DetectionSettings
from producers.files import ReadOptions

OPTIONS = ReadOptions(quiet=True)
NEW_YEAR = 19_723  # 2024-01-01


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "labels.csv").write_text(text)
        return tmp_path / "labels.csv"

    return save


def test_a_first_theft_or_else_the_latest_clean_inspection_counts(saved):
    labels = saved(
        "meter_id,outcome,date\nA,clean,2024-01-09\nA,Theft,2024-01-02\nA,theft,2024-01-05\n"
        "B,clean,2024-01-03\nB,meter fault,2024-01-04\nC,no_access,2024-01-01\nD,pending,\n"
    )
    assert theft_labels([], labels, OPTIONS) == {
        "A": Verdict(True, NEW_YEAR + 1),
        "B": Verdict(False, NEW_YEAR + 3),
    }


def test_flags_need_no_date(saved):
    labels = saved("CONS_NO;FLAG\n007;1\n8;0\n9;\n")
    assert theft_labels([], labels, OPTIONS) == {"007": Verdict(True), "8": Verdict(False)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("meter_id,flag\nA,2\n", "line 2: flag is '2'"),
        ("meter_id,remark\nA,2\n", "needs a column named flag"),
        ("meter_id,outcome\nA,pending\n", "no row says theft or clean"),
    ],
)
def test_unusable_theft_labels_are_refused_with_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        theft_labels([], saved(text), OPTIONS)


def test_standard_input_is_not_used_up_in_search_of_flags():
    with pytest.raises(InputError, match="standard input"):
        theft_labels([Path("-")], None, OPTIONS)
    assert theft_labels([Path("-")], None, OPTIONS, ignore_flag=True) == {}


def test_fault_labels_name_meter_day_and_kind(saved):
    labels = saved("meter_id,day,kind\nA,2024-01-02,Usage drop\nA,2024-01-03,normal\n")
    assert fault_labels(labels, OPTIONS) == {"A": {NEW_YEAR + 1: 1}}
    with pytest.raises(InputError, match="kind is 'fire', not one of normal, usage_drop"):
        fault_labels(saved("meter_id,day,kind\nA,2024-01-02,fire\n"), OPTIONS)


def test_a_trait_is_one_value_however_it_is_typed(saved):
    labels = saved("meter_id,Heating\nA,Heat_Pump\nB, heat  pump\nC,\n")
    assert trait_labels(labels, None, OPTIONS) == ("heating", dict.fromkeys("AB", "heat pump"))
    assert trait_labels(labels, "Heating", OPTIONS)[1] == dict.fromkeys("AB", "heat pump")


def test_an_ambiguous_trait_is_refused(saved):
    with pytest.raises(InputError, match="--column: it has heating, dwelling"):
        trait_labels(saved("meter_id,heating,dwelling\nA,gas,flat\n"), None, OPTIONS)
    with pytest.raises(InputError, match="meter 'A' is both 'gas' and 'oil'"):
        trait_labels(saved("meter_id,heating\nA,gas\nA,oil\n"), None, OPTIONS)


def test_a_history_starts_at_the_latest_move(saved):
    rows = [f"{meter},2024-01-0{day},1440,{day},\n" for meter in "BA" for day in range(1, 6)]
    path = saved(f"meter_id,start,minutes,kwh,event\n{''.join(rows)}A,2024-01-04,,,move\n")
    homes = read_homes([path], OPTIONS, DetectionSettings())
    found = [(home.meter_id, home.first_day - NEW_YEAR, len(home.wh)) for home in homes]
    assert found == [("A", 3, 2), ("B", 0, 5)]
