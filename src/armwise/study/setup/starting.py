"""Begin a study: check the names, read the tables, and write the first entries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Unpack

from armwise.core.errors import ArmwiseError, warn
from armwise.journal import Journal, new_seed, people
from armwise.study.entries import Settings
from armwise.study.ledger import Ledger
from armwise.study.people import recording
from armwise.study.people.roster import named
from armwise.study.setup import modelling
from armwise.study.setup.arms import ArmsSource, learn_arms, read_arms_table
from armwise.study.setup.covariates import first_covariates
from armwise.study.setup.pools import read_pool, read_pool_table
from armwise.tables import (
    Formula,
    Outcome,
    Reading,
    Source,
    Table,
    check_reading,
    find_name,
    parse_formula,
    read_table,
)


@dataclass(frozen=True)
class Request:
    """The options of `start`, as given."""

    id: tuple[str, ...]
    arm: str
    outcome: str
    covariates: tuple[str, ...]
    pilot: Source | None
    pool: Source | None
    arms: ArmsSource
    model: str | None
    probability: str | None
    randomized: bool
    cluster: str | None
    strata: tuple[str, ...]
    eligible: str | None
    minimize: bool
    event: str | None
    categorical: tuple[str, ...]
    seed: int | None


def start(path: str | PathLike[str] | None, request: Request, **reading: Unpack[Reading]) -> Journal:
    Journal.refuse_existing(path)
    request = _checked(request)
    pilot = None if request.pilot is None else _read_pilot(request, request.pilot, **reading)
    arms = read_arms_table(request.arms, request.arm, **reading)
    settings = _settings(request, pilot, arms)
    pool = None if request.pool is None else read_pool_table(settings, request.pool, True, **reading)
    tables = [table for table in (pilot, pool) if table]
    check_reading([*tables, arms] if arms else tables, reading)
    if pilot:
        # Rows with no arm are not kept, so their values must not linger in a column's range or levels.
        tables[0] = recording.with_arms(settings, pilot)[1]
    covariates = first_covariates(settings, tables)
    _check_strata(settings, tables)
    with Journal.create(path, people.LAYOUT) as journal:
        journal.append("start", settings)
        journal.append("covariates", covariates)
        if pool:
            journal.append("pool", read_pool(settings, covariates.columns, pool))
        ledger = Ledger(journal)
        # A model that is too large is refused before the file is kept.
        modelling.encode(settings, ledger.columns)
        if pilot:
            recording.take_pilot(ledger, pilot)
    return journal


def _checked(request: Request) -> Request:
    if not (request.id and request.arm and request.outcome):
        raise ArmwiseError("--id, --arm and --outcome must each name a column.")
    roles = [("--id", name) for name in request.id] + [("--arm", request.arm), ("--outcome", request.outcome)]
    roles += [("--probability", request.probability or ""), ("--eligible", request.eligible or "")]
    for place, (option, name) in enumerate(roles):
        for other, earlier in roles[:place]:
            if name and find_name(name, [earlier]):
                raise ArmwiseError(
                    f'"{name}" is given as both {other} and {option}. Each needs its own column.'
                )
        # One part of a compound id, such as the site, may well matter to the outcome.
        if name and not (option == "--id" and len(request.id) > 1):
            _refuse_as_covariate(request, option, name)
    if request.cluster and find_name(request.cluster, [request.arm, request.outcome]):
        raise ArmwiseError(f'"{request.cluster}" cannot be the --cluster too. Name the column of groups.')
    covariates = _spelled(request.covariates, request.id)
    known = (*request.id, *covariates)
    cluster = request.cluster and _spelled([request.cluster], known)[0]
    return replace(request, covariates=covariates, strata=_spelled(request.strata, known), cluster=cluster)


def _refuse_as_covariate(request: Request, option: str, name: str) -> None:
    for other, names in (("--covariates", request.covariates), ("--strata", request.strata)):
        if find_name(name, names):
            raise ArmwiseError(
                f'"{name}" is the {option[2:]} column, so it cannot be among {other}. Those must describe '
                "a person as they are before they get an arm: leave it out."
            )


def _spelled(names: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """The names once each, spelled as they first were."""
    spelled: list[str] = []
    for name in names:
        spelled.append(find_name(name, [*known, *spelled]) or name)
    return named(*spelled)


def _read_pilot(request: Request, source: Source, **reading: Unpack[Reading]) -> Table:
    needed = (
        *request.id,
        request.arm,
        request.outcome,
        *request.covariates,
        request.probability,
        request.cluster,
    )
    optional = named(*request.strata, request.eligible)
    return read_table(source, named(*needed), optional=optional, what="the pilot", shared=True, **reading)


def _check_strata(settings: Settings, tables: Sequence[Table]) -> None:
    for name in settings.strata:
        labels = [label for table in tables if name in table for label in table.labels(name)]
        if len(set(labels)) > max(20, len(labels) / 2):
            warn(
                f'Few people share a value of "{name}", so as a stratum it balances little. Group its values.'
            )


def _settings(request: Request, pilot: Table | None, arms: Table | None) -> Settings:
    attributes = [name for name in (arms.names if arms else ()) if name != request.arm]
    if twice := next((name for name in attributes if find_name(name, request.covariates)), None):
        raise ArmwiseError(
            f'"{twice}" describes the arms, so it cannot be a covariate too. Use it in --model.'
        )
    formula = _formula(request, attributes)
    categorical = _spelled([*request.categorical, *formula.categorical], [*request.covariates, *attributes])
    labelled = (*request.covariates, *attributes, *request.id, *request.strata, request.arm, request.cluster)
    if unknown := next((name for name in categorical if not find_name(name, named(*labelled))), None):
        raise ArmwiseError(f'--categorical names "{unknown}", which is not a covariate. Check the spelling.')
    return Settings(
        id=request.id,
        arms=learn_arms(request.arm, arms, pilot, formula, categorical),
        outcome=Outcome.learn(request.outcome, [pilot] if pilot else [], event=request.event),
        minimize=request.minimize,
        covariates=request.covariates,
        categorical=categorical,
        formula=formula,
        probability=request.probability,
        randomized=request.randomized,
        cluster=request.cluster,
        strata=request.strata,
        eligible=request.eligible,
        seed=new_seed(request.seed),
    )


def _formula(request: Request, attributes: list[str]) -> Formula:
    if request.model is None:
        if attributes:
            warn("The arms' other columns are not used. Name them in --model, so that arms share data.")
        return Formula.per_arm(request.arm, request.covariates)
    formula = parse_formula(request.model, [request.arm, *attributes, *request.covariates])
    if not set(formula.names) & {request.arm, *attributes}:
        raise ArmwiseError(
            f'The model "{request.model}" says that all arms are alike. Put "{request.arm}" in it, or '
            "a column of the --arms table."
        )
    return formula
