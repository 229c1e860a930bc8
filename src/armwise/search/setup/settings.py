"""The options that a search starts with, checked once."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from armwise.core.arrays import as_amount, as_count, as_fraction, as_positive
from armwise.core.errors import ArmwiseError, listing
from armwise.core.outcomes import Outcome
from armwise.journal import columns, new_seed
from armwise.journal.columns import recast
from armwise.journal.searches import Settings
from armwise.options.search import StartOptions
from armwise.options.types import PairsOrWord
from armwise.results.search import Kind
from armwise.search.plates import SHAPES
from armwise.search.setup.catalog import Catalog, Listing
from armwise.search.setup.objectives import declared_outcomes
from armwise.tables import as_names, as_text, match_labels

_CHOICES = (
    "Give neither --model nor --factors to treat each item on its own and get a certificate; --model for a "
    "certificate from fewer runs, if the outcome is close to linear in its terms; or --factors with --budget "
    "for the best pick that the budget can find."
)


def settings_of(options: StartOptions) -> Settings:
    """The settings that do not refer to the items, as plain numbers and with their defaults."""
    if options.method not in ("betting", "rage"):
        raise ArmwiseError(f'--method is "{options.method}". Choose "betting" or "rage".')
    kind, confidence = _kind(options), options.confidence
    usual = 0.9 if kind == "factors" else 0.95
    settings = Settings(
        kind=kind,
        outcomes=recast(declared_outcomes(options), tuple[columns.Outcome, ...]),
        confidence=as_fraction(usual if confidence is None else confidence, "--confidence"),
        tolerance=as_amount(options.tolerance or 0.0, "--tolerance"),
        budget=None if options.budget is None else as_positive(options.budget, "--budget"),
        batch=None if options.batch is None else as_count(options.batch, "--batch", least=1),
        cost=None if options.cost is None else as_text(options.cost),
        totals=bool(options.totals),
        plate=options.plate,
        per_sheet=as_names(options.per_sheet),
        method=options.method,
        seed=new_seed(options.seed),
        top=as_count(options.top, "--top", least=1),
        covariates=as_names(options.covariates),
        min_periods=None if options.min_periods is None else as_count(options.min_periods, "--min-periods"),
        trust_model=bool(options.trust_model),
        decimal=options.decimal,
    )
    check_settings(settings)
    return _with_plate(settings)


def with_items(settings: Settings, options: StartOptions, catalog: Catalog) -> Settings:
    """With the settings that name items."""
    ids, control = catalog.items.ids, None
    if options.control is not None:
        control = int(match_labels(np.array([as_text(options.control)], dtype=object), ids)[0])
        if control < 0:
            raise ArmwiseError(
                f'--control is "{options.control}", but the items are {listing(ids, 4)}. Give an id.'
            )
    if settings.top > 1 and settings.top >= len(ids):
        raise ArmwiseError(f"--top is {settings.top}, but there are only {len(ids):,} items. Ask for fewer.")
    return replace(settings, control=control, shares=read_shares(options.shares, catalog.probes))


def read_shares(given: PairsOrWord | None, probes: Listing) -> tuple[float, ...] | None:
    """Each probe's share. They may be given as percentages or in any proportion, such as 9 to 1."""
    if given is None:
        return None
    if isinstance(given, str) and given.strip().lower() == "equal":
        return (1 / len(probes),) * len(probes)
    if not isinstance(given, Mapping):
        given = dict(part.strip().rpartition("=")[::2] for part in str(given).split(","))
    labels = np.array([as_text(name) for name in given], dtype=object)
    rows, shares = match_labels(labels, probes.ids), np.zeros(len(probes))
    if sorted(rows) != list(range(len(probes))):
        raise ArmwiseError(
            f'--shares must be "equal", or give ID=SHARE once for each of {listing(probes.ids, 4)}.'
        )
    try:
        shares[rows] = [as_positive(float(str(share).rstrip("% ")), "A share") for share in given.values()]
    except ValueError:
        raise ArmwiseError(f"--shares gives {listing(given.values())}. Give numbers above 0.") from None
    return tuple((shares / shares.sum()).tolist())


def check_settings(settings: Settings) -> None:
    """Refuse settings that contradict each other."""
    bounds = recast(settings.outcomes[0], Outcome).bounds
    if bounds and settings.tolerance >= bounds[1] - bounds[0]:
        raise ArmwiseError(
            f"--tolerance is {settings.tolerance:g}, but outcomes lie from {bounds[0]:g} to {bounds[1]:g}, "
            "so any item would do. Give it in the outcome's units: one percentage point of a rate is 0.01."
        )
    if settings.trust_model and settings.kind != "model":
        raise ArmwiseError("--trust-model vouches for a --model, and this search has none. Leave it out.")


def _kind(options: StartOptions) -> Kind:
    factors = as_names(options.factors) + as_names(options.sequence)
    if factors and options.model is not None:
        raise ArmwiseError(f"--model and --factors cannot be combined. {_CHOICES}")
    if factors and options.budget is None:
        raise ArmwiseError(f"--factors needs --budget. {_CHOICES}")
    return "factors" if factors else "plain" if options.model is None else "model"


def _with_plate(settings: Settings) -> Settings:
    if settings.plate is None:
        return settings
    if settings.plate not in SHAPES:
        *small, largest = SHAPES
        raise ArmwiseError(
            f"--plate is {settings.plate!r}. Choose {', '.join(map(str, small))} or {largest} wells."
        )
    if settings.totals:
        raise ArmwiseError("--plate gives each run a well, but --totals has no single runs. Leave one out.")
    plate = int(settings.plate)
    if (settings.batch or 0) > plate:
        raise ArmwiseError(
            f"--batch {settings.batch} does not fit on a plate of {plate}. A sheet is one plate: "
            "lower --batch, and use `next --new` for a second plate."
        )
    return replace(settings, plate=plate, batch=settings.batch or plate)
