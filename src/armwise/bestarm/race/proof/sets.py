"""The best K plain arms: ruling out the sets near the picks, each with all of δ.

Before each round the items are ranked. A set's score for that round is the lead of the first item outside it
over the last one inside. For the true set that is never positive in the mean, so one bound covers its score.
Every set has a score, but only those near the picks are worked out. Pairs rule out the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb

import numpy as np

from armwise.bestarm.race.data.cells import Sample
from armwise.bestarm.race.models.arms import Arms
from armwise.bestarm.race.models.geometry import NO_RIVAL
from armwise.bestarm.race.proof.bounds import Contrasts
from armwise.bestarm.race.rounds import Round
from armwise.core.arrays import Indices, Mask
from armwise.core.observations import groups

MOST_SETS, MOST_SWAPPED = 500, 4
RANKED = 100  # A round ranks so many items besides the picks. The rest come last.


@dataclass(frozen=True)
class NearSets:
    """The sets that swap some of the last picks for some of the next items.

    Each is the `common` picks and a row of `members`. It lacks its entry of `picks`, and has that of `items`.
    """

    common: Indices
    members: Indices
    picks: Indices
    items: Indices

    @classmethod
    def of(cls, ranking: Indices, top: int) -> "NearSets":
        inside = min(top, MOST_SWAPPED)
        width = max(n for n in range(inside, inside + RANKED) if comb(n, inside) <= MOST_SETS)
        window = ranking[top - inside :][:width]
        places = np.array(list(combinations(range(len(window)), inside))[1:], dtype=np.int64)
        places = places.reshape(-1, inside)
        first_gap = (places != np.arange(inside)).argmax(1)
        return cls(ranking[: top - inside], window[places], window[first_gap], window[places[:, -1]])

    def contrasts(self, arms: Arms, sample: Sample, rounds: Sequence[Round], allowed: Mask) -> Contrasts:
        """A term for each set and round, with the set's row in place of an item."""
        numbers, size = np.arange(len(rounds)).repeat(len(self.members)), arms.size
        pairs = [np.empty((2, 0), dtype=np.int64)]
        pairs += [self._pairs(round.ranking[allowed[round.ranking]], size) for round in rounds]
        items, rivals = np.hstack(pairs)
        # Many sets share a pair, so each pair is compared once.
        first, kind = groups(numbers, items, rivals)
        terms = arms.in_rounds(sample, numbers[first], items[first], rivals[first])
        kept = np.flatnonzero(terms.weight[kind] > 0)
        return replace(terms[kind[kept]], items=kept % len(self.members))

    def _pairs(self, ranking: Indices, size: int) -> Indices:
        """Each set's last member by this ranking, and the first item that it lacks, or else NO_RIVAL."""
        ranks = len(ranking) + np.arange(size)
        ranks[ranking] = np.arange(len(ranking))
        common = self.common[np.argsort(ranks[self.common])[-1:]]
        members = np.hstack([np.tile(common, (len(self.members), 1)), self.members])
        last = members[np.arange(len(members)), ranks[members].argmax(1)]
        others = np.append(ranking[~np.isin(ranking, self.common)], NO_RIVAL)[: self.members.shape[1] + 1]
        lacked = (others[:, None] != self.members[:, None]).all(2)
        return np.array([last, others[lacked.argmax(1)]])
