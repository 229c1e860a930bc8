"""People who have an arm: from arrays to the rows of the file, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from armwise.core import limits
from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.journal.study import people
from armwise.study.ledger import Ledger
from armwise.study.settings import Roster
from armwise.tables import Values

DOUBLE = np.dtype("<f8")
BLOCK = 50_000


class Allocation(NamedTuple):
    """Some people's arms, -1 until settled, with their `chances` as drawn and as `planned`."""

    arms: Indices
    chances: Matrix
    planned: Matrix

    @classmethod
    def open(cls, people: int, arms: int) -> "Allocation":
        return cls(np.full(people, -1), np.full((people, arms), np.nan), np.full((people, arms), np.nan))

    def take(self, rows: NDArray[Any] | slice) -> "Allocation":
        return Allocation(self.arms[rows], self.chances[rows], self.planned[rows])

    def settle(self, rows: NDArray[Any], other: "Allocation") -> None:
        self.arms[rows], self.chances[rows], self.planned[rows] = other

    @property
    def unsettled(self) -> Indices:
        return np.flatnonzero(self.arms < 0)


@dataclass(frozen=True)
class Members:
    """`chances` as drawn, and those `planned` before the coin, are (people, arms), NaN where not logged.

    `measured` has a column for each of `Ledger.measured`, in the user's units. A time is `censored` if the
    event was not seen. Someone `withdrawn` has blank covariates. `places` are their indices among the ids
    that were looked up, and `numbers` their rows in the file.
    """

    roster: Roster
    places: Indices
    numbers: Indices
    entries: Indices
    waves: Indices
    arms: Indices
    chances: Matrix
    planned: Matrix
    measured: Matrix
    censored: Mask
    withdrawn: Mask

    def __len__(self) -> int:
        return len(self.roster)

    def take(self, rows: NDArray[Any]) -> "Members":
        return Members(
            self.roster.take(rows), *(getattr(self, field.name)[rows] for field in fields(self)[1:])
        )

    @property
    def allocation(self) -> Allocation:
        return Allocation(self.arms, self.chances, self.planned)

    @property
    def outcomes(self) -> Vector:
        """The primary outcome."""
        return self.measured[:, 0]

    @property
    def observed(self) -> Mask:
        return ~np.isnan(self.outcomes)


def everyone(ledger: Ledger, retracted: bool = False) -> Members:
    return _unpack(ledger, people.everyone(ledger.journal.sql, len(ledger.measured), retracted))


def find(ledger: Ledger, ids: NDArray[Any], retracted: bool = False) -> Members:
    return _unpack(ledger, people.find(ledger.journal.sql, len(ledger.measured), ids.tolist(), retracted))


def add(ledger: Ledger, entry: int, wave: int, roster: Roster, allocation: Allocation) -> Indices:
    """Store new people, and return their numbers."""
    limits.check(len(roster), limits.ROWS, "people")
    first = people.next_person(ledger.journal.sql)
    for block in (slice(start, start + BLOCK) for start in range(0, len(roster), BLOCK)):
        columns = _pack(ledger, roster.take(block), roster.keys[block], allocation.take(block))
        people.add_people(ledger.journal.sql, entry, wave, **columns)
    return first + np.arange(len(roster))


def blobs(rows: NDArray[Any]) -> list[bytes]:
    """Each row of a matrix as its bytes."""
    rows = np.ascontiguousarray(rows)
    return rows.view(f"V{rows[0].nbytes}").ravel().tolist() if rows.size else [b""] * len(rows)


def _slots(ledger: Ledger) -> tuple[list[str], list[str]]:
    """The columns stored as numbers, and as labels. A late one has a slot in both, to be ready for either."""
    settings, late = ledger.settings, ledger.covariates.late
    numbers = [column.name for column in ledger.columns if column.levels is None or column.name in late]
    labels = [name for name in settings.covariates if name not in numbers or name in late]
    return numbers, labels + [name for name in settings.strata if name not in settings.covariates]


def _pack(ledger: Ledger, roster: Roster, keys: list[str], allocation: Allocation) -> dict[str, list[Any]]:
    def cells(name: str, blank: NDArray[Any]) -> NDArray[Any]:
        return roster.values[name] if roster.values[name].dtype == blank.dtype else blank

    arms, chances, planned = allocation
    number_names, label_names = _slots(ledger)
    numbers = [cells(name, np.full(len(roster), np.nan)) for name in number_names]
    labels = [cells(name, np.full(len(roster), "", dtype=object)) for name in label_names]
    lines = msgspec.json.Encoder().encode_lines(zip(*labels, strict=True)).decode().split("\n")
    matrices = {
        "chances": chances.astype(DOUBLE),
        "numbers": np.array(numbers, dtype=DOUBLE).reshape(len(numbers), len(roster)).T,
        "eligible": roster.available,
    }
    if not np.array_equal(planned, chances, equal_nan=True):
        matrices["planned"] = planned.astype(DOUBLE)
    ids = roster.ids.tolist()
    return {
        "id": ids,
        "arm": arms.tolist(),
        "cluster": roster.clusters.tolist() if ledger.settings.cluster else [],
        "labels": lines[:-1] if labels else ["[]"] * len(ids),
        "id_key": [None if key == id else key for key, id in zip(keys, ids, strict=True)],
        # sqlite3 binds a bytearray at once, but looks for an adapter for each bytes.
        **{name: [*map(bytearray, blobs(matrix))] for name, matrix in matrices.items()},
    }


def _unpack(ledger: Ledger, rows: people.Rows) -> Members:
    arms = len(ledger.arms)
    clusters = np.array([cluster or "" for cluster in rows.cluster], dtype=object)
    available = _matrix(rows.eligible, np.ones(arms, dtype=bool))
    measured = np.array(rows.measured, dtype=float).reshape(len(ledger.measured), len(rows.id)).T
    planned = chances = _matrix(rows.chances, np.zeros(arms, DOUBLE))
    if any(rows.planned):
        planned = _matrix(rows.planned, np.full(arms, np.nan, DOUBLE))
        planned = np.where(np.isnan(planned), chances, planned)
    return Members(
        roster=Roster(np.array(rows.id, dtype=object), _values(ledger, rows), available, clusters),
        places=np.array(rows.place, dtype=np.int64),
        numbers=np.array(rows.person, dtype=np.int64),
        entries=np.array(rows.entry, dtype=np.int64),
        waves=np.array(rows.wave, dtype=np.int64),
        arms=np.array(rows.arm, dtype=np.int64),
        chances=chances,
        planned=planned,
        measured=measured,
        censored=(ledger.measured[-1].oriented(measured[:, -1]) == 0) & bool(ledger.settings.censored),
        withdrawn=np.array([cell is None for cell in rows.numbers], dtype=bool),
    )


def _values(ledger: Ledger, rows: people.Rows) -> Values:
    number_names, label_names = _slots(ledger)
    erased = msgspec.json.encode([""] * len(label_names)).decode()
    codes, texts = pd.factorize(np.array([text or erased for text in rows.labels], dtype=object))
    lists = msgspec.json.decode(f"[{','.join(texts)}]")
    labels = np.array(lists, dtype=object).reshape(len(texts), len(label_names))[codes]
    numbers = _matrix(rows.numbers, np.full(len(number_names), np.nan, DOUBLE))
    numeric = [column.name for column in ledger.columns if column.levels is None]
    values = dict(zip(label_names, labels.T, strict=True))
    return ledger.without_codes(values | {name: numbers[:, number_names.index(name)] for name in numeric})


def _matrix(cells: Sequence[bytes | None], erased: NDArray[Any]) -> NDArray[Any]:
    stand_in = erased.tobytes()
    data = bytearray().join([stand_in if cell is None else cell for cell in cells])
    return np.frombuffer(data, erased.dtype).reshape(len(cells), len(erased))
