"""A study's rows: people, their outcomes, who was recruited, the waves, and each stratum's balance.

Every function runs inside an open transaction. Arrays are stored as little-endian doubles.
"""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import Any, Literal, NamedTuple

import msgspec

from armwise.journal.database import Layout, Migration

_TABLES = (
    "CREATE TABLE waves (wave INTEGER PRIMARY KEY, source TEXT NOT NULL, plan INTEGER NOT NULL)",
    """CREATE TABLE people (
            person INTEGER PRIMARY KEY, entry INTEGER NOT NULL, wave INTEGER NOT NULL, id TEXT NOT NULL,
            arm INTEGER NOT NULL, cluster TEXT, chances BLOB NOT NULL,
            numbers BLOB, labels TEXT, eligible BLOB)""",
    "CREATE INDEX people_by_id ON people (id)",
    "CREATE INDEX people_by_arm ON people (wave, arm, entry)",
    "CREATE INDEX people_by_cluster ON people (cluster) WHERE cluster IS NOT NULL",
    "CREATE INDEX people_withdrawn ON people (wave, arm, entry) WHERE numbers IS NULL",
    """CREATE TABLE outcomes (
            person INTEGER NOT NULL, entry INTEGER NOT NULL, value REAL NOT NULL,
            PRIMARY KEY (person, entry)) WITHOUT ROWID""",
    """CREATE TABLE recruits (
            id TEXT NOT NULL, entry INTEGER NOT NULL, chance REAL NOT NULL, weight REAL NOT NULL,
            PRIMARY KEY (id, entry)) WITHOUT ROWID""",
    """CREATE TABLE balance (
            wave INTEGER NOT NULL, stratum BLOB NOT NULL, planned BLOB NOT NULL, given BLOB NOT NULL,
            PRIMARY KEY (wave, stratum)) WITHOUT ROWID""",
)
LAYOUT = Layout("study", _TABLES, {1: Migration(_TABLES, lambda sql: None)})

WaveSource = Literal["pilot", "assigned", "external"]


class Rows(NamedTuple):
    """People, column by column. `numbers`, `labels` and `eligible` are None for someone who withdrew."""

    place: Sequence[int] = ()
    person: Sequence[int] = ()
    entry: Sequence[int] = ()
    wave: Sequence[int] = ()
    id: Sequence[str] = ()
    arm: Sequence[int] = ()
    cluster: Sequence[str | None] = ()
    chances: Sequence[bytes] = ()
    numbers: Sequence[bytes | None] = ()
    labels: Sequence[str | None] = ()
    eligible: Sequence[bytes | None] = ()
    outcome: Sequence[float | None] = ()


_STANDS = "entry NOT IN (SELECT retracts FROM retractions)"
_OUTCOMES = f"FROM outcomes WHERE outcomes.person = people.person AND outcomes.{_STANDS}"
_OUTCOME = f"(SELECT value {_OUTCOMES} ORDER BY outcomes.entry DESC LIMIT 1)"
_PERSON = f"person, entry, wave, people.id, arm, cluster, chances, numbers, labels, eligible, {_OUTCOME}"
# CROSS JOIN keeps the list as the outer loop, so that each of its values is one look-up in an index.
_LISTED = "FROM json_each(?) AS listed CROSS JOIN"


def everyone(sql: Connection, retracted: bool = False) -> Rows:
    """All whose entry stands, or with `retracted` the others, in the order in which they came."""
    return _rows(sql.execute(f"SELECT 0, {_PERSON} FROM people WHERE ({_STANDS}) != ?", (retracted,)))


def find(sql: Connection, ids: Sequence[str], retracted: bool = False) -> Rows:
    """Those of `ids` who are in the study, or with `retracted` once were. `place` indexes `ids`."""
    query = (
        f"SELECT listed.key, {_PERSON} {_LISTED} people ON people.id = listed.value WHERE ({_STANDS}) != ?"
    )
    return _rows(sql.execute(query, (_json(ids), retracted)))


def find_clusters(sql: Connection, clusters: Sequence[str]) -> list[tuple[int, int, bytes]]:
    """(index in `clusters`, arm, chances) for each cluster that has an arm.

    That is the arm drawn for it here, or else the one that all its people got elsewhere.
    """
    query = f"""
        SELECT listed.key, arm, chances, min(person), source {_LISTED} people ON cluster = listed.value
        JOIN waves USING (wave) WHERE {_STANDS} GROUP BY listed.key, source = 'assigned'
        HAVING count(DISTINCT arm) = 1 ORDER BY source = 'assigned'"""
    return list({row[0]: row[:3] for row in sql.execute(query, (_json(clusters),))}.values())


def add_people(sql: Connection, entry: int, wave: int, rows: Iterable[tuple[Any, ...]]) -> int:
    """Each row is (id, arm, cluster, chances, numbers, labels, eligible). Returns the first one's number."""
    first: int = sql.execute("SELECT coalesce(max(person), 0) + 1 FROM people").fetchone()[0]
    sql.executemany(f"INSERT INTO people VALUES (NULL, {entry:d}, {wave:d}, ?, ?, ?, ?, ?, ?, ?)", rows)
    return first


def add_outcomes(sql: Connection, entry: int, rows: Iterable[tuple[int, float]]) -> None:
    sql.executemany(f"INSERT INTO outcomes VALUES (?, {entry:d}, ?)", rows)


def count(sql: Connection, who: Literal["all", "with outcome", "withdrawn"]) -> list[tuple[int, int, int]]:
    """(wave, arm, people)."""
    also = {"all": "1", "with outcome": f"EXISTS (SELECT 1 {_OUTCOMES})", "withdrawn": "numbers IS NULL"}[who]
    query = f"SELECT wave, arm, count(*) FROM people WHERE {_STANDS} AND {also} GROUP BY wave, arm"
    return sql.execute(query).fetchall()


def outcome_range(sql: Connection) -> tuple[float, float] | None:
    low, high = sql.execute(f"SELECT min({_OUTCOME}), max({_OUTCOME}) FROM people WHERE {_STANDS}").fetchone()
    return None if low is None else (low, high)


def later_outcomes(sql: Connection, entry: int) -> list[int]:
    """The other entries that give an outcome to someone whom `entry` added."""
    query = f"""SELECT DISTINCT outcomes.entry FROM people JOIN outcomes USING (person)
        WHERE people.entry = ?1 AND outcomes.entry != ?1 AND outcomes.{_STANDS}"""
    return sorted(number for (number,) in sql.execute(query, (entry,)))


def kinds_retracted_since(sql: Connection, entry: int) -> list[str]:
    """The kinds of the entries before this one that were retracted after it."""
    query = (
        "SELECT kind FROM retractions JOIN entries ON number = retracts WHERE retracts < ?1 AND entry > ?1"
    )
    return [kind for (kind,) in sql.execute(query, (entry,))]


def latest_entries(sql: Connection, most: int) -> list[tuple[int, str, str, int]]:
    """(number, time, kind, whether retracted), oldest first."""
    query = """SELECT number, time, kind, number IN (SELECT retracts FROM retractions) FROM entries
        ORDER BY number DESC LIMIT ?"""
    return sql.execute(query, (most,)).fetchall()[::-1]


def erase(sql: Connection, id: str) -> None:
    """Remove the covariates and every outcome ever recorded under this id, retracted ones too."""
    sql.execute("DELETE FROM outcomes WHERE person IN (SELECT person FROM people WHERE id = ?)", (id,))
    sql.execute("UPDATE people SET numbers = NULL, labels = NULL, eligible = NULL WHERE id = ?", (id,))


def waves(sql: Connection) -> list[tuple[int, WaveSource, int]]:
    """(wave, source, the entry of the plan in force or 0), in order."""
    return sql.execute("SELECT wave, source, plan FROM waves ORDER BY wave").fetchall()


def open_wave(sql: Connection, source: WaveSource, plan: int) -> int:
    """The wave of people from this source under this plan. The pilot is wave 0."""
    known = waves(sql)
    for wave, *key in known:
        if key == [source, plan]:
            return wave
    wave = 0 if source == "pilot" else max((row[0] for row in known), default=0) + 1
    sql.execute("INSERT INTO waves VALUES (?, ?, ?)", (wave, source, plan))
    return wave


def balance(sql: Connection, wave: int, stratum: bytes) -> tuple[bytes, bytes] | None:
    """The sums of the planned chances and of the arms given."""
    query = "SELECT planned, given FROM balance WHERE wave = ? AND stratum = ?"
    row: tuple[bytes, bytes] | None = sql.execute(query, (wave, stratum)).fetchone()
    return row


def set_balance(sql: Connection, wave: int, rows: Iterable[tuple[bytes, bytes, bytes]]) -> None:
    sql.executemany(f"INSERT OR REPLACE INTO balance VALUES ({wave:d}, ?, ?, ?)", rows)


def add_recruits(sql: Connection, entry: int, rows: Iterable[tuple[str, float, float]]) -> None:
    """Each row is (id, chance, weight)."""
    sql.executemany(f"INSERT INTO recruits VALUES (?, {entry:d}, ?, ?)", rows)


def recruits(sql: Connection) -> dict[str, tuple[int, float, float]]:
    """By id: the entry that chose them, their chance then, and their weight summed over all entries."""
    query = f"SELECT id, min(entry), chance, sum(weight) FROM recruits WHERE {_STANDS} GROUP BY id"
    return {row[0]: row[1:] for row in sql.execute(query)}


def _rows(cursor: Iterable[tuple[Any, ...]]) -> Rows:
    return Rows(*zip(*cursor, strict=True))


def _json(values: Sequence[str]) -> str:
    return msgspec.json.encode(values).decode()
