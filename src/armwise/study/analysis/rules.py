"""The short rule as JSON or SQL, which give the arms that `recommend --rule tree` does."""

import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from armwise.core.errors import ArmwiseError, warn
from armwise.journal.study.findings import Tree
from armwise.options.analysis import RuleOptions
from armwise.study.analysis.recommending import stored_rule
from armwise.study.analysis.trees import cuts
from armwise.study.ledger import Ledger
from armwise.tables import Column
from armwise.tables.columns.labels import label_key

Cut = tuple[Column, str | None]


def rule(ledger: Ledger, options: RuleOptions) -> str:
    if options.format not in ("json", "sql"):
        raise ArmwiseError(f'--format must be "json" or "sql", not {options.format!r}.')
    learned, model = stored_rule(ledger)
    ranking = [ledger.arms[arm] for arm in learned.ranking]
    if np.isfinite(ledger.capacity).any():
        warn("This rule takes no account of the plan's capacities. `recommend --rule tree` keeps to them.")
    if learned.tree.column is not None and not learned.advises_rule:
        warn(f'`learn` expected no gain worth having from this rule, over giving everyone "{ranking[0]}".')
    questions, eligible = cuts(model.columns), ledger.settings.eligible
    if options.format == "sql":
        leaves = [_leaf(arm, ranking, eligible) for arm in ledger.arms]
        return "\n".join(_case(learned.tree, questions, leaves))
    whole = {
        "outcome": ledger.outcome.name,
        "rule": _node(learned.tree, questions, ledger.arms),
        "eligible": eligible,
        "fallback": ranking,
    }
    return json.dumps(whole, indent=2, ensure_ascii=False)


def _node(tree: Tree, questions: Sequence[Cut], arms: Sequence[str]) -> dict[str, Any]:
    if tree.column is None or tree.below is None or tree.above is None:
        return {"arm": arms[tree.arm]}
    column, level = questions[tree.column]
    return {
        "column": column.name,
        **({"over": tree.threshold} if level is None else {"is": level}),
        **({"missing": column.missing} if column.missing else {}),
        "then": _node(tree.above, questions, arms),
        "else": _node(tree.below, questions, arms),
    }


def _case(tree: Tree, questions: Sequence[Cut], leaves: Sequence[list[str]]) -> list[str]:
    """The lines of an expression in standard SQL. A NULL fails every test, so a blank goes below a cut."""
    if tree.column is None or tree.below is None or tree.above is None:
        return leaves[tree.arm]
    column, level = questions[tree.column]
    test = f"{_number(column)} > {tree.threshold!r}" if level is None else _is_level(column, level)
    above, below = (_case(side, questions, leaves) for side in (tree.above, tree.below))
    return ["CASE", *_clause(f"WHEN {test} THEN", above), *_clause("ELSE", below), "END"]


def _clause(start: str, lines: list[str]) -> list[str]:
    return [f"  {start} {lines[0]}", *(f"  {line}" for line in lines[1:])]


def _leaf(arm: str, ranking: list[str], eligible: str | None) -> list[str]:
    """The arm, or for someone who is not eligible the best that they can have."""
    if eligible is None:
        return [_literal(arm)]
    text = _text(eligible)
    loose = len({name.casefold().replace(" ", "") for name in ranking}) == len(ranking)
    listed = _squeezed(f"';' || {text} || ';'", loose)
    order = list(dict.fromkeys([arm, *ranking]))
    tests = (
        f"REPLACE({listed}, {_squeezed(_literal(f';{name};'), loose)}, '') <> {listed}" for name in order
    )
    clauses = (f"  WHEN {test} THEN {_literal(name)}" for test, name in zip(tests, order, strict=True))
    return ["CASE", *clauses, f"  ELSE {_literal(arm)}", "END"]


def _squeezed(text: str, loose: bool) -> str:
    if loose:
        return f"LOWER(REPLACE({text}, ' ', ''))"
    return f"REPLACE(REPLACE({text}, '; ', ';'), ' ;', ';')"


def _number(column: Column) -> str:
    """The column as a number, whether the database holds it as one or as text."""
    keys = {code: label_key(code) for code in ("", *column.missing)}
    value = _text(column.name)
    for code in (code for code, key in keys.items() if isinstance(key, str)):
        value = f"NULLIF({value}, {_literal(code)})"
    value = f"CAST({value} AS DOUBLE PRECISION)"
    for key in (key for key in keys.values() if isinstance(key, Decimal)):
        value = f"NULLIF({value}, {float(key)!r})"
    return value


def _is_level(column: Column, level: str) -> str:
    text = _text(column.name)
    if not level:
        return f"COALESCE({text}, '') IN ({', '.join(map(_literal, ('', *column.missing)))})"
    key, others = label_key(level), {label_key(other) for other in column.levels or () if other != level}
    if key in others:
        return f"{text} = {_literal(level)}"
    # A database may hold 01 as 1 or 1.0, true as 1, and a labelled value as its code.
    same = [level, *(code for code, label in column.codes.items() if label == level)]
    same += {"true": ["1"], "false": ["0"]}.get(str(key), [])
    spellings = [level]
    for label in (label for label in same if label_key(label) not in others):
        number = label_key(label)
        spellings += (
            [f"{number.normalize():f}", repr(float(number))] if isinstance(number, Decimal) else [label]
        )
    return f"LOWER({text}) IN ({', '.join(f'LOWER({_literal(each)})' for each in dict.fromkeys(spellings))})"


def _text(name: str) -> str:
    return 'TRIM(CAST("{}" AS VARCHAR))'.format(name.replace('"', '""'))


def _literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))
