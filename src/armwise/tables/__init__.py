"""Users' tables: the one reader, the one encoder and the one writer."""

from armwise.tables import limits
from armwise.tables.columns import Column, Values, read_columns
from armwise.tables.encoder import Encoder
from armwise.tables.formula import Formula, parse_formula
from armwise.tables.labels import (
    ID_JOINER,
    Labels,
    as_names,
    as_text,
    find_name,
    free_name,
    in_order,
    match_labels,
    split_ids,
)
from armwise.tables.outcome import Outcome
from armwise.tables.reader import Reading, Source, check_reading, read_table
from armwise.tables.sampling import Sample
from armwise.tables.table import Table
from armwise.tables.writer import check_destination, csv_text, staged, table_bytes, write_table

__all__ = [
    "ID_JOINER",
    "Column",
    "Encoder",
    "Formula",
    "Labels",
    "Outcome",
    "Reading",
    "Sample",
    "Source",
    "Table",
    "Values",
    "as_names",
    "as_text",
    "check_destination",
    "check_reading",
    "csv_text",
    "find_name",
    "free_name",
    "in_order",
    "limits",
    "match_labels",
    "parse_formula",
    "read_columns",
    "read_table",
    "split_ids",
    "staged",
    "table_bytes",
    "write_table",
]
