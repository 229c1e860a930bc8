"""What the journal says now, for the length of one transaction."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from armwise.core.arrays import Counts, Mask, Vector
from armwise.core.outcomes import Outcome
from armwise.journal import Journal, fingerprint, generator
from armwise.journal.columns import recast
from armwise.journal.study import entries, layout, people
from armwise.journal.study.entries import Covariates, Intake, Planned, Pool, Start, Withdrawal
from armwise.options.reading import Reading, ReadsTables
from armwise.results.study import About
from armwise.study.settings import Model, Roster, Settings
from armwise.tables import Column, Values, as_text, id_key, match_labels

Body = TypeVar("Body")

LAYOUT = layout(id_key)
START = 1


def is_code(values: np.ndarray, codes: tuple[str, ...]) -> Mask:
    """Which stored values are one of these codes for no value."""
    places, distinct = pd.factorize(values if codes else np.zeros(len(values)), use_na_sentinel=False)
    found: Mask = (match_labels(map(as_text, distinct), codes) >= 0)[places]
    return found


@lru_cache(maxsize=1)
def _working(stored: entries.Model) -> Model:
    """An encoder works out its columns once, which matters when people are assigned one at a time."""
    return recast(stored, Model)


@dataclass
class Ledger:
    journal: Journal

    @cached_property
    def settings(self) -> Settings:
        return recast(self.journal.body(START, Start), Settings)

    @property
    def arms(self) -> tuple[str, ...]:
        return self.settings.arms.names

    @cached_property
    def covariates(self) -> Covariates:
        return self.journal.body(self.number("covariates"), Covariates)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(recast(column, Column) for column in self.covariates.columns)

    @cached_property
    def pool(self) -> Roster | None:
        number = self.number("pool")
        return self.pool_of(number) if number else None

    def pool_of(self, entry: int) -> Roster:
        """Its blanks are given the type that a late covariate has turned out to have."""
        pool = recast(self.journal.body(entry, Pool), Roster)
        numbers = (column.name for column in self.columns if column.levels is None)
        blanks = {name: np.full(len(pool), np.nan) for name in numbers if pool.values[name].dtype == object}
        return replace(pool, values=self.without_codes(pool.values | blanks))

    def without_codes(self, values: Values) -> Values:
        """Stored covariates, with blanks for the codes that --missing may have named since."""
        return values | {
            column.name: np.where(
                is_code(values[column.name], column.missing),
                np.nan if column.levels is None else "",
                values[column.name],
            )
            for column in self.columns
            if column.missing
        }

    @cached_property
    def plan(self) -> Planned | None:
        return self.latest("plan", Planned)

    @property
    def plan_model(self) -> Model | None:
        return self.model_of(self.plan) if self.plan else None

    @staticmethod
    def model_of(plan: Planned) -> Model:
        return _working(plan.model)

    @cached_property
    def measured(self) -> tuple[Outcome, ...]:
        """`Settings.measured`, with all that tables have shown of them since."""
        latest = self.latest("record", Intake) or self.latest("pilot", Intake)
        return recast(latest.measured, tuple[Outcome, ...]) if latest else self.settings.measured

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        return self.measured[:-1] if self.settings.censored else self.measured

    @property
    def outcome(self) -> Outcome:
        """The primary outcome."""
        return self.measured[0]

    @cached_property
    def withdrawn(self) -> list[str]:
        return [self.journal.body(entry.number, Withdrawal).id for entry in self.journal.entries("withdraw")]

    @property
    def capacity(self) -> Vector:
        return self.plan.capacity if self.plan else np.full(len(self.arms), np.inf)

    @property
    def rule(self) -> Literal["none", "current", "out of date"]:
        """Whether any outcome has come, changed or gone since the last `learn`."""
        learned = self.number("learn")
        if not learned:
            return "none"
        changed = max(self.number("record"), self.number("withdraw")) > learned
        retracted = people.kinds_retracted_since(self.journal.sql, learned)
        return "out of date" if changed or "record" in retracted else "current"

    @property
    def planned_outcomes(self) -> int:
        """The outcomes expected after the pilot once the current plan is done, or 0 without a plan."""
        if self.plan is None:
            return 0
        counts = self.count()
        return round(
            (int(counts[1:].sum()) - self.enrolled(counts) + self.plan.size) * (1 - self.plan.attrition)
        )

    def reading(self, options: ReadsTables) -> Reading:
        """How to read a table: as this command says, and otherwise as `start` did."""
        return {**options.reading, "usual_decimal": self.settings.decimal}

    def number(self, kind: str) -> int:
        """The latest entry of this kind that stands, or 0."""
        entry = self.journal.last(kind)
        return entry.number if entry else 0

    def latest(self, kind: str, body: type[Body]) -> Body | None:
        number = self.number(kind)
        return self.journal.body(number, body) if number else None

    def generator(self) -> np.random.Generator:
        """The stream for the entry about to be appended."""
        return generator(self.settings.seed, self.journal.next_number())

    def count(self, who: Literal["all", "with outcome", "withdrawn"] = "all") -> Counts:
        """(waves, arms) people. Row 0 is the pilot."""
        waves = max((wave for wave, *_ in people.waves(self.journal.sql)), default=0) + 1
        counts = np.zeros((waves, len(self.arms)), dtype=np.int64)
        for wave, arm, number in people.count(self.journal.sql, who):
            counts[wave, arm] = number
        return counts

    def room(self, capacity: Vector, counts: Counts) -> Vector:
        """The places left. The pilot is over, so its people take none."""
        room: Vector = np.maximum(capacity - counts[1:].sum(axis=0), 0.0)
        return room

    def enrolled(self, counts: Counts) -> int:
        """How many have been given an arm, here or elsewhere, under the current plan."""
        plan = self.number("plan")
        waves = [wave for wave, _, under in people.waves(self.journal.sql) if plan and under == plan]
        return int(counts[waves].sum())

    def about(self) -> About:
        settings, path = self.settings, self.journal.path
        return About(
            file=None if path is None else path.name,
            outcome=self.outcome.name,
            minimize=self.outcome.minimize,
            binary=self.outcome.binary,
            arms=self.arms,
            covariates=settings.covariates,
            model=settings.formula.text,
            cluster=settings.cluster,
            strata=settings.strata,
            seed_sha256=fingerprint(settings.seed),
        )
