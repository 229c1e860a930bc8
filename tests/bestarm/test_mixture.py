"""The bounds that every certificate rests on, and the scores of sets."""

import numpy as np
import pytest

import armwise
from armwise.bestarm.race.data.sheet_variance import SheetVariance
from armwise.bestarm.race.proof.bounds import LastStep, Mixture, Scores
from armwise.bestarm.race.proof.claims import claims_of
from armwise.bestarm.race.proof.sets import NearSets
from benchmarks.race_scenarios import named


def test_a_bound_spends_nearly_all_of_its_level_and_no_more():
    rng, paths, level = np.random.default_rng(0), 8000, 0.1
    mixture, totals, variance = Mixture.of(1.0, 4, np.inf, False, 0.0), np.zeros(paths), 0.0
    crossed = np.zeros((2, paths), dtype=bool)
    for _ in range(18):
        added = variance or 4.0
        before, variance = totals, variance + added
        totals = before + rng.normal(0, added**0.5, paths)
        rows = np.flatnonzero(totals > 1.2 * variance**0.5)
        one = np.ones(len(rows))
        scores = Scores(totals[rows], variance * one, variance * one, 0 * one, 1e9 * one, one)
        for found, step in zip(
            crossed, (None, LastStep(added / variance * one, -before[rows], one)), strict=True
        ):
            found[rows] |= totals[rows] > mixture.radii(scores, level, SheetVariance.none(), step)
    plain, exact = crossed.mean(1)
    assert plain < level / 2 and 0.8 * level < exact < level + 3 * np.sqrt(level / paths)


def test_a_sets_score_is_its_first_outsiders_lead_over_its_last_member():
    rng = np.random.default_rng(1)
    search = armwise.Search.start(None, items=named(8), id="name", outcome="y", top=5, noise=1, seed=0)
    sheets = []
    for _ in range(5):
        sheets.append((sheet := search.next()).assign(y=rng.normal(size=len(sheet))))
        search.record(sheets[-1])
    with search.transaction() as replay:
        claims = claims_of(replay.loop.engine.evidence)
    found, plans, sets = claims.comparison(0), claims.evidence.plans, NearSets.of(claims.ranking, 5)
    terms = sets.contrasts(found.geometry, found.sample, plans, np.ones(8, dtype=bool))
    assert len(plans) == 5 and len({frozenset(row) for row in sets.members}) == 34
    for members, total in zip(sets.members, terms.summed(len(sets.members), 1.0).total, strict=True):
        expected = 0.0
        for plan, sheet in zip(plans[1:], sheets[1:], strict=True):
            inside = np.isin(plan.ranking, [*sets.common, *members])
            pair = named(8)["name"][[plan.ranking[~inside][0], plan.ranking[inside][-1]]]
            cells = sheet.groupby("name")["y"].agg(["mean", "size"]).loc[pair]
            expected += (cells["mean"] @ [1, -1]) / (1 / cells["size"]).sum()
        assert total == pytest.approx(expected)
