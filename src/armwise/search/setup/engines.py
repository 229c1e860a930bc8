"""The one place that chooses a search's engine, and holds the settings to what that engine can do."""

from armwise.bestarm.cases.engine import CasesEngine
from armwise.bestarm.engine import Engine
from armwise.bestarm.race.engine import RaceEngine
from armwise.bestarm.screen.engine import ScreenEngine
from armwise.core.errors import ArmwiseError, warn
from armwise.journal.searches import Settings

# These only tune a certificate, so an engine that gives none can ignore them and still do what was asked.
_IGNORABLE = ("tolerance", "method", "noise")


def choose_engine(settings: Settings, cases: bool) -> tuple[type[Engine], str]:
    """The engine, and the words for a search that uses it."""
    if settings.kind == "factors":
        return ScreenEngine, "A search with --factors"
    if cases:
        return CasesEngine, "A search with --cases"
    return RaceEngine, "A search without --factors"


def check_support(settings: Settings, cases: bool, before: Settings | None = None) -> None:
    """Refuse an option that the engine would not honour. `before` are the settings that are being amended."""
    engine, search = choose_engine(settings, cases)
    unused = _used(settings, cases) - engine.supports - (_used(before, cases) if before else set())
    if "objectives" in unused:
        raise ArmwiseError(
            "Only a search with --factors takes several outcomes to improve, or a target. Name one in "
            "--outcome and the others in --also, which --require can then put limits on."
        )
    flags = " or ".join(sorted(f"--{name.replace('_', '-')}" for name in unused))
    if unused and (before or not unused.issubset(_IGNORABLE)):
        raise ArmwiseError(f"{search} cannot use {flags}. Leave that out.")
    if unused:
        warn(f"{search} makes no use of {flags}.")


def _used(settings: Settings, cases: bool) -> set[str]:
    first, objectives = settings.outcomes[0], [part for part in settings.outcomes if part.role == "objective"]
    given = {
        "tolerance": settings.tolerance > 0,
        "method": settings.method != "betting",
        "noise": first.sd is not None or first.normal,
        "objectives": len(objectives) > 1 or not isinstance(first.aim, str),
        "model": settings.kind == "model",
        "cases": cases,
        "totals": settings.totals,
        "per_sheet": bool(settings.per_sheet),
        "control": settings.control is not None,
        "top": settings.top > 1,
        "require": bool(settings.requirements),
        "covariates": bool(settings.covariates),
        "shares": settings.shares is not None,
        "min_periods": settings.min_periods is not None,
    }
    return {name for name, present in given.items() if present}
