"""The experiment's file: one SQLite database holding an append-only journal."""

from armwise.journal.database import FORMAT, Layout
from armwise.journal.entries import Entry, Journal
from armwise.journal.seeds import fingerprint, generator, new_seed

__all__ = ["FORMAT", "Entry", "Journal", "Layout", "fingerprint", "generator", "new_seed"]
