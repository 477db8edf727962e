import gzip
import io
import zipfile

import pytest
import xlsxwriter

from producers.files import sources

HOME = b"time,kwh\n2024-01-08 00:00,1\n2024-01-08 00:30,2\n"


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_folders_and_archives_give_each_file_its_own_meter(files, capsys):
    files.write(HOME, "in/a.CSV")
    files.write(gzip.compress(HOME), "in/deep/b.csv.gz")
    members = {"c.csv": HOME, "__MACOSX/._c.csv": b"\0\5", "d.zip": zipped({"d.csv": HOME})}
    files.write(zipped(members | {"README.txt": b"\xff"}), "in/more.zip")
    files.write("meter_id,heating\na,gas\n", "in/households.csv")
    assert files.rows(files.folder / "in", show="meter_id") == list("aabbccdd")
    assert "passed over" in capsys.readouterr().err


def test_a_file_that_was_named_must_hold_readings(files):
    other = files.write("meter_id,heating\na,gas\n", "households.csv")
    assert files.refusal(HOME, other).startswith("households.csv: no date or time among")


def test_a_path_must_exist_and_a_folder_must_hold_files(files):
    assert files.refusal(files.folder / "absent.csv") == "absent.csv: no such file or folder"
    (files.folder / "none").mkdir()
    assert files.refusal(files.folder / "none") == "none: holds no data files"


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        lambda content: zipped({"a.csv": content}),
        lambda content: gzip.compress(gzip.compress(content)),
        lambda content: zipped({"xl/workbook.xml": content}),
    ],
    ids=["gzip", "zip", "nested", "workbook"],
)
def test_an_archive_that_expands_without_bound_is_refused(files, monkeypatch, pack):
    monkeypatch.setattr(sources, "FREE_EXPANSION_BYTES", 1000)
    assert "expands to more than 200 times its size" in files.refusal(pack(b"0" * 8_000_000))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(HOME)))), "more than 3 deep"),
        (gzip.compress(HOME)[:-12], "cannot be opened"),
        (zipped({"a.csv": HOME})[:-30], "cannot be opened"),
        (b"7z\xbc\xaf\x27\x1c", "only zip and gzip"),
        (b"x" * 3_000_000, "a line is over"),
    ],
    ids=["nested", "cut gzip", "cut zip", "7z", "one line"],
)
def test_a_container_that_cannot_be_opened_is_refused(files, content, cause):
    assert cause in files.refusal(content)


def test_a_sheet_with_a_far_corner_is_refused_before_it_is_loaded(files):
    with xlsxwriter.Workbook(files.folder / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, 1)
        sheet.write(9_999, 16_000, 1)
    assert "spans 10,000 rows by 16,001 columns" in files.refusal(files.folder / "far.xlsx")
