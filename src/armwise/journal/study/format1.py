"""A study in format 1, and the step that brings it to format 2."""

import json
from collections.abc import Callable
from sqlite3 import Connection

from armwise.journal import bodies
from armwise.journal.columns import outcome_from_format1
from armwise.journal.study import people

_OUTCOMES = """CREATE TABLE outcomes (
    person INTEGER NOT NULL, entry INTEGER NOT NULL, value REAL NOT NULL,
    PRIMARY KEY (person, entry)) WITHOUT ROWID"""
TABLES = (_OUTCOMES, *(table.replace(", planned BLOB, id_key TEXT)", ")") for table in people.TABLES[:-2]))


def migrate(sql: Connection, id_key: Callable[[str], str]) -> None:
    """The one outcome becomes the first of several. Chances before the coin were not kept, and stay NULL."""
    sql.execute("ALTER TABLE people ADD COLUMN planned BLOB")
    sql.execute("ALTER TABLE people ADD COLUMN id_key TEXT")
    keys = [(id_key(id), person, id) for person, id in sql.execute("SELECT person, id FROM people")]
    sql.executemany("UPDATE people SET id_key = ? WHERE person = ?", (k[:2] for k in keys if k[0] != k[2]))
    sql.execute(people.BY_KEY)
    sql.execute("ALTER TABLE outcomes RENAME TO single")
    sql.execute(people.OUTCOMES)
    sql.execute("INSERT INTO outcomes SELECT person, 0, entry, value FROM single")
    sql.execute("DROP TABLE single")
    query = "SELECT number, body FROM entries WHERE kind IN ('start', 'pilot', 'record') ORDER BY number"
    entries = {number: json.loads(text) for number, text in sql.execute(query)}
    minimize = entries[1].pop("minimize")
    for number, body in entries.items():
        body["measured"] = [outcome_from_format1(body.pop("outcome"), minimize)]
        sql.execute("UPDATE entries SET body = ? WHERE number = ?", (bodies.encode(body), number))
