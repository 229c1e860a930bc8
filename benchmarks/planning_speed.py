"""CPU time of the planner beside its transcription, and of each planning step on small and large studies."""

import resource

import numpy as np

from armwise import contextual
from armwise.contextual import Held, Product, Protocol, Setting
from armwise.simulation.papers import simulator
from benchmarks.common import cpu_seconds, parser, print_table
from tests.contextual.populations import unit_norm
from tests.contextual.references import algorithm_1

# Arms, covariate columns, people in the pool, and people in the pilot.
STUDIES = [(3, 3, 2000, 150), (5, 20, 20_000, 300), (40, 36, 20_000, 10_000)]


def planner_row(name, offline, size, runs):
    slow = cpu_seconds(lambda: algorithm_1(offline, size), runs)[0]
    fast = cpu_seconds(lambda: contextual.sampler_planner(offline, size), runs)[0]
    return name, len(offline), size, 1e6 * slow / len(offline), 1e6 * fast / len(offline), slow / fast


def planner_rows(rng, runs):
    for contexts, size in (500, 500), (2000, 2000), (10_000, 1000):
        yield planner_row("Simulator, d = 20", simulator.contexts(contexts, rng), size, runs)
        yield planner_row("Unit norm, d = 20", unit_norm(contexts, rng, arms=10), size, runs)
    yield planner_row("Unit norm, d = 100", unit_norm(2000, rng, arms=10, d=100), 2000, runs)


def study_row(arms, columns, people, rows, rng):
    pool, values = (
        Product.per_arm(rng.standard_normal((people, columns)), arms),
        rng.standard_normal((rows, columns)),
    )
    given = rng.integers(arms, size=rows)
    outcomes = rng.normal(0.3 * values[:, 0] * (given % 2))
    held = Held(Product.per_arm(values, arms), given, outcomes=outcomes)
    setup, (setting, fitted) = cpu_seconds(
        lambda: (Setting.of(held, pool), contextual.posterior(held, pool=pool)), 1
    )
    planning, plan = cpu_seconds(lambda: contextual.make_plan(setting, Protocol(), 2 * rows, fitted), 1)
    curve, forecast = cpu_seconds(
        lambda: contextual.forecast_regret(setting, Protocol(), fitted, size=2 * rows), 1
    )
    steps = [
        lambda: contextual.assess(setting),
        lambda: contextual.forecast_regret(setting, Protocol(), fitted, regret=forecast.regret / 2),
        lambda: contextual.recruit(setting, plan.policy, pool, people // 5, rng, fitted),
    ]
    seconds = [cpu_seconds(step, 1)[0] for step in steps]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{arms} arms, {columns} covariates, pool of {people:,}", setup, planning, curve, *seconds, peak


def assignment_rows(rng, runs):
    people = Product.per_arm(rng.standard_normal((1_000_000, 20)), 5)
    strata, pilot = rng.integers(100, size=len(people)), people.take(slice(300)).chosen(np.arange(300) % 5)
    policy = contextual.optimal_policy(people.take(slice(300, 3300)), 300, pilot=pilot, floor=0.04)
    assert policy.forms.any(), "The policy to be timed should depend on the covariates."
    tally = contextual.assign(policy, people.take(slice(500)), rng, strata=strata[:500]).tally
    for count, repeats in (1, 100), (1000, runs), (1_000_000, 1):
        some = people.take(slice(count))

        def assign(some=some):
            return contextual.assign(policy, some, rng, strata=strata[: len(some)], tally=tally)

        yield count, 1000 * cpu_seconds(assign, repeats)[0]


def main():
    options = parser(__doc__, runs=3)
    options.add_argument("--studies", type=int, default=len(STUDIES), help="how many of the studies to time")
    args = options.parse_args()
    rng = np.random.default_rng(args.seed)
    header = ["Features", "M", "N", "Transcription, µs a context", "armwise", "Times faster"]
    print_table(header, planner_rows(rng, args.runs))
    header = ["Study", "Set-up", "Plan", "Its curve", "Assess", "Size for a regret", "Recruit", "Peak MB"]
    print_table(header, (study_row(*study, rng) for study in STUDIES[: args.studies]))
    print_table(["People assigned", "Milliseconds"], assignment_rows(rng, args.runs))


if __name__ == "__main__":
    main()
