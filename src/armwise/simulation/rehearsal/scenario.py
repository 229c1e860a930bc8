"""What a simulated search takes to be true: from the user's word, else from their results, else assumed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from armwise.core.arrays import Indices, Vector
from armwise.core.errors import ArmwiseError, listing
from armwise.options.simulation import SearchSimulationOptions
from armwise.search.sheets import sd_columns
from armwise.simulation.rehearsal import guesses
from armwise.simulation.rehearsal.guardrails import Guardrail, guardrails, unexplained
from armwise.simulation.rehearsal.landscapes import Landscape
from armwise.simulation.rehearsal.search_copy import SearchCopy
from armwise.tables import Reading, Source, Table, match_labels, read_table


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
    others: tuple[Guardrail, ...] = ()

    @classmethod
    def of(cls, view: SearchCopy, options: SearchSimulationOptions) -> Self:
        objectives = [outcome for outcome in view.task.goal.outcomes if outcome.role == "objective"]
        if len(objectives) > 1 or view.outcome.target is not None or not view.task.items.complete:
            raise ArmwiseError(
                "`simulate` needs a list of items and one outcome to raise or lower, so that a pick has a "
                "shortfall. To try this search, give `run` a function that plays the lab."
            )
        truth = None if options.truth is None else _read_truth(view, options.truth, options.reading)
        first, others = cls._of_first(view, options, truth), guardrails(view, truth)
        said, sd = [other.assumption for other in others], first.sd
        if view.settings.covariates and not first.binary and (left := unexplained(view)):
            sd *= left**0.5
            said.append(f"The covariates remove {1 - left:.0%} of the noise's variance, as in your results.")
        elif view.settings.covariates:
            said.append("What the covariates save is not counted.")
        return replace(first, sd=sd, others=others, assumptions=(*first.assumptions, *said))

    @classmethod
    def _of_first(
        cls, view: SearchCopy, options: SearchSimulationOptions, truth: tuple[Table, Indices] | None
    ) -> Self:
        effect, spread, baseline = options.effect, options.spread, options.baseline
        stated = sum(option is not None for option in (truth, effect, spread))
        if stated > 1:
            raise ArmwiseError("--truth, --effect and --spread each say how the items differ. Give one.")
        binary = guesses.is_binary(view)
        fixed = None if truth is None else _true_means(view, *truth, binary)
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


def _read_truth(view: SearchCopy, source: Source, reading: Reading) -> tuple[Table, Indices]:
    """The table, and each item's row in it."""
    needed, settings = (*view.catalog.items.id_names, view.settings.outcome), view.settings
    others = [*settings.outcome_names[1:], *sd_columns(settings)[1:]]
    table = read_table(source, needed, optional=others, what="the truth", **reading)
    rows = match_labels(view.catalog.items.ids, table.ids(view.catalog.items.id_names))
    if (rows < 0).any():
        absent = listing(view.catalog.items.ids[rows < 0])
        raise ArmwiseError(
            f'{table.source} has no row for {absent}. Give every item a true "{view.settings.outcome}".'
        )
    return table, rows


def _true_means(view: SearchCopy, table: Table, rows: Indices, binary: bool) -> Vector:
    values, (low, high) = table.numbers(view.settings.outcome, blank=False), guesses.bounds(view, binary)
    table.refuse(
        (values < low) | (values > high), view.settings.outcome, f"is not from {low:g} to {high:g}. Fix it."
    )
    return np.clip(view.with_probes(values[rows]), low, high)
