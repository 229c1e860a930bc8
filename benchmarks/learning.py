"""Whole studies: how many people the defaults need to match equal randomisation with ridge."""

from functools import partial

import numpy as np

from armwise.contextual import Held, Product, Protocol, Setting, make_plan
from armwise.contextual.learning.ridge import ridge_rule
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.shrinkage import shrink
from armwise.simulation.parallel import repeat
from benchmarks.common import geometric_mean, mean_and_error, parser, print_table
from benchmarks.learning_suite import MULTIPLES, equal_study, standard, suite

REFERENCE = MULTIPLES.index(1)
# A regret that twice the people do not reach counts as needing this many times the people.
UNREACHED = 4.0
PENALTIES = np.geomspace(0.1, 1e6, 29)


def features_of(case):
    """Every covariate, crossed with every column of the arms."""
    people, arms = (np.column_stack([np.ones(len(part)), part]) for part in (case.columns, case.arm_columns))
    column = np.repeat(np.arange(people.shape[1]), arms.shape[1])
    return Product.of(people, column, np.tile(arms, people.shape[1]))


def designs_of(case, features):
    """For each size, the default plan's probabilities."""
    setting = Setting.of(Held(features.take(slice(0)), np.zeros(0, dtype=int)), features)
    sizes = [round(multiple * case.size) for multiple in MULTIPLES]
    return [(size, make_plan(setting, Protocol(), size).policy.probabilities(features)) for size in sizes]


def cross_validated_ridge(case, data):
    """Ridge's arms, with main effects unpenalised and the penalty chosen by leave-one-out error."""
    people, arms = standard(case.columns), standard(case.arm_columns)
    own, given = people[data.people], arms[data.arms]
    main = np.column_stack([np.ones(len(own)), own, given])
    products, solver = (own[:, :, None] * given[:, None, :]).reshape(len(own), -1), np.linalg.pinv(main)
    left = data.outcomes - main @ (solver @ data.outcomes)
    vectors, singular, directions = np.linalg.svd(products - main @ (solver @ products), full_matrices=False)
    kept, along = singular**2 / (singular**2 + PENALTIES[:, None]), left @ vectors
    free = np.maximum(1 - (main * solver.T).sum(axis=1) - kept @ np.square(vectors).T, 1e-9)
    penalty = PENALTIES[np.square((left - (kept * along) @ vectors.T) / free).mean(axis=1).argmin()]
    slopes = (singular / (singular**2 + penalty) * along) @ directions
    shifts = (solver @ (data.outcomes - products @ slopes))[1 + people.shape[1] :]
    return ((shifts + people[data.judged] @ slopes.reshape(people.shape[1], -1)) @ arms.T).argmax(axis=1)


def one_run(case, features, designs, seed, rng):
    study = case.studies(seed, rng.bit_generator.seed_seq.spawn_key[0])

    def regret(data, ridge=False):
        held = Held(features.take(data.people), data.arms, outcomes=data.outcomes)
        rows = Rows.of(held, np.append(-1, case.covariate))
        rule = ridge_rule(rows) if ridge else shrink(rows).rule(rows)
        return data.regret(rule.scores(features.take(data.judged)).argmax(axis=1))

    equal = equal_study(case, study, case.size)
    defaults = [regret(study(size, chances, np.ones(len(chances)))) for size, chances in designs]
    return [equal.regret(cross_validated_ridge(case, equal)), regret(equal, ridge=True), *defaults]


def people_needed(curve, regret):
    """The multiple of the reference size, at least the first, from which `curve` stays under `regret`."""
    over = np.flatnonzero(curve > regret)
    if not len(over):
        return MULTIPLES[0]
    if (last := over[-1]) == len(curve) - 1:
        return UNREACHED
    # Regret is convex in the logarithm of the size, so a straight line errs toward more people.
    return MULTIPLES[last] * 2 ** ((curve[last] - regret) / (curve[last] - curve[last + 1]))


def measure(case, options):
    """The regrets at the reference size, and the people needed to match each ridge."""
    features = features_of(case)
    task = partial(one_run, case, features, designs_of(case, features), options.seed)
    regrets = np.array(repeat(task, options.runs, jobs=options.jobs))
    means = regrets.mean(axis=0)
    shown = [mean_and_error(regrets[:, column]) for column in (2 + REFERENCE, 0, 1)]
    return shown, [people_needed(means[2:], peer) for peer in means[:2]]


def main():
    options, shares = parser(__doc__).parse_args(), {}

    def rows():
        for case in suite(options.data):
            regrets, shares[case.name] = measure(case, options)
            yield [case.name, *regrets, *(f"{share:.2f}" for share in shares[case.name])]
        simulated = np.array([share for name, share in shares.items() if "," in name])
        yield [
            "Simulated cases, geometric mean",
            None,
            None,
            None,
            *(f"{geometric_mean(x):.2f}" for x in simulated.T),
        ]

    regrets = ["Regret", "Cross-validated ridge's", "The paper's ridge's"]
    print_table(["Case", *regrets, "People to match the first", "The second"], rows())


if __name__ == "__main__":
    main()
