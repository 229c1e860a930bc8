"""Check `screen_baybe_shortlist` against BayBE's own scoring of every candidate, in its environment."""

import warnings
from itertools import islice
from unittest.mock import patch

import torch

from benchmarks.common import parser, print_table
from benchmarks.screen_baybe import replay
from benchmarks.screen_baybe_shortlist import additions
from benchmarks.screen_tables import COMPARED, load

# Scoring 32 candidates at a time, not 2,048, gives BayBE the same choices in far less memory.
CHUNK = 32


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
    options = parser(__doc__).parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    tables = {name: load(name, options.data) for name in COMPARED}
    rows = (
        [name, agreement(table, 24, options.seed, 3), agreement(table, 96, options.seed, 16)]
        for name, table in tables.items()
    )
    print_table(["Shortlist agrees", "Sheets of 24", "Sheets of 96"], rows)


if __name__ == "__main__":
    main()
