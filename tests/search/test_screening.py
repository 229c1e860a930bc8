import numpy as np
import pandas as pd
import pytest

import armwise
from tests.bestarm.screen.grids import grid, interacting
from tests.search.labs import chemistry, fill, finish, screen

BEST = {"base": "Cs", "ligand": "L3", "temp": "100"}


def run(sign=1, scale=1, **options):
    rng, search = np.random.default_rng(0), screen(minimize=sign < 0, **options)
    status = finish(search, lambda sheet: sheet.assign(y=sign * scale * fill(sheet, rng, chemistry)["y"]))
    return search, status


def test_a_screen_finds_the_interaction_and_calls_it_an_estimate():
    _, status = run()
    assert (status.done, status.certified, status.measurements, status.best_settings) == (
        True,
        False,
        48,
        BEST,
    )
    pick = status.ranking.iloc[0]
    assert pick["lower"] < 60 < pick["upper"] and status.standing[0] == status.best
    effects = status.effects.set_index(["factor", "level"])["effect"]
    assert effects["ligand"].idxmax() == "L3" and effects["base"].idxmax() == "Cs"
    assert "an estimate, not a certificate" in " ".join(str(status).split())


@pytest.mark.parametrize(("sign", "scale"), [(-1, 1), (1, 1e6), (-1, 1e-6)])
def test_units_and_direction_change_no_decision(sign, scale):
    (one, expected), (other, status) = run(), run(sign, scale)
    assert other.export()["item"].equals(one.export()["item"])
    ends = status.ranking[["lower", "estimate", "upper"]].to_numpy()[:, ::sign] * sign / scale
    np.testing.assert_allclose(ends, expected.ranking[["lower", "estimate", "upper"]], rtol=1e-3)
    np.testing.assert_allclose(status.effects["effect"] * sign / scale, expected.effects["effect"], atol=0.01)


def test_a_binary_outcome_can_be_minimised():
    rng = np.random.default_rng(0)
    search = screen(noise="binary", minimize=True, budget=200, batch=50)
    status = finish(search, lambda s: s.assign(y=rng.binomial(1, np.where(s["base"] == "Na", 0.05, 0.8))))
    pick = status.ranking.iloc[0]
    assert (
        status.best_settings["base"] == "Na" and 0 <= pick["lower"] <= pick["estimate"] <= pick["upper"] < 0.5
    )


def test_descriptors_point_to_a_level_that_was_never_run(tmp_path):
    names = [f"L{number}" for number in range(20)]
    size = np.random.default_rng(0).permutation(20)
    pd.DataFrame({"Ligand": names, "size": size})[::-1].to_csv(tmp_path / "ligands.csv", index=False)
    earlier = pd.DataFrame({"ligand": names, "y": -((size - 12.0) ** 2)})[size != 12]
    options = {"levels": {"ligand": names}, "factors": "ligand", "earlier": earlier}
    status = screen(descriptors=tmp_path / "ligands.csv", **options).status()
    assert names[np.argmax(size == 12)] in status.ranking["settings"].head(3).tolist()
    with pytest.raises(armwise.ArmwiseError, match='no row for "L19"'):
        screen(descriptors=pd.DataFrame({"ligand": names, "size": size}).head(19), **options)


def test_each_position_of_a_sequence_that_varies_is_a_factor():
    items = pd.DataFrame({"variant": [f"{a}G{b}" for a in "ACDN" for b in "1234"]})
    options = {"id": "variant", "outcome": "y", "sequence": "variant", "budget": 12, "seed": 0}
    search, rng = armwise.Search.start(None, items=items, **options), np.random.default_rng(0)
    status = finish(
        search,
        lambda s: fill(s, rng, lambda s: 5.0 * (s["variant 1"] == "N") + 3 * (s["variant 3"] == "2"), sd=0.1),
    )
    assert (status.best, status.best_settings) == ("NG2", {"variant 1": "N", "variant 3": "2"})
    with pytest.raises(armwise.ArmwiseError, match='"AG" is not 3 long'):
        armwise.Search.start(None, items=items.replace("AG2", "AG"), **options)


def test_looking_changes_neither_the_status_nor_the_next_sheet():
    watched, unwatched = screen(), screen()
    for search in (watched, unwatched):
        search.record(fill(search.next(), np.random.default_rng(0), chemistry))
    assert str(watched.status()) == str(watched.status())
    assert watched.next().equals(unwatched.next())


def test_a_second_plate_does_not_repeat_the_pending_one():
    search = screen()
    assert len(set(search.next()["item"]) & set(search.next(new=True)["item"])) <= 1


@pytest.mark.parametrize("sign", [1, -1])
def test_no_gain_is_forecast_beyond_the_range(sign):
    def status(**options):
        search = screen(minimize=sign < 0, batch=3, **options)
        search.record(search.next().assign(y=sign * np.array([10, 50, 99])))
        return search.status()

    free, bounded = status(), status(range=tuple(sorted([0, sign * 100])))
    assert bounded.best == free.best
    # What is left is the doubt whether the pick is as good as it read.
    assert bounded.gain < bounded.regret < free.regret / 2


def coverage(searches, sheets, shift):
    """How often the pick's 90% interval holds its true yield, and its mean width. The noise's sd is 5."""
    codes, covered, widths = grid(8, 6, 5, 4), [], []
    items = pd.DataFrame(codes.astype(int), columns=list("abcd")).map("L{}".format).reset_index(names="id")
    for seed in range(searches):
        rng = np.random.default_rng(seed)
        truth = np.clip(30 + 30 * interacting(codes, rng), 0, 100)
        options = {"factors": list("abcd"), "budget": 24 * sheets, "batch": 24, "seed": seed}
        search = armwise.Search.start(None, items=items, id="id", outcome="y", **options)
        while len(sheet := search.next()):
            errors = rng.normal(0, shift) + rng.normal(0, 5, len(sheet))
            search.record(sheet.assign(y=truth[sheet["id"].astype(int)] + errors))
        pick = search.status().ranking.iloc[0]
        covered.append(pick["lower"] <= truth[int(pick["item"])] <= pick["upper"])
        widths.append(pick["upper"] - pick["lower"])
    return np.mean(covered), np.mean(widths)


def test_the_picks_interval_covers_when_whole_sheets_shift():
    # The standard error is 0.034. A normal margin from the shifts' fitted variance covers 0.74.
    assert coverage(80, sheets=2, shift=10)[0] > 0.9 - 2.5 * 0.034


def test_sheets_that_agree_narrow_the_picks_interval():
    few, agreeing, shifting = (coverage(6, sheets, shift)[1] for sheets, shift in [(2, 0), (5, 0), (5, 20)])
    assert agreeing < min(few, shifting) / 2
