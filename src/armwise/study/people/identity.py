"""Who is who: one id is one person, however it is spelled, and a withdrawal is for good."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from armwise.core.arrays import Mask
from armwise.core.errors import ArmwiseError, listing
from armwise.journal.study import people
from armwise.study.ledger import Ledger
from armwise.study.people.members import Members
from armwise.study.people.roster import differing, first_rows
from armwise.study.settings import Roster
from armwise.tables import id_key, probably_same


def withdrew(ledger: Ledger, ids: NDArray[Any]) -> Mask:
    """Which ids have withdrawn, whether or not they ever had an arm."""
    if not ledger.withdrawn:
        return np.zeros(len(ids), dtype=bool)
    loose = probably_same(ids, ledger.withdrawn) >= 0
    # Someone in the study under a lookalike id is known to be another person.
    others = people.find(ledger.journal.sql, 1, ids[loose].tolist()).id
    return loose & ~np.isin(ids, list(set(others).difference(ledger.withdrawn)))


def refuse_withdrawn(ledger: Ledger, source: str, ids: NDArray[Any]) -> None:
    if (gone := withdrew(ledger, ids)).any():
        raise ArmwiseError(
            f"{source}: {listing(ids[gone])} withdrew from the study, so nothing more is stored or drawn for "
            "them. Remove their rows; `export` shows any arms they had."
        )


def respelled(ledger: Ledger, ids: NDArray[Any]) -> dict[str, str]:
    """For each of these ids that the study has in some spelling, that spelling."""
    found = people.find_spellings(ledger.journal.sql, [id_key(id) for id in ids])
    return {ids[place]: spelling for place, spelling in found}


def former(ledger: Ledger, ids: NDArray[Any]) -> NDArray[Any]:
    """The ids as any retracted entry spelled them."""
    spelled = ids.copy()
    for place, id in people.find_spellings(ledger.journal.sql, [id_key(id) for id in ids], retracted=True):
        spelled[place] = id
    return spelled


def suggestion(ledger: Ledger, unknown: NDArray[Any]) -> str:
    """A sentence for a refusal, if one of these ids is known in another spelling."""
    pairs = list(respelled(ledger, unknown).items())
    return ' It has "{1}", which "{0}" may be a respelling of.'.format(*pairs[0]) if pairs else ""


def refuse_respelled(ledger: Ledger, source: str, newcomers: Roster) -> None:
    """Newcomers must not be members, or each other, under another spelling."""
    keys = np.array(newcomers.keys, dtype=object)
    pairs = [(newcomers.ids[at], id) for at, id in people.find_spellings(ledger.journal.sql, newcomers.keys)]
    places, distinct = pd.factorize(keys)
    if not pairs and len(distinct) < len(keys) and ledger.settings.covariates:
        # Within one table, lookalike ids are two people unless all their covariates agree too.
        firsts = newcomers.take(first_rows(places)[places])
        same = ~np.any([*differing(newcomers, firsts).values(), newcomers.ids == firsts.ids], axis=0)
        pairs = list(zip(newcomers.ids[same], firsts.ids[same], strict=True))
    if pairs:
        more = f" The same goes for {len(pairs) - 1:,} more." if len(pairs) > 1 else ""
        raise ArmwiseError(
            f'{source}: id "{pairs[0][0]}" is probably the same person as "{pairs[0][1]}", and nobody may be '
            f"randomised twice.{more} Spell each id as it first was (a spreadsheet drops leading zeros), or "
            "give someone new an id that differs in more than case, spaces and zeros."
        )


def refuse_strangers(source: str, known: Members, roster: Roster) -> None:
    """Someone who shares an id with a member must be that member."""
    again = roster.take(known.places)
    changes = {name: rows for name, rows in differing(known.roster, again).items() if rows.any()}
    if changes:
        strangers = again.ids[np.any(list(changes.values()), axis=0)]
        raise ArmwiseError(
            f"{source}: id {listing(strangers, 3)} is in the study already, but differs in "
            f"{listing(sorted(changes), 3)}. Someone else needs an id of their own, and must not inherit "
            "that arm. If it is the same person, give the values they enrolled with, which `export` shows."
        )
