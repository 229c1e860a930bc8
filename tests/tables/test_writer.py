import csv

import openpyxl
import pandas as pd
import pytest

from armwise import ArmwiseError
from armwise.tables import check_destination, read_table, staged, table_bytes, write_table

LABELS = [
    "=1+1",
    "'=x",
    "@me",
    "-ve",
    "{=A1}",
    "<b>x</b>",
    "$5 off $20",
    "007",
    "-1",
    'a,"b"',
    "é",
    "http://a",
]
FRAME = pd.DataFrame({"=id": LABELS, "y": 0.1})


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_labels_read_back_the_same(tmp_path, suffix):
    write_table(FRAME, path := tmp_path / f"t{suffix}")
    table = read_table(path, ["=id", "y"])
    assert table.labels("=id").tolist() == LABELS
    assert set(table.numbers("y")) == {0.1}
    assert path.read_bytes() == table_bytes(FRAME, suffix)


def test_a_spreadsheet_runs_no_label(tmp_path):
    write_table(FRAME, tmp_path / "t.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    rows = csv.reader(table_bytes(FRAME, ".csv").decode("utf-8-sig").splitlines())
    assert [row[0] for row in rows if row[0][0] in "=+-@"] == ["-1"]


def test_other_contents_are_replaced_only_on_request(tmp_path):
    path = tmp_path / "t.csv"
    write_table(FRAME, path, overwrite=False)
    write_table(FRAME, path, overwrite=False)
    with pytest.raises(ArmwiseError, match="--overwrite"):
        write_table(FRAME.head(1), path, overwrite=False)
    assert path.read_bytes() == table_bytes(FRAME, ".csv")
    with pytest.raises(ArmwiseError, match="an input"):
        check_destination(tmp_path / "." / "t.csv", [".csv"], [path])


def test_a_failure_leaves_nothing_behind(tmp_path):
    with pytest.raises(KeyError), staged(tmp_path / "t.csv", b"x", overwrite=False):
        raise KeyError
    with pytest.raises(ArmwiseError, match="cannot be written"):
        write_table(FRAME, tmp_path / "no folder" / "t.csv")
    assert not list(tmp_path.iterdir())
