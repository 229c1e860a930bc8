"""What a study's commands return. Figures are in the outcome's own units and direction, unless noted."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from armwise.results.base import Result

Interval = tuple[float, float]


@dataclass(frozen=True)
class About:
    """The study that a result belongs to."""

    file: str | None
    outcome: str
    minimize: bool
    binary: bool
    arms: tuple[str, ...]
    covariates: tuple[str, ...]
    model: str
    cluster: str | None
    strata: tuple[str, ...]
    seed_sha256: str


@dataclass(frozen=True, repr=False)
class Assessment(Result):
    """What the `rows` people with an outcome are worth, in people assigned by the default policy.

    `worth_lower` holds with 95% confidence, and is None without a pool of other people. `capped` means that
    no row is wasted. Uncertainty is the standard error of a predicted outcome over the noise's sd.
    `curve` (people, optimal, equal) is the uncertainty left by a study begun from nothing.
    `arms` (arm, people, used, no_outcome, withdrawn, uncertainty) counts everyone who has an arm.
    `gaps` (covariate, group, share_of_pool, arm, uncertainty) lists the worst covered kinds of people.
    From here on, equal randomisation needs `equal_needs` people to match `further` optimally assigned ones.
    """

    rows: int
    worth: float
    worth_lower: float | None
    worth_paper: float
    capped: bool
    uncertainty: float
    curve: pd.DataFrame
    arms: pd.DataFrame
    gaps: pd.DataFrame
    further: int
    equal_needs: int
    equal_suffices: bool
    pool: int | None
    left_out: dict[str, int]
    assumptions: tuple[str, ...]
    about: About


@dataclass(frozen=True, repr=False)
class Plan(Result):
    """Enrol `size` more people, and give each arm its share. `entry` is None if nothing was stored.

    `goal` and `target` are what was asked for. `arms` has arm, share, people, lowest and highest (the range
    of one person's chance, among the eligible) and places (left under its capacity).
    `audit` (covariate, group, share_of_pool, arm, share) is each arm's share by subgroup.
    `regret` is the forecast shortfall of the learned rule from the best rule, and `curve` (people, regret,
    low, high, equal, bound) the same by size, with an 80% band, the forecast under equal randomisation and a
    ceiling that needs no guess at the effects. Both are None when the outcome's `sd` is unknown.
    For the `guessed` arms, which have few outcomes, the forecast rests mostly on a prior.
    Equal randomisation needs `equal_needs` people to do as well.
    """

    size: int
    shares: dict[str, float]
    goal: Literal["size", "worth", "regret", "effect"]
    target: float
    method: str
    entry: int | None
    arms: pd.DataFrame
    audit: pd.DataFrame
    personal: bool
    equal_needs: int
    equal_suffices: bool
    regret: float | None
    curve: pd.DataFrame | None
    guessed: tuple[str, ...]
    power: float | None
    control: str | None
    sd: float | None
    attrition: float
    design_effect: float
    floor: float | None
    rows: int
    left_out: dict[str, int]
    assumptions: tuple[str, ...]
    about: About


@dataclass(frozen=True)
class Branch:
    """One leaf of the short rule: people who meet all the `conditions`, a `share` of them, get `arm`."""

    conditions: tuple[str, ...]
    arm: str
    share: float


@dataclass(frozen=True, repr=False)
class Findings(Result):
    """What the outcomes of `rows` people show. Intervals are 95%; a figure the data cannot give is None.

    `value` is the mean outcome under the learned rule and `gain` its advantage over the best single arm,
    both on `held_out` people. A positive gain is better, whichever way the outcome runs.
    `verdict` is "personalise", "single" (give everyone `best`) or "withheld", for the `concerns` listed.
    `arms` has arm, people, used, no_outcome, withdrawn, mean, low, high and share (of people, under the
    rule); with a `control`, also difference, difference_low and difference_high.
    `moderators` gives, for each covariate, the model's probability that the arms' effects depend on it.
    """

    verdict: Literal["personalise", "single", "withheld"]
    best: str
    value: float | None
    value_interval: Interval | None
    gain: float | None
    gain_interval: Interval | None
    arms: pd.DataFrame
    control: str | None
    tree: tuple[Branch, ...]
    tree_value: float | None
    tree_value_interval: Interval | None
    moderators: dict[str, float]
    concerns: tuple[str, ...]
    cautions: tuple[str, ...]
    assumed_random: bool
    rows: int
    held_out: int
    clusters: int | None
    waves: int
    method: str
    entry: int
    left_out: dict[str, int]
    assumptions: tuple[str, ...]
    about: About


@dataclass(frozen=True, repr=False)
class Recorded(Result):
    """What one table changed. `entry` is None if it changed nothing; `pending` counts the whole study."""

    recorded: int
    corrected: int
    unchanged: int
    blank: int
    added: int
    pending: int
    entry: int | None


@dataclass(frozen=True, repr=False)
class Withdrawn(Result):
    """`arm` is the allocation that was kept, or None for someone who never had one."""

    id: str
    arm: str | None
    entry: int | None


@dataclass(frozen=True, repr=False)
class StudyStatus(Result):
    """Where the study stands. `assigned` counts those given an arm after the pilot, here or elsewhere.

    `arms` has arm, people, outcomes, pending, withdrawn and places; `waves` has wave, source, people and
    outcomes; `entries` (entry, time, kind, what, retracted) holds the latest of `entry_count` entries.
    `planned` is the current plan's size, of which `enrolled` have an arm. `seed` is None unless asked for.
    """

    people: int
    pilot: int
    assigned: int
    outcomes: int
    pending: int
    withdrawn: int
    planned: int | None
    enrolled: int
    rule: Literal["none", "current", "out of date"]
    arms: pd.DataFrame
    waves: pd.DataFrame
    entries: pd.DataFrame
    entry_count: int
    left_out: dict[str, int]
    seed: int | None
    about: About
