"""The options of a study's analyses."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal

from armwise.options.reading import ReadsTables

if TYPE_CHECKING:
    from armwise.options.types import Label, Names, Pairs, Source


@dataclass(frozen=True, kw_only=True)
class AnalysisOptions:
    """The analysis"""

    control: Label | None = None
    """The arm that the others are compared with.

    By default the plan's, or one named like a control, or the first.
    """
    confidence: float | None = None
    """The intervals' confidence: 0.95, unless the plan had another --alpha."""
    final: bool = False
    """No more outcomes will come, though the plan expects some. Spends all the α that is left."""
    without_pilot: bool = False
    """Leave out the pilot altogether."""
    randomized: bool = False
    """The pilot was randomised, though `start` was not told so."""


@dataclass(frozen=True, kw_only=True)
class CompareOptions(AnalysisOptions):
    """Estimate each arm's effect against the control. The look is logged."""

    by: Names | None = None
    """Covariates or strata to give the effects by, each with a test of interaction."""
    scale: Literal["difference", "ratio", "odds"] = "difference"
    """Compare means by their difference or ratio, or rates by their odds ratio."""
    blind: bool = False
    """Describe all arms together. This shows no effect, so it is no look."""


@dataclass(frozen=True, kw_only=True)
class LearnOptions(AnalysisOptions):
    """Learn which arm is best for whom, and what that is worth. The look is logged."""

    method: Literal["shrinkage", "ridge"] = "shrinkage"
    """Use ridge for the learner of Jörke et al., as published."""


@dataclass(frozen=True, kw_only=True)
class RuleOptions:
    """Write out the short rule that `learn` found, for use without armwise."""

    format: Literal["json", "sql"] = "json"
    """A tree as JSON, or an SQL expression for the arm, as in SELECT id, <rule> FROM people."""


@dataclass(frozen=True)
class RecommendOptions(ReadsTables):
    """Give the learned arm for each person. Nothing is stored."""

    table: Source
    """The people: their ids and covariates."""
    _: KW_ONLY
    rule: Literal["full", "tree", "single"] = "full"
    """The whole learned rule, the short one that `learn` printed, or the best single arm."""
    capacity: Pairs | None = None
    """ARM=N: the most of these people that the arm can take. The plan's capacities, unless given."""
