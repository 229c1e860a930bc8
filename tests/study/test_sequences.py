"""Random sequences of commands, checked against a model made of dictionaries."""

import tempfile
from collections import Counter
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from armwise import Study
from tests.study.trials import people, planned, refused

CROWD = people(12).set_index("id", drop=False)
IDS = st.sampled_from(CROWD.id.tolist())
PLACES = 3


class Commands(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name) / "trial.study"
        self.study = planned(self.path, size=12, covariates=["age"], plan={"capacity": {"A": PLACES}})
        self.arms, self.gone, self.tables = {}, set(), {}
        self.pooled = False

    def teardown(self):
        self.folder.cleanup()

    @property
    def outcomes(self):
        merged = {id: value for table in self.tables.values() for id, value in table.items()}
        return {id: value for id, value in merged.items() if id not in self.gone}

    @contextmanager
    def allowed_if(self, allowed):
        with nullcontext() if allowed else refused(self.study, "."):
            yield

    @rule(ids=st.lists(IDS, min_size=1, max_size=6), impostor=st.sampled_from([False, False, True]))
    def assign(self, ids, impostor):
        impostor = impostor and not self.arms.keys().isdisjoint(ids)
        with self.allowed_if(not impostor and self.gone.isdisjoint(ids)):
            given = self.study.assign(CROWD.loc[ids].assign(age=lambda frame: frame.age + impostor))
            assert given.id.tolist() == ids
            assert [self.arms.setdefault(*pair) for pair in zip(ids, given.arm, strict=True)] == list(
                given.arm
            )

    @precondition(lambda self: self.arms)
    @rule(data=st.data(), correct=st.booleans())
    def record(self, data, correct):
        ids = st.sampled_from([*self.arms, "n11"])
        table = data.draw(st.dictionaries(ids, st.sampled_from([None, 2.0, 3.0]), min_size=1, max_size=4))
        now = self.outcomes
        news = {
            id: y for id, y in table.items() if y is not None and id not in self.gone and now.get(id) != y
        }
        with self.allowed_if(table.keys() <= self.arms.keys() and (correct or now.keys().isdisjoint(news))):
            frame = pd.DataFrame({"id": list(table), "y": list(table.values())})
            entry = self.study.record(frame, correct=correct).entry
            assert (entry is not None) == bool(news)
            if news:
                self.tables[entry] = {id: y for id, y in table.items() if y is not None}

    @precondition(lambda self: self.tables)
    @rule(data=st.data())
    def retract(self, data):
        entry = data.draw(st.sampled_from(list(self.tables)))
        self.study.retract(entry)
        del self.tables[entry]

    @rule(id=IDS)
    def withdraw(self, id):
        with self.allowed_if(id in self.arms or self.pooled):
            assert self.study.withdraw(id).arm == self.arms.get(id)
            self.gone.add(id)

    @precondition(lambda self: self.arms)
    @rule(data=st.data())
    def assign_under_another_spelling(self, data):
        id = data.draw(st.sampled_from(list(self.arms)))
        with refused(self.study, "probably the same|withdrew"):
            self.study.assign(CROWD.loc[[id]].assign(id=id.replace("n", "N0")))

    @rule()
    def learn(self):
        with self.allowed_if(self.outcomes):
            assert self.study.learn().rows == len(self.outcomes)

    @rule()
    def reopen_and_plan(self):
        self.study = Study.open(self.path)
        self.study.plan(6, method="equal", pool=CROWD)
        self.pooled = True
        assert len(self.study.arrays().pool) == len(CROWD) - len(self.gone)

    @invariant()
    def the_log_is_the_model(self):
        log, status = self.study.export(), self.study.status()
        assert list(zip(log.id, log.arm, strict=True)) == list(self.arms.items())
        assert log.set_index("id").y.dropna().to_dict() == self.outcomes
        assert set(log.id[log.age.isna()]) == self.gone & self.arms.keys()
        assert Counter(self.arms.values())["A"] <= PLACES
        assert status.pending == len(self.arms) - len(self.outcomes) - len(self.gone & self.arms.keys())


TestCommands = Commands.TestCase
TestCommands.settings = settings(max_examples=12, stateful_step_count=20)
