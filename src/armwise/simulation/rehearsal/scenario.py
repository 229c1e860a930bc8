"""What a simulated search takes to be true: from the user's word, else from their results, else assumed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armwise.core.arrays import Vector
from armwise.core.errors import ArmwiseError, listing
from armwise.options.simulation import SearchSimulationOptions
from armwise.simulation.rehearsal import guesses
from armwise.simulation.rehearsal.landscapes import Landscape
from armwise.simulation.rehearsal.search_copy import SearchCopy
from armwise.tables import Reading, Source, match_labels, read_table


@dataclass(frozen=True)
class Scenario:
    """The noise, and true means for the items and then the probes, in the user's sign.

    They are `fixed`, drawn from a `landscape`, or `baseline` for all but one item that leads by `effect`.
    """

    binary: bool
    sd: float
    baseline: float
    assumptions: tuple[str, ...]
    fixed: Vector | None = None
    landscape: Landscape | None = None
    effect: float = 0.0

    @classmethod
    def of(cls, view: SearchCopy, options: SearchSimulationOptions) -> Self:
        truth, effect, spread, baseline = options.truth, options.effect, options.spread, options.baseline
        stated = sum(option is not None for option in (truth, effect, spread))
        if stated > 1:
            raise ArmwiseError("--truth, --effect and --spread each say how the items differ. Give one.")
        binary = guesses.is_binary(view)
        fixed = None if truth is None else _read_truth(view, truth, binary, options.reading)
        baseline = guesses.level(view, binary) if baseline is None else baseline
        sd, noise = guesses.noise(view, binary, baseline, options.sd, must_know=bool(stated))
        _check_range(view, binary, baseline, f"--baseline is {baseline:g}")
        if fixed is not None:
            return cls(binary, sd, baseline, ("The items' true means are those in your table.", noise), fixed)
        if effect is not None:
            if view.settings.kind != "plain":
                raise ArmwiseError("--effect is for unrelated items. Under a model or factors give --spread.")
            lead = -effect if view.outcome.minimize else effect
            _check_range(view, binary, baseline + lead, f"--effect puts the best item at {baseline + lead:g}")
            told = f"One item's true mean is {baseline + lead:.4g}, and every other item's is {baseline:.4g}."
            return cls(binary, sd, baseline, (told, noise), effect=lead)
        informed = spread is None and bool(np.count_nonzero(view.counts) > 1)
        spread = spread or guesses.spread(view, binary, baseline, sd)
        landscape = Landscape.of(view, baseline, spread, sd, informed)
        return cls(
            binary,
            sd,
            baseline,
            (_landscape_text(view, baseline, spread, informed, stated), noise),
            landscape=landscape,
        )

    def means(self, view: SearchCopy, rng: np.random.Generator) -> Vector:
        """One run's truth."""
        if self.fixed is not None:
            return self.fixed
        if self.landscape is not None:
            return np.clip(self.landscape.draw(rng), *guesses.bounds(view, self.binary))
        means = np.full(len(view.catalog.items), self.baseline)
        means[rng.choice(np.delete(np.arange(len(means)), view.dropped))] += self.effect
        return np.tile(means, 2)


def _check_range(view: SearchCopy, binary: bool, mean: float, what: str) -> None:
    low, high = guesses.bounds(view, binary)
    if not low < mean < high:
        raise ArmwiseError(f"{what}, but a true mean must lie between {low:g} and {high:g}. Change it.")


def _landscape_text(view: SearchCopy, baseline: float, spread: float, informed: bool, stated: int) -> str:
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


def _read_truth(view: SearchCopy, source: Source, binary: bool, reading: Reading) -> Vector:
    table = read_table(
        source, (*view.catalog.items.id_names, view.settings.outcome), what="the truth", **reading
    )
    rows = match_labels(view.catalog.items.ids, table.ids(view.catalog.items.id_names))
    if (rows < 0).any():
        absent = listing(view.catalog.items.ids[rows < 0])
        raise ArmwiseError(
            f'{table.source} has no row for {absent}. Give every item a true "{view.settings.outcome}".'
        )
    values, (low, high) = table.numbers(view.settings.outcome, blank=False), guesses.bounds(view, binary)
    table.refuse(
        (values < low) | (values > high), view.settings.outcome, f"is not from {low:g} to {high:g}. Fix it."
    )
    means = values[rows]
    if view.catalog.separate_probes is None or view.items is None or view.probes is None:
        return np.tile(means, 2)
    theta = np.linalg.lstsq(view.items, means)[0]
    return np.append(means, np.clip(view.probes @ theta, low, high))
