"""The outcomes that a search declares: their names and aims, and what the user vouches for."""

import csv
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from armwise.core import limits
from armwise.core.arrays import as_positive
from armwise.core.errors import ArmwiseError, listing
from armwise.core.outcomes import Aim, Outcome
from armwise.options.search import StartOptions, Vouching
from armwise.tables import as_names, as_text, find_name, read_table

MOST_OUTCOMES, MOST_OBJECTIVES, MOST_COVARIATES = 50, 8, 100


def declared_outcomes(options: StartOptions) -> tuple[Outcome, ...]:
    """The objectives, then those of --also. --event, --noise and --range speak of the first."""
    usual: Aim = "min" if options.minimize else "max"
    objectives = [Outcome(name, aim=usual if aim is None else aim) for name, aim in _aims(options)]
    outcomes = objectives + [Outcome(name, role="also") for name in as_names(options.also)]
    covariates = as_names(options.covariates)
    names = [*(outcome.name for outcome in outcomes), *covariates]
    if not objectives or not all(names):
        raise ArmwiseError("--outcome is empty. Give the name of what you will measure.")
    if twice := [name for place, name in enumerate(names) if find_name(name, names[:place])]:
        raise ArmwiseError(f"--outcome, --also and --covariates name {listing(twice)} twice. Name each once.")
    limits.check(len(objectives), MOST_OBJECTIVES, "objectives")
    limits.check(len(outcomes), MOST_OUTCOMES, "outcomes")
    limits.check(len(covariates), MOST_COVARIATES, "covariates")
    first = vouched(outcomes[0], options)
    if options.event is not None:
        first = replace(
            first, family="binary", declared=True, limits=None, sd=None, event=as_text(options.event)
        )
    if options.cases is not None and not first.declared:  # The certificate is exact, so it needs bounds.
        first = replace(first, family="binary", declared=True)
    return (first, *outcomes[1:])


def vouched(outcome: Outcome, options: Vouching) -> Outcome:
    """With what --noise or --range declares, in place of what was declared before."""
    noise, bounds = options.noise, options.range
    if isinstance(noise, str) and noise.lower() == "normal":
        outcome, noise = replace(outcome, normal=True), None
    if noise is not None and bounds is not None:
        raise ArmwiseError("--noise and --range each say what the noise is. Give one of them.")
    if bounds is not None:
        return replace(outcome, family="bounded", declared=True, limits=_limits(bounds), sd=None)
    if noise is None:
        return outcome
    if isinstance(noise, str) and noise.lower() == "binary":
        return replace(outcome, family="binary", declared=True, limits=None, sd=None)
    try:
        sd = as_positive(float(noise) if isinstance(noise, str) else noise, "--noise")
    except ValueError:
        raise ArmwiseError(
            f'--noise is "{noise}". Give the standard deviation of one measurement, "normal" or "binary".'
        ) from None
    return replace(outcome, family=None, declared=False, limits=None, sd=sd)


def _limits(bounds: str | Sequence[float]) -> tuple[float, float]:
    with suppress(TypeError, ValueError):
        low, high = map(float, bounds.split(",") if isinstance(bounds, str) else bounds)
        if 0 < high - low < math.inf:
            return low, high
    raise ArmwiseError(
        f"--range is {bounds!r}. Give the lowest and the highest possible outcome, as in 0,100."
    )


def _aims(options: StartOptions) -> list[tuple[str, Aim | None]]:
    given = options.outcome
    if isinstance(given, Mapping):
        if wrong := [name for name, aim in given.items() if _aim(aim) is None]:
            raise ArmwiseError(f'The outcome {listing(wrong)} needs an aim: "max", "min" or a target value.')
        return [(as_text(name), _aim(aim)) for name, aim in given.items()]
    if not isinstance(given, list | tuple):
        return [(as_text(given), None)]
    return [pair for text in given for pair in _spelled(as_text(text), options)]


def _spelled(text: str, options: StartOptions) -> list[tuple[str, Aim | None]]:
    """`yield,cost:min` is two outcomes. `Yield, %` is one, and so is any column of the user's tables."""
    pairs = []
    for part in next(csv.reader([text], skipinitialspace=True), []):
        name, _, aim = part.rpartition(":")
        pairs.append((name.strip(), _aim(aim)) if name and _aim(aim) is not None else (part.strip(), None))
    prose = ", " in text and all(aim is None for _, aim in pairs)
    if prose or pairs == [(text, None)]:
        return [(text, None)]
    sources = (source for source in (options.items, options.earlier) if source is not None)
    tables = (read_table(source, rest=True, shared=True, **options.reading) for source in sources)
    return [(text, None)] if any(find_name(text, table.names) for table in tables) else pairs


def _aim(word: object) -> Aim | None:
    text = str(word).strip().lower()
    if text in ("max", "maximize", "maximise", "min", "minimize", "minimise"):
        return "max" if text.startswith("max") else "min"
    with suppress(ValueError):
        if math.isfinite(target := float(text)):
            return target
    return None
