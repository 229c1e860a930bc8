"""Keeping a fixed sample of a long table while it is read, so that the rest is never held or converted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from armwise.tables.columns.labels import Labels, join_ids


class Sample:
    """The `most` rows whose ids hash lowest, whatever their order; without ids, those whose places do."""

    def __init__(self, most: int, ids: Sequence[str]) -> None:
        self.most, self.ids, self.offered = most, tuple(ids), 0
        self._ranks: list[NDArray[np.uint64]] = []
        self._bar, self._reviewed = np.uint64(2**64 - 1), most

    def offer(self, rows: int, id_parts: Sequence[Labels]) -> NDArray[np.intp]:
        """Which of the next rows may yet be in the sample. `id_parts` are those id columns that exist."""
        named = self.ids and len(id_parts) == len(self.ids)
        keys = join_ids(id_parts) if named else self.offered + np.arange(rows)
        ranks = pd.util.hash_array(keys, categorize=False)
        kept = np.flatnonzero(ranks <= self._bar)
        self._ranks.append(ranks[kept])
        self.offered += rows
        if self.offered > 1.25 * self._reviewed:
            self._ranks, self._reviewed = [np.concatenate(self._ranks)], self.offered
            self._bar = np.partition(self._ranks[0], self.most - 1)[self.most - 1]
        return kept

    def chosen(self) -> NDArray[np.intp]:
        """The sample, as places among all the rows that `offer` kept."""
        return np.sort(np.argsort(np.concatenate(self._ranks), kind="stable")[: self.most])
