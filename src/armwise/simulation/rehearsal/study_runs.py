"""A user's study, played from where it stands: enrol, assign, observe and learn, under a drawn truth."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from armwise import contextual
from armwise.contextual import Features, Held, Learned, Policy, Posterior, Product
from armwise.core.arrays import Vector, as_count
from armwise.core.errors import ArmwiseError
from armwise.results.simulation import StudySimulation
from armwise.simulation.parallel import Row
from armwise.simulation.summaries import summarise
from armwise.study import Arrays

# Every run learns from all its people, so larger studies are better forecast by `plan`.
LARGEST = 200_000


@dataclass(frozen=True)
class Trial:
    """`size` people are to come, assigned by `policy` or for comparison by `equal`, within `room`."""

    view: Arrays
    posterior: Posterior
    policy: Policy
    equal: Policy
    size: int
    room: Vector
    attrition: float
    design_effect: float

    @classmethod
    def of(cls, view: Arrays, size: int | None, sd: float | None) -> Self:
        plan = view.plan
        if size is None and (plan is None or plan.size < 1):
            raise ArmwiseError("This study has no people left to enrol. Make a plan first, or give --size.")
        size = as_count(plan.size if size is None and plan else size or 0, "size", 1)
        if size > LARGEST:
            raise ArmwiseError(
                f"A simulated study has at most {LARGEST:,} people, not {size:,}. Give a smaller --size, or "
                "see the forecast of `study plan --preview`."
            )
        sd = plan.sd if sd is None and plan else sd
        posterior = contextual.posterior(view.held, view.covariates, pool=view.pool, sd=sd)
        setting, equal = contextual.Setting.of(view.held, view.pool), contextual.Protocol("equal")
        if plan is None:
            policy = contextual.make_plan(setting, contextual.Protocol(), size, posterior).policy
            room, design_effect = np.full(view.pool.arms, np.inf), contextual.design_effect(view.held)
            return cls(view, posterior, policy, equal.even(setting, size), size, room, 0.0, design_effect)
        even = replace(equal, capacity=plan.room, names=view.about.arms).even(setting, size)
        return cls(view, posterior, plan.policy, even, size, plan.room, plan.attrition, plan.design_effect)

    def play(self, rng: np.random.Generator) -> Row:
        """One study under each policy, on the same truth and the same people."""
        pool, theta = self.view.pool, self.posterior.draw(rng, 1)[:, 0]
        means = np.where(pool.available, self._means(pool, theta), -np.inf)
        shortfalls, everyone = means.max(axis=1, keepdims=True) - means, np.arange(len(pool))
        seed = int(rng.integers(2**63))
        learned = self._learn(self.policy, theta, seed)
        rival = learned if self.policy.is_equal else self._learn(self.equal, theta, seed)
        ruled = learned.rule.recommend(pool)
        single = np.where(pool.available[:, learned.best], learned.best, ruled)
        return {
            "regret": shortfalls[everyone, ruled].mean(),
            "equal_regret": shortfalls[everyone, rival.rule.recommend(pool)].mean(),
            "single_arm_regret": shortfalls[everyone, single].mean(),
            "wrong_arm": np.mean(shortfalls[everyone, ruled] > 1e-9 * self.posterior.noise_sd),
            "personalised": learned.verdict == "personalise",
        }

    def _means(self, people: Features, theta: Vector) -> Vector:
        means = people.means(theta)
        return np.clip(means, 0, 1) if self.view.about.binary else means

    def _learn(self, policy: Policy, theta: Vector, seed: int) -> Learned:
        held, pool = self.view.held, self.view.pool
        arrivals, coin, noise, folds = np.random.default_rng(seed).spawn(4)
        people = pool.take(arrivals.integers(len(pool), size=int(np.ceil(self.size / self.design_effect))))
        room = np.ceil(self.room / self.design_effect)
        given = contextual.assign(policy, people, coin, room=room, names=self.view.about.arms)
        joined = _joined(held, people, given.arms)
        known = np.append(_outcomes_of(held), np.full(len(people), np.nan))
        outcomes = np.where(np.isnan(known), self._outcomes(joined, theta, noise), known)
        logged = np.vstack([np.full((len(held), pool.arms), np.nan), given.probabilities])
        observed = replace(joined, outcomes=outcomes)
        return contextual.learn(observed, folds, covariates=self.view.covariates, probabilities=logged)

    def _outcomes(self, people: Held, theta: Vector, rng: np.random.Generator) -> Vector:
        n, about = len(people), self.view.about
        means = self._means(people.features, theta)[np.arange(n), people.arms]
        if about.binary:
            outcomes = np.floor(means + rng.random(n))
        else:
            outcomes = means + self.posterior.noise_sd * rng.standard_normal(n)
        # At least one person stays, so that there is always something to learn from.
        return np.where((rng.random(n) < self.attrition) & (np.arange(n) < n - 1), np.nan, outcomes)

    def conclude(self, rows: list[Row]) -> StudySimulation:
        table = pd.DataFrame(rows)
        means = {str(name): float(mean) for name, mean in table.mean().items()}
        return StudySimulation(
            runs=len(table),
            outcome=self.view.about.outcome,
            cost=float(self.size),
            error=means["wrong_arm"],
            regret=means["regret"],
            summary=summarise(table),
            table=table,
            assumptions=self._assumptions(),
            equal_regret=means["equal_regret"],
            single_arm_regret=means["single_arm_regret"],
            personalised=means["personalised"],
        )

    def _assumptions(self) -> tuple[str, ...]:
        known = np.count_nonzero(~np.isnan(_outcomes_of(self.view.held)))
        source = f"that fit the {known:,} outcomes in hand" if known else "from the learner's prior alone"
        noise = "0 or 1" if self.view.about.binary else f"normal, with sd {self.posterior.noise_sd:.3g}"
        told = {
            f"Each run draws effects {source}, exactly linear in the model's terms.": True,
            f"Newcomers are a random sample of the pool, and their outcomes are {noise}.": True,
            "The arms of the people in hand were assigned at random.": known,
            "Without a plan, people are assigned as the default plan would.": self.view.plan is None,
            f"{self.attrition:.0%} of outcomes go missing at random.": self.attrition,
            f"{self.design_effect:.3g} people in clusters count as one alone.": self.design_effect > 1,
            "Capacities bind the study, but not the rule that it finds.": np.isfinite(self.room).any(),
        }
        return tuple(text for text, applies in told.items() if applies)


def _outcomes_of(held: Held) -> Vector:
    return np.full(len(held), np.nan) if held.outcomes is None else held.outcomes


def _joined(held: Held, people: Product, arms: np.ndarray) -> Held:
    """The people in hand, then a new wave of people who share no cluster."""
    old, new = held.features, len(people)
    values, available = np.vstack([old.values, people.values]), np.vstack([old.available, people.available])
    waves = np.zeros(len(held), dtype=np.int64) if held.waves is None else held.waves
    clusters = held.clusters
    return Held(
        replace(people, values=values, available=available),
        np.r_[held.arms, arms],
        np.r_[waves, np.full(new, waves.max(initial=0) + 1)],
        clusters=None if clusters is None else np.r_[clusters, clusters.max(initial=0) + 1 + np.arange(new)],
    )
