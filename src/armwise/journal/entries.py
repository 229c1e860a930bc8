"""The journal: numbered entries, written in transactions and never changed."""

import os
import sqlite3
import stat
import threading
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self, cast

import armwise
from armwise.core.errors import ArmwiseError
from armwise.journal import bodies, database
from armwise.journal.bodies import Body
from armwise.journal.database import Layout

_ENTRIES = "SELECT number, kind, time, number IN (SELECT retracts FROM retractions) AS retracted FROM entries"


@dataclass(frozen=True)
class Entry:
    number: int
    kind: str
    time: str
    retracted: bool


class Journal:
    """One experiment's file, or its stand-in in memory.

    A file is connected only for the length of a transaction, so other processes and forks can share it.
    """

    def __init__(self, path: str | PathLike[str] | None, layout: Layout) -> None:
        self._layout = layout
        self.path = None if path is None else Path(path).expanduser().absolute()
        self._name = "The experiment" if self.path is None else self.path.name
        self._memory = database.connect(None) if path is None else None
        self._open: sqlite3.Connection | None = None
        self._turn = threading.RLock()
        self._decoded: dict[int, tuple[str, Any]] = {}
        self._scrub_after = False

    def __del__(self) -> None:
        if getattr(self, "_memory", None) is not None:
            cast(sqlite3.Connection, self._memory).close()

    @staticmethod
    def refuse_existing(path: str | PathLike[str] | None) -> None:
        if path is not None and os.path.lexists(Path(path).expanduser()):
            raise ArmwiseError(f"{path} already exists, and `start` never overwrites. Choose another name.")

    @classmethod
    @contextmanager
    def create(cls, path: str | PathLike[str] | None, layout: Layout) -> Iterator[Self]:
        """A new journal inside its first transaction. If that fails, no file is left."""
        journal = cls(path, layout)
        if journal.path is not None:
            try:
                # A study holds people's data, and the seed that foretells their arms.
                journal.path.touch(0o600 if layout.job == "study" else 0o666, exist_ok=False)
            except OSError as error:
                cls.refuse_existing(path)
                raise ArmwiseError(f"{path} cannot be created: {error.strerror}.") from None
        try:
            with journal.writing():
                database.lay_out(journal.sql, layout)
                yield journal
        except BaseException:
            if journal.path is not None:
                journal.path.unlink()
            raise

    @classmethod
    def open(cls, path: str | PathLike[str], layout: Layout) -> Self:
        journal = cls(path, layout)
        try:
            found = journal.path is not None and stat.S_ISREG(journal.path.stat().st_mode)
        except (FileNotFoundError, NotADirectoryError):
            found = False
        except OSError as error:
            raise ArmwiseError(f"{path} cannot be opened: {error.strerror}.") from None
        if journal.path is None or not found:
            raise ArmwiseError(
                f"There is no file {path}. Check the name, or run `armwise {layout.job} start`."
            )
        with journal._transaction(as_stored=True):
            database.verify(journal.sql, journal.path, layout)
        return journal

    @property
    def sql(self) -> sqlite3.Connection:
        """The connection of the transaction under way."""
        assert self._open is not None, "use the journal inside reading() or writing()"
        return self._open

    def writing(self) -> AbstractContextManager[None]:
        """All that is stored inside is stored together or not at all, with other writers waiting."""
        # SQLite would let a superuser write to a file that was made read-only to protect it.
        if self.path is not None and self.path.exists() and not self.path.stat().st_mode & 0o222:
            raise ArmwiseError(f"{self._name} is read-only and {database.READ_ONLY}")
        return self._transaction(writing=True)

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction()

    def next_number(self) -> int:
        with self.reading():
            return int(self.sql.execute("SELECT coalesce(max(number), 0) + 1 FROM entries").fetchone()[0])

    def append(self, kind: str, body: object) -> int:
        number = self.next_number()
        time = datetime.now(UTC).isoformat(timespec="seconds")
        row = (number, kind, time, armwise.__version__, bodies.encode(body))
        self.sql.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", row)
        return number

    def entries(self, kinds: str | Collection[str] | None = None, retracted: bool = False) -> list[Entry]:
        """Entries in order, without their bodies; retracted ones only on request."""
        wanted = [kinds] if isinstance(kinds, str) else list(kinds or ())
        where = f"WHERE kind IN ({', '.join('?' * len(wanted))})" if wanted else ""
        found = self._select(f"{where} ORDER BY number", *wanted)
        return [entry for entry in found if retracted or not entry.retracted]

    def last(self, kind: str) -> Entry | None:
        found = self._select("WHERE kind = ? AND NOT retracted ORDER BY number DESC LIMIT 1", kind)
        return found[0] if found else None

    def body(self, number: int, kind: type[Body]) -> Body:
        with self.reading():
            row = self.sql.execute("SELECT body FROM entries WHERE number = ?", (number,)).fetchone()
        # The text is compared because a rollback frees a number, and a withdrawal rewrites a body.
        text, body = self._decoded.get(number, (None, None))
        if row is None or text != row[0] or not isinstance(body, kind):
            try:
                body = bodies.decode(row[0], kind)
            except (ValueError, TypeError, KeyError) as error:
                raise ArmwiseError(f"{self._name}, entry {number}, {database.DAMAGED}") from error
            self._decoded[number] = (row[0], body)
        return body

    def retract(self, number: int, allowed_kinds: Collection[str]) -> Entry:
        """Append an entry that cancels an earlier one, and return the one cancelled."""
        found = self._select("WHERE number = ?", int(number)) if 0 < number < self.next_number() else []
        if not found:
            raise ArmwiseError(f"{self._name} has no entry {number}. `status --json` lists the latest.")
        entry = found[0]
        if entry.retracted:
            raise ArmwiseError(f"Entry {number} is already retracted.")
        if entry.kind not in allowed_kinds:
            raise ArmwiseError(
                f'Entry {number} is a "{entry.kind}" entry, which cannot be retracted. '
                f"These can: {', '.join(allowed_kinds)}."
            )
        retraction = self.append("retract", {"retracts": entry.number})
        self.sql.execute("INSERT INTO retractions VALUES (?, ?)", (entry.number, retraction))
        return entry

    def rewrite(self, number: int, body: object) -> None:
        """Replace a body in place. Only erasing a person's values justifies this."""
        self.sql.execute("UPDATE entries SET body = ? WHERE number = ?", (bodies.encode(body), number))

    def scrub(self) -> None:
        """Rebuild the file once the current transaction commits, leaving no stale copy of erased values."""
        with self.reading():
            self._scrub_after = True

    def _select(self, clause: str, *values: object) -> list[Entry]:
        with self.reading():
            rows = self.sql.execute(f"{_ENTRIES} {clause}", values).fetchall()
        return [Entry(number, kind, time, bool(retracted)) for number, kind, time, retracted in rows]

    @contextmanager
    def _transaction(self, writing: bool = False, as_stored: bool = False) -> Iterator[None]:
        with self._turn, ExitStack() as connections:
            if self._open is not None:
                yield
                return
            try:
                sql = self._memory or connections.enter_context(closing(database.connect(self.path)))
                with sql:
                    database.begin(sql, writing)
                    self._open = sql if as_stored else database.current(sql, self._layout, writing)
                    if self._open is not sql:
                        connections.callback(self._open.close)
                    yield
                    sql.execute("COMMIT")
                if self._scrub_after:
                    sql.execute("VACUUM")
            except sqlite3.Error as error:
                cause = database.explain(error)
                if cause is None:
                    raise
                raise ArmwiseError(f"{self._name} {cause}") from error
            finally:
                self._open, self._scrub_after = None, False
