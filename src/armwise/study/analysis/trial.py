"""The randomised people, as `compare` and `learn` both analyse them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from armwise.contextual import Analysis, Held, Looks, Product, analyse
from armwise.contextual.inference.means import LEAST_UNITS
from armwise.contextual.inference.survival import pseudo_values, supported_horizon
from armwise.core.arrays import Indices, Mask, Vector, as_fraction
from armwise.core.errors import ArmwiseError
from armwise.journal.study.findings import Look
from armwise.options.analysis import AnalysisOptions
from armwise.results.analysis import Stage
from armwise.study.analysis.looks import spending, take_look
from armwise.study.analysis.terms import control_scores
from armwise.study.evidence import Evidence
from armwise.study.ledger import Ledger
from armwise.study.people.members import Members
from armwise.study.people.recruiting import selection
from armwise.study.people.roster import strata_codes
from armwise.study.setup.arms import arm_code
from armwise.study.setup.modelling import without_rare
from armwise.tables import Encoder, Formula


@dataclass
class Trial:
    """`people` are those in the figures.

    A pilot that nobody vouches for is among them only if it is all there is, and its randomisation is then
    `assumed`.
    """

    evidence: Evidence
    options: AnalysisOptions
    people: Members
    assumed: bool

    @classmethod
    def of(cls, evidence: Evidence, options: AnalysisOptions) -> Self:
        settings, everyone = evidence.ledger.settings, evidence.everyone
        vouched = options.randomized or settings.randomized or settings.trial or settings.probability
        later = everyone.waves > 0
        apart = options.without_pilot or (not vouched and everyone.observed[later].any())
        people = everyone.take(later) if apart and not later.all() else everyone
        if not people.observed.any():
            where = " outside the pilot" if apart else ""
            raise ArmwiseError(f"There are no outcomes{where} to analyse yet. Add them with `record`.")
        return cls(evidence, options, people, not (vouched or apart))

    @property
    def ledger(self) -> Ledger:
        return self.evidence.ledger

    @cached_property
    def alpha(self) -> float:
        if self.options.confidence is None:
            return self.ledger.plan.alpha if self.ledger.plan else 0.05
        confidence = as_fraction(self.options.confidence, "--confidence")
        if confidence < 0.5:
            raise ArmwiseError(f"--confidence is the chance of being right, such as 0.95, not {confidence}.")
        return round(1 - confidence, 12)

    @cached_property
    def control(self) -> int:
        """The one named, or planned; else the arm with outcomes whose name is most like a control's."""
        ledger = self.ledger
        if self.options.control is not None:
            return arm_code(ledger.settings.arms, self.options.control, "--control")
        if ledger.plan and ledger.plan.control is not None:
            return ledger.plan.control
        usable = self.primary.sample.units_by_arm() >= LEAST_UNITS
        return int(np.where(usable, control_scores(ledger.arms), -1).argmax())

    @cached_property
    def horizon(self) -> float | None:
        people, settings = self.people, self.ledger.settings
        if not settings.censored:
            return None
        return supported_horizon(people.outcomes, people.censored, people.arms, settings.horizon)

    def outcomes_of(self, people: Members) -> Vector:
        """The primary outcome, a time being replaced by its pseudo-value."""
        if self.horizon is None:
            return people.outcomes
        return pseudo_values(people.outcomes, people.censored, self.horizon, people.arms)

    @cached_property
    def primary(self) -> Analysis:
        return self._analyse(self.outcomes_of(self.people), 0)

    @cached_property
    def analyses(self) -> list[Analysis | None]:
        """One for each outcome that has values."""
        others = enumerate(self.people.measured.T[1 : len(self.ledger.outcomes)], start=1)
        return [
            self.primary,
            *(None if np.isnan(values).all() else self._analyse(values, at) for at, values in others),
        ]

    @cached_property
    def analysed(self) -> Indices:
        """The places among `people` of the primary analysis's rows."""
        return np.flatnonzero(self.people.observed)[self.primary.sample.positions]

    @cached_property
    def weights(self) -> Vector:
        return selection(self.ledger, self.people)[1]

    @cached_property
    def covariates(self) -> tuple[Product, Indices, list[str]]:
        """Every covariate and what the model makes of it, a code for each column, and the codes' names."""
        settings, seen = self.ledger.settings, self.evidence.model.columns
        names = [column.name for column in seen]
        modelled = (tuple(part for part in term if part.name in names) for term in settings.formula.terms)
        terms = tuple(dict.fromkeys([*Formula.main_effects(names).terms, *modelled]))
        arms = len(self.ledger.arms)
        encoder = Encoder.fit(Formula("", terms), [without_rare(column, arms) for column in seen])
        roster = self.people.roster
        values = encoder.matrix(roster.values, len(roster))
        codes, titles = pd.factorize(
            np.array([" × ".join(names) for names in encoder.involves], dtype=object)
        )
        loadings = np.broadcast_to(np.eye(encoder.width), (arms, encoder.width, encoder.width))
        return Product(values, roster.available, loadings), codes, titles.tolist()

    @cached_property
    def _design(self) -> tuple[Indices | None, Indices | None]:
        settings, roster = self.ledger.settings, self.people.roster
        clusters = pd.factorize(roster.clusters, sort=True)[0] if settings.cluster else None
        return strata_codes(settings, roster)[0] if settings.strata else None, clusters

    def _analyse(self, values: Vector, outcome: int) -> Analysis:
        people, (features, codes, _), (strata, clusters) = self.people, self.covariates, self._design
        return analyse(
            Held(features, people.arms, people.waves, values, clusters),
            strata=strata,
            covariates=codes,
            probabilities=people.planned,
            weights=self.weights,
            outcome=self.ledger.outcomes[outcome],
        )

    @cached_property
    def _looks(self) -> tuple[list[Look], bool]:
        everyone, horizon = self.evidence.everyone, self.ledger.settings.horizon
        known = everyone.observed.astype(float)
        if horizon is not None:
            # Someone whose follow-up stops short of the horizon is only part of an outcome.
            known *= np.where(
                everyone.censored, np.clip(np.nan_to_num(everyone.outcomes) / horizon, 1e-9, 1), 1
            )
        pilot, later = (int(np.ceil(known[part].sum())) for part in (everyone.waves == 0, everyone.waves > 0))
        events = int((everyone.observed & ~everyone.censored).sum()) if self.horizon is not None else 0
        now = Look(pilot, later, later if self.options.final else self.ledger.planned_outcomes, events)
        if self.assumed:
            return [replace(now, planned=0)], False
        return take_look(self.ledger, now, with_pilot=bool((self.people.waves == 0).any()))

    @cached_property
    def looks(self) -> Looks:
        """Asking for this logs the look."""
        return spending(self._looks[0])

    @cached_property
    def level(self) -> float:
        return self.looks.level(self.alpha)

    def stage(self) -> Stage:
        looks, exploratory = self._looks
        last = looks[-1]
        planned = max(last.pilot + last.planned, last.information)
        return Stage(
            len(looks), last.information, planned, last.final, exploratory, 1 - self.alpha, self.level
        )

    def left_apart(self) -> Mask:
        """Which of `people` have an outcome but are in no figure, since some arm was closed to them."""
        apart = self.people.observed
        apart[self.analysed] = False
        return apart
