"""Begin a study: check the names, read the tables, and write the first entries."""

import re
from collections.abc import Sequence
from dataclasses import replace

from armwise.core import limits
from armwise.core.arrays import as_positive
from armwise.core.errors import ArmwiseError, warn
from armwise.core.outcomes import Outcome
from armwise.journal import Journal, new_seed
from armwise.journal.columns import recast
from armwise.journal.study.entries import Pool, Start
from armwise.options.study import StartOptions
from armwise.study.ledger import LAYOUT, Ledger
from armwise.study.people import recording
from armwise.study.people.roster import named
from armwise.study.settings import Settings
from armwise.study.setup import modelling
from armwise.study.setup.arms import arm_column, learn_arms, read_arms_table
from armwise.study.setup.covariates import first_covariates
from armwise.study.setup.pools import read_pool, read_pool_table
from armwise.tables import (
    Formula,
    Table,
    as_names,
    as_text,
    check_reading,
    find_name,
    parse_formula,
    read_table,
)

MOST_OUTCOMES = 50
# In R, Stata and lifelines, a column with such a name has 1 where the event was seen.
_MARKS_EVENTS = re.compile(
    r"(?!.*(?:censor|lost|no[\W_]|not|free))(?:.*[\W_])?"
    r"(?:f?u?stat(?:us)?|cens|events?|observed|dead|death|died|fail(?:ed|ure)?|relapsed?|churn(?:ed)?)(?:[\W_].*)?",
    re.IGNORECASE,
)


def start(options: StartOptions) -> Journal:
    Journal.refuse_existing(options.path)
    options, reading = _checked(_tidied(options)), options.reading
    pilot = _read_pilot(options)
    arms = read_arms_table(options.arms, as_names(options.arm), reading)
    settings = _settings(options, pilot, arms)
    pool = None if options.pool is None else read_pool_table(settings, options.pool, True, **reading)
    tables = [table for table in (pilot, pool) if table]
    # A code for a column that no table has yet waits for the first that does.
    known = [*settings.covariates, *(outcome.name for outcome in settings.measured)]
    others = {name: codes for name, codes in (options.missing or {}).items() if not find_name(name, known)}
    check_reading([*tables, arms] if arms else tables, {**reading, "missing": others})
    if pilot:
        # Rows with no arm are not kept, so their values must not linger in a column's range or levels.
        tables[0] = recording.with_arms(settings, pilot)[1]
    covariates = first_covariates(settings, tables, {name: _codes(options, name) for name in known})
    _check_strata(settings, tables)
    with Journal.create(options.path, LAYOUT) as journal:
        journal.append("start", recast(settings, Start))
        journal.append("covariates", covariates)
        ledger = Ledger(journal)
        if pool:
            journal.append("pool", recast(read_pool(settings, ledger.columns, pool), Pool))
        # A model that is too large is refused before the file is kept.
        modelling.encode(settings, ledger.columns)
        if pilot:
            recording.take_pilot(ledger, pilot, options.correct)
    return journal


def _tidied(options: StartOptions) -> StartOptions:
    """With every name as text, and each column spelled one way."""
    id = as_names(options.id)
    covariates = _spelled(as_names(options.covariates), id)
    known = (*id, *covariates)
    if options.trial is not None and options.pilot is not None:
        raise ArmwiseError("Give --trial for a finished trial, or --pilot for a study to continue; not both.")
    return replace(
        options,
        id=id,
        outcome=as_text(options.outcome),
        covariates=covariates,
        strata=_spelled(as_names(options.strata), known),
        cluster=_spelled([as_text(options.cluster)], known)[0] if options.cluster else None,
        probability=as_text(options.probability) or None,
        eligible=as_text(options.eligible) or None,
        censored=as_text(options.censored) or None,
        pilot=options.pilot if options.trial is None else options.trial,
    )


def _checked(options: StartOptions) -> StartOptions:
    if not (options.id and named(*as_names(options.arm)) and options.outcome):
        raise ArmwiseError("--id, --arm and --outcome must each name a column.")
    limits.check(1 + len(as_names(options.also)), MOST_OUTCOMES, "outcomes")
    given = ("id", "arm", "outcome", "also", "censored", "probability", "eligible")
    roles = [(option, name) for option in given for name in as_names(getattr(options, option))]
    for place, (option, name) in enumerate(roles):
        for other, earlier in roles[:place]:
            if find_name(name, [earlier]):
                raise ArmwiseError(
                    f'"{name}" is given as both --{other} and --{option}. Each needs its own column.'
                )
        # One part of a compound id, such as the site, may well matter to the outcome.
        if not (option == "id" and len(options.id) > 1):
            _refuse_as_covariate(options, option, name)
    if options.cluster and find_name(options.cluster, [*as_names(options.arm), options.outcome]):
        raise ArmwiseError(f'"{options.cluster}" cannot be the --cluster too. Name the column of groups.')
    if options.horizon is not None and not options.censored:
        raise ArmwiseError("--horizon is for a time to an event. Name the column for --censored too.")
    if options.censored and options.event is None and _MARKS_EVENTS.fullmatch(options.censored):
        raise ArmwiseError(
            "--censored takes 1 to mean that the event was not seen, but in a column called "
            f'"{options.censored}" it often means the opposite. Add --event with the value that means the '
            "event was seen, as in --event 1."
        )
    return options


def _refuse_as_covariate(options: StartOptions, option: str, name: str) -> None:
    for other, names in (("--covariates", options.covariates), ("--strata", options.strata)):
        if find_name(name, as_names(names)):
            raise ArmwiseError(
                f'"{name}" is the {option.replace("also", "outcome")} column, so it cannot be among {other}. '
                "Those must describe a person as they are before they get an arm: leave it out."
            )


def _spelled(names: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """The names once each, spelled as they first were."""
    spelled: list[str] = []
    for name in names:
        spelled.append(find_name(name, [*known, *spelled]) or name)
    return named(*spelled)


def _read_pilot(options: StartOptions) -> Table | None:
    if options.pilot is None:
        return None
    roles = (options.id, options.arm, options.outcome, options.censored, options.covariates)
    needed = [name for role in (*roles, options.probability, options.cluster) for name in as_names(role)]
    # A pilot may predate these, but a finished trial that lacks one was given a wrong name.
    others = named(*as_names(options.also), *as_names(options.strata))
    what = "the pilot" if options.trial is None else "the trial"
    needed += () if options.trial is None else others
    optional = named(*others, options.eligible)
    return read_table(options.pilot, needed, optional=optional, what=what, shared=True, **options.reading)


def _codes(options: StartOptions, name: str) -> tuple[str, ...]:
    """What --missing gives for this column."""
    missing = options.missing or {}
    return tuple(code for given in missing if find_name(given, [name]) for code in as_names(missing[given]))


def _measured(options: StartOptions) -> tuple[Outcome, ...]:
    event = None if options.event is None else as_text(options.event)
    primary = Outcome(options.outcome, aim="min" if options.minimize else "max")
    also = [Outcome(name, role="also") for name in as_names(options.also)]
    if options.censored:
        # Turned by its aim, the mark is 1 where the event was seen.
        mark = Outcome(
            options.censored, "binary", "min" if event is None else "max", "also", True, event=event
        )
        measured = [replace(primary, family="time", declared=True), *also, mark]
    else:
        measured = [replace(primary, event=event, family=None if event is None else "binary"), *also]
    return tuple(replace(outcome, missing=_codes(options, outcome.name)) for outcome in measured)


def _check_strata(settings: Settings, tables: Sequence[Table]) -> None:
    for name in settings.strata:
        labels = [label for table in tables if name in table for label in table.labels(name)]
        if len(set(labels)) > max(20, len(labels) / 2):
            warn(
                f'Few people share a value of "{name}", so as a stratum it balances little. Group its values.'
            )


def _settings(options: StartOptions, pilot: Table | None, arms: Table | None) -> Settings:
    id, headers, covariates, strata = map(
        as_names, (options.id, options.arm, options.covariates, options.strata)
    )
    attributes = [name for name in (arms.names if arms else ()) if name not in headers]
    if twice := next((name for name in attributes if find_name(name, covariates)), None):
        raise ArmwiseError(
            f'"{twice}" describes the arms, so it cannot be a covariate too. Use it in --model.'
        )
    formula = _formula(options.model, headers, attributes, covariates)
    labels = [*as_names(options.categorical), *formula.categorical]
    categorical = _spelled(labels, [*covariates, *attributes, *headers])
    labelled = named(*covariates, *attributes, *id, *strata, *headers, options.cluster)
    if unknown := next((name for name in categorical if not find_name(name, labelled)), None):
        raise ArmwiseError(f'--categorical names "{unknown}", which is not a covariate. Check the spelling.')
    return Settings(
        id=id,
        arms=learn_arms(headers, arms, pilot, formula, categorical),
        measured=_measured(options),
        covariates=covariates,
        categorical=categorical,
        formula=formula,
        probability=options.probability,
        randomized=bool(options.randomized) or options.trial is not None,
        cluster=options.cluster,
        strata=strata,
        eligible=options.eligible,
        seed=new_seed(options.seed),
        censored=options.censored,
        horizon=None if options.horizon is None else as_positive(options.horizon, "--horizon"),
        trial=options.trial is not None,
        decimal=options.decimal,
    )


def _formula(
    model: str | None, headers: Sequence[str], attributes: list[str], covariates: Sequence[str]
) -> Formula:
    if model is None:
        if attributes:
            warn("The arms' other columns are not used. Name them in --model, so that arms share data.")
        return Formula.per_arm(arm_column(headers), covariates)
    formula = parse_formula(model, [*headers, *attributes, *covariates])
    if not set(formula.names) & {*headers, *attributes}:
        raise ArmwiseError(
            f'The model "{model}" says that all arms are alike. Put "{headers[0]}" in it, or a column of the '
            "--arms table."
        )
    bent = (part for term in formula.terms for part in term if part.power > 1 or part.form == "log")
    if len(headers) == 1 and any(part.name == headers[0] for part in bent):
        raise ArmwiseError(
            f'The arms in "{headers[0]}" are labels, even if they look like numbers. To model a dose, give '
            "--arms a table with that column and a second one of amounts, and use the second in --model."
        )
    return formula
