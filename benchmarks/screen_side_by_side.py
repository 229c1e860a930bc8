"""Time armwise and unmodified BayBE on the same results, in one process that has both installed.

It also checks `screen_baybe_shortlist` against BayBE's own scoring of every candidate.
"""

import warnings
from copy import deepcopy
from functools import partial
from itertools import islice
from unittest.mock import patch

import botorch.optim
import numpy as np
import torch
from baybe import active_settings

from armwise.bestarm import screen
from benchmarks.common import cpu_seconds, parser, print_table
from benchmarks.screen_baybe import replay, rows_of, start
from benchmarks.screen_baybe_shortlist import additions
from benchmarks.screen_replay import space_of
from benchmarks.screen_tables import COMPARED, SHEETS, load

# Scoring 32 candidates at a time, not 2,048, gives BayBE the same choices in far less memory.
CHUNK = 32


def timings(table, batch, seed):
    """Seconds for each later sheet of BayBE's search: armwise, BayBE, and BayBE in small chunks."""
    active_settings.random_seed = seed
    rng, campaign, space = np.random.default_rng(seed), start(table), space_of(table)
    chunked = partial(botorch.optim.optimize_acqf_discrete, max_batch_size=CHUNK)
    sheet, rows, outcomes = campaign.recommend(batch), np.empty(0, int), np.empty(0)
    for _ in range(SHEETS - 1):
        rows = np.r_[rows, rows_of(sheet, table)]
        outcomes = np.r_[outcomes, table.measure(rows[-batch:], rng)]
        campaign.add_measurements(sheet.assign(y=outcomes[-batch:]))
        runs = screen.Runs(space.settings[rows], outcomes, np.arange(len(rows)) // batch)
        ours = cpu_seconds(partial(screen.propose, space, runs, batch, rng, SHEETS * batch - len(rows)), 1)[0]
        with patch("botorch.optim.optimize_acqf_discrete", chunked):
            quicker = cpu_seconds(partial(deepcopy(campaign).recommend, batch), 1)[0]
        theirs, sheet = cpu_seconds(partial(campaign.recommend, batch), 1)
        yield ours, theirs, quicker


def agreement(table, batch, seed, every):
    """At every few additions to each sheet, whether the shortlist's has BayBE's highest score."""
    agreed = []

    @torch.no_grad()
    def checked(acquisition, size, choices):
        left = torch.ones(len(choices), dtype=torch.bool)
        chosen = []
        for step, row in enumerate(islice(additions(acquisition, choices), size), 1):
            if step % every == 0:
                scores = torch.cat([acquisition(part) for part in choices[left, None].split(CHUNK)])
                agreed.append(bool(acquisition(choices[row][None, None]) >= scores.max() - 1e-9))
            left[row] = False
            chosen.append(row)
        return choices[torch.stack(chosen)], None

    with patch("botorch.optim.optimize_acqf_discrete", checked):
        replay(table, batch, seed)
    return f"{sum(agreed)} of {len(agreed)}"


def main():
    options = parser(__doc__, runs=2).parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    table, seeds = load("direct_arylation", options.data), range(options.seed, options.seed + options.runs)
    ours, theirs, quicker = np.median([row for seed in seeds for row in timings(table, 24, seed)], axis=0)
    header = ["armwise, s", "BayBE, s", "BayBE in chunks, s", "Times faster than the quicker"]
    print_table(header, [[ours, theirs, quicker, min(theirs, quicker) / ours]])
    tables = {name: load(name, options.data) for name in COMPARED}
    rows = (
        [name, agreement(table, 24, options.seed, 3), agreement(table, 96, options.seed, 16)]
        for name, table in tables.items()
    )
    print_table(["Shortlist agrees", "Sheets of 24", "Sheets of 96"], rows)


if __name__ == "__main__":
    main()
