"""What every benchmark needs: its options, a clock, and a Markdown table of means and standard errors."""

import argparse
import time
from pathlib import Path

import numpy as np


def parser(description, runs=200):
    """The options that all benchmarks take. Add a benchmark's own, then call `parse_args()`."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--runs", type=int, default=runs, help=f"repetitions (default: {runs})")
    options.add_argument("--jobs", type=int, help="processes (default: all cores)")
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--data", type=Path, help="the folder of public data sets")
    return options


def print_table(header, rows):
    """Print each row as it comes, so that a generator of slow rows shows its progress."""
    _print_row(header)
    _print_row(["---"] * len(header))
    for row in rows:
        _print_row(row)
    print()


def _print_row(cells):
    print("| " + " | ".join(map(_text, cells)) + " |", flush=True)


def _text(cell):
    if isinstance(cell, int | np.integer):
        return f"{cell:,}"
    if isinstance(cell, float | np.floating):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return "" if cell is None else str(cell)


def standard_error(values):
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else float("nan")


def mean_and_error(values):
    """`mean ± standard error`, both rounded to the error's second digit."""
    mean, error = float(np.mean(values)), standard_error(values)
    if not error > 0:
        return _text(mean)
    places = max(0, 1 - int(np.floor(np.log10(error))))
    return f"{mean:,.{places}f} ± {error:,.{places}f}"


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def cpu_seconds(work, repeats=3):
    """The least CPU time that `work()` took, and what it returned. CPU time ignores other load."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result
