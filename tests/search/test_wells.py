"""Results by well: lists, grids and plate readers' exports."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import armwise
from armwise.search.plates import ROW_NAMES, SHAPES
from tests.search.labs import plain, refused


def plated(plate=96, **options):
    search = plain(plate=plate, **options)
    search.next()
    return search


def grid(plate=96, shift=0.0):
    """Each well's value spells its place: B3 holds 2.03."""
    rows, columns = SHAPES[plate]
    values = np.add.outer(np.arange(1, rows + 1), np.arange(1, columns + 1) / 100).round(2) + shift
    return pd.DataFrame(values, ROW_NAMES[:rows], range(1, columns + 1))


def listed(plate=96, name="{}{}"):
    cells = grid(plate).stack()
    return pd.DataFrame({"well": [name.format(*place) for place in cells.index], "value": cells.to_numpy()})


def joined(search, plate=96, shift=0.0, sheet=1, outcome="y"):
    runs = search.export().query(f"sheet == {sheet}")
    expected = listed(plate).set_index("well")["value"][runs["well"]] + shift
    return runs[outcome].tolist() == pytest.approx(expected.tolist())


FORMS = {
    "list": lambda: listed().to_csv(index=False),
    "A01": lambda: listed(name="{}{:02}").sample(frac=1, random_state=0).to_csv(index=False),
    "rows and columns": lambda: grid().stack().rename_axis(["Row", "Column"]).rename("y").to_csv(),
    "grid": lambda: grid().to_csv(),
    "semicolons": lambda: "Plate 1\n\n" + grid().to_csv(sep=";", decimal=","),
    "spaced": lambda: grid().to_csv().replace("\n", "\n\n"),
    "no corner": lambda: grid().to_csv(index_label=False),
    "bare": lambda: grid().to_csv(index=False, header=False),
    "no letters": lambda: grid().to_csv(index=False),
    "turned": lambda: grid().T.to_csv(),
    "under a layout": lambda: grid().map("S{}".format).to_csv() + "\n" + grid().to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_joined_by_well(form, tmp_path):
    search = plated()
    (tmp_path / "plate.csv").write_text(FORMS[form]())
    assert search.record(tmp_path / "plate.csv").new == 96 and joined(search)


@pytest.mark.parametrize("plate", SHAPES)
def test_every_size_of_plate(plate):
    search = plated(plate)
    search.record(grid(plate))
    assert joined(search, plate)


def test_a_grid_without_letters_must_have_every_row(tmp_path):
    search = plated(24)
    grid(24)[1:].to_csv(tmp_path / "plate.csv", index=False)
    refused(search, 'no column "y"', lambda: search.record(tmp_path / "plate.csv"))


def test_settings_that_count_up_are_no_grid(tmp_path):
    items = {"name": ["Cs", "K", "N"], "a": [1, 5, 6], "b": [2, 5, 6], "c": [3, 5, 6]}
    search = armwise.Search.start(None, items=items, id="name", outcome="y", plate=96, seed=0)
    search.next().assign(y=7.5).to_csv(tmp_path / "sheet.csv", index=False)
    assert search.record(tmp_path / "sheet.csv").new == 96 and (search.export()["y"] == 7.5).all()


def test_wells_without_a_run_are_left_out():
    search = plated(batch=10)
    with pytest.warns(armwise.ArmwiseWarning, match="No run of sheet 1"):
        assert search.record(grid()).new == 10
    assert joined(search)


def test_a_plate_sent_again_does_not_fill_the_next_sheet():
    search = plated(24, budget=500)
    search.record(grid(24))
    search.next()
    assert search.record(grid(24)).entry is None
    mended = grid(24)
    mended.loc["A", 1] = 1.5
    refused(search, "--correct", lambda: search.record(mended))
    assert search.record(grid(24, 0.5)).new == 24 and joined(search, 24, 0.5, sheet=2)


def test_with_two_plates_open_the_sheet_is_asked_for():
    search = plated(24)
    search.next(new=True)
    refused(search, "sheet 1 or 2", lambda: search.record(grid(24)))
    refused(search, "no sheet 3", lambda: search.record(grid(24), sheet=3))
    search.record(grid(24), sheet=2)
    assert joined(search, 24, sheet=2)


def test_with_several_grids_the_one_to_record_is_asked_for(tmp_path):
    search, path = plated(), tmp_path / "plate.csv"
    path.write_text(f"OD450\n{grid().to_csv()}\nOD600\n{grid(shift=10).to_csv()}")
    refused(search, '1 "OD450"; 2 "OD600"', lambda: search.record(path))
    search.record(path, grid="OD600")
    assert joined(search, shift=10)


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        (lambda: grid(24), "a plate of 24 wells"),
        (lambda: listed(384), "no well of a plate of 96"),
        (lambda: pd.concat([listed(), listed()]), "one plate at a time"),
        (lambda: listed().rename(columns={"value": "raw"}).assign(blank=0), 'no column "y"'),
        (lambda: grid().astype(object).replace(2.03, "OVRFLW"), "OVRFLW"),
    ],
)
def test_a_doubtful_plate_is_refused(results, cause):
    search = plated()
    refused(search, cause, lambda: search.record(results()))


@pytest.mark.skipif("ARMWISE_DATA" not in os.environ, reason="needs the real data sets")
def test_a_gen5_export():
    search, path = plated(), Path(os.environ["ARMWISE_DATA"], "plate_reader", "gen5_luminescence.txt")
    refused(search, '1 "LUM:Lum"; 2 "NormLum"', lambda: search.record(path))
    search.record(path, grid="1")
    assert search.export().set_index("well")["y"][["A1", "A12", "H11"]].tolist() == [8718, 210, 7069]
