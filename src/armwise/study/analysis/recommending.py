"""Apply the stored rule to a table of people."""

from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.contextual import Rule, Tree, allocate
from armwise.core.arrays import Matrix
from armwise.core.errors import ArmwiseError, warn
from armwise.journal.columns import recast
from armwise.journal.study.findings import Learned
from armwise.options.analysis import RecommendOptions
from armwise.study.analysis import trees
from armwise.study.ledger import Ledger
from armwise.study.people.roster import arm_frame, distinct, named, read_roster, tell_unusual
from armwise.study.settings import Model, Roster
from armwise.study.setup.arms import with_capacity
from armwise.study.setup.modelling import features
from armwise.tables import read_table


def recommend(ledger: Ledger, options: RecommendOptions) -> pd.DataFrame:
    rule = options.rule
    if rule not in ("full", "tree", "single"):
        raise ArmwiseError(f'--rule must be "full", "tree" or "single", not {rule!r}.')
    settings, (learned, model) = ledger.settings, stored_rule(ledger)
    room = with_capacity(settings.arms, ledger.capacity, options.capacity)
    columns = model.columns
    table = read_table(
        options.table, named(*settings.id, *settings.covariates, settings.eligible), **ledger.reading(options)
    )
    listed = read_roster(settings, columns, table, table.ids(settings.id, unique=False))
    roster, places = distinct(table, listed)
    arms = allocate(_scores(ledger, learned, model, rule, roster), roster.available, room, learned.rule.known)
    tell_unusual(columns, roster)
    best = learned.ranking[0]
    others = int(((arms != best) & roster.available[:, best]).sum())
    if others and not learned.advises_rule and np.isinf(room[best]):
        warn(
            f'The rule\'s best guess for {others:,} of these people is not "{ledger.arms[best]}", but '
            "`learn` expected no gain worth having from it. --rule single gives them all that arm."
        )
    return arm_frame(settings, listed.ids, arms[places])


def stored_rule(ledger: Ledger) -> tuple[Learned, Model]:
    """What was last learned, and its encoding with the codes for no value that have been named since."""
    learned = ledger.latest("learn", Learned)
    if learned is None:
        raise ArmwiseError("There is no rule yet. Run `learn` first.")
    if ledger.rule == "out of date":
        warn("The rule is out of date: outcomes have changed since it was learned. Run `learn` again.")
    model, missing = recast(learned.model, Model), {column.name: column.missing for column in ledger.columns}
    columns = tuple(replace(column, missing=missing[column.name]) for column in model.columns)
    return learned, replace(model, columns=columns)


def _scores(ledger: Ledger, learned: Learned, model: Model, rule: str, roster: Roster) -> Matrix:
    if rule == "full":
        return recast(learned.rule, Rule).scores(features(ledger.settings, model, roster))
    # Someone who cannot have the arm that a short rule names gets the best single arm that they can have.
    scores = np.tile(-np.argsort(learned.ranking) / len(learned.ranking), (len(roster), 1))
    if rule == "tree":
        scores[
            np.arange(len(roster)), recast(learned.tree, Tree).assign(trees.splitters(model.columns, roster))
        ] = 1.0
    return scores
