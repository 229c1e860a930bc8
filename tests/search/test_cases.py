"""A search on shared cases, as a user drives it."""

import json

import numpy as np
import pandas as pd
import pytest

import armwise
from armwise import ArmwiseError
from armwise.cli import main
from benchmarks.cases_tables import HOSTILE, graded, long, lookup, matrix, start

ABILITIES = [0, 2.5, -1, 1.2, -2, 0.5, -0.5, -1.5]


@pytest.fixture(scope="module")
def table():
    table = graded(ABILITIES, 300, np.random.default_rng(0))
    assert list(np.argsort(-table.mean(axis=1))[:3]) == [1, 3, 5]
    return table


def filled(sheet, table):
    return sheet.assign(score=[lookup(table)(row) for row in sheet.to_dict("records")])


def repeats(search):
    runs = search.export()
    return runs[runs["state"] != "failed"].duplicated(["model", "question"]).sum()


def test_sheets_lead_to_the_best_item_without_running_a_pair_twice(table, tmp_path):
    start(table, tmp_path / "s.db", range=None)
    while len(sheet := (search := armwise.Search.open(tmp_path / "s.db")).next()):
        assert list(sheet.columns) == ["run", "model", "question", "score"]
        search.record(filled(sheet, table))
    status = search.status()
    assert (status.best, status.certified, status.standing) == ("m1", True, ["m1"])
    assert status.measurements < 0.3 * table.size and status.rounds <= 30 and not repeats(search)
    assert str(status).startswith('"m1" is the best item over all 300 cases: certified at 95% confidence.')
    assert status.lead_interval[0] >= 0


def test_the_lowest_in_other_units(table):
    status = start(table, range=(10, 60), minimize=True).run(lookup(60 - 50 * table))
    assert (status.best, status.certified) == ("m1", True) and status.measurements < 0.3 * table.size
    first = status.ranking.iloc[0]
    assert abs(first["estimate"] - (60 - 50 * table[1].mean())) < 5 and status.lead > 0


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_tables_are_certified_wrongly_no_more_than_allowed(name):
    table = HOSTILE[name](np.random.default_rng(0), items=3, cases=100)
    assert table.mean(axis=1).argmax() == 0
    found = start(table, confidence=0.8).simulate(runs=16, truth=matrix(table), jobs=1)
    assert found.certified == 1 and found.false_certificates <= 7 / 16


def test_an_exact_tie_ends(table):
    twins = 0.1 + 0.8 * table[[1, 1, 4], :60]
    status = start(twins).run(lookup(twins))
    assert status.certified and status.tied and status.best in ("m0", "m1") and "exactly tied" in str(status)


def test_the_best_three(table):
    status = start(table, top=3).run(lookup(table))
    assert status.certified and sorted(status.top) == ["m1", "m3", "m5"] and status.measurements < table.size


@pytest.mark.parametrize(
    ("control", "tolerance", "best"), [("m3", 0.02, "m1"), ("m1", 0, "m1"), ("m3", 0.4, "m3")]
)
def test_a_control_stays_unless_it_is_beaten(table, control, tolerance, best):
    status = start(table, control=control, tolerance=tolerance).run(lookup(table))
    assert (status.best, status.certified) == (best, True)
    assert str(status).startswith("Keep the control") == (best == control)
    assert control not in set(status.lifts["item"]) and len(status.lifts) == 7


def test_an_item_let_go_within_the_tolerance_is_not_called_ruled_out(table):
    twins = table[[1, 1, 4]]
    said = str(start(twins, tolerance=0.1).run(lookup(twins)))
    assert "not 0.1 better" in said and "ruled out" not in said


def test_a_control_keeps_a_tie(table):
    twins = table[[1, 1, 4], :60]
    assert start(twins, control="m1").run(lookup(twins)).best == "m1"


@pytest.mark.parametrize(
    ("require", "kind", "best"),
    [
        ("side <= 0.3", "binary", "m3"),
        ("side <= 200", "number", "m3"),
        ("side <= control + 50%", "number", "m3"),
        ("side >= 0.9", "binary", None),
    ],
)
def test_the_winner_meets_the_requirements(table, require, kind, best):
    rng, levels = np.random.default_rng(1), np.where(np.arange(8) == 1, 0.6, 0.1)[:, None]
    side = (
        1.0 * (rng.random(table.shape) < levels)
        if kind == "binary"
        else rng.exponential(1000 * levels, table.shape)
    )
    search = start(table, also="side", require=require, control="m0" if "control" in require else None)
    status = search.run(lambda row: {"score": lookup(table)(row), "side": lookup(side)(row)})
    assert (status.best, status.reason) == (best, "certified" if best else "requirements")
    assert (
        status.measurements < 0.6 * table.size
        and require in str(status).splitlines()[0] + str(status).splitlines()[1]
    )


def test_a_budget_is_kept_and_can_be_raised(table):
    items = pd.DataFrame({"model": [f"m{row}" for row in range(8)], "price": [1, 3, 1, 2, 1, 1, 0.5, 1]})
    search = start(table, items=items, cost="price", budget=150)
    status = search.run(lookup(table))
    assert (status.reason, status.certified) == ("budget", False) and 147 < status.spent <= 150
    search.amend(budget=3000)
    status = search.run(lookup(table))
    assert (status.best, status.certified) == ("m1", True) and not repeats(search)


def test_sheets_have_the_size_that_was_asked_for(table):
    search = start(table, batch=24)
    assert search.run(lookup(table)).certified
    assert set(search.export().groupby("sheet").size()[:-1]) == {24}


@pytest.mark.parametrize("form", ["long", "matrix", "transposed", "file"])
def test_results_in_hand_are_not_paid_for_again(table, form, tmp_path):
    held = np.where((np.arange(8) < 4)[:, None] & (np.arange(300) < 200), table, np.nan)
    earlier = long(held).dropna() if form == "long" else matrix(held)
    if form == "transposed":
        earlier = earlier.set_index("model").T.rename_axis("question").reset_index()
    if form == "file":
        earlier.to_csv(earlier := tmp_path / "held.csv", index=False)
    search = start(table, earlier=earlier)
    status, runs = search.run(lookup(table)), search.export()
    assert (status.best, status.certified, status.earlier) == ("m1", True, 800)
    assert np.isnan([lookup(held)(row) for row in runs.to_dict("records")]).all()


def test_a_full_table_in_hand_needs_no_runs(table):
    status = start(table, earlier=matrix(table)).status()
    assert (status.best, status.certified, status.measurements) == ("m1", True, 0)
    assert status.lead == pytest.approx(table[1].mean() - table[3].mean())


def test_faults_in_a_matrix_are_placed(table):
    wrong = matrix(table).astype(object)
    wrong.loc[2, "q7"] = "0.5x"
    with pytest.raises(ArmwiseError, match=r'row 3, column "q7": "0.5x"'):
        start(table, earlier=wrong)
    with pytest.raises(ArmwiseError, match="twice for this item"):
        start(table, earlier=pd.concat([long(table), long(1 - table)[:1]]))
    with pytest.raises(ArmwiseError, match='no result for "m2" on the case "q7"'):
        start(table).simulate(truth=wrong.replace("0.5x", np.nan), runs=1, jobs=1)


def test_late_results_still_count_and_hidden_ones_prove_nothing(table):
    """The second best's failures are held back, which makes it look perfect."""
    search, held = start(table[:4, :120]), []
    while len(sheet := filled(search.next(new=True), table)):
        hidden = (sheet["model"] == "m3") & (sheet["score"] == 0)
        held.append(sheet[hidden])
        search.record(sheet.assign(score=sheet["score"].mask(hidden)))
    assert search.status().best in ("m1", "m3") and not (
        search.status().certified and search.status().best == "m3"
    )
    search.record(pd.concat(held))
    status = search.run(lookup(table))
    assert (status.best, status.certified) == ("m1", True) and not repeats(search)


def test_runs_that_fail_when_they_would_score_badly_do_not_crown_an_item(table):
    def measure(row):
        return None if row["model"] == "m3" and not lookup(table)(row) else lookup(table)(row)

    search = start(table[:4, :120])
    status = search.run(measure)
    assert (status.certified, status.reason) == (False, "failures") and "could hold any value" in str(status)
    status = search.run(lookup(table), retry=True)
    assert (status.best, status.certified) == ("m1", True) and not repeats(search)


def test_runs_that_fail_by_chance_are_asked_for_again(table):
    rng, search = np.random.default_rng(0), start(table)
    status = search.run(lambda row: lookup(table)(row) if rng.random() > 0.15 else 1 / 0)
    assert (status.best, status.certified) == ("m1", True) and status.failed > 20 and not repeats(search)


def test_an_item_that_never_works_is_set_aside_and_can_be_dropped(table):
    search = start(table)
    status = search.run(lambda row: {"m6": None}.get(row["model"], lookup(table)(row)))
    assert status.reason == "failures" and status.failed < 100 and '"m6" has failed' in str(status)
    search.amend(drop="m6")
    status = search.run(lookup(table))
    assert (status.best, status.certified) == ("m1", True)


def test_a_corrected_result_reopens_the_certificate(table):
    search = start(table)
    assert search.run(lookup(table)).best == "m1"
    runs = search.export()[["run", "model", "question", "score"]]
    search.record(runs[runs["model"] == "m1"].assign(score=0.0), correct=True)
    assert not search.status().certified and search.status().best != "m1"


def test_simulate_replays_a_matrix_or_draws_one(table):
    search = start(table)
    replayed = search.simulate(runs=3, truth=matrix(table), jobs=1)
    assert replayed.error == 0 and replayed.cost < 0.3 * table.size
    assert search.simulate(runs=3, truth=long(table), jobs=1).cost == replayed.cost
    drawn = start(table, range=None).simulate(runs=2, effect=0.3, baseline=0.4, jobs=1)
    assert drawn.certified == 1 and "No case is harder" in str(drawn)


def test_the_page_and_json_show_the_cells(table, tmp_path, capsys):
    search = start(table, tmp_path / "s.db")
    status = search.run(lookup(table))
    assert [sum(digit == "9" for digit in row) for row in status.cells["map"]] == list(status.cells["runs"])
    assert status.cells["runs"].sum() == status.measurements
    assert (
        main(["search", "status", str(tmp_path / "s.db"), "--json", "--report", str(tmp_path / "p.html")])
        == 0
    )
    assert json.loads(capsys.readouterr().out)["cases"] == 300
    assert "Which cells were run" in (tmp_path / "p.html").read_text()


@pytest.mark.parametrize("option", [{"totals": True}, {"covariates": "x"}, {"outcome": {"score": 0.5}}])
def test_what_the_certificate_cannot_cover_is_refused(table, option):
    with pytest.raises(ArmwiseError, match=r"cannot use|a target"):
        start(table, **option)


@pytest.mark.parametrize(("unfit", "best"), [(6, "m1"), (1, "m3")])
def test_results_in_hand_that_lack_a_required_outcome_are_run_again_only_for_contenders(table, unfit, best):
    table = table[:, :150]
    side = np.arange(8)[:, None] == np.full(150, unfit)
    search = start(table, earlier=matrix(table), also="side", require="side <= 0.5")
    status = search.run(lambda row: {"score": lookup(table)(row), "side": lookup(side)(row)})
    assert (status.best, status.certified) == (best, True) and set(search.export()["model"]) == {"m1", best}
    assert ('not by the score: "m1"' in str(status)) == (unfit == 1)


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        (["--top", "2"], '"m1", "m3" are the best 2 items'),
        (["--control", "m1", "--tolerance", "0.1"], 'Keep the control, "m1"'),
        (["--also", "slow", "--require", "slow <= 0.5"], '"m3" is the best item that meets slow <= 0.5'),
        (["--cost", "price", "--budget", "3"], "The budget is spent"),
    ],
)
def test_the_command_line_goes_on_from_a_matrix(table, options, answer, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    held = matrix(table[:4, :20])
    held[["model"]].assign(price=[1, 2, 1, 1]).to_csv("models.csv", index=False)
    pd.DataFrame({"question": held.columns[1:]}).to_csv("questions.csv", index=False)
    held.iloc[:, :6].to_csv("held.csv", index=False)
    for row in long(table[:4, :20]).itertuples():
        result = {"score": row.score, "slow": int(row.model == "m1")}
        (tmp_path / f"{row.model}-{row.question}").write_text(json.dumps(result))
    begin = "search start s.db --items models.csv --id model --cases questions.csv --outcome score --seed 0"
    assert main([*begin.split(), "--earlier", "held.csv", *options]) == 0
    capsys.readouterr()
    assert main(["search", "run", "s.db", "--command", "cat {model}-{question}", "--jobs", "2"]) == 0
    assert capsys.readouterr().out.startswith(answer)
