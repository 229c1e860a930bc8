"""The options that a search starts with, checked once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from armwise.core.arrays import as_amount, as_count, as_fraction, as_positive
from armwise.core.errors import ArmwiseError, warn
from armwise.journal.runs import Amendment, Noise
from armwise.results.search import Kind
from armwise.search.plates import SHAPES

_CHOICES = (
    "Give neither --model nor --factors to treat each item on its own and get a certificate; --model for a "
    "certificate that holds if the outcome is linear in its terms; or --factors with --budget for the best "
    "pick that the budget can find."
)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The "start" entry."""

    kind: Kind
    outcome: str
    minimize: bool
    event: str | None
    confidence: float
    tolerance: float
    budget: float | None
    batch: int | None
    noise: Noise
    cost: str | None
    totals: bool
    plate: int | None
    per_sheet: tuple[str, ...]
    method: Literal["betting", "rage"]
    seed: int

    @property
    def binary(self) -> bool:
        return self.noise == "binary"

    @property
    def bounds(self) -> tuple[float, float] | None:
        return self.noise if isinstance(self.noise, tuple) else (0.0, 1.0) if self.binary else None

    def restarted_by(self, change: Amendment) -> bool:
        """Whether it takes away an item, or an assumption, that the evidence so far may rest on."""
        return bool(change.drop or (change.noise and self.noise))

    def amended(self, change: Amendment) -> "Settings":
        return replace(
            self,
            tolerance=self.tolerance if change.tolerance is None else change.tolerance,
            budget=change.budget or self.budget,
            noise=change.noise or self.noise,
        )


def choose_kind(model: str | None, factors: Sequence[str], budget: float | None) -> Kind:
    if factors and model is not None:
        raise ArmwiseError(f"--model and --factors cannot be combined. {_CHOICES}")
    if factors and budget is None:
        raise ArmwiseError(f"--factors needs --budget. {_CHOICES}")
    return "factors" if factors else "plain" if model is None else "model"


def checked(settings: Settings) -> Settings:
    """The same settings as plain numbers, with the defaults that depend on other options filled in."""
    if not settings.outcome:
        raise ArmwiseError("--outcome is empty. Give the name of what you will measure.")
    if settings.method not in ("betting", "rage"):
        raise ArmwiseError(f'--method is "{settings.method}". Choose "betting" or "rage".')
    settings = replace(
        settings,
        confidence=as_fraction(settings.confidence, "--confidence"),
        tolerance=as_amount(settings.tolerance, "--tolerance"),
        budget=None if settings.budget is None else as_positive(settings.budget, "--budget"),
        batch=None if settings.batch is None else as_count(settings.batch, "--batch", least=1),
        noise=settings.noise if settings.event is None else "binary",
    )
    check_tolerance(settings)
    if settings.kind == "factors":
        _warn_of_unused(settings)
    return _with_plate(settings)


def check_noise(noise: float | str | None, bounds: str | Sequence[float] | None) -> Noise:
    """The noise that --noise or --range declares."""
    if noise is not None and bounds is not None:
        raise ArmwiseError("--noise and --range each say what the noise is. Give one of them.")
    if bounds is not None:
        return _check_range(bounds)
    if not isinstance(noise, str):
        return None if noise is None else as_positive(noise, "--noise")
    if noise.lower() == "binary":
        return "binary"
    try:
        return as_positive(float(noise), "--noise")
    except ValueError:
        raise ArmwiseError(
            f'--noise is "{noise}". Give the standard deviation of one measurement, or "binary".'
        ) from None


def check_tolerance(settings: Settings) -> None:
    if settings.bounds and settings.tolerance >= settings.bounds[1] - settings.bounds[0]:
        low, high = settings.bounds
        raise ArmwiseError(
            f"--tolerance is {settings.tolerance:g}, but outcomes lie from {low:g} to {high:g}, so any item "
            "would do. Give it in the outcome's units: one percentage point of a rate is 0.01."
        )


def _check_range(bounds: str | Sequence[float]) -> tuple[float, float]:
    with suppress(TypeError, ValueError):
        low, high = map(float, bounds.split(",") if isinstance(bounds, str) else bounds)
        if 0 < high - low < float("inf"):
            return low, high
    raise ArmwiseError(
        f"--range is {bounds!r}. Give the lowest and the highest possible outcome, as in 0,100."
    )


def _with_plate(settings: Settings) -> Settings:
    if settings.plate is None:
        return settings
    if settings.plate not in SHAPES:
        raise ArmwiseError(f"--plate is {settings.plate!r}. Choose 24, 96 or 384 wells.")
    if settings.totals:
        raise ArmwiseError("--plate gives each run a well, but --totals has no single runs. Leave one out.")
    plate = int(settings.plate)
    if (settings.batch or 0) > plate:
        raise ArmwiseError(
            f"--batch {settings.batch} does not fit on a plate of {plate}. A sheet is one plate: "
            "lower --batch, and use `next --new` for a second plate."
        )
    return replace(settings, plate=plate, batch=settings.batch or plate)


def _warn_of_unused(settings: Settings) -> None:
    given = {
        "--tolerance": settings.tolerance > 0,
        "--method": settings.method != "betting",
        "--noise": isinstance(settings.noise, float),
    }
    if unused := [option for option, present in given.items() if present]:
        warn(
            f"A search with --factors makes no use of {' or '.join(unused)}: "
            "it gives no certificate, and estimates the noise itself."
        )
