"""What the status of a search within a budget holds besides what every search's does."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, kw_only=True)
class ScreenFindings:
    aims: dict[str, str | float]
    """Each objective's "max", "min" or target."""
    listed: bool
    """Whether the items are listed. If not, they are numbered as they are proposed."""
    exact: list[str]
    """The outcomes that have shown no noise, and whose estimate at the pick is thus its result."""
    meets: float | None = None
    """The chance that the pick meets the requirements that have results; None if there are none."""
    qualified: bool = True
    """Whether that chance is as high as a pick needs. If not, `best` is only what comes nearest."""

    estimates: pd.DataFrame
    """The pick's outcomes that have results: outcome, estimate, lower, upper."""
    trace: pd.DataFrame
    """The objectives' results in order, with the best so far: outcome, measurements, value, best."""
    curves: pd.DataFrame
    """Estimates as one number moves from the pick: outcome, factor, setting, estimate, lower, upper, pick."""
    contour: pd.DataFrame
    """The same as the two strongest numbers move: a column for each, and one for the estimate."""
    fitted: pd.DataFrame
    """Results beside their predictions from all the others: outcome, measured, predicted."""
