"""What a study stores: the bodies of its entries, and its rows of people."""

from collections.abc import Callable
from functools import partial

from armwise.journal.database import Layout, Migration
from armwise.journal.study import format1, people


def layout(id_key: Callable[[str], str]) -> Layout:
    """`id_key` gives what all spellings of one id have in common."""
    migration = Migration(format1.TABLES, partial(format1.migrate, id_key=id_key))
    return Layout("study", people.TABLES, {1: migration})
