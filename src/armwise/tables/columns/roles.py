"""What a column is, learned once from the first tables and applied to every later one."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from armwise.core import limits
from armwise.core.arrays import Mask
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.tables.columns import numerals, value_labels
from armwise.tables.columns.labels import Labels, in_order, label_key, match_labels
from armwise.tables.columns.missing_codes import likely_codes
from armwise.tables.table import Table

Values = dict[str, NDArray[Any]]
_WITH_UNIT = re.compile(r"[$€£¥<>~≈(]?\s*[-+]?\d[\d.,]*\s*([^\d\s]{0,10}|[^\d\s]+ [^\d\s]+)")
_FORMULA_ERROR = re.compile(r"#(DIV/0!|NAME\?|NULL!|NUM!|REF!|SPILL!|VALUE!|#{4,})")
# A scale such as 1, 2, 3, 4+ has few distinct numbers; a measurement has more.
_SCALE_POINTS = 7
# Many programs write TRUE and FALSE as 1 and 0.
_TRUTH_CODES = {"1": "true", "0": "false"}


@dataclass(frozen=True)
class Column:
    """A number (`levels` is None) or a category, in which a blank is the level ""."""

    name: str
    levels: tuple[str, ...] | None = None
    shares: tuple[float, ...] = ()
    low: float = 0.0
    high: float = 0.0
    mean: float = 0.0
    sd: float = 0.0
    rows: int = 0
    blanks: int = 0
    # Stata's or SPSS's code for each label, and the user's codes for no value.
    codes: dict[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()

    @classmethod
    def learn(
        cls, name: str, tables: Iterable[Table | None], *, categorical: bool = False, blank: bool = True
    ) -> Self:
        """Decide from every table that has the column. A doubtful column is refused, never retyped."""
        having = [table for table in tables if table is not None and name in table]
        column = cls(
            name,
            rows=sum(map(len, having)),
            codes={code: label for table in having for code, label in table.codes(name).items()},
            missing=tuple(dict.fromkeys(code for table in having for code in table.missing.get(name, ()))),
        )
        declared = categorical or any(name in table.declared for table in having)
        values = None if declared else _as_numbers(name, having)
        if values is None:
            return column._with_labels(having, exact=categorical)
        for table, part in zip(having, values, strict=True):
            table.tell_no_value(name, part)
            if (codes := likely_codes(part, nines_only=True)).any():
                code = f"{part[codes][0]:.12g}"
                advice = f"If it means no value, give --missing {name}={code}; for now it counts as a number."
                warn(
                    str(
                        table.error(
                            int(codes.argmax()), name, f"{code} is far from the other values. {advice}"
                        )
                    )
                )
            if not blank and np.isnan(part).any():
                advice = (
                    f"Fill it in (0, if it means none), or treat the column as labels: --categorical {name}."
                )
                raise table.error(int(np.isnan(part).argmax()), name, f"a number is needed here. {advice}")
        return column.with_numbers(np.concatenate([np.empty(0), *values]))

    def with_levels(self, levels: Iterable[str]) -> Self:
        """The column with exactly these levels, in this order and weighing equally."""
        levels = tuple(levels)
        return replace(self, levels=levels, shares=tuple(1 / len(levels) for _ in levels))

    def read(self, table: Table) -> NDArray[Any]:
        """Numbers with NaN for blank; or labels, each spelled as its level, or as typed if it is new."""
        table = table.without(self.name, self.missing)
        if self.levels is None:
            if not table.codes(self.name) and not value_labels.arbitrary(self.codes):
                table = table.without(self.name, value_labels.blanks(self.codes))
            values = table.numbers(self.name)
            table.tell_no_value(self.name, values)
            return values
        labels = table.labels(self.name)
        places = match_labels(labels, self.levels)
        if (places < 0).any() and self.name in table.value_labels:
            places = np.where(places < 0, match_labels(table.texts(self.name), self.levels), places)
        if (places < 0).any() and not table.codes(self.name):
            return self._decoded(table, labels, places)
        return np.where(places < 0, labels, np.array([*self.levels, ""], dtype=object)[places])

    def unusual(self, values: NDArray[Any]) -> Mask:
        """Which of the values that `read` gave are blank, or a category not seen before."""
        if self.levels is None:
            return np.asarray(np.isnan(values))
        return np.asarray((values == "") | (match_labels(values, self.levels) < 0))

    def refuse_free_text(self) -> None:
        """Refuse a category in which most people have a level to themselves."""
        count, filled = len(self.levels or ()), self.rows - self.blanks
        if (count > 20 and 2 * count > filled) or 8 <= filled <= count:
            raise ArmwiseError(
                f'The column "{self.name}" has {count:,} different values in {filled:,} rows, like an id or '
                "free text, so nothing can be learned from it. Leave it out, or group its values."
            )

    def describe(self) -> str:
        if self.levels is None:
            text = f"number, {self.low:.6g} to {self.high:.6g}" if self.rows > self.blanks else "no values"
        else:
            levels = [level for level in self.levels if level]
            text = f"{len(levels):,} label{'s' * (len(levels) != 1)}: {listing([v[:30] for v in levels], 5)}"
            text += "".join(
                f'; "{level}" is a label (--missing makes it blank)'
                for level in levels
                if level.casefold() in numerals.NO_VALUE
            )
        if self.blanks:
            text += f"; {self.blanks:,} blank" + (", a level of its own" if "" in (self.levels or ()) else "")
        return text + (f"; {listing(self.missing)} read as blank" if self.missing else "")

    def with_numbers(self, values: NDArray[np.float64]) -> Self:
        filled = values[~np.isnan(values)]
        if filled.size == 0:
            return replace(self, blanks=len(values))
        low, high = float(filled.min()), float(filled.max())
        if max(-low, high) > 1e100:
            raise ArmwiseError(f'The column "{self.name}" holds numbers beyond 1e100. Fix or rescale them.')
        mean, sd = (low, 0.0) if low == high else (float(filled.mean()), float(filled.std()))
        return replace(self, low=low, high=high, mean=mean, sd=sd, blanks=len(values) - len(filled))

    def _decoded(self, table: Table, labels: Labels, places: NDArray[np.intp]) -> Labels:
        """A plain file's labels, of which those that are no level may be an earlier file's codes."""
        levels, codes = np.array([*(self.levels or ()), ""], dtype=object), self.codes or _TRUTH_CODES
        at = match_labels(labels, codes)
        meant = np.append(match_labels(codes.values(), levels[:-1]), -1)[at]
        blank = np.array([*(not label for label in codes.values()), False])[at]
        coded = (places < 0) & ((meant >= 0) | blank)
        numeric = (places >= 0) & (places != meant) & (labels != "")
        if value_labels.arbitrary(codes) and any(map(numerals.is_number, set(labels[numeric].tolist()))):
            table.refuse(
                coded,
                self.name,
                f"is none of the labels {listing(levels[:-1])} but an earlier file's code for one, so codes "
                "and labels could be confused here. Write the labels.",
            )
        return np.where(coded, levels[meant], np.where(places < 0, labels, levels[places]))

    def _with_labels(self, tables: Sequence[Table], exact: bool) -> Self:
        counts: Counter[str] = Counter()
        for table in tables:
            # A later table may spell the first one's levels as codes, or in a spreadsheet's way.
            labels = self.with_levels(counts).read(table) if counts else table.labels(self.name)
            if not exact:
                _refuse_slips(table, self.name, labels)
            if self.codes and not table.codes(self.name):
                named = set(self.codes.values())
                labels = np.array([v if v in named else self.codes.get(v, v) for v in labels], object)
            counts.update(labels.tolist())
        advice = "If it is an id or free text, leave it out; otherwise group its values."
        limits.check(len(counts), limits.LEVELS, f'different values in the column "{self.name}"', advice)
        levels = in_order(counts)
        shares = tuple(counts[level] / self.rows for level in levels)
        return replace(self, levels=levels, shares=shares, blanks=counts[""])


def read_columns(columns: Iterable[Column], table: Table) -> Values:
    return {column.name: column.read(table) for column in columns}


def _as_numbers(name: str, tables: Sequence[Table]) -> list[NDArray[np.float64]] | None:
    """Each table's numbers, or None for a column of labels. Numbers with strays among them are refused."""
    parsed = [table.parse(name) for table in tables]
    strays = sum(int(wrong.sum()) for _, wrong in parsed)
    if not strays:
        return [values for values, _ in parsed]
    numbers = np.concatenate([values[~np.isnan(values)] for values, _ in parsed])
    points = len(np.unique(numbers))
    few_strays = len(numbers) > strays and strays <= max(2, len(numbers) // 20)
    with_units = {
        text
        for table, (_, wrong) in zip(tables, parsed, strict=True)
        for text in set(table.texts(name)[wrong].tolist())
        if _WITH_UNIT.fullmatch(text)
    }
    # Labels such as 1a, 2b, 3c end differently; measurements share their unit.
    units = {re.sub(r"[-+\d.,\s]", "", text) for text in with_units}
    if few_strays or points > _SCALE_POINTS or (len(with_units) > _SCALE_POINTS and len(units) <= 2):
        for table, (_, wrong) in zip(tables, parsed, strict=True):
            table.refuse(
                wrong,
                name,
                "is not a plain number, in a column that looks numeric. Fix it, name it in --missing if it "
                f"means no value, or treat the column as labels with --categorical {name}.",
            )
    return None


def _refuse_slips(table: Table, name: str, labels: Labels) -> None:
    """Refuse a label that is a formula's error, or another label spelled differently."""
    first: dict[object, str] = {}
    for label in dict.fromkeys(labels.tolist()):
        if _FORMULA_ERROR.fullmatch(label):
            table.refuse(
                labels == label, name, "is a spreadsheet's error. Fix the cell, and save the file again."
            )
        twin = first.setdefault(label_key(label), label)
        if twin != label:
            table.refuse(
                labels == label,
                name,
                f'is spelled "{twin}" in an earlier row. Spell them alike, or keep them apart with '
                f"--categorical {name}.",
            )
