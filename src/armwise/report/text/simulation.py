"""Simulations and reproductions as plain text, the answer first."""

import pandas as pd

from armwise.report.text.frame import assumed, count, describe, exact_percent, grid, number, percent
from armwise.results.simulation import Reproduction, SearchSimulation, StudySimulation


@describe.register
def _(result: SearchSimulation) -> str:
    cost = result.summary.set_index("measure").to_dict("index")["cost"]
    unit = "in cost" if result.priced else "measurements"
    spent = f"{number(cost['median'])} {unit}"
    if cost["high"] > cost["low"]:
        low, median, high = (number(float(f"{cost[point]:.2g}")) for point in ("low", "median", "high"))
        spent = f"about {median} {unit} (8 runs in 10: {low} to {high})"
    wrong = f"was more than {number(result.tolerance)} from" if result.tolerance else "was not"
    headline = (
        f"Under the assumptions below, this search takes {spent}. In {result.error * result.runs:,.0f} of "
        f"{count(result.runs, 'run')} its pick {wrong} the best item. On average it fell short by "
        f'{number(result.regret, 2)} in "{result.outcome}".'
    )
    parts = [headline]
    if result.certified is not None:
        parts.append(
            f"{percent(result.certified)} of the runs ended with a certificate. A false one came in "
            f"{percent(result.false_certificates)} of the runs; {exact_percent(1 - result.confidence)} is "
            "allowed."
        )
    if result.unfinished:
        parts.append(
            f"{percent(result.unfinished)} of the runs were cut off after "
            f"{count(result.limit, 'measurement')}, so the mean cost is too low. Near ties take that long: "
            "set a --tolerance or a --budget, or simulate with a higher --limit."
        )
    return "\n\n".join([*parts, grid(summary_table(result)), assumed(result.assumptions)])


@describe.register
def _(result: StudySimulation) -> str:
    headline = (
        f"Under the assumptions below, the rule after {count(result.cost, 'new participant')} falls short "
        f'of the best possible one by {number(result.regret, 2)} in "{result.outcome}", on average over '
        f"{count(result.runs, 'run')}. {percent(result.error)} of people do not get their best arm."
    )
    verdict = f'The verdict was "personalising helps" in {percent(result.personalised)} of the runs.'
    return "\n\n".join([headline, verdict, grid(summary_table(result)), assumed(result.assumptions)])


def summary_table(result: SearchSimulation | StudySimulation) -> pd.DataFrame:
    if isinstance(result, StudySimulation):
        shown = {
            "regret": "regret of the rule",
            "equal_regret": "  after equal randomisation",
            "single_arm_regret": "regret of one arm for all",
            "wrong_arm": "share not given their best arm",
        }
    else:
        shown = {name: name for name in ["cost"] * result.priced + ["measurements", "sheets", "regret"]}
    rows = result.summary.set_index("measure").loc[list(shown)].rename(index=shown).reset_index()
    return rows.set_axis(["", "mean", "standard error", "10%", "median", "90%"], axis=1)


@describe.register
def _(result: Reproduction) -> str:
    sizes = "the papers' sizes" if result.full else "quick sizes (--full has the papers')"
    parts = [f"Ran {count(len(result.tables), 'experiment')} at {sizes}, {count(result.runs, 'run')} each."]
    for name, table in result.tables.items():
        title, shown = _extract(name, table, result.click_log)
        parts.append(f"{name}: {title}\n{grid(shown)}")
    if result.files:
        parts.append("Wrote " + ", ".join(result.files) + ".")
    return "\n\n".join(parts)


def _extract(name: str, table: pd.DataFrame, click_log: str | None) -> tuple[str, pd.DataFrame]:
    """What an experiment's table shows, and its gist."""
    rebuilt = "on our reconstruction of the paper's simulator."
    if name == "figure1-left":
        largest = table["size"].max()
        shown = table.loc[table["size"] == largest, ["pilot", "paper", "estimate", "lower"]]
        return f"the equivalent index of {largest} people, {rebuilt}", shown
    if name == "figure1-right":
        stops = table.loc[table["point"] == "stop", ["method", "pilot", "people", "regret"]]
        return f"new people asked for, and regret after them, {rebuilt}", stops
    wide = table.pivot(index="size", columns="method", values="measurements")[table["method"].unique()]
    title = "mean measurements to find the best item"
    if name == "click-through":
        title += f", on {click_log or 'a made-up stand-in for the Yahoo data'}"
    return f"{title}.", wide.round().astype(int).reset_index()
