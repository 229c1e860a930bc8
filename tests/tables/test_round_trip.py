"""Random tables, saved in every format that the manual lists, read back equal or are refused."""

import csv
import gzip
from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlwt
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from armwise import ArmwiseError
from armwise.core.outcomes import Outcome
from armwise.tables import learn_outcome, read_outcome, read_table
from tests.tables.formats import write_xlsb

NAMES = ["id", "arm", "x", "y"]
WORDS = [
    "total",
    "Mean",
    "NA",
    "None",
    "---",
    "+++",
    "007",
    "1,5 g",
    "1.50",
    "TGF-β",
    '5" nail',
    '"',
    "a;b",
    "# 1",
]


@st.composite
def tables(draw):
    """Ids, labels, numbers and 0/1 outcomes, with the choices that a person or a program makes in saving."""
    size = draw(st.integers(1, 7))

    def column(values, **options):
        return draw(st.lists(values, min_size=size, max_size=size, **options))

    places = draw(st.sampled_from([0, 1, 3, 3]))
    truth = {
        "id": column(st.integers(1, 12).map(str) | st.sampled_from(["007", "P1", "9" * 19]), unique=True),
        "arm": column(st.sampled_from([*WORDS, "2027-03-01"])),
        "x": column(st.none() | st.integers(-9_999, 999_999).map(lambda whole: whole / 10**places)),
        "y": column(st.sampled_from([0, 1, None])),
    }
    style = {
        "mark": draw(st.sampled_from(".,")),
        "grouped": draw(st.booleans()),
        "places": draw(st.sampled_from([places, None])),
        "words": draw(st.sampled_from([("0", "1"), ("No", "Yes"), ("FALSE", "TRUE")])),
        "codes": draw(st.permutations([1, 2, 3]) | st.just([0, 1, 9])),
        "single": draw(st.booleans()),
        "as text": column(st.sampled_from([False, False, False, True])),
    }
    return truth, style


def spelled(number, style):
    if number is None:
        return ""
    text = format(
        number, "," * style["grouped"] + (".12g" if style["places"] is None else f".{style['places']}f")
    )
    return text.translate(str.maketrans(".,", ",.")) if style["mark"] == "," else text


def words(truth, style):
    return ["" if y is None else style["words"][y] for y in truth["y"]]


def as_text(separator, opener=open):
    def write(path, truth, style):
        # A file with no other clue is read with the mark that goes with its separator, as the manual says.
        style["mark"] = {",": ".", ";": ","}.get(separator, style["mark"])
        rows = zip(
            truth["id"],
            truth["arm"],
            [spelled(x, style) for x in truth["x"]],
            words(truth, style),
            strict=True,
        )
        with opener(path, "wt", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=separator).writerows([NAMES, *rows])
        return path

    return write


def typed_rows(truth, style):
    """As in a spreadsheet, where some numbers have been left as text."""
    ids = [int(text) if len(text) < 3 and text.isdigit() else text for text in truth["id"]]
    numbers = [
        spelled(x, style | {"grouped": False}) or None if text else x
        for x, text in zip(truth["x"], style["as text"], strict=True)
    ]
    return [
        NAMES,
        *map(
            list, zip(ids, truth["arm"], numbers, [word or None for word in words(truth, style)], strict=True)
        ),
    ]


def as_workbook(engine):
    def write(path, truth, style):
        header, *rows = typed_rows(truth, style)
        dated = [[date(2027, 3, 1) if cell == "2027-03-01" else cell for cell in row] for row in rows]
        frame = pd.DataFrame(dated, columns=header, dtype=object)
        with path.open("wb") as file:
            frame.to_excel(file, index=False, engine=engine)
        return path

    return write


def as_xls(path, truth, style):
    sheet = (book := xlwt.Workbook()).add_sheet("Sheet1")
    for row, cells in enumerate(typed_rows(truth, style)):
        for at, cell in enumerate(cells):
            sheet.write(row, at, cell)
    book.save(str(path))
    return path


def as_xlsb(path, truth, style):
    write_xlsb(path, typed_rows(truth, style))
    return path


def typed_frame(truth, style):
    frame = pd.DataFrame(truth).astype({"x": "Float32" if style["single"] else float, "y": "boolean"})
    return frame.astype({"id": "category", "arm": "category"}) if style["grouped"] else frame


def as_parquet(path, truth, style):
    typed_frame(truth, style).to_parquet(path)
    return path


def as_labelled(writer, **options):
    def write(path, truth, style):
        frame, labels = pd.DataFrame(truth).astype({"x": float}), {}
        # As Stata's `encode` and R's factors do it: codes count the labels off in text order.
        for name in ["id", "arm"] if style["grouped"] else ["id"]:
            labels[name] = dict(enumerate(sorted(set(truth[name])), 1))
            frame[name] = [sorted(set(truth[name])).index(cell) + 1 for cell in truth[name]]
        labels["y"] = dict(zip(style["codes"], (*style["words"], "Missing"), strict=True))
        frame["y"] = [style["codes"][2 if y is None else y] for y in truth["y"]]
        writer(frame, str(path), variable_value_labels=labels, **options)
        return path

    return write


def as_sas(writer):
    def write(path, truth, style):
        writer(pd.DataFrame(truth).astype({"x": float, "y": float}), str(path))
        return path

    return write


FORMATS = {
    "comma.csv": as_text(","),
    "semicolon.csv": as_text(";"),
    "tab.tsv": as_text("\t"),
    "bar.txt": as_text("|"),
    "comma.csv.gz": as_text(",", gzip.open),
    "t.xlsx": as_workbook("xlsxwriter"),
    "t.xlsm": as_workbook("openpyxl"),
    "t.ods": as_workbook("odf"),
    "t.xls": as_xls,
    "t.xlsb": as_xlsb,
    "t.dta": as_labelled(pyreadstat.write_dta),
    "t.sav": as_labelled(pyreadstat.write_sav),
    "t.zsav": as_labelled(pyreadstat.write_sav, compress=True),
    "t.xpt": as_sas(pyreadstat.write_xport),
    "t.parquet": as_parquet,
    "pandas": lambda _, truth, style: typed_frame(truth, style),
    "polars": lambda _, truth, style: pl.from_pandas(typed_frame(truth, style)),
    "dict": lambda _, truth, style: dict(
        zip(NAMES, zip(*typed_rows(truth, style)[1:], strict=True), strict=True)
    ),
}
if hasattr(pyreadstat, "write_sas7bdat"):
    FORMATS["t.sas7bdat"] = as_sas(pyreadstat.write_sas7bdat)


@pytest.mark.parametrize("name", FORMATS)
def test_a_table_reads_back_equal_or_is_refused(name, tmp_path):
    verdicts = Counter()

    @settings(max_examples=25, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
    @given(tables(), st.booleans())
    def check(drawn, by_name):
        truth, style = drawn
        source = FORMATS[name](tmp_path / name, truth, style)
        # Only the user can say that 1.234 is a thousand in a file whose format goes with neither mark.
        usual = "," if style["mark"] == "," and name.endswith((".tsv", ".txt")) else None
        try:
            table = read_table(source, NAMES if by_name else (), rest=not by_name, usual_decimal=usual)
            ids, arms, numbers = table.ids("id"), table.labels("arm"), table.numbers("x")
            outcomes = read_outcome(learn_outcome(Outcome("y"), table), table)
        except ArmwiseError:
            verdicts["refused"] += 1
            return
        assert (ids.tolist(), arms.tolist()) == (truth["id"], truth["arm"])
        np.testing.assert_array_equal(numbers, np.array(truth["x"], float))
        np.testing.assert_array_equal(outcomes, np.array(truth["y"], float))
        verdicts["equal"] += 1

    check()
    assert verdicts["equal"] > verdicts["refused"]
