"""What the journal says now, for the length of one transaction."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from armwise.contextual.features import Floats, Integers
from armwise.journal import Journal, fingerprint, generator, people
from armwise.results.study import About
from armwise.study.entries import Covariates, Intake, Planned, Roster, Settings
from armwise.tables import Column, Outcome

Body = TypeVar("Body")

START = 1


@dataclass
class Ledger:
    journal: Journal

    @cached_property
    def settings(self) -> Settings:
        return self.journal.body(START, Settings)

    @property
    def arms(self) -> tuple[str, ...]:
        return self.settings.arms.names

    @cached_property
    def covariates(self) -> Covariates:
        return self.journal.body(self.number("covariates"), Covariates)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.covariates.columns

    @cached_property
    def pool(self) -> Roster | None:
        number = self.number("pool")
        return self.pool_of(number) if number else None

    def pool_of(self, entry: int) -> Roster:
        """Its blanks are given the type that a late covariate has turned out to have."""
        pool = self.journal.body(entry, Roster)
        numbers = (column.name for column in self.columns if column.levels is None)
        blanks = {name: np.full(len(pool), np.nan) for name in numbers if pool.values[name].dtype == object}
        return replace(pool, values=pool.values | blanks)

    @cached_property
    def plan(self) -> Planned | None:
        return self.latest("plan", Planned)

    @property
    def outcome(self) -> Outcome:
        return (self.latest("record", Intake) or self.settings).outcome

    @property
    def capacity(self) -> Floats:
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

    def count(self, who: Literal["all", "with outcome", "withdrawn"] = "all") -> Integers:
        """(waves, arms) people. Row 0 is the pilot."""
        waves = max((wave for wave, *_ in people.waves(self.journal.sql)), default=0) + 1
        counts = np.zeros((waves, len(self.arms)), dtype=np.int64)
        for wave, arm, number in people.count(self.journal.sql, who):
            counts[wave, arm] = number
        return counts

    def room(self, capacity: Floats, counts: Integers) -> Floats:
        """The places left. The pilot is over, so its people take none."""
        room: Floats = np.maximum(capacity - counts[1:].sum(axis=0), 0.0)
        return room

    def enrolled(self, counts: Integers) -> int:
        """How many have been given an arm, here or elsewhere, under the current plan."""
        plan = self.number("plan")
        waves = [wave for wave, _, under in people.waves(self.journal.sql) if plan and under == plan]
        return int(counts[waves].sum())

    def about(self) -> About:
        settings, path = self.settings, self.journal.path
        return About(
            file=None if path is None else path.name,
            outcome=settings.outcome.name,
            minimize=settings.minimize,
            binary=self.outcome.binary,
            arms=self.arms,
            covariates=settings.covariates,
            model=settings.formula.text,
            cluster=settings.cluster,
            strata=settings.strata,
            seed_sha256=fingerprint(settings.seed),
        )
