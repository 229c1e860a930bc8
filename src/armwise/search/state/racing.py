"""Drive a certified search from its ledger: replay the evidence, open rounds and deal their sheets."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from armwise import bestarm
from armwise.core.arrays import Counts
from armwise.core.errors import ArmwiseError, warn
from armwise.journal import generator
from armwise.journal.runs import Closed, Opened
from armwise.search.setup.catalog import Catalog
from armwise.search.setup.settings import Settings
from armwise.search.state.ledger import Ledger
from armwise.search.state.timeline import Step, Timeline

# Without --batch, a longer round is split into sheets that a person can still open and fill.
LONGEST_SHEET = 1000


@dataclass(frozen=True)
class Checkpoint:
    key: Hashable
    evidence: bestarm.Evidence

    @cached_property
    def standings(self) -> bestarm.Standings:
        return bestarm.standings(self.evidence)


class Racing:
    """Remembers the evidence after each step, so that a command replays only what has changed."""

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        try:
            self.problem = bestarm.pose(**race_arguments(settings, catalog))
        except bestarm.OutsideSpan as error:
            first, second = catalog.items.ids[[error.first, error.second]]
            raise ArmwiseError(
                f'No measurement of the probes can tell item "{first}" from item "{second}" under this '
                "model. Add a probe that has the setting in which they differ, or leave one of them out."
            ) from error
        self._checkpoints = [Checkpoint(None, bestarm.begin(self.problem))]

    def replay(self, steps: Sequence[Step]) -> list[Checkpoint]:
        """The evidence at the start and after each step."""
        points = self._checkpoints
        for place, step in enumerate(steps, 1):
            if place == len(points) or points[place].key != step.key:
                points[place:] = [Checkpoint(step.key, step.apply(points[place - 1].evidence))]
        return points[: len(steps) + 1]

    def evidence(self, timeline: Timeline, closing: bool = False) -> bestarm.Evidence:
        """All that the verdict rests on. With `closing`, the open rounds are settled as they stand."""
        steps = timeline.steps + timeline.unsettled if closing else timeline.steps
        return bestarm.observe(self.replay(steps)[-1].evidence, timeline.steering())

    def is_done(self, ledger: Ledger) -> bool:
        return bestarm.verdict(self.evidence(Timeline(ledger))).done

    def choose(self, ledger: Ledger, size: int | None) -> tuple[int, Counts] | None:
        """The round of the next sheet and its count for each probe, or None if there is nothing to run."""
        timeline = Timeline(ledger)
        number = timeline.current
        left = None if number is None else _left(timeline, number)
        if number is None or left is None or left @ ledger.catalog.costs > ledger.funds * (1 + 1e-9):
            if (opened := self.open_round(timeline, size, ledger.by_totals)) is None:
                return None
            number, left = opened
        rng = generator(ledger.settings.seed, ledger.journal.next_number())
        left = _one_setting(ledger, left)
        return number, bestarm.deal(left, size or (None if ledger.by_totals else _default_size(left)), rng)

    def open_round(self, timeline: Timeline, size: int | None, totals: bool) -> tuple[int, Counts] | None:
        """Settle the open rounds and store a new one. Returns its entry and counts, if it has any runs."""
        ledger = timeline.ledger
        evidence = self.evidence(timeline, closing=True)
        pending = max(ledger.spent + ledger.cost_of(ledger.pending) - evidence.spent, 0.0)
        rng = generator(ledger.settings.seed, ledger.journal.next_number())
        round = bestarm.propose(evidence, rng, size, pending)
        if not round.counts.any():
            reason = bestarm.verdict(evidence).reason
            if timeline.unsettled and reason and not (reason == "budget" and ledger.pending.any()):
                ledger.journal.append("close", Closed())
            return None
        if blank := timeline.overtaken:
            warn(
                f"A new round has opened with {blank:,} of the last one's runs still blank. Record them when "
                "they come: they will inform the estimates, though not the certificate."
            )
        opened = Opened(int(round.counts.sum()), totals, round.to_json())
        return ledger.journal.append("round", opened), round.counts


def race_arguments(settings: Settings, catalog: Catalog) -> dict[str, Any]:
    """The keywords that `bestarm.pose` and `bestarm.Race` share."""
    items, probes = catalog.matrices() if settings.kind == "model" else (len(catalog.items), None)
    return {
        "items": items,
        "probes": probes,
        "delta": 1 - settings.confidence,
        "noise": settings.noise,
        "tolerance": settings.tolerance,
        "budget": settings.budget,
        "method": settings.method,
        "costs": catalog.probes.costs,
        "minimize": settings.minimize,
        "check": settings.kind == "model",
    }


def _left(timeline: Timeline, number: int) -> Counts:
    """What a round has yet to ask for."""
    ledger = timeline.ledger
    counts = bestarm.Round.from_json(ledger.rounds[number].plan).counts
    if ledger.by_totals:
        rng = generator(ledger.settings.seed, number)
        return bestarm.deal(counts, int(counts.sum() - timeline.measured_in(number)), rng)
    return counts - np.bincount(ledger.runs.probes[timeline.rows(number)], minlength=len(counts))


def _one_setting(ledger: Ledger, left: Counts) -> Counts:
    """Under --per-sheet, the runs that share the commonest setting."""
    if not ledger.settings.per_sheet:
        return left
    groups = ledger.catalog.probes.groups(ledger.settings.per_sheet)
    return np.where(groups == np.bincount(groups, left).argmax(), left, 0)


def _default_size(left: Counts) -> int:
    """Sheets of even length, long enough to share probes, since each has an intercept of its own."""
    total, longest = int(left.sum()), max(LONGEST_SHEET, 4 * int(np.count_nonzero(left)))
    return -(-total // -(-total // longest))
