"""What a certificate costs through `Search`, beside GrowthBook's sequential test and LUCB.

GrowthBook's test is that of gbstats 0.8 at its defaults, written out from its formula.
"""

import warnings
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import armwise
from armwise.simulation.parallel import repeat
from benchmarks.common import cpu_seconds, geometric_mean, mean_and_error, parser, print_table
from benchmarks.race_scenarios import MONDAY, coating, controlled, lab, named, site

RATE, VISITORS, FIRST_LOOK, DAYS = 0.05, 4000, 7, 400


def growthbook_bound(visitors, alpha=0.05):
    """The critical z of its confidence sequence, which is tuned to 5,000 visitors."""
    scaled = visitors * (-2 * np.log(alpha) + np.log(1 - 2 * np.log(alpha))) / 5000
    return np.sqrt(2 * (scaled + 1) / scaled * np.log(np.sqrt(scaled + 1) / alpha))


def growthbook(rates, visitors, rng, others=None, runs=2000):
    """Visitors until the last page beats so many `others` (all), under an even split and Bonferroni."""
    rates, each = np.asarray(rates), visitors // len(rates)
    seen = each * np.arange(1, DAYS + 1)[:, None]
    found = rng.binomial(each, rates, (runs, DAYS, len(rates))).cumsum(1) / seen
    variances = found * (1 - found) / seen
    scores = ((found[..., -1:] - found) / np.sqrt(variances[..., -1:] + variances))[..., :-1][..., :others]
    decided = (scores > growthbook_bound(2 * seen, 0.05 / (len(rates) - 1))).all(2)
    decided[:, : FIRST_LOOK - 1], decided[:, -1] = False, True
    return (decided.argmax(1) + 1) * visitors


def costs(args, scenario, runs=None):
    return np.array(repeat(scenario.trial, runs or args.runs, seed=args.seed, jobs=args.jobs)).T


def two_pages(args):
    dates = pd.date_range(MONDAY, periods=DAYS).strftime("%Y-%m-%d")

    def trial(rate, daily, lift, rng):
        """The days that GrowthBook takes, then a search at 95% and at 97.5%, all on the same visitors."""
        seen = rng.multinomial(daily, [0.5, 0.5], DAYS)
        orders = rng.binomial(seen, [rate, rate * (1 + lift)])
        found = orders.cumsum(0) / seen.cumsum(0)
        scores = np.abs(np.diff(found)[:, 0]) / np.sqrt((found * (1 - found) / seen.cumsum(0)).sum(1))
        scores[: FIRST_LOOK - 1], scores[-1] = 0, np.inf
        days = [1 + (scores > growthbook_bound(seen.sum(1).cumsum())).argmax()]
        table = pd.DataFrame(
            {"day": dates.repeat(2), "name": ["A", "B"] * DAYS, "n": seen.ravel(), "y": orders.ravel()}
        )
        for level in (0.95, 0.975):
            # To save time, a day whose score is too low is sent with the next. That can only delay the end.
            ends = np.flatnonzero(scores**2 > 2 - 2 * np.log(1 - level)) + 1
            search = armwise.Search.start(
                None, items=named(2), id="name", outcome="y", totals=True, confidence=level
            )
            for start, end in zip(np.r_[0, ends], ends, strict=False):
                if search.record(table[2 * start : 2 * end], period="day", trials="n", cumulative=False).done:
                    break
            days.append(end)
        return days

    def rows(rate, daily, lifts):
        ratios = []
        for lift in lifts:
            visitors = daily * np.array(
                repeat(partial(trial, rate, daily, lift), args.runs, seed=args.seed, jobs=args.jobs)
            )
            means = visitors.mean(0)
            ratios.append(means[1:] / means[0])
            errors = (visitors[:, 1:] - visitors[:, :1] * ratios[-1]).std(0) / means[0] / np.sqrt(args.runs)
            yield (
                f"{lift:.0%}",
                *means,
                *(f"{a:.2f} ± {b:.2f}" for a, b in zip(ratios[-1], errors, strict=True)),
            )
        yield "Geometric mean", None, None, None, *map(geometric_mean, np.transpose(ratios))

    usual, header = (0.05, 0.1, 0.2), ["GrowthBook", "At 95%", "At 97.5%", "Ratio at 95%", "At 97.5%"]
    tuned = [(RATE, VISITORS, usual), (RATE, 30_000, (0.02, 0.04, 0.08))]
    for rate, daily, lifts in [*tuned, (0.02, 5000, usual), (0.03, 8000, usual), (0.12, 1500, usual)]:
        print_table([f"Lift of {rate:.0%}, at {daily:,} a day", *header], rows(rate, daily, lifts))


def nine_pages(args):
    def rows():
        for name, lifts in (
            ("One lifts 10%", [0] * 7 + [0.1]),
            ("From -10% to 5%, and 15%", [*np.linspace(-0.1, 0.05, 7), 0.15]),
        ):
            rates, rng = RATE * (1 + np.r_[0, lifts]), np.random.default_rng(args.seed)
            ours = costs(args, controlled(site(rates, 10_000, DAYS), rates))[2]
            peers = [growthbook(rates, 10_000, rng, others, 400).mean() for others in (None, 1)]
            yield name, mean_and_error(ours), peers[0], ours.mean() / peers[0], peers[1]

    print_table(
        ["Eight variants", "Visitors", "GrowthBook", "Ratio", "GrowthBook, against the control alone"], rows()
    )


def covariates(args):
    def trial(rho, count, rng):
        """The limit is a search of the noise that the covariate leaves, with the same draws."""
        left, names = np.sqrt(1 - rho**2), [f"x{place}" for place in range(count)]
        noise_seed, seed = rng.integers(2**31, size=2)

        def cost(given):
            noise = np.random.default_rng(noise_seed).standard_normal((2, 10**5))
            taken = np.zeros(2, dtype=int)

            def measure(rows, rng):
                columns, y = rng.standard_normal((count, len(rows))), np.empty(len(rows))
                for item in (0, 1):
                    own = np.flatnonzero(rows == item)
                    y[own] = 0.1 * item + noise[item, taken[item] : taken[item] + len(own)]
                    taken[item] += len(own)
                return (
                    {"y": rho * columns[0] + left * y} | dict(zip(names, columns, strict=True))
                    if given
                    else {"y": y}
                )

            return lab([0, 1], measure, covariates=names * given, batch=200, sheets=400).trial(
                np.random.default_rng(seed)
            )[2]

        return cost(False), cost(True)

    def rows():
        for rho, count in ((0.5, 1), (0.7, 1), (0.9, 1), (0.0, 10)):
            alone, adjusted = np.array(
                repeat(partial(trial, rho, count), args.runs, seed=args.seed, jobs=args.jobs)
            ).T
            yield rho, count, alone.mean(), adjusted.mean(), adjusted.mean() / alone.mean()

    print_table(["Correlation", "Covariates", "Runs at the limit", "Runs", "Ratio"], rows())


def lucb(means, top, rng):
    """LUCB1 (Kalyanakrishnan et al.) for unit normal noise, in steps of 5% of the lesser count."""
    counts, found = np.ones(len(means)), rng.normal(means)
    while True:
        radii = np.sqrt(2 * np.log(1.25 * len(means) * (counts.sum() / 2) ** 4 / 0.05) / counts)
        order = np.argpartition(-found, top)
        pair = order[[(found - radii)[order[:top]].argmin(), top + (found + radii)[order[top:]].argmax()]]
        if found[pair[0]] - found[pair[1]] > radii[pair].sum():
            return counts.sum()
        added = np.ceil(counts[pair].min() / 20)
        found[pair] += (rng.normal(means[pair], added**-0.5) - found[pair]) * added / (counts[pair] + added)
        counts[pair] += added


def swap_bound(means, top):
    """2ρ*·kl(δ, 1 − δ) over the single swaps of the best set, which are the first rows."""
    inside, outside = (part.ravel() for part in np.indices((top, len(means) - top)))
    pairs = np.column_stack([inside, top + outside])
    loads = np.diff(means[pairs]).repeat(2, axis=1) ** -2.0
    prices = np.ones(len(pairs))
    for _ in range(3000):
        counts = np.sqrt(np.bincount(pairs.ravel(), (loads * prices[:, None]).ravel()))
        sums = (loads / counts[pairs]).sum(1)
        prices *= sums
    return 2 * counts.sum() * sums.max() * 0.9 * np.log(19)


def best_k(args):
    instances = {
        "3 of 8, 0.2 apart": (-0.2 * np.arange(8), 3, args.runs),
        "10 of 500, all 0.5 ahead": (np.repeat([0.5, 0], [10, 490]), 10, args.runs // 30),
        "10 of 500, normal quantiles": (
            np.sort(np.random.default_rng(0).normal(size=10**6))[::-1][1000::2000],
            10,
            args.runs // 10,
        ),
    }

    def rows():
        for name, (means, top, runs) in instances.items():
            scenario = lab(means, top=top, noise=1, sheets=10**4)
            seconds, (_, _, cost) = cpu_seconds(partial(costs, args, scenario, runs), 1)
            peer = np.mean([lucb(means, top, rng) for rng in np.random.default_rng(args.seed).spawn(2)])
            yield (
                name,
                runs,
                mean_and_error(cost),
                cost.mean() / swap_bound(means, top),
                cost.mean() / peer,
                seconds / runs,
            )

    print_table(["Instance", "Searches", "Runs", "× bound", "× LUCB", "Seconds a search"], rows())


def snapshots(series):
    """One ASOS series as a table of running totals. A is the control."""
    days = (MONDAY + pd.to_timedelta(series["time_since_start"], "D")).dt.round("min").astype(str).to_numpy()
    n, means, variances = (
        series[[f"{part}_c", f"{part}_t"]].to_numpy().ravel() for part in ("count", "mean", "variance")
    )
    return pd.DataFrame(
        {"day": days.repeat(2), "name": ["A", "B"] * len(days), "n": n, "y": means, "sd": variances**0.5}
    )


def asos(args):
    """Each snapshot in turn, as running totals. A split is declared if it is not even."""
    table = pd.read_csv(args.data / "asos" / "asos.csv.gz", dtype={"experiment_id": str}).dropna()
    table = table[(table[["count_c", "count_t"]] > 0).all(axis=1)]
    counts = dict.fromkeys(
        ["Series", "GrowthBook decides", "Certified", "Against the final snapshot", "Refused"], 0
    )
    for key, series in table[table["metric_id"].isin([1, 4])].groupby(
        ["experiment_id", "variant_id", "metric_id"]
    ):
        series = series.sort_values("time_since_start")
        sizes = series[["count_c", "count_t"]]
        series = series[(sizes >= sizes.cummax()).all(axis=1)]  # Two series fall for a while.
        n, means, variances = (
            series[[f"{part}_c", f"{part}_t"]].to_numpy() for part in ("count", "mean", "variance")
        )
        scores = np.diff(means)[:, 0] / np.sqrt((variances / n).sum(1) + 1e-300)
        counts["Series"] += 1
        counts["GrowthBook decides"] += (np.abs(scores) > growthbook_bound(n.sum(1))).any()
        share = round(n[-1, 1] / n[-1].sum(), 3)
        shares = {"A": 1 - share, "B": share} if abs(share - 0.5) > 0.002 else None
        search = armwise.Search.start(
            None, items=named(2), id="name", outcome="y", totals=True, shares=shares
        )
        totals = snapshots(series)
        # A snapshot whose score is this small cannot decide, so it is sent along with the next that might.
        ends = 2 * (np.flatnonzero(np.abs(scores) > 2.2) + 1)
        try:
            done = any(
                search.record(totals[a:b], period="day", cumulative=True).done
                for a, b in zip(np.r_[0, ends], ends, strict=False)
            )
        except armwise.ArmwiseError as error:
            counts["Refused"] += 1
            print(key, error)
            continue
        if done and (status := search.status()).certified:
            counts["Certified"] += 1
            counts["Against the final snapshot"] += (status.best == "B") != (scores[-1] > 0)
        if args.verbose and (done or abs(scores[-1]) > 3):
            print(
                key,
                done,
                f"final z {scores[-1]:.1f}, largest {np.abs(scores).max():.1f}",
                search.status().cautions,
            )
    print_table(list(counts), [[int(count) for count in counts.values()]])


def captions(args):
    """The best ten of 4,475 captions, each vote drawn from that caption's own."""
    table = pd.read_csv(args.data / "caption_contest" / "contest_540.csv")
    shares = table[["unfunny", "somewhat_funny", "funny"]].to_numpy() / table[["count"]].to_numpy()
    means, index = shares @ [1, 2, 3], pd.Index(named(len(table))["name"])

    def trial(rng):
        options = {
            "top": 10,
            "range": (1, 3),
            "tolerance": 0.05,
            "totals": True,
            "seed": int(rng.integers(2**31)),
        }
        search = armwise.Search.start(None, items=named(len(table)), id="name", outcome="y", **options)
        while len(sheet := search.next()):
            counts = sheet["count"].to_numpy()
            votes = rng.multinomial(counts, shares[index.get_indexer(sheet["name"])])
            found = votes @ [1, 2, 3] / counts
            sds = np.sqrt(np.maximum(votes @ [1, 4, 9] - counts * found**2, 0) / np.maximum(counts - 1, 1))
            search.record(sheet.assign(y=found, sd=sds, n=counts), cumulative=False)
        status = search.status()
        picked = np.isin(index, status.top)
        return (
            status.measurements,
            status.rounds,
            status.certified,
            means[~picked].max() - means[picked].min(),
        )

    print_table(
        ["Votes", "Rounds", "Certified", "Shortfall"],
        repeat(trial, args.runs, seed=args.seed, jobs=args.jobs),
    )


def million(args):
    """A day of a million visitors' rows, with five covariates and three outcomes."""
    rng, names = np.random.default_rng(args.seed), [f"x{place}" for place in range(5)]
    rows = pd.DataFrame(rng.standard_normal((10**6, 8)).round(4), columns=[*names, "y", "u", "v"])
    rows = rows.assign(day="2027-03-01", name=rng.choice(["A", "B"], len(rows)))

    def record(table):
        options = {"totals": True, "control": "A", "also": ["u", "v"], "covariates": names}
        armwise.Search.start(None, items=named(2), id="name", outcome="y", **options).record(
            table, period="day"
        )

    with TemporaryDirectory() as folder:
        rows.to_csv(path := f"{folder}/day.csv", index=False)
        print_table(
            ["Frame (s)", "CSV (s)"], [[cpu_seconds(partial(record, table), 1)[0] for table in (rows, path)]]
        )


def clean(args):
    """The price of the checks where nothing is wrong. Run it on an earlier version too, to compare."""
    cases = {
        "0.2, 0, 0, 0 in sheets of 96": lab([0.2, 0, 0, 0], batch=96, sheets=10**4),
        "0.2, 0 in whole rounds, sd declared": lab([0.2, 0], noise=1, sheets=10**4),
        "The coating": coating(),
        "The coating, with sd 5": coating(sd=5, batch=96),
    }
    if args.vouch:
        cases = {"The coating, with sd 5, vouched for": coating(sd=5, batch=96, noise=5, trust_model=True)}

    def trial(scenario, rng):
        return len(scenario.run(rng).export())

    runs = (
        repeat(partial(trial, case), args.runs, seed=args.seed, jobs=args.jobs) for case in cases.values()
    )
    print_table(["Instance", "Runs"], zip(cases, map(mean_and_error, runs), strict=True))


PARTS = {
    part.__name__: part
    for part in (two_pages, nine_pages, covariates, best_k, asos, captions, million, clean)
}

if __name__ == "__main__":
    options = parser(__doc__, runs=200)
    options.add_argument("parts", nargs="+", choices=PARTS)
    options.add_argument(
        "--verbose", action="store_true", help="asos: list the series that are decided, or clear"
    )
    options.add_argument("--vouch", action="store_true", help="clean: declare the noise and trust the model")
    args = options.parse_args()
    warnings.simplefilter("ignore", armwise.ArmwiseWarning)
    for name in args.parts:
        PARTS[name](args)
