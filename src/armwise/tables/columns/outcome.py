"""The outcome column: a number, or two labels of which one counts as 1."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from armwise.core.errors import ArmwiseError, listing
from armwise.tables.columns import numerals
from armwise.tables.columns.labels import Labels, as_text, in_order, label_key, match_labels
from armwise.tables.table import Table

# Pairs in which it is plain which one is the event, given first.
_PLAIN_PAIRS = (("yes", "no"), ("true", "false"), ("y", "n"), ("t", "f"), ("1", "0"))


@dataclass(frozen=True)
class Outcome:
    """How outcomes are read. With an `event` they are labels: the event is 1 and `other` is 0."""

    name: str
    event: str | None = None
    other: str | None = None
    binary: bool = False
    known: bool = False
    codes: dict[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()

    @classmethod
    def learn(
        cls, name: str, tables: Iterable[Table | None], *, event: Any = None, words: Collection[str] = ()
    ) -> Self:
        """`words` are cells that say something else than an outcome, such as "failed"."""
        outcome = cls(name, None if event is None else as_text(event), binary=event is not None)
        for table in tables:
            if table is not None and name in table:
                outcome = outcome.updated(table, words)
        return outcome

    def updated(self, table: Table, words: Collection[str] = ()) -> Self:
        """What this table adds: the first outcomes settle the kind, and the first non-event its label."""
        if self.known and (self.event is None or self.other is not None):
            return self
        outcome = replace(
            self,
            codes={**table.value_labels.get(self.name, {}), **self.codes},
            missing=tuple(dict.fromkeys((*self.missing, *table.missing.get(self.name, ())))),
        )
        table = table.without(self.name, outcome.missing)
        seen = _distinct(outcome._labels(table, words))
        if not seen:
            return outcome
        if outcome.event is None:
            values, wrong = table.parse(self.name, words)
            labelled = len(outcome.codes) == 2 and set(seen) <= set(outcome.codes.values())
            if not labelled and (len(seen) > 2 or not wrong.any() or np.isfinite(values).any()):
                binary = bool(np.isin(values[~np.isnan(values)], (0, 1)).all())
                return replace(outcome, binary=binary, known=True)
            event, other = outcome._plain_pair(seen, table.source)
            return replace(outcome, event=event, other=other, binary=True, known=True)
        return outcome._with_other(seen, table.source)

    def read(self, table: Table, words: Collection[str] = ()) -> NDArray[np.float64]:
        """Outcomes as numbers, with NaN where there is none yet."""
        table = table.without(self.name, self.missing)
        if self.event is None:
            values, wrong = table.parse(self.name, words)
            if self.binary and wrong.any():
                # Not single letters: among numbers, N or F may well mean "not measured" or "failed".
                said = match_labels(table.labels(self.name), ("no", "yes", "false", "true"))
                values, wrong = np.where(wrong & (said >= 0), said % 2, values), wrong & (said < 0)
            table.refuse(
                wrong,
                self.name,
                "is not a number. Fix it, or leave the cell empty if there is no outcome yet.",
            )
            table.refuse(np.abs(values) > 1e100, self.name, "is too large to work with. Fix or rescale it.")
            table.tell_no_value(self.name, values)
            return values
        labels = self._labels(table, words)
        pair = [self.event, self.other or self.updated(table, words).other or self.event]
        places = match_labels(labels, dict.fromkeys(pair))
        if _says_yes(self.event):
            plain = match_labels(labels, [word for both in _PLAIN_PAIRS for word in both])
            places = np.where((places < 0) & (plain >= 0), plain % 2, places)
        table.refuse(
            (places < 0) & (labels != ""),
            self.name,
            f'is neither "{pair[0]}" nor "{pair[1]}". Fix it, or if it means no outcome use --missing.',
        )
        return np.where(places < 0, np.nan, places == 0)

    def describe(self) -> str:
        if self.event is not None:
            text = f'binary: "{self.event}" counts as 1' + (f', "{self.other}" as 0' if self.other else "")
        else:
            text = "binary: 0 or 1" if self.binary else "number" if self.known else "no values yet"
        return text + (f"; {listing(self.missing)} read as blank" if self.missing else "")

    def _labels(self, table: Table, words: Collection[str]) -> Labels:
        labels = table.labels(self.name).tolist()
        empty = (numerals.NO_VALUE | {word.casefold() for word in words}) - {(self.event or "").casefold()}
        meant = {label: self.codes.get(label, label) for label in set(labels)}
        meant = {label: "" if text.casefold() in empty else text for label, text in meant.items()}
        return np.array([meant[label] for label in labels], dtype=object)

    def _plain_pair(self, seen: tuple[str, ...], source: str) -> tuple[str, str]:
        """Both labels, even if only one has come yet: no stranger may take the other's place."""
        levels = tuple(self.codes.values()) if len(self.codes) == 2 else seen
        for yes, no in _PLAIN_PAIRS:
            if (spelled := {level.casefold(): level for level in levels}).keys() <= {yes, no}:
                return spelled.get(yes, yes), spelled.get(no, no)
        raise ArmwiseError(
            f'{source}, column "{self.name}": the outcomes are the labels {listing(levels)}. Say which one '
            "counts as 1 with --event when you start, or give numbers."
        )

    def _with_other(self, seen: tuple[str, ...], source: str) -> Self:
        assert self.event is not None
        event = self.codes.get(self.event, self.event)
        others = [label for label in seen if label_key(label) != label_key(event)]
        others = [label for label in others if not (_says_yes(event) and _says_yes(label))]
        if [label_key(label) for label in others] == [1] and not numerals.is_number(event):
            raise ArmwiseError(
                f'{source}, column "{self.name}": "{event}" counts as 1, so "{others[0]}" could mean that or '
                "its opposite. Write the outcomes as labels."
            )
        if len(others) > 1:
            raise ArmwiseError(
                f'{source}, column "{self.name}": with "{event}" counting as 1, the outcome can have one '
                f"other value, but it has {listing(others)}. Check --event, fix the cells, or name codes for "
                "no outcome in --missing."
            )
        return replace(self, event=event, other=others[0] if others else None, binary=True, known=True)


def _says_yes(label: str) -> bool:
    """Yes, TRUE and 1 say the same, as they do when a file passes through another program."""
    return any(label_key(label) == label_key(yes) for yes, _ in _PLAIN_PAIRS)


def _distinct(labels: Labels) -> tuple[str, ...]:
    """The labels present, with spellings such as Yes and yes counted once."""
    return in_order({label_key(label): label for label in in_order(labels.tolist()) if label}.values())
