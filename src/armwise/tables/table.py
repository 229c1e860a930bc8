"""A table that has been read: cells as the user gave them, converted only when a role asks."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from armwise.core.arrays import Mask
from armwise.core.errors import ArmwiseError, warn
from armwise.tables.columns import numerals, value_labels
from armwise.tables.columns.decimal_mark import Doubt, decimal_mark
from armwise.tables.columns.labels import (
    ID_JOINER,
    Labels,
    as_labels,
    as_names,
    as_text,
    join_ids,
    match_labels,
)

Cells = NDArray[Any]
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])(?!000)\d{3}")
_ROUNDED_ID = re.compile(r"^\d(?:[.,]\d+)?[eE]\+\d\d$", re.MULTILINE)


def as_cells(values: list[Any]) -> Cells:
    """A column of any Python values: numbers stay numbers, and the rest becomes text."""
    kinds = set(map(type, values))
    if kinds <= {str}:
        return np.array(values, dtype=object)
    if kinds <= {float, int, type(None)} and not (np.abs(numbers := np.array(values, float)) >= 2**53).any():
        return numbers
    cells = list(map(_as_cell, values))
    if all(cell == "" for cell in cells if isinstance(cell, str)):
        return np.array([np.nan if cell == "" else cell for cell in cells], dtype=float)
    return np.array(cells, dtype=object)


def _as_cell(value: Any) -> float | str:
    if isinstance(value, float):
        return "" if value != value else float(value)
    # A long id would lose its last digits as a float.
    if isinstance(value, int | np.integer | np.floating | Decimal) and not isinstance(value, bool):
        number = float(str(value))
        return number if abs(number) < 2**53 else as_text(value) * (number == number)
    return as_text(value)


@dataclass(frozen=True)
class Table:
    """Named columns, of text, of numbers that were already typed as such, or of both."""

    source: str
    cells: dict[str, Cells]
    # Where each row is in the user's own file, for messages.
    lines: NDArray[np.intp]
    # Every column of the source, read or not.
    header: tuple[str, ...] = ()
    # Per column: Stata's and SPSS's code → label, and the user's codes for no value.
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The value labels of columns whose cells have become their labels, since the codes were arbitrary.
    decoded: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Columns that their source declares to be categories.
    declared: frozenset[str] = frozenset()
    # The decimal mark that the user gave for this file, for an earlier one, and that goes with the format.
    decimal: str | None = None
    usual: str | None = None
    custom: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: object) -> bool:
        return name in self.cells

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.cells)

    def take(self, rows: Any) -> Self:
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self
        cells = {name: column[rows] for name, column in self.cells.items()}
        return replace(self, cells=cells, lines=self.lines[rows])

    def without(self, name: str, codes: Collection[str]) -> Self:
        """The table with these codes blanked in one column."""
        if not codes:
            return self
        column = self.cells[name].copy()
        hit = self.says(name, codes)
        if column.dtype.kind in "iu":
            column = column.astype(numerals.TEXT)
        column[hit] = np.nan if column.dtype.kind == "f" else ""
        missing = {**self.missing, name: tuple(dict.fromkeys((*self.missing.get(name, ()), *codes)))}
        return replace(self, cells={**self.cells, name: column}, missing=missing)

    def codes(self, name: str) -> Mapping[str, str]:
        """The file's label for each of a column's codes; "" for a code that means no value."""
        return self.value_labels.get(name) or self.decoded.get(name, {})

    def texts(self, name: str) -> Labels:
        """The cells as typed; for a column with value labels, the codes."""
        column = self.cells[name]
        if column.dtype.kind in "iu":
            return np.array(list(map(str, column.tolist())), dtype=object)
        if column.dtype.kind == "f":
            distinct, places = np.unique(column, return_inverse=True)
            return np.array([as_text(value) for value in distinct], dtype=object)[places]
        return as_labels(column.tolist())

    def labels(self, name: str) -> Labels:
        texts = self.texts(name)
        words = self.value_labels.get(name)
        return np.array([words.get(text, text) for text in texts], dtype=object) if words else texts

    def says(self, name: str, words: Iterable[str]) -> Mask:
        """Which cells are one of these words, or codes for one, whatever the case or number format."""
        words = list(words)
        decoded = self.decoded.get(name, {})
        meant = (decoded.get(word) for word in words if word not in decoded.values())
        words = words + [label for label in meant if label and not numerals.is_number(label)]
        found = match_labels(self.texts(name), words) >= 0
        if name in self.value_labels:
            found |= match_labels(self.labels(name), words) >= 0
        return found

    def numbers(self, name: str, *, blank: bool = True, words: Collection[str] = ()) -> NDArray[np.float64]:
        """The column as numbers, with NaN for no value and for any of `words`."""
        values, wrong = self.parse(name, words)
        advice = ", or leave the cell empty if there is no value." if blank else "."
        self.refuse_non_numbers(wrong, name, advice)
        if not blank and np.isnan(values).any():
            raise self.error(int(np.isnan(values).argmax()), name, "a number is needed here. Fill it in.")
        return values

    def counts(self, name: str, words: Collection[str] = ()) -> NDArray[np.float64]:
        """`numbers` that must be whole, so that a cell such as 2,045 proves its mark to part thousands."""
        texts = [] if self.decimal or self.cells[name].dtype.kind in "fiu" else self.cells[name].tolist()
        marks = {
            found[1] for text in texts if isinstance(text, str) and (found := _THOUSANDS.fullmatch(text))
        }
        table = replace(self, decimal=".,".replace(marks.pop(), "")) if len(marks) == 1 else self
        return table.numbers(name, words=words)

    def parse(self, name: str, words: Collection[str] = ()) -> tuple[NDArray[np.float64], Mask]:
        """The numbers that the column holds, and which cells hold something else."""
        if (key := (name, tuple(words))) not in self._parsed:
            self._parsed[key] = self._parse(name, words)
        values, wrong = self._parsed[key]
        return values.copy(), wrong.copy()

    @cached_property
    def _parsed(self) -> dict[object, tuple[NDArray[np.float64], Mask]]:
        return {}

    def _parse(self, name: str, words: Collection[str]) -> tuple[NDArray[np.float64], Mask]:
        column = self.cells[name]
        if column.dtype.kind in "fiu":
            # Single precision is widened through its digits, or 0.1 would arrive as 0.10000000149.
            single = column.dtype.kind == "f" and column.itemsize < 8
            values = (column.astype(str) if single else column).astype(float)
            blank = [float(code) for code in value_labels.blanks(self.value_labels.get(name, {}))]
            values[np.isin(values, blank)] = np.nan
            return values, np.isinf(values)
        if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
            return self._parse_text(name, words, typed=False)
        text = np.array([isinstance(cell, str) for cell in column], dtype=bool)
        values = np.where(text, np.nan, column).astype(float)
        wrong = np.isinf(values)
        values[text], wrong[text] = self.take(text)._parse_text(name, words, typed=True)
        return values, wrong

    def ids(self, names: str | Iterable[str], *, unique: bool = True) -> Labels:
        """One key per row, from one column or several."""
        names = as_names(names)
        parts = [self.labels(name) for name in names]
        for name, part in zip(names, parts, strict=True):
            self._check_id_part(name, part, joined=len(names) > 1)
        ids = join_ids(parts)
        blank = ids == ID_JOINER * (len(names) - 1)
        if blank.any():
            raise self.error(int(blank.argmax()), names[0], "the id is blank. Fill it in, or delete the row.")
        if unique and len(set(ids.tolist())) < len(ids):
            again = int(pd.Index(ids).duplicated().argmax())
            first = self.lines[(ids == ids[again]).argmax()]
            raise self.error(
                again,
                names[0],
                f'the id "{ids[again]}" is also in row {first}. Keep one row for each id, name more columns '
                "in --id, or pick rows with --where.",
            )
        return ids

    def error(self, row: int, name: str | None, problem: str) -> ArmwiseError:
        column = "" if name is None else f', column "{name}"'
        return ArmwiseError(f"{self.source}, row {self.lines[row]}{column}: {problem}")

    def refuse(self, wrong: Mask, name: str, problem: str) -> None:
        """Raise for the first row marked, quoting its cell."""
        if wrong.any():
            row = int(wrong.argmax())
            text = self.take([row]).labels(name)[0]
            more = f" The same goes for {wrong.sum() - 1:,} more." if wrong.sum() > 1 else ""
            raise self.error(row, name, f'"{text[:80]}" {problem}{more}')

    def refuse_non_numbers(self, wrong: Mask, name: str, advice: str) -> None:
        if wrong.any() and numerals.beyond_detection(self.take([wrong.argmax()]).labels(name)[0]):
            self.refuse(
                wrong,
                name,
                "is not a number. Give a number in its place, such as the limit of detection or half of it: "
                "an empty cell would hide the result.",
            )
        if wrong.any() and (unit := numerals.unit_of(self.take([wrong.argmax()]).labels(name)[0])):
            self.refuse(wrong, name, f'is not a number. Take "{unit}" off the column\'s cells.')
        self.refuse(wrong, name, f"is not a number. Fix it{advice}")

    def tell_no_value(self, name: str, values: NDArray[np.float64]) -> None:
        """Say when text such as NA was taken for an empty cell."""
        if not np.isnan(values).any():
            return
        texts = self.take(np.isnan(values)).texts(name)
        marked = [text for text in texts if text and text.casefold() in numerals.NO_VALUE]
        if marked:
            cells = "1 cell" if len(marked) == 1 else f"{len(marked):,} cells"
            warn(f'{self.source}, column "{name}": "{marked[0]}" is read as no value ({cells}).')

    def _parse_text(self, name: str, words: Collection[str], typed: bool) -> tuple[NDArray[np.float64], Mask]:
        mark = self.decimal or self.custom or self.usual or "."
        plain = numerals.parse_plain(self.cells[name], mark)
        if plain is not None and (
            self.decimal or (self.usual in (None, mark) and self._marks_shown <= {mark})
        ):
            return plain, np.zeros(len(self), dtype=bool)

        places, distinct = pd.factorize(self.texts(name))
        counts = dict(zip(distinct, np.bincount(places).tolist(), strict=True))
        found = self.decimal or decimal_mark(counts, self._marks_shown, self.custom, self.usual, typed)
        if isinstance(found, Doubt):
            problem = "could have a decimal mark or a thousands separator."
            if found.against:
                problem = f'and "{found.against}" seem to have different decimal marks. Write them alike.'
            elif numerals.marks_shown([found.cell]):
                problem = "is text among numbers. Type it again as a number."
            raise self.error(
                int((distinct[places] == found.cell).argmax()),
                name,
                f'"{found.cell}" {problem} If it is right, say which mark is the decimal one: '
                '--decimal "." or --decimal ",".',
            )
        if plain is not None and found == mark:
            return plain, np.zeros(len(self), dtype=bool)
        parsed = np.array([numerals.parse_number(text, found) for text in distinct], dtype=float)
        empty = numerals.NO_VALUE | {word.casefold() for word in words}
        wrong = np.isnan(parsed) & np.array([text.casefold() not in empty for text in distinct], dtype=bool)
        return parsed[places], wrong[places]

    @cached_property
    def _marks_shown(self) -> set[str]:
        """The decimal marks that the first rows prove, in columns that are mostly numbers."""
        marks: set[str] = set()
        for column in self.cells.values():
            head = () if column.dtype.kind in "fiu" else column[:200].tolist()
            texts = {cell.strip() for cell in head if isinstance(cell, str)}
            for mark in {".", ","} - marks:
                proven = any(numerals.marks_shown([text]) == {mark} for text in texts if mark in text)
                if proven and 2 * sum(map(numerals.is_number, texts)) > len(texts - {""}):
                    marks.add(mark)
        return marks

    def _check_id_part(self, name: str, part: Labels, joined: bool) -> None:
        text = "\n".join(part.tolist())
        if "+" in text and (rounded := _ROUNDED_ID.search(text)):
            self.refuse(
                part == rounded[0],
                name,
                "is a long id that has been rounded as a number. Take it from its source again, as text.",
            )
        if joined and ID_JOINER in text:
            self.refuse(
                np.array([ID_JOINER in label for label in part]),
                name,
                f'holds "{ID_JOINER}", which joins the parts of an id. Use another character.',
            )
