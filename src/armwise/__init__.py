"""Plan experiments that reach a decision with fewer participants or measurements."""

from typing import TYPE_CHECKING, Any

import armwise.report  # noqa: F401  (lets results print and draw themselves)
from armwise.core.errors import ArmwiseError, ArmwiseWarning

if TYPE_CHECKING:
    from armwise import bestarm, contextual, optimal
    from armwise.runsheet import design, fit
    from armwise.search import Search
    from armwise.simulation.papers.reproduction import reproduce
    from armwise.simulation.rehearsal.simulate import simulate
    from armwise.study import Study

__version__ = "0.2.0"

__all__ = [
    "ArmwiseError",
    "ArmwiseWarning",
    "Search",
    "Study",
    "bestarm",
    "contextual",
    "design",
    "fit",
    "optimal",
    "reproduce",
    "simulate",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `armwise --help` imports neither NumPy nor pandas.
    match name:
        case "Search":
            import armwise.search

            return armwise.search.Search
        case "Study":
            import armwise.study

            return armwise.study.Study
        case "design" | "fit":
            import armwise.runsheet

            return getattr(armwise.runsheet, name)
        case "reproduce":
            import armwise.simulation.papers.reproduction

            return armwise.simulation.papers.reproduction.reproduce
        case "simulate":
            import armwise.simulation.rehearsal.simulate

            return armwise.simulation.rehearsal.simulate.simulate
        case "bestarm":
            import armwise.bestarm
        case "contextual":
            import armwise.contextual
        case "optimal":
            import armwise.optimal
        case _:
            raise AttributeError(f"module 'armwise' has no attribute {name!r}")
    return globals()[name]
