"""The default policy against equal randomisation, the paper's planner and a conic solver's optimum."""

from functools import partial

import numpy as np

from armwise.contextual import optimal_policy, sampler_planner
from armwise.simulation.papers import simulator
from armwise.simulation.parallel import repeat
from benchmarks.common import mean_and_error, parser, print_table
from tests.contextual.populations import doses, observed, trial, unit_norm
from tests.contextual.references import conic_optimum, expected_information, uncertainty

FRESH = 5000
FEATURES = {
    "Trial: 4 arms, 3 covariates": trial,
    "7 doses, 3 covariates": doses,
    "Unit norm, d = 20": unit_norm,
    "Unit norm, d = 10, uneven scales": partial(unit_norm, d=10, decay=0.75),
    "The paper's simulator": simulator.contexts,
}
SIZES = (20, 30, 45, 60, 90, 135, 200, 300, 450)


def fresh_run(draw, people, rng):
    """Each run draws its own size, floor and pilot: none, balanced, or all on one arm."""
    pool, fresh, size = draw(people, rng), draw(FRESH, rng), int(rng.choice([60, 150, 300]))
    arms, rows = pool.shape[1], rng.choice([0, 60, 200])
    pilot = observed(draw(rows, rng), rng.integers(rng.choice([1, arms]), size=rows))
    floor = rng.choice([0, 0.2 / arms])

    def left(probabilities):
        return uncertainty(fresh, expected_information(fresh, probabilities, size, pilot))

    ours = left(optimal_policy(pool, size, pilot=pilot, floor=floor).probabilities(fresh))
    planner = sampler_planner(pool, size, pilot=pilot).probabilities(fresh)
    equal, planner = left(np.full(fresh.shape[:2], 1 / arms)), left(floor + (1 - arms * floor) * planner)
    return ours / equal, ours / planner


def fresh_rows(args):
    for name, draw in FEATURES.items():
        task = partial(fresh_run, draw, args.pool)
        equal, planner = np.array(repeat(task, args.runs, seed=args.seed, jobs=args.jobs)).T
        worst = np.maximum(equal, planner)
        yield name, f"{equal.mean():.3f}", f"{planner.mean():.3f}", f"{worst.max():.4f}", (worst > 1.01).sum()


def conic_run(rng):
    """Six kinds of people, a pilot of 200 on one arm, and a pool with 200 of each kind."""
    draw = [partial(trial, count=1), partial(doses, count=1), partial(unit_norm, arms=4, d=6)][
        rng.integers(3)
    ]
    kinds, size = draw(6, rng), int(rng.choice([100, 300, 1000]))
    pilot, floor = kinds[rng.integers(6, size=200), 0], rng.choice([0, 0.2 / kinds.shape[1]])
    policy = optimal_policy(np.tile(kinds, (200, 1, 1)), size, pilot=pilot, floor=floor)
    best = conic_optimum(kinds, size, pilot, floor)
    chances = policy.probabilities(kinds), np.full(kinds.shape[:2], 1 / kinds.shape[1])
    return [uncertainty(kinds, expected_information(kinds, each, size, pilot)) / best for each in chances]


def simulator_run(rng):
    """The regret of the ridge rule after each size, under the default policy and equal randomisation."""
    theta, people, judged = (
        simulator.parameters(rng),
        simulator.contexts(SIZES[-1], rng),
        simulator.contexts(2000, rng),
    )
    policy = optimal_policy(simulator.contexts(500, rng), size=60)
    chances, noise = rng.random((len(people), 1)), rng.standard_normal(len(people))
    best, regrets = simulator.rule_value(judged, theta, theta), []
    for probabilities in policy.probabilities(people), np.full(people.shape[:2], 1 / simulator.ARMS):
        rows = observed(people, (probabilities.cumsum(axis=1)[:, :-1] < chances).sum(axis=1))
        for size in SIZES:
            x, y = rows[:size], rows[:size] @ theta + noise[:size]
            estimate = np.linalg.solve(x.T @ x + np.eye(len(theta)), x.T @ y)
            regrets.append(best - simulator.rule_value(judged, estimate, theta))
    return np.reshape(regrets, (2, -1))


def simulator_rows(args):
    ours, equal = np.array(repeat(simulator_run, args.runs, seed=args.seed, jobs=args.jobs)).transpose(
        1, 2, 0
    )
    for size, regrets, others in list(zip(SIZES, ours, equal, strict=True))[:5]:
        needed = np.exp(np.interp(-regrets.mean(), -equal.mean(axis=1), np.log(SIZES), right=np.inf))
        share = f"{size / needed:.2f}" if needed < np.inf else f"under {size / SIZES[-1]:.2f}"
        yield size, mean_and_error(regrets), mean_and_error(others), share


def main():
    options = parser(__doc__)
    options.add_argument("--pool", type=int, default=500, help="people to plan on (default: 500)")
    args = options.parse_args()
    header = ["Features", "ū / equal", "ū / planner", "Worst ū / the better", "Runs over 1.01"]
    print_table(header, fresh_rows(args))
    ratios = np.array(repeat(conic_run, args.runs, seed=args.seed, jobs=args.jobs)).T
    rows = zip(["Default policy", "Equal randomisation"], ratios, strict=True)
    print_table(
        ["ū / the optimum", "Mean", "Worst"], [[n, f"{r.mean():.4f}", f"{r.max():.4f}"] for n, r in rows]
    )
    print_table(
        ["People", "Regret, default", "Regret, equal", "Share of equal's people"], simulator_rows(args)
    )


if __name__ == "__main__":
    main()
