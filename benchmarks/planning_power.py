"""Whether a trial has the power that `plan` promised for it, when `Study` assigns and compares."""

import re
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import expit

from armwise.simulation.parallel import repeat
from benchmarks.common import mean_and_error, parser, print_table
from benchmarks.enrolments import ENROLMENTS, Enrolment

DOSES = pd.DataFrame({"arm": list("ABCDE"), "dose": [0.0, 25, 50, 100, 200]})
FACTORS = pd.DataFrame([(a, b, c) for a in range(2) for b in range(2) for c in range(3)], columns=list("abc"))
PILOT = 2_000


@dataclass(frozen=True)
class Kind:
    """The last arm is better by the plan's effect, unless `lift` gives each arm's multiple of it."""

    plan: dict
    start: dict = field(default_factory=dict)
    noise: str = "normal"
    lift: tuple = ()
    # Each covariate's slope, the sd of the strata's levels, and whether a large pilot shows them.
    slopes: tuple = ()
    sites: float = 0.0
    pilot: bool = False
    singly: bool = False


THREE, CLUSTERED = {"arms": list("ABC")}, {"cluster": "cluster"}
KINDS = {
    "Two arms": Kind({"effect": 0.5, "sd": 1}),
    "Small, and skewed": Kind({"effect": 1.2, "sd": 1}, noise="skewed"),
    "The power of 100 people, α = 0.01": Kind({"size": 100, "effect": 0.6, "sd": 1, "alpha": 0.01}),
    "The effect that 150 can detect": Kind({"size": 150, "power": 0.9, "sd": 1}),
    "Shares of 3 to 1, a fifth lost": Kind(
        {"effect": 0.6, "sd": 1, "shares": {"A": 3, "B": 1}, "attrition": 0.2}
    ),
    "Five arms and a control": Kind({"effect": 0.4, "sd": 1, "control": "A"}, {"arms": list("ABCDE")}),
    "An arm with 55 places": Kind({"effect": 0.5, "sd": 1, "capacity": {"A": 55}}, THREE),
    "Non-inferiority": Kind({"margin": 0.4, "sd": 1, "control": "A"}),
    "A rate of 17.8% falls by 0.12": Kind({"effect": 0.12, "rate": 0.178}, {"minimize": True}, "rate"),
    "A rate of 2% doubles": Kind({"effect": 0.02, "rate": 0.02}, noise="rate"),
    "Non-inferior rates": Kind({"margin": 0.1, "rate": 0.85, "control": "A"}, noise="rate"),
    "A rate, with a baseline": Kind(
        {"effect": 0.15, "control": "A"}, noise="odds", slopes=(1.5,), pilot=True
    ),
    "A baseline": Kind({"effect": 0.4, "power": 0.9}, slopes=(1.0,), pilot=True),
    "Eight useless covariates": Kind({"effect": 0.8, "sd": 1}, slopes=(0.0,) * 8, pilot=True),
    "Four sites, one at a time": Kind(
        {"effect": 0.5}, {"strata": "site"}, sites=1.0, pilot=True, singly=True
    ),
    "Pairs": Kind({"effect": 0.7}, {"strata": "pair"}, sites=3.0, pilot=True),
    "A 2 × 2 × 3 factorial": Kind(
        {"effect": 0.3, "sd": 1}, {"arm": list("abc"), "arms": FACTORS}, lift=tuple(FACTORS.c == 2)
    ),
    "A dose's slope": Kind(
        {"effect": 0.003, "sd": 1, "terms": "dose"}, {"arms": DOSES, "model": "dose"}, lift=tuple(DOSES.dose)
    ),
    "Clusters of 50": Kind({"effect": 0.5, "sd": 1, "cluster_size": 50, "correlation": 0.05}, CLUSTERED),
    "Clusters of 8, three arms": Kind(
        {"effect": 0.5, "sd": 1, "cluster_size": 8, "correlation": 0.2}, CLUSTERED | THREE
    ),
    "Times to an event": Kind({"effect": 0.15}, {"censored": "open", "horizon": 1}, "time", pilot=True),
}


def draw_people(kind, rng, size):
    people = {"id": np.arange(size), "site": rng.integers(4, size=size), "pair": np.arange(size) // 2}
    people["cluster"] = np.arange(size) // kind.plan.get("cluster_size", 1)
    return pd.DataFrame(people | {f"x{at}": rng.standard_normal(size) for at in range(len(kind.slopes))})


def draw_outcomes(kind, people, lifts, rng):
    """Outcomes, higher being better, and which of them are censored."""
    size, correlation = len(lifts), kind.plan.get("correlation", 0.0)
    level = sum(slope * people[f"x{at}"] for at, slope in enumerate(kind.slopes))
    if kind.noise == "time":
        # The rates at which the mean time up to 1 is as much higher as `lifts` says.
        rates = np.linspace(3, 0.01, 300)
        times = rng.exponential(1 / np.interp(1 - np.exp(-1) + lifts, -np.expm1(-rates) / rates, rates))
        ends = rng.uniform(0.3, 3, size)
        return np.minimum(times, ends), times > ends
    if kind.noise == "rate":
        rate = 1 - kind.plan["rate"] if kind.start.get("minimize") else kind.plan["rate"]
        return 1.0 * (rng.random(size) < rate + lifts), None
    if kind.noise == "odds":
        shifts = np.linspace(0, 2, 41)
        nodes, weights = np.polynomial.hermite_e.hermegauss(20)
        rates = expit(shifts[:, None] - 0.5 + kind.slopes[0] * nodes) @ weights / weights.sum()
        return 1.0 * (
            rng.random(size) < expit(level - 0.5 + np.interp(lifts, rates - rates[0], shifts))
        ), None
    noise = rng.exponential(size=size) if kind.noise == "skewed" else rng.standard_normal(size)
    shared = rng.normal(0, correlation**0.5, size)[people["cluster"]]
    strata = rng.normal(0, kind.sites, size)[people[kind.start.get("strata", "site")]]
    return lifts + level + strata + shared + noise * (1 - correlation) ** 0.5, None


@cache
def enrolled(name, seed):
    """Every enrolment of a kind has the same pilot, and so the same plan."""
    kind, rng = KINDS[name], np.random.default_rng(0)
    covariates = [f"x{at}" for at in range(len(kind.slopes))]
    start = {"id": "id", "arm": "arm", "outcome": "y", "arms": ["A", "B"], "covariates": covariates}
    if kind.pilot:
        pilot = draw_people(kind, rng, PILOT)
        outcomes, censored = draw_outcomes(kind, pilot, (pilot.id % 2) * kind.plan["effect"], rng)
        start["pilot"] = pilot.assign(
            id=pilot.id + 10**6,
            pair=pilot.pair + 10**6,
            arm=["A", "B"] * (PILOT // 2),
            y=outcomes,
            open=censored,
        )
    people = partial(draw_people, kind, np.random.default_rng([1, seed]))
    return Enrolment.of(start | kind.start, kind.plan, people, seed=seed, singly=kind.singly)


def shown(name, rng, enrolments=ENROLMENTS):
    """Whether one trial shows the last arm or term to be better than the first, or non-inferior."""
    kind, enrolment = KINDS[name], enrolled(name, int(rng.integers(enrolments)))
    plan, people, sign = enrolment.plan, enrolment.people, -1 if kind.start.get("minimize") else 1
    lifts = plan.effect * np.array(kind.lift or np.eye(len(plan.arms))[-1])[people.arm]
    outcomes, censored = draw_outcomes(kind, people, lifts, rng)
    table = people[["id"]].assign(y=outcomes if sign > 0 else 1 - outcomes, open=censored)
    with enrolment.study() as study:
        study.record(table[rng.random(plan.size) >= plan.attrition])
        result = study.compare(final=True)
    if plan.margin:
        return result.noninferiority.shown.iloc[-1]
    terms = result.terms[result.terms.term.isin(result.leading_terms)]
    effect = (terms if plan.terms else result.effects).iloc[-1]
    return min(sign * effect.low, sign * effect.high) > 0


def rows(args):
    for number, name in enumerate(KINDS):
        if re.search(args.only, name):
            plan = enrolled(name, 0).plan
            found = repeat(partial(shown, name), args.runs, seed=args.seed + number, jobs=args.jobs)
            yield name, plan.size, plan.power, mean_and_error(found)


def main():
    options = parser(__doc__, runs=2000)
    options.add_argument("--only", default="", help="run the plans whose names match this pattern")
    print_table(["Plan", "People", "Promised", "Shown"], rows(options.parse_args()))


if __name__ == "__main__":
    main()
