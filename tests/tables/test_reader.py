"""A table gives the same values however it was saved, or a message that names the cause."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from armwise import ArmwiseError, ArmwiseWarning
from armwise.core import limits
from armwise.tables import Column, Sample, check_reading, read_grids, read_table

NAMES = ["id", "arm", "dose (mg)"]
CLEAN = "id,arm,dose (mg)\n007,None,1.5\n8,NA,1200.25\n9223372036854775809,Café,\n"
FRAME = pd.DataFrame(
    {
        "id": ["007", "8", "9223372036854775809"],
        "arm": ["None", "NA", "Café"],
        "dose (mg)": [1.5, 1200.25, None],
    }
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "thousands spaces": CLEAN.replace("1200", "1\u202f200"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Trial export, March\n\n" + CLEAN,
    "title that names a column": "id,12\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n8", "\n,,\n\n  \n8") + ",,\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("id,arm,dose (mg)", "ID,Arm,Dose  (MG)"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "no trailing separator": CLEAN.replace("Café,", "Café"),
    "two files joined": CLEAN.replace("\n8", "\nid,arm,dose (mg)\n8"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "R's missing value": CLEAN.replace("Café,", "Café,NA"),
    "row of totals": CLEAN + "Total,,1201.75\n",
    "Qualtrics": CLEAN.replace("\n007", '\nWho?,"Which\narm?",How much?\n"{""ImportId"":""a""}",b,c\n007'),
}


def save(folder, text, name="table.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path


def assert_clean(table):
    assert table.ids("id").tolist() == ["007", "8", "9223372036854775809"]
    assert table.labels("arm").tolist() == ["None", "NA", "Café"]
    np.testing.assert_array_equal(table.numbers("dose (mg)"), [1.5, 1200.25, np.nan])


@pytest.mark.parametrize("way", SAVED)
def test_text_files_as_people_save_them(tmp_path, way):
    assert_clean(read_table(save(tmp_path, SAVED[way]), NAMES))


@pytest.mark.parametrize("way", ["title", "semicolons and decimal commas", "tabs"])
def test_header_is_found_without_knowing_the_names(tmp_path, way):
    assert_clean(read_table(save(tmp_path, SAVED[way]), rest=True))


def test_typed_formats_agree_with_text(tmp_path):
    FRAME.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    FRAME.to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for source in (FRAME, FRAME.set_index("id"), *tmp_path.iterdir()):
        assert_clean(read_table(source, NAMES))


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels_and_their_codes_are_one_level(tmp_path, suffix):
    frame = pd.DataFrame({"rx": [0, 1, 1]})
    labels = {"rx": {0: "placebo", 1: "drug"}}
    getattr(pyreadstat, f"write_{suffix}")(frame, tmp_path / f"t.{suffix}", variable_value_labels=labels)
    labelled, codes = read_table(tmp_path / f"t.{suffix}", rest=True), read_table(frame, rest=True)
    arm = Column.learn("rx", [labelled, codes])
    assert arm.levels == ("drug", "placebo")
    for table in (labelled, codes):
        assert arm.read(table).tolist() == ["placebo", "drug", "drug"]


def test_another_encoding_is_refused_until_it_is_named(tmp_path):
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        path = save(tmp_path, CLEAN, encoding=encoding)
        with pytest.raises(ArmwiseError, match="--encoding"):
            read_table(path, NAMES)
        assert_clean(read_table(path, NAMES, encoding=encoding))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("id,y\n", "no rows"),
        ("id,yy\n1,2\n", 'no column "y". Did you mean "yy"'),
        ("id,y,y\n1,2,3\n", 'more than one column named "y"'),
        ("id,y\n1,2\n2,12,5\n", "row 3: 3 cells under 2 column names"),
        ('id,y\n1,"2\n2,3\n', "line 3 or above: a cell's double quotes"),
        ("id,y\n1,2\n\n2,12 kg\n", 'row 4, column "y": "12 kg" is not a number'),
        ("id,y\n1,1_000\n", '"1_000" is not a number'),
        ("id,y\n1,inf\n", '"inf" is not a number'),
        ("id;y\n1;1.5\n2;2,5\n", '"1.5" is not a number'),
        ("id;y\n1;1.234\n", "--decimal"),
        ('id,y\n1,"1,234"\n', "--decimal"),
        ("id,y\n1,2\n1,3\n", 'row 3, column "id": the id "1" is also in row 2'),
        ("id,y\n,2\n", "the id is blank"),
        ("id,y\n1.23457E+18,2\n", "rounded"),
    ],
)
def test_doubtful_files_get_a_message(tmp_path, text, message):
    with pytest.raises(ArmwiseError, match=message):
        table = read_table(save(tmp_path, text), ["id", "y"])
        table.ids("id")
        table.numbers("y")


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("x,y\n1,1.234\n", None, 1.234),
        ("x;y\n1;1,234\n", None, 1.234),
        ("x;y\n0,5;1.234\n", None, 1234),
        ('x,y\n0.5,"1,234"\n', None, 1234),
        ('x,y\n1,"1,234"\n', ",", 1.234),
        ("x;y\n1;1.234\n", ",", 1234),
    ],
)
def test_three_digits_after_a_mark_follow_the_evidence(tmp_path, text, decimal, value):
    assert read_table(save(tmp_path, text), ["x", "y"], decimal=decimal).numbers("y")[0] == value


def test_workbook_numbers_sheets_and_errors(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for title, rows in (("March", [[7, 1.234], [8, "#DIV/0!"]]), ("April", [[1234567890123456789, 1]])):
        sheet = book.create_sheet(title)
        for row in (["id", "y"], *rows):
            sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    with pytest.raises(ArmwiseError, match=r'"March", "April". Choose one with --worksheet'):
        read_table(path, ["id", "y"])
    with pytest.warns(ArmwiseWarning, match=r'row 3, column "y": the formula error #DIV/0!'):
        march = read_table(path, ["id", "y"], worksheet="march")
    assert march.ids("id").tolist() == ["7", "8"]
    assert march.numbers("y")[0] == 1.234
    with pytest.raises(ArmwiseError, match="rounded"):
        read_table(path, ["id"], worksheet="April").ids("id")


def test_cells_merged_down_a_column_are_not_read_as_blank(tmp_path):
    book = openpyxl.Workbook()
    for row in ([], [None, "Title"], [None, "id", "arm"], [None, 1, "A"], [None, 2, None]):
        book.active.append(row)
    book.active.merge_cells("B2:C2")
    book.active.merge_cells("C4:C5")
    book.save(path := tmp_path / "t.xlsx")
    assert len(read_table(path, ["id"])) == 2
    with pytest.raises(ArmwiseError, match='row 4, column "arm": this cell is merged'):
        read_table(path, ["id", "arm"])


@pytest.mark.parametrize("name", ["t.xlsx", "t.dta", "t.sav", "t.parquet", "t.csv.gz", "t.csv"])
def test_a_file_that_is_not_what_it_says_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(range(255, -1, -1)))
    with pytest.raises(ArmwiseError, match=name):
        read_table(tmp_path / name, ["id"])


def test_where_and_missing():
    frame = pd.DataFrame({"event": ["base", "end", "end"], "y": [1, 9, 3], "private": "x"})
    table = read_table(frame, ["y"], where={"Event": "end"}, missing={"y": [9]})
    assert table.names == ("y",)
    assert table.lines.tolist() == [2, 3]
    np.testing.assert_array_equal(table.numbers("y"), [np.nan, 3])
    with pytest.raises(ArmwiseError, match='holds "base", "end"'):
        read_table(frame, ["y"], where={"event": "middle"})
    typo = {"missing": {"z": 9}}
    with pytest.raises(ArmwiseError, match='--missing names the column "z"'):
        check_reading([read_table(frame, ["y"], shared=True, **typo)], typo)


@pytest.mark.parametrize("ids", [["id"], ["id", "x"], ["absent"], []])
def test_a_sample_is_the_same_from_a_file_or_a_frame_and_spans_the_table(tmp_path, ids):
    frame = pd.DataFrame({"id": [f"p{row}" for row in range(60_000)], "x": range(60_000)})
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    sources = [frame, path, *([frame[::-1]] if "id" in ids else [])]
    first, *others = (
        np.sort(read_table(s, ["id", "x"], sample=Sample(900, ids)).numbers("x")) for s in sources
    )
    assert len(set(first)) == 900
    assert abs(first.mean() - 30_000) < 4 * 60_000 / np.sqrt(12 * 900)
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_too_many_rows_are_refused_while_reading(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 100)
    with pytest.raises(ArmwiseError, match="Too many rows"):
        read_table(save(tmp_path, "id\n" + "1\n" * 101), ["id"])


def test_every_public_data_file_loads(data):
    rows = {path.name: len(read_table(path, rest=True)) for path in data.glob("*/*") if path.suffix != ".txt"}
    assert rows["qualtrics_export.csv"] == 518
    assert rows["redcap_export.csv"] == 18
    assert rows["indo_rct.dta"] == 602
    assert rows["gb1.csv.gz"] == 149_361


@pytest.mark.parametrize("note", ["Exported on 3 March", "Notes\nDoses are in mg,,"])
def test_a_note_under_the_table_does_not_become_a_person(note, tmp_path):
    with pytest.raises(ArmwiseError, match="row 6: this looks like a note"):
        read_table(save(tmp_path, f"{CLEAN}\n{note}\n"), NAMES)


@pytest.mark.parametrize(("first", "last"), [("7", "8"), ("7", "8 b"), ("Mary Jane Doe", "John van Dyke")])
def test_a_last_row_with_only_an_id_is_data(first, last, tmp_path):
    table = read_table(save(tmp_path, f"id,y\n{first},2\n\n{last},\n"), ["id", "y"])
    assert table.ids("id").tolist() == [first, last]


def test_a_workbook_named_as_text_is_not_blamed_on_its_encoding(tmp_path):
    FRAME.to_excel(tmp_path / "table.xlsx", index=False)
    with pytest.raises(ArmwiseError, match="is a workbook"):
        read_table((tmp_path / "table.xlsx").rename(tmp_path / "table.csv"), NAMES)


def test_a_frame_may_hold_bytes_nullable_floats_and_numbers_for_names():
    frame = pd.DataFrame({0: ["Café".encode(), b"b", b"c"], 1: pd.array([0.1, None, 9], "Float32")})
    table = read_table(frame, ["0", "1"], missing={1: 9})
    assert table.labels("0").tolist() == ["Café", "b", "c"]
    np.testing.assert_array_equal(table.numbers("1"), [0.1, np.nan, np.nan])


def test_a_plate_readers_grid_is_given_cell_by_cell(data, tmp_path):
    (grid,) = read_grids(data / "plate_reader" / "gen5_luminescence.txt").values()
    assert ["A", "8718", "3118"] in [row[:3] for row in grid]
    assert read_grids(save(tmp_path, "Plate 1\n;1;2\nA;0,5;1,5\n"))["table.csv"][2] == ["A", "0,5", "1,5"]
