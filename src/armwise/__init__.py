"""Plan experiments that reach a decision with fewer participants or measurements."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from armwise.errors import ArmwiseError, ArmwiseWarning

if TYPE_CHECKING:
    from armwise import bestarm, contextual, optimal
    from armwise.runsheet import design
    from armwise.search import Search
    from armwise.simulation import reproduce, simulate
    from armwise.study import Study

__version__ = "0.1.0"
__all__ = [
    "ArmwiseError",
    "ArmwiseWarning",
    "Search",
    "Study",
    "bestarm",
    "contextual",
    "design",
    "optimal",
    "reproduce",
    "simulate",
]

_HOMES = {
    "Search": "search",
    "Study": "study",
    "design": "runsheet",
    "reproduce": "simulation",
    "simulate": "simulation",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `armwise --help` imports neither NumPy nor pandas.
    if name in _HOMES:
        return getattr(import_module(f"armwise.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"armwise.{name}")
    raise AttributeError(f"module 'armwise' has no attribute {name!r}")
