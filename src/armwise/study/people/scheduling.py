"""An allocation list for a system that randomises by itself, such as REDCap."""

import math
from itertools import product

import numpy as np
import pandas as pd

from armwise.contextual import Policy
from armwise.contextual.assignment.blocks import permuted_blocks
from armwise.core import limits
from armwise.core.arrays import Matrix, as_count
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.journal.columns import recast
from armwise.journal.study.entries import Scheduled
from armwise.options.study import ScheduleOptions
from armwise.study.evidence import Evidence
from armwise.study.ledger import Ledger
from armwise.study.people.roster import named, text_frame
from armwise.study.settings import Roster
from armwise.tables import as_names, as_text, find_name, in_order, split_ids


def schedule(ledger: Ledger, options: ScheduleOptions) -> pd.DataFrame:
    settings, plan, size = ledger.settings, ledger.plan, as_count(options.size, "--size", least=1)
    if plan is None:
        raise ArmwiseError("There is no plan to draw a list from. Make one first with `plan`.")
    evidence = Evidence.of(ledger, ledger.plan_model)
    levels = _levels(evidence, options)
    limits.check(
        size * math.prod(map(len, levels)), limits.ROWS, "rows in the list", "Give a smaller --size."
    )
    strata, earlier = tuple(product(*levels)), _standing(ledger)
    arms = next((made.arms for made in earlier if (made.size, made.strata) == (size, strata)), None)
    if arms is None or options.preview:
        # A list for testing must give nothing away about the real one.
        rng = np.random.default_rng(0) if options.preview else ledger.generator()
        arms = permuted_blocks(_chances(evidence, strata), size, rng)
        _check_room(ledger, arms, earlier)
        if not options.preview:
            ledger.journal.append("schedule", Scheduled(ledger.number("plan"), size, strata, arms))
            warn("Keep the list from whoever enrols people. Bring them in later with `record --external`.")
    else:
        warn("This is the list that was drawn before, under the same plan.")
    labels = split_ids(settings.arms.names, settings.arms.headers)
    rows = np.array(strata, dtype=object).reshape(len(strata), -1).repeat(size, axis=0)
    columns = {name: part[arms.ravel()] for name, part in labels.items()}
    return text_frame(columns | dict(zip(settings.strata, rows.T, strict=True)))


def listed_chances(ledger: Ledger, roster: Roster) -> Matrix | None:
    """The plan's chances for these people, if a list was drawn from it."""
    if not _standing(ledger) or ledger.plan is None:
        return None
    people = Evidence.of(ledger, ledger.plan_model).features(roster)
    return recast(ledger.plan.policy, Policy).probabilities(people).round(12)


def _standing(ledger: Ledger) -> list[Scheduled]:
    made = (ledger.journal.body(entry.number, Scheduled) for entry in ledger.journal.entries("schedule"))
    return [body for body in made if body.plan == ledger.number("plan")]


def _levels(evidence: Evidence, options: ScheduleOptions) -> list[tuple[str, ...]]:
    """Each stratum column's values: as given, or else all that the study has seen."""
    strata, given = evidence.ledger.settings.strata, options.levels or {}
    if unknown := [name for name in given if not find_name(name, strata)]:
        raise ArmwiseError(
            f"--levels names {listing(unknown)}, but the strata are {listing(strata) or 'none'}."
        )
    found = []
    for name in strata:
        seen = (roster.values.get(name, ()) for roster in (evidence.pool, evidence.everyone.roster))
        own = [level for key in given if find_name(key, [name]) for level in as_names(given[key])]
        found.append(named(*own or in_order(as_text(value) for part in seen for value in set(part))))
        if not found[-1]:
            raise ArmwiseError(
                f'No table has shown the values of "{name}". List them: --levels {name}=1,2,3.'
            )
    return found


def _chances(evidence: Evidence, strata: tuple[tuple[str, ...], ...]) -> Matrix:
    """(strata, arms). A list cannot follow chances that differ within a stratum."""
    ledger, pool = evidence.ledger, evidence.pool
    assert ledger.plan is not None
    chances = recast(ledger.plan.policy, Policy).probabilities(evidence.features(pool))
    if ledger.settings.eligible and not (ledger.pool or len(evidence.everyone)):
        raise ArmwiseError("A list cannot tell who is eligible for which arm. Use `assign`.")
    if np.ptp(chances, axis=0).max() < 1e-9:
        return np.tile(chances[0], (len(strata), 1))
    columns = [map(as_text, pool.values[name]) for name in ledger.settings.strata]
    rows: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(zip(*columns, strict=True)):
        rows.setdefault(key, []).append(row)
    if any(key not in rows or np.ptp(chances[rows[key]], axis=0).max() > 1e-9 for key in strata):
        raise ArmwiseError(
            "A list gives everyone in a stratum the same chances, but under this plan they depend on the "
            "person or on eligibility. Use `assign`, or plan again with --method equal or --shares."
        )
    return chances[[rows[key][0] for key in strata]]


def _check_room(ledger: Ledger, arms: np.ndarray, earlier: list[Scheduled]) -> None:
    listed = np.concatenate([each.ravel() for each in (arms, *(made.arms for made in earlier))])
    totals, room = np.bincount(listed, minlength=len(ledger.arms)), ledger.capacity
    if not earlier:
        room = ledger.room(room, ledger.count())
    if (totals > room).any():
        arm = int(np.argmax(totals - room))
        raise ArmwiseError(
            f'The lists could give "{ledger.arms[arm]}" {totals[arm]:,} people, and it has {room[arm]:,.0f} '
            "places. Give a smaller --size, which counts for each stratum, or use `assign`."
        )
