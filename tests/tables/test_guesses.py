"""Where a guess could change a value or drop a row, the reader gives the right one or asks."""

import tracemalloc
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter

from armwise import ArmwiseError, ArmwiseWarning
from armwise.tables import Column, read_table
from tests.tables.formats import write_ods


@pytest.fixture
def text(tmp_path):
    def read(contents, columns=(), **options):
        (tmp_path / "t.txt").write_bytes(contents.encode())
        return read_table(tmp_path / "t.txt", columns, rest=not columns, **options)

    return read


def workbook(path, rows, formats=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, form in dict(formats).items():
        book.active[place].number_format = form
    book.save(path)
    return path


def test_ids_are_joined_by_label_and_single_precision_keeps_its_digits(tmp_path):
    ids = [str(number) for number in range(1, 13)]
    frame = pd.DataFrame({"id": pd.Categorical(ids), "dose": np.float32([0.1, 99.9] * 6)})
    frame.to_stata(path := tmp_path / "t.dta", write_index=False)
    table = read_table(path, ["id", "dose"], missing={"dose": 99.9})
    assert table.ids("id").tolist() == ids
    assert table.labels("dose").tolist() == ["0.1", ""] * 6


def test_a_covariates_labels_hold_for_a_later_plain_file(tmp_path):
    labels = {"age": {99: "Refused"}, "sex": {1: "m", 2: "f", 9: "Missing"}, "dose": {1: "0", 2: "1"}}
    frame = pd.DataFrame({"age": [30, 99], "sex": [1, 2], "dose": [1, 2]})
    pyreadstat.write_sav(frame, path := tmp_path / "t.sav", variable_value_labels=labels)
    first, later = read_table(path, rest=True), read_table({**frame, "sex": [9, 2]}, rest=True)
    age, sex, dose = (Column.learn(name, [first]) for name in frame)
    assert (age.high, age.blanks) == (30, 1)
    np.testing.assert_array_equal(age.read(later), [30, np.nan])
    assert sex.read(later).tolist() == ["", "f"]
    assert (
        dose.read(first).tolist() == dose.read(read_table({"dose": [0, 1]}, rest=True)).tolist() == ["0", "1"]
    )
    with pytest.raises(ArmwiseError, match="could be confused"):
        dose.read(later)


@pytest.mark.parametrize("cells", [["1.234", "1.567", "1,95", "2.101"], ["1.23", "1.5", "1,950", "2.101"]])
def test_one_stray_comma_is_refused(cells, tmp_path, text):
    mixed = [cell if "," in cell else float(cell) for cell in cells]
    tables = [
        *(text(f"x{mark}y\n" + "".join(f'1{mark}"{cell}"\n' for cell in cells)) for mark in ",;\t"),
        *(read_table({"y": column}, ["y"]) for column in (cells, mixed)),
        read_table(workbook(tmp_path / "t.xlsx", [["y"], *zip(mixed, strict=True)]), ["y"]),
    ]
    for table in tables:
        with pytest.raises(ArmwiseError, match=f'column "y": "{cells[2]}"'):
            table.numbers("y")


def test_a_number_is_never_read_again_as_text(tmp_path):
    path = workbook(tmp_path / "t.xlsx", [["y"], [1.234], ["1,95"]])
    for source in (path, {"y": [Decimal("1.234"), "1,95"]}):
        assert read_table(source, ["y"], decimal=",").numbers("y").tolist() == [1.234, 1.95]
    with pytest.raises(ArmwiseError, match="--decimal"):
        read_table({"x": ["0.5", "1.5"], "y": [1.234, "9,039"]}, rest=True).numbers("y")


@pytest.mark.parametrize(
    ("contents", "values"),
    [
        ("x\ty\n1\t1.234\n", [1234]),
        ("x\ty\n1\t1,234\n", [1.234]),
        ("x\ty\n1\t1.234\n2\t2.5\n", [1.234, 2.5]),
        ("x\ty\n0.5\t1.234\n", [1.234]),
        ("x,y\n1,1.234\n", None),
    ],
)
def test_the_first_tables_decimal_mark_holds_unless_a_file_shows_otherwise(contents, values, text):
    table = text(contents, usual_decimal=",")
    if values is None:
        with pytest.raises(ArmwiseError, match="--decimal"):
            table.numbers("y")
    else:
        assert table.numbers("y").tolist() == values


def test_a_percentage_among_plain_numbers_is_refused(tmp_path):
    rows = [["y", "rate"], [45, 0.45], [0.47, 0.47], [61, 0.61]]
    xlsx = workbook(tmp_path / "t.xlsx", rows, {"A3": "0%", "B3": "0.0%", "A2": '0"%"'})
    percent = 'office:value-type="percentage" office:value="0.47"'
    ods = write_ods(tmp_path / "t.ods", rows, {0.47: percent})
    for path in (xlsx, ods):
        with pytest.warns(ArmwiseWarning, match="read as fractions"):
            table = read_table(path, rest=True)
        assert table.numbers("rate").tolist() == [0.45, 0.47, 0.61]
        with pytest.raises(ArmwiseError, match='row 3, column "y": "47%" is not a number'):
            table.numbers("y")


def test_formulas_must_have_been_calculated(tmp_path):
    rows = [["id", "y"], [1, "=A2*2"], [2, "=A3-2"]]
    for name, results in (("zeros", (0, 0)), ("calculated", (2, 0))):
        with xlsxwriter.Workbook(tmp_path / f"{name}.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, rows[0])
            for row, result in enumerate(results, 1):
                sheet.write(row, 0, row)
                sheet.write_formula(row, 1, rows[row][1], None, result)
    ods = write_ods(tmp_path / "t.ods", rows, {"=A2*2": 'table:formula="of:=[.A2]*2"'})
    for path in (tmp_path / "zeros.xlsx", workbook(tmp_path / "blank.xlsx", rows), ods):
        assert len(read_table(path, ["id"])) == 2
        with pytest.raises(ArmwiseError, match='row 2, column "y": this formula has never been calculated'):
            read_table(path, ["id", "y"])
    assert read_table(tmp_path / "calculated.xlsx", ["y"]).numbers("y").tolist() == [2, 0]


def test_a_far_cell_or_a_long_one_costs_little(tmp_path, text):
    for cell in (" ", "x"):
        with xlsxwriter.Workbook(tmp_path / f"far{cell}.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["y", 1, 2])
            sheet.write("Z1048576", cell)
    tracemalloc.start()
    assert read_table(tmp_path / "far .xlsx", ["y"]).numbers("y").tolist() == [1, 2]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7
    with pytest.raises(ArmwiseError, match="column Z and row 1,048,576"):
        read_table(tmp_path / "farx.xlsx", ["y"])
    assert text(f"y,note\n1,{'x' * 200_000}\n", ["y"]).numbers("y").tolist() == [1]


@pytest.mark.parametrize("notes", [('"', "", '"', ""), ('"big', "a", 'nail 5"', "b"), ("", "", "", '"')])
def test_a_lone_quote_swallows_no_rows(notes, text):
    for order in ((0, 1, 2), (0, 2, 1)):
        rows = [("id", "y", "note"), *((str(n), "5", note) for n, note in enumerate(notes))]
        lines = "".join("\t".join(row[at] for at in order) + "\n" for row in rows)
        assert tuple(text(lines).labels("note")) == notes
        with pytest.raises(ArmwiseError, match="quotes do not pair up"):
            text(lines.replace("\t", ","))


@pytest.mark.parametrize("mark", ",;\t")
def test_a_quoted_cell_may_span_lines(mark, text):
    table = text('id|y|note\n1|5|"12 High St\nLeeds, Yorks, UK\n"\n"2\nb"|6|\n3|7|\n'.replace("|", mark))
    assert table.numbers("y").tolist() == [5, 6, 7]
    table = text('id|x|note|y|z\n1|2|"two\nlines"|5|0\n3|4||6|0\n'.replace("|", mark))
    assert table.numbers("y").tolist() == [5, 6]


def test_a_lone_quote_among_short_rows(text):
    assert len(text('id\ty\tnote\n1\t5\t"\n2\t6\n\n3\t7\t"\n4\t8\n')) == 4


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("id,y,\n1,1,250\n", "row 2: 3 cells under 2 column names"),
        ("id,y\n1,2\n\0\0\0\0", "line 3 holds zero bytes"),
        ("item,y\na,1\nb,5\nAverage,3\n", 'row 4: "Average" looks like'),
        ("item,y\na,1\nb,5\naverage,3\n", 'row 4: "average" looks like'),
        ("item,y\na,100\nb,500\nTotal,600\nMean,300\n", 'row 4: "Total" looks like'),
        ("surgery,id\npartial,1\npartial,2\ntotal,3\n", '"total" looks like'),
        ("id,y\n1,\n2,\nTotal,\n", '"Total" looks like'),
        ("level\nlow\n---\nhigh\n", "a label or a dividing line"),
    ],
)
def test_a_row_that_may_or_may_not_be_data_is_queried(contents, message, text):
    with pytest.raises(ArmwiseError, match=message):
        text(contents, [contents.split("\n")[0].split(",")[0]])


@pytest.mark.parametrize(
    "contents",
    [
        "id,surgery\n1,partial\n2,partial\n3,total\n",
        "brand,price\nShell,10\nBP,15\nTotal,12\n",
        "stain,dose\n+++,1\n+,2\n---,\n",
        "pooling,size\nmax,1\nsum,2\nmean,\n",
        "id,y\n# 1,5\n# 2,\n# 3,6\n",
    ],
)
def test_rows_that_only_resemble_a_summary_or_a_rule_are_kept(contents, text):
    assert len(text(contents)) == 3


@pytest.mark.parametrize("title", ["Screen of March\n", "Screen of March,,\n,,\n", "Date:,3 March\n\n"])
def test_a_title_above_columns_of_unequal_length(title, text):
    table = text(title + "ligand,base,solvent\nL1,K,THF\nL2,Cs,DMF\nL3,,\nL4,,\nL5,,\nL6,,\n")
    assert table.names == ("ligand", "base", "solvent")
    assert len(table) == 6


def test_frames_of_other_libraries_and_dicts():
    columns = {"id": [2**62 + 1, None], "y": [0.1, None], "arm": ["a", "b"], "unused": [[1], [2]]}
    polars = pl.DataFrame(columns).cast({"y": pl.Float32, "arm": pl.Categorical})
    for source in (columns, polars, polars.lazy(), pa.table(columns), pa.table(columns).to_reader()):
        table = read_table(source, ["id", "y", "arm"])
        assert table.labels("id").tolist() == [str(2**62 + 1), ""]
        np.testing.assert_array_equal(table.numbers("y"), [0.1, np.nan])
    person = {"id": "P1", "age": 40}
    for source in (person, pd.Series(person)):
        table = read_table(source, rest=True)
        assert (table.ids("id").tolist(), table.numbers("age").tolist()) == (["P1"], [40])
    assert read_table({"a": pd.Series([1, 2], [7, 0]), "b": [3, 4]}, ["b"]).numbers("b").tolist() == [3, 4]
    with pytest.raises(ArmwiseError, match='"a" has 2, "b" has 1'):
        read_table({"a": [1, 2], "b": [1]})
    with pytest.raises(ArmwiseError, match="not a list"):
        read_table([1, 2])


def test_a_second_header_row_does_not_become_levels(text):
    levels = "ligand,base,temp\n{}L1,K,60\nL2,Cs,90\nL3,,\n"
    assert text("Reagents,,Settings\n" + levels.format("")).names == ("ligand", "base", "temp")
    assert len(text(levels.format("L0,Na,room\n"))) == 4
    with pytest.raises(ArmwiseError, match="row 2 looks like a row of units"):
        text(levels.format(",,°C\n"))


def test_a_formula_error_does_not_become_a_level(text):
    with pytest.raises(ArmwiseError, match="spreadsheet's error"):
        Column.learn("temp", [text("temp\n#DIV/0!\n90\n")])
