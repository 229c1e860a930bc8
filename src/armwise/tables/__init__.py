"""Users' tables: the one reader, the one encoder and the one writer."""

from armwise.options.reading import Reading
from armwise.options.types import Source
from armwise.tables.columns.encoder import Encoder
from armwise.tables.columns.formula import Formula, parse_formula
from armwise.tables.columns.ids import id_key, probably_same
from armwise.tables.columns.labels import (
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
from armwise.tables.columns.missing_codes import likely_codes, refuse_codes
from armwise.tables.columns.outcomes import describe_outcome, learn_outcome, read_outcome
from armwise.tables.columns.periods import period_dates, period_order, read_periods
from armwise.tables.columns.roles import Column, Values, read_columns
from armwise.tables.files.reader import check_reading, read_grids, read_table
from armwise.tables.files.sampling import Sample
from armwise.tables.files.writer import check_destination, csv_text, staged, table_bytes, write_table
from armwise.tables.table import Table

__all__ = [
    "ID_JOINER",
    "Column",
    "Encoder",
    "Formula",
    "Labels",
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
    "describe_outcome",
    "find_name",
    "free_name",
    "id_key",
    "in_order",
    "learn_outcome",
    "likely_codes",
    "match_labels",
    "parse_formula",
    "period_dates",
    "period_order",
    "probably_same",
    "read_columns",
    "read_grids",
    "read_outcome",
    "read_periods",
    "read_table",
    "refuse_codes",
    "split_ids",
    "staged",
    "table_bytes",
    "write_table",
]
