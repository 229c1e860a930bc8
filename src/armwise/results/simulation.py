"""What `simulate` and `reproduce` return."""

from dataclasses import dataclass

import pandas as pd

from armwise.results.base import Result


@dataclass(frozen=True, repr=False)
class Simulation(Result):
    """Averages over `runs` simulated experiments, which hold only as far as the `assumptions` do.

    `table` has a row per run. `summary` has a row per column of it: measure, mean, standard_error, and the
    10th, 50th and 90th percentiles as low, median and high. `regret` is in the outcome's units.
    """

    runs: int
    outcome: str
    cost: float
    error: float
    regret: float
    summary: pd.DataFrame
    table: pd.DataFrame
    assumptions: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class SearchSimulation(Simulation):
    """`cost` counts measurements, or money if `priced`. `error` is the share of wrong picks.

    A pick is wrong if it trails the best item by more than `tolerance`. `certified` and `false_certificates`
    are shares of the runs, None for a search by factors. A share `unfinished` was cut off at `limit`.
    """

    priced: bool
    tolerance: float
    confidence: float
    certified: float | None
    false_certificates: float | None
    unfinished: float
    limit: int


@dataclass(frozen=True, repr=False)
class StudySimulation(Simulation):
    """`cost` counts new participants. `error` is the share of people whom the rule denies their best arm.

    Beside the rule's `regret` stand that of the same study under equal randomisation, and that of giving
    everyone the arm that the study finds best. `personalised` is the share of runs with that verdict.
    """

    equal_regret: float
    single_arm_regret: float
    personalised: float


@dataclass(frozen=True, repr=False)
class Reproduction(Result):
    """A table per experiment, by name, and the `files` written. `click_log` is None for the stand-in."""

    full: bool
    runs: int
    tables: dict[str, pd.DataFrame]
    files: tuple[str, ...]
    click_log: str | None
