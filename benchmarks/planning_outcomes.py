"""What a plan gains from the pilot's outcomes, by default and with `focus`."""

from functools import partial

import numpy as np

from armwise.contextual import Protocol, Setting, make_plan, posterior
from armwise.simulation.parallel import repeat
from benchmarks.common import mean_and_error, parser, print_table
from benchmarks.planning_size import COVARIATES, POOL, STUDIES, draw_trial, regret_after

SIZE = 600
# As in `planning_size`: the sds of the arms' means and of people's departures, the moderators, the pilot.
TRUTHS = {
    "Close arms, nobody differs": (0.15, 0.0, 1, 300),
    "Distant arms, nobody differs": (0.4, 0.0, 1, 300),
    "Distant arms, weak differences": (0.4, 0.1, COVARIATES, 300),
    "Strong, one moderator": (0.15, 0.4, 1, 300),
    "Strong, all moderate": (0.15, 0.4, COVARIATES, 300),
}


def run(truth, rng):
    """The regret under a plan that ignores the outcomes, the default and `focus`, on the same people."""
    everyone, _, _, pilot = trial = draw_trial(truth, rng)
    setting = Setting.of(pilot, everyone.take(slice(POOL)))
    fitted, seeds = posterior(pilot, pool=setting.people), rng.integers(2**32, size=STUDIES)
    plans = (Protocol(), None), (Protocol(), fitted), (Protocol(focus=True), fitted)
    policies = [make_plan(setting, protocol, SIZE, known).policy for protocol, known in plans]
    return [
        np.mean([regret_after(trial, policy, SIZE, np.random.default_rng(seed)) for seed in seeds])
        for policy in policies
    ]


def rows(args):
    for name, truth in TRUTHS.items():
        blind, *others = np.array(repeat(partial(run, truth), args.runs, seed=args.seed, jobs=args.jobs)).T
        yield (
            name,
            mean_and_error(blind),
            *(mean_and_error((other - blind) / blind.mean()) for other in others),
        )


if __name__ == "__main__":
    header = ["Truth", "Regret, outcomes ignored", "Relative change, default", "With `focus`"]
    print_table(header, rows(parser(__doc__).parse_args()))
