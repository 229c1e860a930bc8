"""Shared cases: how often a certificate is wrong, on tables and habits that are built to mislead it."""

import numpy as np

from benchmarks.cases_tables import HOSTILE, hidden_lead, long, matrix, start
from benchmarks.common import parser, print_table


def replayed(table, runs, seed, truth=None, **options):
    truth = matrix(table) if truth is None else truth
    found = start(table, **options).simulate(truth=truth, runs=runs, seed=seed, jobs=1).table
    return found["false_certificate"].sum(), found["measurements"].mean() / table.size


def chosen_in_hand(table, runs, seed, **options):
    """The results in hand are half the cases, and none of them is one that the best item wins."""
    losses = np.flatnonzero(table[0] < table[1:].max(axis=0))[: table.shape[1] // 2]
    held = np.where(np.isin(np.arange(table.shape[1]), losses), table, np.nan)
    return replayed(table, runs, seed, earlier=matrix(held), **options)


def requirement(table, runs, seed, **options):
    """The first item scores far more, and only just misses the limit."""
    scores = np.where(np.arange(len(table))[:, None] == 0, 0.9, table / 2)
    side = 1.0 * (np.arange(table.shape[1]) % 10 == 0) * (np.arange(len(table))[:, None] == 0)
    truth = long(scores).assign(side=long(side)["score"])
    return replayed(scores, runs, seed, truth, also="side", require="side <= 0.099", **options)


def withheld(table, runs, seed, state, **options):
    """The best item's wins fail at the first try, or come back a sheet late."""
    wins, wrong, cost = table == 1, 0, 0
    for run in range(runs):
        search, late, seen = start(table, seed=seed + run, **options), [], np.zeros(table.shape, bool)
        while len(sheet := search.next(new=True)) or late:
            for rows in late:
                search.record(rows)
            pairs = tuple(sheet[name].str[1:].astype(int).to_numpy() for name in ("model", "question"))
            sheet, hidden = sheet.assign(score=table[pairs].astype(object)), (wins & ~seen)[pairs]
            seen[pairs], late = True, [sheet[hidden]] * bool(state is None and hidden.any())
            if not hidden.all() or (state and len(sheet)):
                search.record(sheet.assign(score=sheet["score"].mask(hidden, state)))
        status = search.status()
        wrong, cost = wrong + (status.certified and status.best != "m0"), cost + status.measurements
    return wrong, cost / runs / table.size


def scenarios(rng):
    """In each the first item is the best, unless it fails a requirement."""
    rare, wide = hidden_lead(rng, 3, 300), hidden_lead(rng, 3, 300, share=0.02)
    third = np.vstack([rare, np.minimum(rare[1] + 0.1, 1)])
    return {
        "results in hand chosen against the best": (chosen_in_hand, rare, {}),
        "its wins come late": (withheld, rare, {"state": None}),
        "its wins fail at first": (withheld, rare, {"state": "failed"}),
        "a lead just over the tolerance": (replayed, wide, {"tolerance": 0.011}),
        "the same, and it is the control": (replayed, wide, {"tolerance": 0.011, "control": "m0"}),
        "the best two": (replayed, third, {"top": 2}),
        "a requirement just missed": (requirement, rare, {}),
    }


def main():
    options = parser(__doc__, runs=1000)
    options.add_argument("parts", nargs="*", default=["tables", "habits"])
    options.add_argument("--confidence", type=float, default=0.95)
    options = options.parse_args()
    rng, trials = np.random.default_rng(options.seed), {}
    if "tables" in options.parts:
        trials |= {name: (replayed, make(rng), {}) for name, make in HOSTILE.items()}
    if "habits" in options.parts:
        trials |= scenarios(rng)
    rows = (
        (name, options.runs, *play(table, options.runs, options.seed, confidence=options.confidence, **more))
        for name, (play, table, more) in trials.items()
    )
    print_table(["scenario", "searches", "wrong certificates", "share of all pairs"], rows)


if __name__ == "__main__":
    main()
