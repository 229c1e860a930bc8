"""Regret, coverage and time of the budgeted search on ranges, requirements and mixtures, beside Optuna."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from armwise.simulation.parallel import repeat
from benchmarks.common import geometric_mean, mean_and_error, parser, print_table
from benchmarks.screen_functions import BLENDS, FUNCTIONS, TUNED, UNTUNED, blends
from benchmarks.screen_searches import finish, names_of, on_function

ASKED = 100  # random points that `predict` is checked at


def run(function, batch, rng):
    search, measure = on_function(function, batch, rng)
    seconds, status, names = finish(search, measure), search.status(), names_of(function)
    pick = np.array([[status.best_settings[name] for name in names]], float)
    regret, meets = function.judge(pick)
    draws = [
        rng.integers(f, size=ASKED) if isinstance(f, int) else rng.uniform(*f, ASKED)
        for f in function.factors
    ]
    asked = rng.dirichlet(np.ones(len(names)), ASKED) if function.mixture else np.column_stack(draws)
    asked = np.vstack([pick, asked])
    found, truth = search.predict(pd.DataFrame(asked, columns=names)), function.value(asked)
    covered = ((found["y_lower"] <= truth) & (truth <= found["y_upper"])).to_numpy()
    return regret, meets, covered[0], covered[1:].mean(), np.mean(seconds[max(10 // batch, 1) :]) / batch


def rows(options, saved, ratios):
    for name in options.functions:
        function = blends(name, options.data) if name in BLENDS else FUNCTIONS[name]
        runs = repeat(
            partial(run, function, options.batch), options.runs, seed=options.seed, jobs=options.jobs
        )
        regrets, *others = np.transpose(runs)
        meets, pick, predicted, seconds = np.mean(others, axis=1)
        peers = saved[saved["function"] == name]
        peer = peers[peers["sampler"] == "GP"]
        ratios[name] = regrets.mean() / peer["regret"].mean()
        yield [
            name,
            mean_and_error(regrets),
            f"{mean_and_error(peer['regret'])} ({len(peer)})",
            ratios[name],
            peer["regret by model"].mean(),
            peers["regret"][peers["sampler"] == "TPE"].mean(),
            *(f"{share:.0%}" for share in (meets, pick, predicted)),
            seconds,
            peer["seconds"].mean(),
        ]


if __name__ == "__main__":
    options = parser(__doc__, runs=12)
    options.add_argument("--optuna", type=Path, required=True, help="the file that screen_optuna wrote")
    options.add_argument("--functions", nargs="+", default=[*FUNCTIONS, *BLENDS])
    options.add_argument("--batch", type=int, default=1)
    options, ratios = options.parse_args(), {}
    header = [
        "Function",
        "Regret",
        "Optuna GP (runs)",
        "Ratio",
        "GP by model",
        "TPE",
        "Meets",
        "Pick covered",
    ]
    header += ["Predictions covered", "Seconds a run", "Optuna GP's"]
    print_table(header, rows(options, pd.read_json(options.optuna, lines=True), ratios))
    if plain := [ratios[name] for name in TUNED | UNTUNED if name in ratios]:
        print(f"Geometric mean of the ratios on {len(plain)} plain functions: {geometric_mean(plain):.2f}")
