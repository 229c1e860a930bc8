"""A study's rows: people, their outcomes, who was recruited, the waves, and each stratum's balance.

Every function runs inside an open transaction. Arrays are stored as little-endian doubles.
"""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection, Cursor
from typing import Any, Literal, NamedTuple

import msgspec

OUTCOMES = """CREATE TABLE outcomes (
            person INTEGER NOT NULL, outcome INTEGER NOT NULL, entry INTEGER NOT NULL, value REAL,
            PRIMARY KEY (person, outcome, entry)) WITHOUT ROWID"""
BY_KEY = "CREATE INDEX people_by_key ON people (id_key) WHERE id_key IS NOT NULL"
_OTHERS = (
    "CREATE TABLE waves (wave INTEGER PRIMARY KEY, source TEXT NOT NULL, plan INTEGER NOT NULL)",
    """CREATE TABLE people (
            person INTEGER PRIMARY KEY, entry INTEGER NOT NULL, wave INTEGER NOT NULL, id TEXT NOT NULL,
            arm INTEGER NOT NULL, cluster TEXT, chances BLOB NOT NULL,
            numbers BLOB, labels TEXT, eligible BLOB, planned BLOB, id_key TEXT)""",
    "CREATE INDEX people_by_id ON people (id)",
    "CREATE INDEX people_by_arm ON people (wave, arm, entry)",
    "CREATE INDEX people_by_cluster ON people (cluster) WHERE cluster IS NOT NULL",
    "CREATE INDEX people_withdrawn ON people (wave, arm, entry) WHERE numbers IS NULL",
    """CREATE TABLE recruits (
            id TEXT NOT NULL, entry INTEGER NOT NULL, chance REAL NOT NULL, weight REAL NOT NULL,
            PRIMARY KEY (id, entry)) WITHOUT ROWID""",
    """CREATE TABLE balance (
            wave INTEGER NOT NULL, stratum BLOB NOT NULL, planned BLOB NOT NULL, given BLOB NOT NULL,
            PRIMARY KEY (wave, stratum)) WITHOUT ROWID""",
)
TABLES = (*_OTHERS, OUTCOMES, BY_KEY)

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
    planned: Sequence[bytes | None] = ()
    measured: Sequence[Sequence[float | None]] = ()


# In place of an outcome's number.
_LISTED_AGAIN = -1
_STANDS = "entry NOT IN (SELECT retracts FROM retractions)"
_VALUE = f"""(SELECT value FROM outcomes WHERE outcomes.person = people.person AND outcome = {{:d}}
    AND outcomes.{_STANDS} ORDER BY outcomes.entry DESC LIMIT 1)"""
_FIRST = _VALUE.format(0)
_PERSON = "person, entry, wave, people.id, arm, cluster, chances, numbers, labels, eligible, planned"
# CROSS JOIN keeps the list as the outer loop, so that each of its values is one look-up in an index.
_LISTED = "FROM json_each(?1) AS listed CROSS JOIN"


def everyone(sql: Connection, outcomes: int, retracted: bool = False) -> Rows:
    """All whose entry stands, or with `retracted` the others, in the order in which they came."""
    query = f"SELECT 0, {_person(outcomes)} FROM people WHERE ({_STANDS}) != ?"
    return _rows(sql.execute(query, (retracted,)), outcomes)


def find(sql: Connection, outcomes: int, ids: Sequence[str], retracted: bool = False) -> Rows:
    """Those of `ids` who are in the study, or with `retracted` once were. `place` indexes `ids`."""
    query = f"""SELECT listed.key, {_person(outcomes)} {_LISTED} people ON people.id = listed.value
        WHERE ({_STANDS}) != ?"""
    return _rows(sql.execute(query, (_json(ids), retracted)), outcomes)


def find_spellings(sql: Connection, keys: Sequence[str], retracted: bool = False) -> list[tuple[int, str]]:
    """(index in `keys`, id) for everyone whose id has one of these keys. An id may be its own key."""
    query = " UNION ALL ".join(
        f"SELECT listed.key, people.id {_LISTED} people ON {column} = listed.value WHERE ({_STANDS}) != ?2"
        for column in ("people.id", "id_key")
    )
    return sql.execute(query, (_json(keys), retracted)).fetchall()


def find_clusters(sql: Connection, clusters: Sequence[str]) -> list[tuple[int, int, bytes, bytes]]:
    """(index in `clusters`, arm, chances, planned chances) for each cluster that has an arm.

    That is the arm drawn for it here, or else the one that all its people got elsewhere.
    """
    query = f"""
        SELECT listed.key, arm, chances, coalesce(planned, chances), min(person), source
        {_LISTED} people ON cluster = listed.value JOIN waves USING (wave) WHERE {_STANDS}
        GROUP BY listed.key, source = 'assigned' HAVING count(DISTINCT arm) = 1
        ORDER BY source = 'assigned'"""
    return list({row[0]: row[:4] for row in sql.execute(query, (_json(clusters),))}.values())


def next_person(sql: Connection) -> int:
    return int(sql.execute("SELECT coalesce(max(person), 0) + 1 FROM people").fetchone()[0])


def add_people(sql: Connection, entry: int, wave: int, **columns: Sequence[Any]) -> None:
    """The table's columns from `id` on. Those with no value are left out, since binding None is slow."""
    given = {name: cells for name, cells in columns.items() if any(cell is not None for cell in cells)}
    values = f"{entry:d}, {wave:d}{', ?' * len(given)}"
    query = f"INSERT INTO people (entry, wave, {', '.join(given)}) VALUES ({values})"
    sql.executemany(query, zip(*given.values(), strict=True))


def add_outcomes(sql: Connection, entry: int, outcome: int, rows: Iterable[tuple[int, float]]) -> None:
    """Each row is (person, value). NaN is stored as NULL, which hides any earlier value."""
    sql.executemany(f"INSERT OR REPLACE INTO outcomes VALUES (?, {outcome:d}, {entry:d}, ?)", rows)


def count(sql: Connection, who: Literal["all", "with outcome", "withdrawn"]) -> list[tuple[int, int, int]]:
    """(wave, arm, people)."""
    also = {"all": "1", "with outcome": f"{_FIRST} IS NOT NULL", "withdrawn": "numbers IS NULL"}[who]
    query = f"SELECT wave, arm, count(*) FROM people WHERE {_STANDS} AND {also} GROUP BY wave, arm"
    return sql.execute(query).fetchall()


def values(sql: Connection, outcome: int, most: int = -1) -> tuple[Sequence[int], Sequence[float]]:
    """The people who have a value of this outcome, and those values."""
    query = f"SELECT person, {_VALUE.format(outcome)} AS value FROM people WHERE {_STANDS} AND value NOTNULL"
    rows = sql.execute(f"{query} LIMIT {most:d}").fetchall()
    return [row[0] for row in rows], [row[1] for row in rows]


def relist(sql: Connection, entry: int, numbers: Iterable[int]) -> None:
    """Note that this entry would have added these people, had an earlier one not."""
    sql.executemany(f"INSERT INTO outcomes VALUES (?, {_LISTED_AGAIN}, {entry:d}, NULL)", zip(numbers))


def hand_over(sql: Connection, entry: int) -> None:
    """Those whom `entry` added pass to the first other entry that stands and listed them too."""
    heir = f"""(SELECT min(outcomes.entry) FROM outcomes WHERE outcomes.person = people.person
        AND outcome = {_LISTED_AGAIN} AND outcomes.entry > ?1 AND outcomes.{_STANDS})"""
    sql.execute(f"UPDATE people SET entry = coalesce({heir}, entry) WHERE entry = ?1", (entry,))


def later_outcomes(sql: Connection, entry: int) -> list[int]:
    """The other entries that give an outcome to someone whom `entry` added."""
    query = f"""SELECT DISTINCT outcomes.entry FROM people JOIN outcomes USING (person)
        WHERE people.entry = ?1 AND outcomes.entry != ?1 AND outcome >= 0 AND outcomes.{_STANDS}"""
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
    sql.execute("DELETE FROM recruits WHERE id = ? AND id NOT IN (SELECT id FROM people)", (id,))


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


def _person(outcomes: int) -> str:
    return ", ".join([_PERSON, *map(_VALUE.format, range(outcomes))])


def _rows(cursor: Cursor, outcomes: int) -> Rows:
    columns: list[list[Any]] = [[] for _ in cursor.description]
    # A million rows held at once would keep the garbage collector busy.
    while rows := cursor.fetchmany(500):
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
            column += cells
    return Rows(*columns[:-outcomes])._replace(measured=columns[-outcomes:])


def _json(values: Sequence[str]) -> str:
    return msgspec.json.encode(values).decode()
