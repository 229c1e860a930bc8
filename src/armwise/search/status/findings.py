"""`status`: each engine's findings, put into the user's names and units by a module of its own."""

from armwise.results.search import SearchStatus
from armwise.search.state.replay import Replay
from armwise.search.status import cases, race, screen  # noqa: F401  (each registers its engine)
from armwise.search.status.common import findings, sheet_notes

__all__ = ["sheet_notes", "status"]


def status(replay: Replay) -> SearchStatus:
    return findings(replay.loop.engine, replay)
