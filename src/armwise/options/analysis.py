"""The options of a study's analyses."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal

from armwise.options.reading import ReadsTables

if TYPE_CHECKING:
    from armwise.options.types import Label, Pairs, Source


@dataclass(frozen=True, kw_only=True)
class LearnOptions:
    """Learn which arm is best for whom, and what that is worth."""

    method: Literal["shrinkage", "ridge"] = "shrinkage"
    """Use ridge for the learner of Jörke et al., as published."""
    control: Label | None = None
    """Give each arm's difference from this one."""
    without_pilot: bool = False
    """Leave out the pilot, if it was not randomised."""
    randomized: bool = False
    """The pilot was randomised, though `start` was not told so."""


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
