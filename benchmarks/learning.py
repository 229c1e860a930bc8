"""Whole studies: how many people the defaults need to match equal randomisation with ridge, and its peers."""

from functools import partial

import numpy as np
import pandas as pd

from armwise.contextual import Held, Product, Protocol, Setting, make_plan, recruit
from armwise.contextual.learning.ridge import ridge_rule
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.shrinkage import shrink
from armwise.simulation.parallel import repeat
from benchmarks.common import geometric_mean, mean_and_error, parser, print_table
from benchmarks.learning_suite import MULTIPLES, equal_study, suite

REFERENCE = MULTIPLES.index(1)
# A regret that twice the people do not reach counts as needing this many times the people.
UNREACHED = 4.0


def features_of(case):
    """Every covariate, crossed with every column of the arms."""
    people, arms = (np.column_stack([np.ones(len(part)), part]) for part in (case.columns, case.arm_columns))
    column = np.repeat(np.arange(people.shape[1]), arms.shape[1])
    return Product.of(people, column, np.tile(arms, people.shape[1]))


def designs_of(case, features):
    """For each size, the default plan's probabilities, and the chances of being in the recruited fifth."""
    setting = Setting.of(Held(features.take(slice(0)), np.zeros(0, dtype=int)), features)
    designs = []
    for multiple in MULTIPLES:
        size = round(multiple * case.size)
        policy = make_plan(setting, Protocol(), size).policy
        fifth = recruit(setting, policy, features, len(features) // 5, np.random.default_rng(0))
        designs.append((size, policy.probabilities(features), fifth.probabilities))
    return designs


def one_run(case, features, designs, seed, rng):
    study = case.studies(seed, rng.bit_generator.seed_seq.spawn_key[0])

    def regret(data, ridge=False):
        held = Held(features.take(data.people), data.arms, outcomes=data.outcomes)
        rows = Rows.of(held, np.append(-1, case.covariate))
        rule = ridge_rule(rows) if ridge else shrink(rows).rule(rows)
        return data.regret(rule.recommend(features.take(data.judged)))

    equal = equal_study(case, study, case.size)
    means = np.bincount(equal.arms, equal.outcomes) / np.bincount(equal.arms)
    return {
        "defaults": [regret(study(size, arms, np.ones(len(arms)))) for size, arms, _ in designs],
        "recruiting": [regret(study(size, arms, chances)) for size, arms, chances in designs],
        "ridge": [regret(equal_study(case, study, size), ridge=True) for size, _, _ in designs],
        "shrinkage": regret(equal),
        "single": equal.regret(means.argmax()),
    }


def people_needed(curve, regret):
    """The multiple of the reference size, at least the first, from which `curve` stays under `regret`."""
    over = np.flatnonzero(curve > regret)
    if not len(over):
        return MULTIPLES[0]
    if (last := over[-1]) == len(curve) - 1:
        return UNREACHED
    # Regret is convex in the logarithm of the size, so a straight line errs toward more people.
    return MULTIPLES[last] * 2 ** ((curve[last] - regret) / (curve[last] - curve[last + 1]))


def measure(case, options, forest):
    features = features_of(case)
    task = partial(one_run, case, features, designs_of(case, features), options.seed)
    runs = repeat(task, options.runs, jobs=options.jobs)
    regrets = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    regrets["forest"] = forest.loc[forest.case == case.name, "regret"].to_numpy()[: options.runs]
    return regrets


def regret_row(name, regrets):
    at_reference = [regrets[method][:, REFERENCE] for method in ("ridge", "defaults", "recruiting")]
    columns = [*at_reference, regrets["shrinkage"], regrets["single"], regrets["forest"]]
    return [name, *(mean_and_error(values) if len(values) else None for values in columns)]


def people_row(regrets):
    defaults, ridge, forest = regrets["defaults"], regrets["ridge"].mean(axis=0), regrets["forest"]
    curve = defaults.mean(axis=0)
    return [
        people_needed(curve, ridge[REFERENCE]),
        people_needed(defaults[: len(forest)].mean(axis=0), forest.mean()) if len(forest) else np.nan,
        people_needed(curve, regrets["single"].mean()),
        people_needed(regrets["recruiting"].mean(axis=0), ridge[REFERENCE]),
        (curve / ridge).max(),
    ]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--econml", help="what benchmarks.learning_econml printed, with the same seed")
    options = arguments.parse_args()
    forest = pd.read_table(options.econml) if options.econml else pd.DataFrame(columns=["case", "regret"])
    results = {}

    def regret_rows():
        for case in suite(options.data):
            results[case.name] = measure(case, options, forest)
            yield regret_row(case.name, results[case.name])

    methods = [
        "Equal, ridge",
        "Defaults",
        "Recruiting",
        "Equal, shrinkage",
        "Equal, single arm",
        "Equal, forest",
    ]
    print_table(["Regret", *methods], regret_rows())
    rows = {name: people_row(regrets) for name, regrets in results.items()}
    rows["Geometric mean"] = [geometric_mean(column) for column in np.array(list(rows.values())).T]
    header = [
        "People",
        "To match ridge",
        "Forest",
        "Single arm",
        "Recruiting, ridge",
        "Worst regret over ridge's",
    ]
    print_table(header, ([name, *(f"{figure:.2f}" for figure in row)] for name, row in rows.items()))


if __name__ == "__main__":
    main()
