"""How often the lower bounds on a pilot's worth hold, and how much of the estimate they keep."""

from functools import partial

import numpy as np

from armwise.contextual import Held, Product, Setting, as_features, assess, equivalent_index
from armwise.contextual.planning.index import PlannerRun
from armwise.contextual.planning.uncertainty import starting_information
from armwise.simulation.papers import simulator
from armwise.simulation.parallel import repeat
from benchmarks.common import mean_and_error, parser, print_table
from tests.contextual.populations import covariates, observed, unit_norm

PILOT, OFFLINE, EVALUATION, POPULATION = 100, 200, 1000, 20_000
FEATURES = {
    "Unit norm, d = 20, 5 arms": unit_norm,
    "The paper's simulator (unbounded)": simulator.contexts,
}
TRIAL_ROWS, TRIAL_ARMS, TRIAL_POOL, TRUE_STUDIES = 120, 3, 1000, 400


def index_run(draw, population, rng):
    offline, people = draw(OFFLINE, rng), draw(PILOT, rng)
    pilot = observed(people, rng.integers(people.shape[1], size=PILOT))
    index = equivalent_index(pilot, offline, draw(EVALUATION, rng), size=OFFLINE)
    planner = PlannerRun(as_features(offline, "offline"), population, 1.0, 1.0).after(round(index.lower))
    held = starting_information(population, 1.0, pilot)
    holds = held.uncertainties(population).mean() <= planner.uncertainties(population).mean()
    return index.estimate, index.lower, index.paper, holds


def index_rows(args):
    for name, draw in FEATURES.items():
        population = as_features(draw(POPULATION, np.random.default_rng(args.seed)), "population")
        yield row(
            name, repeat(partial(index_run, draw, population), args.runs, seed=args.seed, jobs=args.jobs)
        )


class Truth:
    """ū over a large population, for one pilot and for balanced trials of each size, without armwise."""

    def __init__(self, rng):
        self.people = np.column_stack([np.ones(POPULATION), covariates(POPULATION, rng)])
        self.ridge = self.people.T @ self.people / POPULATION / TRIAL_ARMS
        self.squares = np.einsum("ni,nj->ijn", self.people, self.people).reshape(-1, POPULATION)
        self.sizes = np.arange(0, TRIAL_ROWS + 1, 2 * TRIAL_ARMS)
        studies = rng.integers(POPULATION, size=(TRUE_STUDIES, TRIAL_ROWS))
        arms = np.arange(TRIAL_ROWS) % TRIAL_ARMS
        self.curve = [np.mean([self.after(rows[:n], arms[:n]) for rows in studies]) for n in self.sizes]

    def after(self, rows, arms):
        groups = [self.people[rows[arms == arm]] for arm in range(TRIAL_ARMS)]
        inverses = np.array([np.linalg.inv(self.ridge + group.T @ group).ravel() for group in groups])
        return np.sqrt((inverses @ self.squares).max(axis=0)).mean()

    def worth(self, rows, arms):
        return np.interp(-self.after(rows, arms), -np.array(self.curve), self.sizes)


def worth_run(truth, rng):
    rows, pool = rng.integers(POPULATION, size=TRIAL_ROWS), rng.integers(POPULATION, size=TRIAL_POOL)
    arms = rng.choice(TRIAL_ARMS, size=TRIAL_ROWS, p=[0.45, 0.3, 0.25])
    held = Held(Product.per_arm(truth.people[rows, 1:], TRIAL_ARMS), arms)
    found = assess(Setting.of(held, Product.per_arm(truth.people[pool, 1:], TRIAL_ARMS)))
    true = truth.worth(rows, arms)
    return found.worth, found.worth_lower, found.worth_paper, found.worth_lower <= true, true


def row(name, results):
    estimate, lower, paper, holds = np.array(results).T[:4]
    kept = [f"{figure.mean() / estimate.mean():.0%}" for figure in (lower, paper)]
    return name, mean_and_error(estimate), *kept, f"{holds.mean():.1%}"


def main():
    args = parser(__doc__, runs=1000).parse_args()
    header = ["Features", "Estimate", "Lower bound keeps", "Paper's figure keeps", "Lower bound holds"]
    print_table(header, index_rows(args))
    truth = Truth(np.random.default_rng(args.seed))
    results = repeat(partial(worth_run, truth), args.runs, seed=args.seed, jobs=args.jobs)
    true = mean_and_error([result[4] for result in results])
    print_table([*header, "True worth"], [[*row("`assess`: 3 arms, 3 covariates", results), true]])


if __name__ == "__main__":
    main()
