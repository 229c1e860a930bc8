"""Reading Stata, SPSS and SAS files, with their value labels."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from armwise.core.errors import ArmwiseError
from armwise.tables.columns import value_labels
from armwise.tables.columns.labels import as_text, find_name
from armwise.tables.files.frames import table_from_columns
from armwise.tables.files.header import Wanted
from armwise.tables.table import Table

FORMATS = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def read_statistical(path: Path, wanted: Wanted, encoding: str | None) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{FORMATS[path.suffix.lower()]}")

    def load(names: list[str]) -> pd.DataFrame:
        frame: pd.DataFrame = read(str(path), usecols=names, encoding=encoding)[0]
        singles = [name for name in names if about.readstat_variable_types[name] == "float"]
        return frame.astype({name: np.float32 for name in singles if frame[name].dtype.kind == "f"})

    try:
        _, about = read(str(path), metadataonly=True, encoding=encoding)
        table = table_from_columns(about.column_names, about.number_rows or 0, load, wanted, path.name)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise ArmwiseError(
            f"{path.name} cannot be read ({error}). Export it again, or name its --encoding."
        ) from None
    for name in table.names:
        if labels := about.variable_value_labels.get(find_name(name, about.column_names)):
            table = _with_labels(table, name, labels)
    return table


def _with_labels(table: Table, name: str, given: Mapping[Any, str]) -> Table:
    """Settle, once, what a labelled column's cells are: no value, their labels, or scores that have names."""
    numeric = table.cells[name].dtype.kind in "fiu"
    # Stata's .a to .z have labels too, and their cells are already blank.
    labels = {
        as_text(code): as_text(label) or as_text(code)
        for code, label in given.items()
        if not (numeric and isinstance(code, str))
    }
    blank = value_labels.unanswered(labels)
    missing = {**table.missing, name: tuple(labels[code] for code in blank)}
    labels |= dict.fromkeys(blank, "")
    table = replace(table.without(name, blank), missing=missing)
    texts = table.texts(name).tolist()
    # Labels on some codes only, as on 99 for age, leave a number.
    if any(labels.values()) and set(texts) <= {"", *labels}:
        table = replace(table, declared=table.declared | {name})
    if not value_labels.arbitrary(labels):
        return replace(table, value_labels={**table.value_labels, name: labels})
    cells = np.array([labels.get(text, text) for text in texts], dtype=object)
    return replace(table, cells={**table.cells, name: cells}, decoded={**table.decoded, name: labels})
