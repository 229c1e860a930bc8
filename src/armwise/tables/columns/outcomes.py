"""From a column's cells to an outcome's values: numbers, or two labels of which one counts as 1."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.core.arrays import Mask, Vector
from armwise.core.errors import ArmwiseError, listing
from armwise.core.outcomes import Outcome
from armwise.tables.columns import numerals, value_labels
from armwise.tables.columns.labels import Labels, in_order, label_key, match_labels
from armwise.tables.table import Table

FAILURE = ("failed",)  # What a sheet says of a run that went wrong.
# Pairs in which it is plain which one is the event, given first.
_PLAIN_PAIRS = (("yes", "no"), ("true", "false"), ("y", "n"), ("t", "f"), ("1", "0"))
_TRUTH = {label_key(word): word == pair[0] for pair in _PLAIN_PAIRS for word in pair}
# With more labels than this, a later value may well equal some code by chance.
_FEW_CODES = 12


def learn_outcome(outcome: Outcome, table: Table, words: Collection[str] = ()) -> Outcome:
    """The outcome with what this table adds: its family, its two labels, value labels and missing codes.

    `words` are cells that say something other than an outcome, such as "failed".
    """
    name = outcome.name
    outcome = replace(
        outcome,
        family="binary" if outcome.event is not None else outcome.family,
        codes=value_labels.agreed(outcome.codes, table.codes(name)),
        missing=tuple(dict.fromkeys((*outcome.missing, *table.missing.get(name, ())))),
    )
    if name not in table:
        return outcome
    table = table.without(name, outcome.missing)
    if outcome.event is None and (outcome.family is None or (outcome.declared and outcome.binary)):
        outcome = _with_plain_pair(outcome, table, words)
    if outcome.event is None:
        return outcome.seeing(_parse(outcome, table, words)[0])
    return _with_other(outcome, table, words)


def read_outcome(outcome: Outcome, table: Table, words: Collection[str] = ()) -> Vector:
    """The outcome's values, with NaN where there is none, and for any of `words`."""
    name = outcome.name
    table = table.without(name, outcome.missing)
    if outcome.event is None:
        values, wrong = _parse(outcome, table, words)
        table.refuse_non_numbers(wrong, name, ", or leave the cell empty if there is no outcome yet.")
        codes = table.codes(name) or outcome.codes
        for code in () if value_labels.arbitrary(codes) else value_labels.set_apart(codes):
            table.refuse(
                values == int(code),
                name,
                f"has the code {code}, which looks like one for no value. If it is, add --missing "
                f"{name}={code}; if it is a real value, remove its label.",
            )
        table.refuse(np.abs(values) > 1e100, name, "is too large to work with. Fix or rescale it.")
        table.tell_no_value(name, values)
        return values
    outcome = _with_other(outcome, table, words)
    places, labels = _labels(outcome, table, words)
    values = _as_events(outcome, labels)
    table.refuse(
        (np.isnan(values) & (labels != ""))[places],
        name,
        f'is neither "{outcome.event}" nor "{outcome.other or "its opposite"}". Fix it, or if it means no '
        "outcome use --missing.",
    )
    return np.asarray(values[places])


def describe_outcome(outcome: Outcome) -> str:
    if outcome.event is not None:
        text = f'binary: "{outcome.event}" counts as 1' + (
            f', "{outcome.other}" as 0' if outcome.other else ""
        )
    elif outcome.family == "bounded" and outcome.limits:
        text = f"number, {outcome.limits[0]:g} to {outcome.limits[1]:g}"
    else:
        kinds = {None: "no values yet", "binary": "binary: 0 or 1", "time": "time to an event"}
        text = kinds.get(outcome.family, "number")
    if outcome.event is None and not value_labels.arbitrary(outcome.codes):
        scores = [f"{code} {label}" for code, label in value_labels.answers(outcome.codes).items()]
        text += f", scored as {listing(scores)}" if scores else ""
    return text + (f"; {listing(outcome.missing)} read as blank" if outcome.missing else "")


def _parse(outcome: Outcome, table: Table, words: Collection[str]) -> tuple[Vector, Mask]:
    """An outcome without an event as numbers, and which cells are none."""
    name = outcome.name
    values, wrong = table.parse(name, words)
    if own := table.value_labels.get(name):
        answers = value_labels.answers(own)
        yes_or_no = {_truth(label) for label in answers.values()} >= {True, False}
        counted_from_one = "0" not in answers and not (values == 0).any()
        if yes_or_no or (outcome.binary and (counted_from_one or not set(answers) <= {"0", "1"})):
            wrong = wrong | (table.labels(name) != table.texts(name))
            values = np.where(wrong, np.nan, values)
        spared = table.says(name, [*words, *value_labels.blanks(own)])
        values, wrong = np.where(spared, np.nan, values), wrong & ~spared
    elif not table.codes(name):
        values = _without_codes(outcome, table, values)
    if outcome.binary and wrong.any():
        # Not single letters: among numbers, N or F may well mean "not measured" or "failed".
        said = match_labels(table.labels(name), ("no", "yes", "false", "true"))
        values, wrong = np.where(wrong & (said >= 0), said % 2, values), wrong & (said < 0)
    return values, wrong


def _without_codes(outcome: Outcome, table: Table, values: Vector) -> Vector:
    """A plain file's numbers, in the light of an earlier file's value labels."""
    codes = outcome.codes
    if not value_labels.arbitrary(codes):
        blank = value_labels.blanks(codes)
        return np.where(table.says(outcome.name, blank), np.nan, values) if blank else values
    if len(codes) <= _FEW_CODES and (table.says(outcome.name, codes) | np.isnan(values)).all():
        table.refuse(
            ~np.isnan(values) & ~table.says(outcome.name, codes.values()),
            outcome.name,
            f"looks like a code for one of the values {listing(filter(None, codes.values()))}, as in an "
            "earlier file. Write the values themselves.",
        )
    return values


def _labels(outcome: Outcome, table: Table, words: Collection[str]) -> tuple[np.ndarray, Labels]:
    """Each row's place among the distinct cells, and the label that each of those stands for."""
    name, pair = outcome.name, [label for label in (outcome.event, outcome.other) if label is not None]
    places, cells = pd.factorize(table.labels(name))
    empty = (numerals.NO_VALUE | {word.casefold() for word in words}) - {label.casefold() for label in pair}
    labels = np.array(["" if cell.casefold() in empty else cell for cell in cells], dtype=object)
    if own := table.value_labels.get(name):
        # The pair may have been learned from a plain file of this one's codes.
        if len(pair) == 2 and set(pair) <= own.keys() and np.isnan(_as_events(outcome, labels)).all():
            codes = {label: code for code, label in own.items() if label}
            labels = np.array([codes.get(label, label) for label in labels], dtype=object)
    elif outcome.codes and not table.codes(name):
        labels = _decoded(outcome, table, places, labels)
    return places, labels


def _decoded(outcome: Outcome, table: Table, places: np.ndarray, cells: Labels) -> Labels:
    """A plain file's cells, which may be an earlier file's codes, or may be 1 for yes and 0 for no."""
    at = match_labels(cells, outcome.codes)
    labels = np.where(at < 0, cells, np.array([*outcome.codes.values(), ""], dtype=object)[at])
    plain, coded = _as_events(outcome, cells), _as_events(outcome, labels)
    numeric = np.array([numerals.is_number(cell) for cell in cells], dtype=bool)
    as_codes, as_plain = (at[numeric] >= 0).all(), not np.isnan(plain[numeric]).any()
    if as_plain and (not as_codes or value_labels.arbitrary(outcome.codes)):
        return cells
    if not as_plain and "0" not in outcome.codes and {label_key(cell) for cell in cells[numeric]} == {1}:
        plain, as_plain = np.where(numeric, 1.0, plain), True
    if as_plain or not as_codes:
        codes = ", ".join(f"{code} is {label or 'no value'}" for code, label in outcome.codes.items())
        table.refuse(
            (numeric & (plain != coded if as_codes else at < 0))[places],
            outcome.name,
            f"could be a code or a value: in an earlier file, {codes}. Write the outcomes as labels.",
        )
    return labels


def _as_events(outcome: Outcome, labels: Iterable[str]) -> Vector:
    """1 for the event, 0 for the other label, else NaN. Yes, TRUE and 1 say the same."""
    event, other = outcome.event or "", outcome.other
    known: dict[object, float] = {}
    if _truth(event) is not None and (other is None or _truth(other) == (not _truth(event))):
        known = {key: float(truth == _truth(event)) for key, truth in _TRUTH.items()}
    known |= {label_key(label): value for label, value in ((other, 0.0), (event, 1.0)) if label}
    return np.array([known.get(label_key(label), np.nan) for label in labels])


def _with_plain_pair(outcome: Outcome, table: Table, words: Collection[str]) -> Outcome:
    """With both labels if the cells are labels, even if only one has come: no stranger may take its place."""
    name = outcome.name
    values, wrong = table.parse(name, words)
    answers = value_labels.answers(table.value_labels.get(name, {}))
    unused = [code for code in value_labels.set_apart(answers) if not (values == int(code)).any()]
    unused += outcome.missing
    named = _distinct(label for code, label in answers.items() if code not in unused and label not in unused)
    if not named and (not wrong.any() or np.isfinite(values).any()):
        return outcome
    seen = _distinct(_labels(replace(outcome, codes={}), table, words)[1])
    plain = None not in map(_truth, seen)
    for yes, no in _PLAIN_PAIRS[:-1]:
        spelled = {label.casefold(): label for label in named or seen}
        if spelled.keys() >= {yes, no} or (plain and spelled and spelled.keys() <= {yes, no}):
            event, other = spelled.get(yes, yes), spelled.get(no, no)
            return replace(outcome, family="binary", event=event, other=other)
    if (
        all(map(numerals.beyond_detection, seen))
        or len(named or seen) > 2
        or (named and (len(named) < 2 or not set(seen) <= set(named)))
    ):
        return outcome
    raise ArmwiseError(
        f'{table.source}, column "{name}": the outcomes are the labels {listing(named or seen)}. Say which '
        "one counts as 1 with --event when you start, or give numbers."
    )


def _with_other(outcome: Outcome, table: Table, words: Collection[str]) -> Outcome:
    """With the label that is not the event, once a table has shown it."""
    if outcome.event is None or outcome.other is not None:
        return outcome
    place, event = f'{table.source}, column "{outcome.name}"', outcome.event
    if label := table.value_labels.get(outcome.name, {}).get(event):
        if _truth(event) is not None and _truth(label) == (not _truth(event)):
            raise ArmwiseError(f'{place}: {event} is the code for "{label}". Give --event as a label.')
        outcome = replace(outcome, event=(event := label))
    labels = _labels(outcome, table, words)[1]
    others = _distinct(labels[_as_events(outcome, labels) != 1])
    if len(others) == 1 and _truth(others[0]) and _truth(event) is None and not numerals.is_number(event):
        raise ArmwiseError(
            f'{place}: "{event}" counts as 1, so "{others[0]}" could mean that or its opposite. Write the '
            "outcomes as labels."
        )
    if len(others) > 1 and np.isnan(_as_events(outcome, others)).any():
        raise ArmwiseError(
            f'{place}: with "{event}" counting as 1, the outcome can have one other value, but it has '
            f"{listing(others)}. Check --event, fix the cells, or name codes for no outcome in --missing. "
            "If these are times, name the column that says who had the event in --censored."
        )
    return replace(outcome, other=others[0] if others else None)


def _truth(label: str) -> bool | None:
    return _TRUTH.get(label_key(label))


def _distinct(labels: Iterable[str]) -> tuple[str, ...]:
    """The labels present, with spellings such as Yes and yes counted once."""
    return in_order({label_key(label): label for label in in_order(labels) if label}.values())
