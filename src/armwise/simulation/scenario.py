"""What a simulated search takes to be true: from the user's word, else from their results, else assumed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armwise.errors import ArmwiseError, listing
from armwise.search import Arrays
from armwise.simulation.instances import Array
from armwise.simulation.landscapes import Landscape
from armwise.tables import Reading, Source, match_labels, read_table

# Where nothing is known: a rate of 10% that items move by a fifth, and a tolerance of a fifth of the noise.
_RATE, _FIFTH = 0.1, 0.2


@dataclass(frozen=True)
class Scenario:
    """The noise, and true means for the items and then the probes, in the user's sign.

    They are `fixed`, drawn from a `landscape`, or equal to `baseline` but for one item that leads by `effect`.
    """

    binary: bool
    sd: float
    baseline: float
    assumptions: tuple[str, ...]
    fixed: Array | None = None
    landscape: Landscape | None = None
    effect: float = 0.0

    @classmethod
    def of(
        cls,
        view: Arrays,
        truth: Source | None,
        effect: float | None,
        spread: float | None,
        baseline: float | None,
        sd: float | None,
        reading: Reading,
    ) -> Self:
        stated = sum(option is not None for option in (truth, effect, spread))
        if stated > 1:
            raise ArmwiseError("--truth, --effect and --spread each say how the items differ. Give one.")
        binary = _is_binary(view)
        fixed = None if truth is None else _read_truth(view, truth, binary, reading)
        baseline = _baseline(view, binary) if baseline is None else baseline
        sd, noise = _noise(view, binary, baseline, sd, must_know=bool(stated))
        _check_range(view, binary, baseline, f"--baseline is {baseline:g}")
        if fixed is not None:
            return cls(binary, sd, baseline, ("The items' true means are those in your table.", noise), fixed)
        if effect is not None:
            if view.settings.kind != "plain":
                raise ArmwiseError("--effect is for unrelated items. Under a model or factors give --spread.")
            lead = -effect if view.settings.minimize else effect
            _check_range(view, binary, baseline + lead, f"--effect puts the best item at {baseline + lead:g}")
            told = f"One item's true mean is {baseline + lead:.4g}, and every other item's is {baseline:.4g}."
            return cls(binary, sd, baseline, (told, noise), effect=lead)
        informed = spread is None and np.count_nonzero(view.counts) > 1
        spread = spread or _spread(view, sd, _FIFTH * min(baseline, 1 - baseline) if binary else sd)
        landscape = Landscape.of(view, baseline, spread, sd, informed)
        return cls(
            binary,
            sd,
            baseline,
            (_landscape_text(view, baseline, spread, informed, stated), noise),
            landscape=landscape,
        )

    def means(self, view: Arrays, rng: np.random.Generator) -> Array:
        """One run's truth."""
        if self.fixed is not None:
            return self.fixed
        if self.landscape is not None:
            return np.clip(self.landscape.draw(rng), *_range(view, self.binary))
        means = np.full(len(view.catalog.items), self.baseline)
        means[rng.choice(np.delete(np.arange(len(means)), view.dropped))] += self.effect
        return np.tile(means, 2)


def _is_binary(view: Arrays) -> bool:
    """Declared so, or every result so far has the spread that only 0s and 1s give."""
    seen = view.counts > 0
    counts, means = view.counts[seen], view.means[seen]
    squares = np.nan_to_num(view.sds[seen] ** 2) * (counts - 1)
    return view.settings.noise == "binary" or (
        view.settings.noise is None
        and counts.sum() >= 10
        and np.allclose(squares, counts * means * (1 - means), atol=0)
    )


def _range(view: Arrays, binary: bool) -> tuple[float, float]:
    return (0.0, 1.0) if binary else view.settings.bounds or (-np.inf, np.inf)


def _check_range(view: Arrays, binary: bool, mean: float, what: str) -> None:
    low, high = _range(view, binary)
    if not low < mean < high:
        raise ArmwiseError(f"{what}, but a true mean must lie between {low:g} and {high:g}. Change it.")


def _baseline(view: Arrays, binary: bool) -> float:
    """The mean result, with one more at the guess if that keeps it off the edge of its range."""
    low, high = _range(view, binary)
    guess = _RATE if binary else (low + high) / 2 if np.isfinite(low) else 0.0
    if not view.counts.any():
        return guess
    mean = float(view.means[view.counts > 0].mean())
    return mean if low < mean < high else mean + (guess - mean) / (view.counts.sum() + 1)


def _noise(
    view: Arrays, binary: bool, baseline: float, sd: float | None, must_know: bool
) -> tuple[float, str]:
    """The sd of one measurement, and a sentence that says where it comes from."""
    if binary:
        if sd is not None:
            raise ArmwiseError("A 0/1 outcome's rate fixes its noise. Leave out --sd, and give --baseline.")
        return float(np.sqrt(abs(baseline * (1 - baseline)))), "Measurements are independent 0s and 1s."
    repeated = (view.counts > 1) & (view.sds > 0)
    if sd is None and isinstance(view.settings.noise, float):
        sd = view.settings.noise
    if sd is not None:
        origin = "as you gave it"
    elif repeated.any():
        sd = float(np.sqrt(np.average(view.sds[repeated] ** 2, weights=view.counts[repeated] - 1)))
        origin = "as in your repeated runs"
    elif must_know:
        raise ArmwiseError(
            "The simulation needs the noise of one measurement, in the outcome's units. Give --sd."
        )
    else:
        sd, origin = _guess_sd(view), "which is a guess: give --sd"
    return sd, f"Measurements are independent, with noise of sd {sd:.3g}, {origin}."


def _guess_sd(view: Arrays) -> float:
    means = view.means[view.counts > 0]
    if len(means) > 1 and np.ptp(means):
        return float(means.std(ddof=1)) / 2
    bounds = view.settings.bounds
    return (bounds[1] - bounds[0]) / 6 if bounds else view.settings.tolerance / _FIFTH or 1.0


def _spread(view: Arrays, sd: float, guess: float) -> float:
    """What noise leaves unexplained of the differences seen, but no less than it could be hiding."""
    seen = view.counts > 0
    if seen.sum() < 2:
        return guess
    noise = float(np.mean(sd**2 / view.counts[seen]))
    return float(
        np.sqrt(max(view.means[seen].var(ddof=1) - noise, noise * np.sqrt(2 / (seen.sum() - 1)) / 2))
    )


def _landscape_text(view: Arrays, baseline: float, spread: float, informed: bool, stated: int) -> str:
    shape = {
        "plain": "",
        "model": ", exactly linear in the model's terms",
        "factors": ", from effects of single factors, of pairs, and of each item's own",
    }[view.settings.kind]
    if informed:
        return f"Each run draws true means that fit your {view.counts.sum():,.0f} results so far{shape}."
    told = f"Each run draws true means around {baseline:.3g} with an sd of {spread:.3g}{shape}."
    return (
        told
        if stated
        else f"{told} That spread is a guess, and decides the figures: give --spread or --truth."
    )


def _read_truth(view: Arrays, source: Source, binary: bool, reading: Reading) -> Array:
    table = read_table(
        source, (*view.catalog.items.id_names, view.settings.outcome), what="the truth", **reading
    )
    rows = match_labels(view.catalog.items.ids, table.ids(view.catalog.items.id_names))
    if (rows < 0).any():
        absent = listing(view.catalog.items.ids[rows < 0])
        raise ArmwiseError(
            f'{table.source} has no row for {absent}. Give every item a true "{view.settings.outcome}".'
        )
    values, (low, high) = table.numbers(view.settings.outcome, blank=False), _range(view, binary)
    table.refuse(
        (values < low) | (values > high), view.settings.outcome, f"is not from {low:g} to {high:g}. Fix it."
    )
    means = values[rows]
    if view.catalog.separate_probes is None or view.items is None:
        return np.tile(means, 2)
    theta = np.linalg.lstsq(view.items, means)[0]
    return np.r_[means, np.clip(view.probes @ theta, low, high)]
