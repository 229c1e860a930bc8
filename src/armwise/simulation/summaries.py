"""From the rows that runs report to tables of means and standard errors."""

import pandas as pd

from armwise.simulation.parallel import Row


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each column of a table of runs: its mean, standard error and percentiles."""
    runs = table.astype(float)
    low, median, high = (runs.quantile(share) for share in (0.1, 0.5, 0.9))
    figures = {"mean": runs.mean(), "standard_error": runs.sem(), "low": low, "median": median, "high": high}
    return pd.DataFrame(figures).rename_axis("measure").reset_index()


def average(runs: list[list[Row]], keys: list[str]) -> pd.DataFrame:
    """A row for each value of `keys`: the number of runs, and each other column's mean and its error."""
    groups = pd.DataFrame([row for run in runs for row in run]).set_index(keys).astype(float)
    grouped = groups.groupby(keys, sort=False)
    means, errors = grouped.mean(), grouped.sem()
    columns = {"runs": grouped.size()}
    for name in means.columns:
        columns |= {name: means[name], f"{name}_se": errors[name]}
    return pd.DataFrame(columns).reset_index()
