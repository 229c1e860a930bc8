"""Figure 1 of Jörke et al.: what pilots are worth (left), and how many people they save (right).

The paper leaves λ, δ and the numbers of offline and evaluation contexts open. They are chosen here.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from armwise.contextual import as_features, equal_policy, optimal_policy, ridge_estimate
from armwise.contextual.planning.index import PlannerRun
from armwise.contextual.planning.planner import planner_policy
from armwise.contextual.planning.uncertainty import starting_information
from armwise.core.arrays import Matrix, Vector
from armwise.simulation.papers import simulator
from armwise.simulation.papers.pilots import PILOTS, Arrivals, pilot_arms
from armwise.simulation.parallel import Row

RIDGE, DELTA = 1.0, 0.05
OFFLINE, EVALUATION = 300, 2000
PILOT, STUDY = 20, 60
NO_PILOT = "none"
# Equation 2 as printed. It assumes ‖φ‖ ≤ 1, which the simulator breaks.
PRINTED_OFFSET = 2 * float(np.sqrt(RIDGE * np.log(8 * OFFLINE / DELTA) / (2 * EVALUATION)))


def indices(sizes: Sequence[int], rng: np.random.Generator) -> list[Row]:
    """One run of the left figure: each pilot's equivalent index ñ at each size, by four readings."""
    theta, run = simulator.parameters(rng), _planner(OFFLINE, rng)
    rows: list[Row] = []
    for size in sizes:
        people = Arrivals.draw(size, theta, rng)
        for name in PILOTS:
            pilot, _ = people.given(pilot_arms(name, people, theta, rng))
            held = starting_information(run.offline, RIDGE, pilot)
            rows.append(
                {
                    "pilot": name,
                    "size": size,
                    "paper": run.index(held, PRINTED_OFFSET),
                    "paper_rescaled": run.index(held, run.offset(DELTA)),
                    "estimate": run.index(held),
                    "lower": run.lower(held, DELTA),
                }
            )
    return rows


def savings(step: int, rng: np.random.Generator) -> list[Row]:
    """One run of the right figure: regret every `step` people, and at the stop after N − ñ new ones."""
    theta, run = simulator.parameters(rng), _planner(STUDY, rng)
    first, later = Arrivals.draw(PILOT, theta, rng), Arrivals.draw(STUDY, theta, rng)
    fresh = simulator.contexts(EVALUATION, rng)
    best = simulator.rule_value(fresh, theta, theta)
    rows: list[Row] = []
    for name in (NO_PILOT, *PILOTS):
        arms = np.zeros(0, dtype=np.int64) if name == NO_PILOT else pilot_arms(name, first, theta, rng)
        pilot = first.given(arms)
        for method, stop, new in _continuations(run, pilot[0], later, rng):
            seen, outcomes = np.vstack([pilot[0], new[0]]), np.r_[pilot[1], new[1]]
            points = [(str(people), people) for people in range(-len(arms), STUDY + 1, step)]
            for point, people in [*points, ("stop", stop)]:
                estimate = ridge_estimate(seen[: len(arms) + people], outcomes[: len(arms) + people], RIDGE)
                regret = best - simulator.rule_value(fresh, estimate, theta)
                rows.append(
                    {"method": method, "pilot": name, "point": point, "people": people, "regret": regret}
                )
    return rows


def _planner(size: int, rng: np.random.Generator) -> PlannerRun:
    offline, evaluation = (as_features(simulator.contexts(n, rng), "contexts") for n in (OFFLINE, EVALUATION))
    return PlannerRun(offline, evaluation, size / OFFLINE, RIDGE)


def _continuations(
    run: PlannerRun, pilot: Matrix, people: Arrivals, rng: np.random.Generator
) -> Iterator[tuple[str, int, tuple[Matrix, Vector]]]:
    """Each method, the number of new people that it asks for, and what it observes of `people`."""
    held = starting_information(run.offline, RIDGE, pilot)
    skipped = run.index(held, PRINTED_OFFSET)
    rest = run.offline.take(slice(skipped, None))
    planner = planner_policy(rest, held, run.alpha, equal_policy(simulator.ARMS))
    yield "paper", round(STUDY - run.alpha * skipped), people.given(people.randomised(planner, rng))
    needed = round(STUDY - run.alpha * run.index(held))
    policy = optimal_policy(run.offline, needed, RIDGE, pilot)
    yield "armwise", needed, people.given(people.randomised(policy, rng))
