"""Optuna's samplers on the functions and mixtures, saved for `benchmarks.screen_ranges`.

Run it in an environment with optuna, torch, scipy and pandas.
"""

import json
import time
from pathlib import Path

import numpy as np
import optuna
import torch
from optuna._gp.search_space import SearchSpace
from optuna.distributions import CategoricalDistribution, FloatDistribution

from benchmarks.common import parser
from benchmarks.screen_functions import BLENDS, FUNCTIONS, blends

SAMPLERS = {"GP": optuna.samplers.GPSampler, "TPE": optuna.samplers.TPESampler}


def distributions(function):
    return {
        f"x{place:02}": CategoricalDistribution(range(f)) if isinstance(f, int) else FloatDistribution(*f)
        for place, f in enumerate(function.factors)
    }


def settings_of(function, trials):
    """A mixture's shares are its factors over their sum, since Optuna has no equality constraints."""
    settings = np.array([[value for _, value in sorted(trial.params.items())] for trial in trials], float)
    return (settings + 1e-12) / (settings + 1e-12).sum(axis=1)[:, None] if function.mixture else settings


def search(function, sampler, batch, seed):
    """The regret of its best result and of the run with the highest posterior mean, and its time."""
    rng, space = np.random.default_rng(seed), distributions(function)
    study = optuna.create_study(direction="maximize", sampler=SAMPLERS[sampler](seed=seed))
    for done in range(0, function.runs, batch):
        if done <= max(10, batch):
            start, timed = time.process_time(), function.runs - done
        trials = [study.ask(space) for _ in range(min(batch, function.runs - done))]
        for trial, values in zip(trials, function.measure(settings_of(function, trials), rng), strict=True):
            if function.limited:
                trial.set_constraint("limit", values[1] - function.limit)
            study.tell(trial, values[0])
    seconds = (time.process_time() - start) / timed
    regret, meets = function.judge(settings_of(function, [study.best_trial]))
    found = {"regret": regret, "meets": meets, "seconds": seconds}
    if sampler == "GP" and not function.limited:
        study.ask(space)  # fits the model to every result
        trials = study.trials[:-1]
        points = torch.from_numpy(SearchSpace(space).get_normalized_params(trials))
        means = study.sampler._gprs_cache_list[0].posterior(points)[0]
        found["regret by model"] = function.judge(settings_of(function, [trials[int(means.argmax())]]))[0]
    return found


def main():
    options = parser(__doc__, runs=10)
    options.add_argument("--out", type=Path, required=True, help="a file that each search is added to")
    options.add_argument("--functions", nargs="+", default=[*FUNCTIONS, *BLENDS])
    options.add_argument("--sampler", choices=SAMPLERS, default="GP")
    options.add_argument("--batch", type=int, default=1)
    options = options.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    torch.set_num_threads(1)
    for seed in range(options.seed, options.seed + options.runs):
        for name in options.functions:
            function = blends(name, options.data) if name in BLENDS else FUNCTIONS[name]
            label = {"function": name, "sampler": options.sampler, "batch": options.batch}
            found = search(function, options.sampler, options.batch, seed)
            with options.out.open("a") as out:
                print(json.dumps(label | found), file=out)


if __name__ == "__main__":
    main()
