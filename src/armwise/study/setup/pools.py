"""The pool: a sample of people like those who will enrol."""

from typing import Unpack

import numpy as np
import pandas as pd

from armwise.contextual.planning.setting import POOL
from armwise.core.arrays import Mask
from armwise.study.people.roster import named, read_roster
from armwise.study.settings import Roster, Settings
from armwise.tables import Column, Reading, Sample, Source, Table, read_table


def read_pool_table(settings: Settings, source: Source, shared: bool, **reading: Unpack[Reading]) -> Table:
    """At most POOL rows. Ids choose them if there are any, so that the order of the rows does not matter."""
    optional = named(*settings.id, *settings.strata, settings.eligible)
    sample = Sample(POOL, settings.id)
    return read_table(
        source,
        settings.covariates,
        optional=optional,
        what="the pool",
        shared=shared,
        sample=sample,
        **reading,
    )


def read_pool(settings: Settings, columns: tuple[Column, ...], table: Table) -> Roster:
    ids = table.ids(settings.id) if _has_ids(settings, table) else np.full(len(table), "", dtype=object)
    return read_roster(settings, columns, table, ids)


def alike(pool: Roster, people: Roster, covariates: tuple[str, ...], by_id: bool) -> Mask:
    """The pool's rows that have the covariates of one of these people, and if asked the id too."""

    def digests(roster: Roster) -> pd.Series:
        parts = [roster.values[name] for name in covariates] + [roster.ids] * by_id
        frame = pd.DataFrame(dict(enumerate(parts)), index=range(len(roster))).assign(anyone=0)
        return pd.util.hash_pandas_object(frame, index=False)

    return digests(pool).isin(digests(people)).to_numpy()


def overlap(pool: Roster, people: Roster, covariates: tuple[str, ...]) -> Mask:
    """The pool's rows that are these very people."""
    if pool.ids[0]:
        return alike(pool, people, covariates, by_id=True)
    # With no ids, many lookalikes are a coincidence of coarse covariates, and one each is not.
    same = alike(pool, people, covariates, by_id=False)
    return same if same.sum() <= len(people) else np.zeros_like(same)


def _has_ids(settings: Settings, table: Table) -> bool:
    return all(name in table for name in settings.id)
