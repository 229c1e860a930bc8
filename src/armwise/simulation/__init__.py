"""Experiments whose truth is known: test instances, the papers' experiments, and a user's own."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from armwise.simulation.rehearsal import simulate
    from armwise.simulation.reproduction import reproduce

__all__ = ["reproduce", "simulate"]

_HOMES = {"reproduce": "reproduction", "simulate": "rehearsal"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a worker that only runs instances never imports pandas.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
