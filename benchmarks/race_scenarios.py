"""Labs and web sites that break a certificate's assumptions in ordinary ways, played through `Search`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

import armwise

MONDAY = pd.Timestamp("2027-03-01")
NAMES = np.array(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
COATING = {"resin": ["epoxy", "acrylic", "alkyd"], "filler": [0, 5, 10, 15, 20], "cure": [60, 80, 100, 120]}
RECIPES = pd.MultiIndex.from_product(COATING.values(), names=list(COATING)).to_frame(index=False)


@dataclass(frozen=True)
class Scenario:
    """`play(search, rng)` runs the search. Any of the `right` sets of rows may be certified."""

    items: pd.DataFrame
    play: Callable
    right: list[set[int]]
    options: dict = field(default_factory=dict)

    def using(self, **options):
        return replace(self, options=self.options | options)

    def run(self, rng):
        seed = int(rng.integers(2**31))
        search = armwise.Search.start(
            None, items=self.items, id="name", outcome="y", seed=seed, **self.options
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", armwise.ArmwiseWarning)
            self.play(search, rng)
        return search

    def trial(self, rng):
        """Whether it ended with a wrong certificate, or with a right one; and its measurements."""
        with self.run(rng).transaction(writing=False) as replay:  # The status's verdict, without its tables.
            verdict, measurements = replay.loop.engine.verdict, replay.ledger.measurements
        right = set(verdict.top or [verdict.best]) in self.right
        return verdict.certified and not right, verdict.certified and right, measurements


def best(values, tolerance=0.0):
    """The rows within the tolerance of the highest. In an exact tie without one, none is right."""
    values = np.asarray(values, dtype=float)
    return (
        [{int(row)} for row in np.flatnonzero(values >= values.max() - tolerance)]
        if np.ptp(values) or tolerance
        else []
    )


def named(count):
    return pd.DataFrame(
        {"name": NAMES[:count] if count <= len(NAMES) else [f"i{row}" for row in range(count)]}
    )


def lab(means, measure=None, *, sd=1.0, wobble=0.0, sheets=60, items=None, **options):
    """Single runs. `measure(rows, rng)` gives a dict of columns, or else the noise is normal.

    Each item shifts on each sheet with sd `wobble`. The search is cut off after so many `sheets`.
    """
    means = np.asarray(means, dtype=float)
    items = named(len(means)) if items is None else items.assign(name=named(len(means))["name"])
    index = pd.Index(items["name"])

    def play(search, rng):
        for _ in range(sheets):
            if (sheet := search.next()).empty:
                break
            rows = index.get_indexer(sheet["name"])
            columns = (
                measure(rows, rng)
                if measure
                else {"y": rng.normal(means[rows], np.broadcast_to(sd, len(means))[rows])}
            )
            y = columns["y"] + rng.normal(0, wobble, len(means))[rows]
            columns["y"] = np.where(np.isnan(y), "failed", y.astype(object)) if np.isnan(y).any() else y
            search.record(pd.DataFrame({"run": sheet["run"], **columns}))

    sign = -1 if options.get("minimize") else 1
    return Scenario(items, play, best(sign * means, options.get("tolerance", 0)), options)


def rare(usual, sds, chances, extreme, **options):
    """Normal results, to which `extreme` is added with these chances."""
    usual, sds, chances = (np.broadcast_to(part, len(usual)) for part in (usual, sds, chances))

    def measure(rows, rng):
        return {"y": rng.normal(usual[rows], sds[rows]) + extreme * (rng.random(len(rows)) < chances[rows])}

    # Once the rare results have shown, no wrong certificate is near.
    return lab(usual + extreme * chances, measure, **{"sheets": 10} | options)


def failing(means, sds, fails, **options):
    """`fails(rows, results, rng)` says which runs come back as failed."""

    def measure(rows, rng):
        results = rng.normal(np.array(means)[rows], np.array(sds)[rows])
        return {"y": np.where(fails(rows, results, rng), np.nan, results)}

    return lab(means, measure, **options)


def coating(cure=(6, 8, 10, 12), extra=0.0, **options):
    """The manual's coating, whose model takes the cure to act linearly and alone."""
    resin = RECIPES["resin"].map({"epoxy": 56, "acrylic": 53, "alkyd": 50})
    means = (
        resin
        - (RECIPES["filler"] - 10) ** 2 / 12
        + RECIPES["cure"].map(dict(zip(COATING["cure"], cure, strict=True)))
    )
    usual = {
        "model": "resin + filler + I(filler**2) + cure",
        "tolerance": 1,
        "batch": 24,
        "sd": 1.5,
        "sheets": 150,
    }
    return lab(means + extra, items=RECIPES, **usual | options)


def site(
    rates,
    visitors,
    days=28,
    *,
    by_day=None,
    wobble=0.0,
    memory=0.0,
    lost=0.0,
    same_day=None,
    corrected=False,
    running=False,
    closes=None,
    **options,
):
    """Daily totals of a 0/1 outcome, from a Monday. Traffic is split as the sheets say.

    `by_day(day)` multiplies the rates, and so does a `wobble`, whose correlation from day to day is `memory`.
    The last page's log has `lost` that share of its non-buyers. If only the `same_day` shares of orders come
    at once, the rest come at 30% a day: they are booked on the day they come, or else past days are
    `corrected` every night. The totals may be `running` ones, and then only two visitors a day may come after
    the day on which enrolment `closes`.
    """
    rates, names = np.asarray(rates, dtype=float), NAMES[: len(rates)]

    def undecidable(seen, booked):
        """To save time, days on which two pages are far from a decision are recorded along with the next."""
        if len(rates) > 2 or corrected or running or "min_periods" in options or len(seen) == days:
            return False
        if len(seen) < 7 or by_day or "tolerance" in options:
            return len(seen) < 7
        leads = np.diff(booked / seen)
        return leads.mean() ** 2 * len(seen) < 1.5**2 * leads.var(ddof=1)

    def play(search, rng):
        seen, booked, awaited = np.zeros((3, days, len(rates)), dtype=np.int64)
        dates = pd.date_range(MONDAY, periods=days).strftime("%Y-%m-%d").to_numpy()
        first, shift = 0, 0.0
        for day in range(days):
            shares = np.full(len(rates), 1 / len(rates))
            if len(rates) > 2:
                split = search.next()
                shares = np.bincount(
                    np.searchsorted(names, split["name"].to_numpy(str)), split["share"], len(rates)
                )
            seen[day] = rng.multinomial(2 if closes and day >= closes else visitors, shares / shares.sum())
            kept = memory * (day > 0)
            shift = kept * shift + np.sqrt(1 - kept**2) * rng.standard_normal(len(rates))
            today = rates * (by_day(day) if by_day else 1) * (1 + wobble * shift)
            orders = rng.binomial(seen[day], today.clip(0, 1))
            seen[day, -1] -= rng.binomial(seen[day, -1] - orders[-1], lost)
            late = rng.binomial(awaited, 0.3)
            booked[day] = orders if same_day is None else rng.binomial(orders, same_day)
            awaited -= late
            awaited[day] = orders - booked[day]
            if corrected:
                booked += late
            else:
                booked[day] += late.sum(0)
            if undecidable(seen[: day + 1], booked[: day + 1]):
                continue
            sent = [part.cumsum(0) if running else part for part in (seen, booked)]
            when, page = np.nonzero(sent[0][first : day + 1])
            counts, sums = (part[first + when, page] for part in sent)
            totals = pd.DataFrame(
                {"day": dates[first + when], "name": names[page], "visitors": counts, "y": sums}
            )
            if search.record(
                totals, period="day", trials="visitors", cumulative=running, correct=corrected
            ).done:
                break
            first = 0 if corrected else day + 1

    average = rates * (np.mean([by_day(day) for day in range(700, 707)], axis=0) if by_day else 1)
    usual = {"totals": True, "noise": "binary", "batch": visitors}
    return Scenario(named(len(rates)), play, best(average, options.get("tolerance", 0)), usual | options)


def weekends(weekday, weekend):
    return lambda day: np.array([1, weekend if day % 7 >= 5 else weekday])


def guarded(means, errors, limit, *, rho=0.0, wobble=0.0, **options):
    """A guardrail within `limit` of the control's, and a covariate of correlation `rho`."""
    means, errors = np.array(means, dtype=float), np.array(errors, dtype=float)

    def measure(rows, rng):
        before, noise, other = rng.standard_normal((3, len(rows)))
        y = means[rows] + rho * before + np.sqrt(1 - rho**2) * noise
        return {"y": y, "errors": errors[rows] + other + rng.normal(0, wobble, len(means))[rows]} | (
            {"x": before} if rho else {}
        )

    usual = {
        "control": "A",
        "also": ["errors"],
        "require": [f"errors <= control + {limit}"],
        "covariates": ["x"] if rho else [],
    }
    made = lab(means, measure, wobble=wobble, **usual | options)
    allowed = np.where(errors <= errors[0] + limit, means, -np.inf)
    return replace(made, right=decisions(allowed, options.get("tolerance", 0)))


def decisions(values, tolerance):
    """The first item or one that beats it, within the tolerance of the best."""
    return [
        {row}
        for row, value in enumerate(values)
        if value >= max(values) - tolerance and (not row or value > values[0])
    ]


def controlled(scenario, values):
    return replace(scenario.using(control="A"), right=decisions(values, scenario.options.get("tolerance", 0)))


def leading(scenario, *rows):
    """These rows are the best few."""
    return replace(scenario.using(top=len(rows)), right=[set(rows)])
