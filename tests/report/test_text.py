from math import inf, nan

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import armwise
from armwise.report.text.effects import p_value
from armwise.report.text.frame import estimate, estimates
from tests.report import examples


@pytest.mark.parametrize(
    ("low", "high", "shown"),
    [(0.004, 8.0, "0.004 to 8.000"), (-8.0, -0.04, "-8.00 to -0.04"), (0.0, 8.0, "0.0 to 8.0")],
)
def test_an_interval_shows_whether_it_excludes_zero(low, high, shown):
    assert estimate((low + high) / 2, low, high)[1] == shown


@pytest.mark.parametrize(
    ("figures", "null", "shown"),
    [
        ((4.0, 1e-12, 8.0), 0, ("4", "1e-12 to 8")),
        ((3e-18, -1e-18, 7e-18), 0, ("3e-18", "-1e-18 to 7e-18")),
        ((1 + 3e-9, 1 + 1e-9, 1 + 5e-9), 0, ("1.000000003", "1.000000001 to 1.000000005")),
        ((1.00002e20, 1.00001e20, 1.00003e20), 0, ("1.00002e+20", "1.00001e+20 to 1.00003e+20")),
        ((1 / 3, 1 / 3 - 1e-15, 1 / 3 + 1e-15), 0, ("0.3333", "0.3333 to 0.3333")),
        ((2.0, 1.004, 4.0), 1, ("2.000", "1.004 to 4.000")),
        # To one decimal, the interval would seem to stay below the margin.
        ((-2.0, -4.24, 0.24), 0.23, ("-2.00", "-4.24 to 0.24")),
        ((inf, 8.271, inf), 1, ("∞", "8.27 to ∞")),
        ((0.5671, -inf, inf), 0, ("0.567", "")),
        ((nan, nan, nan), 0, ("–", "")),
    ],
)
def test_an_interval_has_the_digits_that_it_needs_at_any_scale(figures, null, shown):
    assert estimate(*figures, null) == shown


def test_a_table_has_the_decimals_of_its_narrowest_interval():
    rows = [(14.93, 12.0, 17.8), (1.12, -9.6, 11.8), (3.0, nan, nan)]
    assert estimates(rows) == [("14.9", "12.0 to 17.8"), ("1.1", "-9.6 to 11.8"), ("3.0", "")]
    assert estimates([*rows, (5.0, 5 - 1e-7, 5 + 1e-7)])[0][0] == "14.930"


def test_a_ranking_has_the_same_decimals_in_every_row():
    status = examples.race(lambda place, noise: 3 * place + 8 * noise, list("abcdef"), noise=8)
    status.ranking.loc[status.ranking.index[-1], ["estimate", "lower", "upper"]] = 1.12, -20.0, 22.0
    assert "-20.0 to 22.0" in str(status)


def test_a_p_value_stays_on_its_side_of_alpha():
    assert [p_value(0.0166, 0.0167), p_value(0.0504), p_value(0.0234)] == ["0.0166", "0.0504", "0.023"]


def test_the_answer_allows_for_the_arms_but_not_for_other_outcomes():
    arm, noise = np.repeat([0, 1, 2], 40), np.tile([-1.0, 1.0], 60)
    table = pd.DataFrame({"id": range(120), "arm": np.array(list("ABC"))[arm], "z": noise})

    def compared(effect):
        trial = table.assign(y=effect * (arm == 1) + noise)
        return armwise.Study.start(
            None, trial=trial, id="id", arm="arm", outcome="y", also=["z"], seed=1
        ).compare()

    result = compared(0.55)
    for _, own in result.effects.groupby("outcome"):
        assert own.p_in_outcome.tolist() == pytest.approx(multipletests(own.p, method="holm")[1])
    assert result.effects.p_adjusted.min() > 0.05
    assert str(result).startswith('"B" is better')
    assert "allowing for the 2 arms compared" in str(compared(0.48))


def test_a_plan_states_small_rates_and_its_attrition_in_full():
    study = armwise.Study.start(None, arms=["a", "b"], id="id", arm="arm", outcome="y", seed=1)
    plan = study.plan(effect=0.0008, rate=0.0006, attrition=0.125)
    assert "from 0.06% to 0.14%" in str(plan)
    assert "12.5% attrition" in plan._repr_html_()


def test_a_simulation_states_the_error_allowed_in_full():
    items = pd.DataFrame({"x": ["a", "b"]})
    search = armwise.Search.start(None, items=items, id="x", outcome="y", noise=1, confidence=0.975, seed=1)
    assert "2.5% is allowed" in str(search.simulate(runs=2, effect=2, jobs=1))


def test_a_search_lists_entries_only_while_a_sheet_is_out():
    search = armwise.Search.start(None, items=pd.DataFrame({"x": ["a", "b"]}), id="x", outcome="y", seed=1)
    sheet = search.next()
    assert "`retract`" in str(search.status())
    search.record(sheet.assign(y=sheet["run"] % 5))
    assert "`retract`" not in str(search.status())
