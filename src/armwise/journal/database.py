"""Opening the SQLite file safely, and saying in plain words what is wrong with it."""

import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from armwise.core.errors import ArmwiseError, warn

FORMAT = 2
_APPLICATION_IDS = {"study": int.from_bytes(b"awST"), "search": int.from_bytes(b"awSE")}
_WAIT_SECONDS, _SILENT_SECONDS, _STEP_SECONDS = 300, 0.5, 0.1
_SHARED_TABLES = (
    "CREATE TABLE entries (number INTEGER PRIMARY KEY, kind TEXT NOT NULL, time TEXT NOT NULL, "
    "release TEXT NOT NULL, body TEXT NOT NULL)",
    "CREATE INDEX entries_by_kind ON entries (kind, number)",
    "CREATE TABLE retractions (retracts INTEGER PRIMARY KEY, entry INTEGER NOT NULL)",
)
DAMAGED = "is damaged or cut off, perhaps by an unfinished copy. Restore it from a backup or copy it again."
READ_ONLY = "cannot be written. Make the file and its folder writable, or work on a copy. Nothing was stored."
_FOREIGN = "is not an armwise experiment. Give the file that `start` made."
_CAUSES = {
    sqlite3.SQLITE_BUSY: "is in use by another program. Close that, or let it finish, and try again.",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check the permissions of the file and its folder.",
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_FULL: "could not grow because the disk is full. Nothing was stored; free some space.",
    sqlite3.SQLITE_IOERR: "could not be read or written: is the disk full or failing? Nothing was stored.",
    sqlite3.SQLITE_NOTADB: _FOREIGN,
    sqlite3.SQLITE_READONLY: READ_ONLY,
    sqlite3.SQLITE_TOOBIG: "cannot hold an entry this large. Nothing was stored; use a smaller table.",
}


@dataclass(frozen=True)
class Migration:
    """A job's own tables in an earlier format, and the step that brings a file from it to the next."""

    tables: tuple[str, ...]
    step: Callable[[sqlite3.Connection], None]


@dataclass(frozen=True)
class Layout:
    """A file's job, the statements that make that job's own tables, and its earlier formats."""

    job: str
    tables: tuple[str, ...]
    migrations: Mapping[int, Migration]


class _Patient(sqlite3.Connection):
    """Waits for another program's lock in short steps, since SQLite's own wait is deaf to Ctrl-C."""

    name = "The experiment"

    def execute(self, statement: str, values: Any = (), /) -> sqlite3.Cursor:
        start, told = time.monotonic(), False
        while True:
            try:
                return super().execute(statement, values)
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - start
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or waited > _WAIT_SECONDS:
                    raise
            if waited > _SILENT_SECONDS and not told:
                told = True
                warn(f"{self.name} is in use by another program. Waiting for it; press Ctrl-C to stop.")


def address(path: PurePath) -> str:
    """An absolute path as SQLite's URI. A Windows share goes in the path, since SQLite allows no host."""
    slashed = path.as_posix()
    return f"file://{'' if slashed.startswith('/') else '/'}{quote(os.fsencode(slashed), '/:')}?mode=rw"


def connect(path: Path | None) -> sqlite3.Connection:
    """A connection that starts no transaction by itself and never creates a file."""
    place = ":memory:" if path is None else address(path)
    sql = sqlite3.connect(
        place,
        timeout=_STEP_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=_Patient,
        uri=True,
    )
    if path is not None:
        sql.name = path.name
    sql.execute("PRAGMA trusted_schema = OFF")
    sql.execute("PRAGMA secure_delete = ON")
    return sql


def begin(sql: sqlite3.Connection, writing: bool) -> None:
    if writing:
        # Without EXTRA, a power cut just after a commit can bring back the rollback journal and undo it.
        sql.execute("PRAGMA synchronous = EXTRA")
    sql.execute("BEGIN IMMEDIATE" if writing else "BEGIN")


def lay_out(sql: sqlite3.Connection, layout: Layout) -> None:
    sql.execute(f"PRAGMA application_id = {_APPLICATION_IDS[layout.job]}")
    sql.execute(f"PRAGMA user_version = {FORMAT}")
    for statement in _SHARED_TABLES + layout.tables:
        sql.execute(statement)


def verify(sql: sqlite3.Connection, path: Path, layout: Layout) -> None:
    """Refuse anything but a whole file of this job, in a format this release knows."""
    application, version, pages, page_size = (
        sql.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "page_count", "page_size")
    )
    job = next((job for job, known in _APPLICATION_IDS.items() if known == application), None)
    size = path.stat().st_size
    if size == 0:
        raise ArmwiseError(f"{path.name} is empty. If a `start` was interrupted, delete it and start again.")
    if job is None:
        raise ArmwiseError(f"{path.name} {_FOREIGN}")
    if job != layout.job:
        raise ArmwiseError(f"{path.name} holds a {job}, not a {layout.job}. Use `armwise {job}` with it.")
    if version > FORMAT:
        raise ArmwiseError(
            f"{path.name} was written by a newer release of armwise (format {version}; this release "
            f"reads up to format {FORMAT}). Upgrade armwise to open it."
        )
    # SQLite pads a partial last page with zeros rather than complain.
    if size < pages * page_size:
        raise ArmwiseError(f"{path.name} {DAMAGED}")
    # A trigger, or a view standing in for a table, would be someone else's code running inside our queries.
    found = sql.execute("SELECT sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' OR type = 'trigger'")
    own = layout.migrations[version].tables if version in layout.migrations else layout.tables
    if version < 1 or {_words(row[0]) for row in found} != set(map(_words, _SHARED_TABLES + own)):
        raise ArmwiseError(
            f"{path.name} has had its tables changed by another program. Restore it from a backup."
        )


def current(sql: sqlite3.Connection, layout: Layout, writing: bool) -> sqlite3.Connection:
    """The experiment in today's format, inside the transaction that `sql` has begun.

    A writer migrates the file in that transaction, so the command and the migration stand or fall together. A
    reader leaves the file as it is, and gets a migrated copy in memory.
    """
    version = sql.execute("PRAGMA user_version").fetchone()[0]
    if version not in layout.migrations:
        return sql
    if not writing:
        source, sql = sql, connect(None)
        source.backup(sql)
        sql.execute("BEGIN")
    try:
        for earlier in range(version, FORMAT):
            layout.migrations[earlier].step(sql)
    except (ValueError, TypeError, KeyError, IndexError) as error:
        raise ArmwiseError(f"The experiment's file {DAMAGED}") from error
    sql.execute(f"PRAGMA user_version = {FORMAT}")
    return sql


def explain(error: sqlite3.Error) -> str | None:
    """The cause of a failure of the file or disk; None for an error that is a fault in armwise."""
    return _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)


def _words(statement: str) -> tuple[str, ...]:
    return tuple(statement.split())
