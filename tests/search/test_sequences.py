"""Random sequences of commands, checked against a dictionary of what was recorded."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import armwise
from tests.search.labs import MEANS, RATES, day, findings, plain

BUDGET = 150
SEEDS = st.integers(0, 1000)


class Machine(RuleBasedStateMachine):
    """`tables` maps each entry in force to the results that it gave."""

    def begin(self, means, **options):
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name) / "search.db"
        self.search, self.tables = plain(self.path, means, **options), {}

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()

    @property
    def held(self):
        return {key: value for table in self.tables.values() for key, value in table.items()}

    def record(self, table, given, correct, **options):
        held = self.held
        fresh = {key: value for key, value in given.items() if held.get(key) != value}
        if not correct and fresh.keys() & held.keys():
            before = self.path.read_bytes()
            with pytest.raises(armwise.ArmwiseError, match="--correct"):
                self.search.record(table, **options)
            assert self.path.read_bytes() == before
            return
        result = self.search.record(table, correct=correct, **options)
        assert (result.new, result.corrected) == (
            len(fresh.keys() - held.keys()),
            len(fresh.keys() & held.keys()),
        )
        if fresh:
            self.tables[result.entry] = given

    @precondition(lambda self: self.tables)
    @rule(choice=SEEDS)
    def retract(self, choice):
        entry = list(self.tables)[choice % len(self.tables)]
        self.search.retract(entry)
        del self.tables[entry]

    @rule(step=st.sampled_from([0.01, 0.02]))
    def raise_the_tolerance(self, step):
        self.search.amend(tolerance=self.search.status().tolerance + step)

    @invariant()
    def a_fresh_reader_agrees_with_the_live_one(self):
        assert findings(armwise.Search.open(self.path).status()) == findings(self.search.status())


class Runs(Machine):
    @initialize(factors=st.sampled_from([None, None, "name"]), noise=st.sampled_from([None, 1]))
    def start(self, factors, noise):
        self.begin(MEANS, factors=factors, noise=noise, batch=12, budget=BUDGET)
        self.sheets, self.dropped = [self.search.next()], False

    @rule(new=st.booleans())
    def next(self, new):
        sheet, last = self.search.next(new=new), self.sheets[-1]
        if sheet.equals(last):
            assert not new and not self.held.keys() & set(last["run"])
        elif len(sheet):
            assert sheet["run"].min() == last["run"].max() + 1
            assert new or self.dropped or self.held.keys() & set(last["run"])
            assert not (self.dropped and "D" in set(sheet["name"]))
            self.sheets.append(sheet)

    @rule(
        back=st.integers(1, 3),
        share=st.sampled_from([0.5, 1, 1]),
        version=st.integers(0, 1),
        seed=SEEDS,
        correct=st.booleans(),
    )
    def fill_in(self, back, share, version, seed, correct):
        sheet = self.sheets[-min(back, len(self.sheets))]
        noise = np.random.default_rng([sheet["run"].iloc[0], version]).standard_normal(len(sheet))
        values = (sheet["name"].map(MEANS) + noise).astype(object).where(noise < 1.5, "failed")
        table = sheet.assign(y=values).sample(frac=share, random_state=seed)
        self.record(table, dict(zip(table["run"], table["y"], strict=True)), correct)

    @rule()
    def drop(self):
        self.search.amend(drop="D")
        self.dropped = True

    @precondition(lambda self: self.search.status().kind == "plain")
    @rule()
    def raise_the_tolerance(self):
        super().raise_the_tolerance(0.1)

    @invariant()
    def the_export_is_what_was_recorded(self):
        table, status, held = self.search.export(), self.search.status(), self.held
        assert table["name"].tolist() == pd.concat(self.sheets)["name"].tolist() and len(table) <= BUDGET
        closed = table[table["state"] != "pending"]
        assert dict(zip(closed["run"], closed["y"].astype(object).fillna("failed"), strict=True)) == held
        failed = list(held.values()).count("failed")
        assert (status.measurements, status.failed, status.pending) == (
            len(held) - failed,
            failed,
            len(table) - len(held),
        )


class Totals(Machine):
    @initialize()
    def start(self):
        self.begin(RATES, totals=True, noise="binary")

    @rule(new=st.booleans())
    def next(self, new):
        assert len(self.search.next(size=900, new=new)) <= len(RATES)

    @rule(
        days=st.sets(st.integers(1, 6), min_size=1, max_size=3),
        share=st.sampled_from([0.7, 1]),
        version=st.integers(0, 1),
        correct=st.booleans(),
        spelling=st.sampled_from(["2027-03-0{}", "2027/03/0{}", "{} Mar 2027", "2027-03-0{}T00:00:00Z"]),
    )
    def report(self, days, share, version, correct, spelling):
        table = pd.concat(day(n, 300 + version, np.random.default_rng([n, version])) for n in days)
        table = table.sample(frac=share, random_state=0)
        given = {(f"2027-03-0{row.day}", row.name): (row.visitors, row.y) for row in table.itertuples()}
        table = table.assign(day=table["day"].map(spelling.format))
        self.record(table, given, correct, period="day", trials="visitors", cumulative=False)

    @invariant()
    def the_export_is_what_was_recorded(self):
        rows = self.search.export().itertuples()
        assert {(row.period, row.name): (row.n, round(row.n * row.y)) for row in rows} == self.held
        assert self.search.status().measurements == sum(visitors for visitors, _ in self.held.values())


TestRuns, TestTotals = Runs.TestCase, Totals.TestCase
TestRuns.settings = TestTotals.settings = settings(max_examples=10, stateful_step_count=15)
