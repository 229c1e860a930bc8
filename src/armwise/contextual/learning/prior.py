"""What the shrinkage learner expects before it sees data. Scales are in noise sds.

The numbers were chosen on simulated trials; docs/benchmarks/study.md says which.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb

import numpy as np

from armwise.contextual.learning.mixture import Structures, scale_prior
from armwise.contextual.learning.terms import Block, Terms
from armwise.core.arrays import Indices, Matrix, Vector

# The typical size of each kind of effect.
COMMON, COMMON_CURVES, ARMS, STRAY_ARMS, INTERACTIONS = 0.5, 0.15, 0.15, 0.01, 0.15
# The chance that arms tie on average. Without it, noise in their means would drown a weak crossover.
TIED = 0.15
# The same, when looking for proof that the best arm differs, which is seldom there unless arms are close.
TIED_IF_CROSSING = 0.97
# The chances that none, one, two, three or all of the covariates change which arm is best.
NONE, ONE, TWO, THREE, ALL = 0.25, 0.2, 0.1, 0.1, 0.35
# The chance that those covariates act through curves.
CURVED = 0.15
# Pairs and triples are sought among this many covariates: those that do best alone.
SHORTLIST = 5

Candidate = tuple[Sequence[Block], float]


def base_groups(terms: Terms, tied: float) -> list[tuple[Indices, float, float, float]]:
    """Terms that share a scale: its typical value, its chance of being 0, and a term's sd as its multiple."""
    share = 1 / np.sqrt(max(len(terms.common), 1))
    groups = [
        (_joined([block.straight for block in terms.common]), COMMON, 0.0, share),
        (_joined([block.curved for block in terms.common]), COMMON_CURVES, 0.0, share),
        (terms.modelled, ARMS, tied, 1.0),
        (terms.stray, STRAY_ARMS, 0.0, 1.0),
    ]
    return [group for group in groups if len(group[0])]


def none_or_one(terms: Terms) -> list[Candidate]:
    return [((), NONE), *(((block,), ONE / len(terms.moderators)) for block in terms.moderators)]


def everyone(terms: Terms) -> list[Candidate]:
    return [(terms.moderators, ALL)]


def few(terms: Terms, inclusion: Vector) -> Iterator[Candidate]:
    """The likeliest pairs and triples. Each has only its own share of the prior, so none is flattered."""
    ranked = sorted(terms.moderators, key=lambda block: -inclusion[block.straight[0] - terms.base])
    for size, chance, shortlist in (2, TWO, SHORTLIST), (3, THREE, SHORTLIST - 1):
        for blocks in combinations(ranked[:shortlist], size):
            yield blocks, chance / comb(len(ranked), size)


def structures(terms: Terms, gram: Matrix, candidates: Sequence[Candidate]) -> list[Structures]:
    """Each candidate set of moderators, straight and curved, batched by size. `gram` is the interactions'."""
    batches = defaultdict(list)
    log_scales = scale_prior(INTERACTIONS)
    for blocks, chance in candidates:
        straight = _joined([block.straight for block in blocks])
        curved = _joined([straight, *(block.curved for block in blocks)])
        shapes = (
            [(straight, 1 - CURVED), (curved, CURVED)] if len(curved) > len(straight) else [(straight, 1)]
        )
        for chosen, share in shapes:
            size = 1 / np.sqrt(max(len(blocks), 1))
            batches[len(chosen)].append((chosen - terms.base, size, np.log(chance * share) + log_scales))
    return [Structures.of(gram, *map(np.array, zip(*batch, strict=True))) for batch in batches.values()]


def _joined(indices: list[Indices]) -> Indices:
    return np.concatenate([np.zeros(0, dtype=np.int64), *indices])
